// Finds what a 2xx response says about a failure: in its fields, its items, or the events of its stream.

import type { SchemaLookup } from "../../core/catalog/schema.ts";
import { formatExcerpt } from "../../core/errors.ts";
import { parseMarkedJson, stringifyExact } from "../../core/utils/exact-json.ts";
import { tryParseJson } from "../../core/utils/parse-json.ts";
import { isRecord, toRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { isWriteRequest, type RequestTarget } from "../policy/request-target.ts";
import type { FailureEvidence } from "../session/write-record.ts";
import type { DecodedBody } from "./decode.ts";
import { canReportFailure, groupFields, isErrorEnvelope, isIdName, truncateNestedJson } from "./error-envelope.ts";

type Exchange = { status: number; target: RequestTarget; sentBody: unknown; lookup: SchemaLookup };

const MAX_QUOTE_LENGTH = 160;
/** An error event may be followed by a terminator such as `[DONE]`. */
const FINAL_EVENT_COUNT = 2;
const MAX_TAIL_LENGTH = 64 * 1024;
/** Fields that may wrap the result or its status. Any other nested object is a related record, with its own state. */
const WRAPPER_NAME = /^(response|(response_?)?(meta|head|header|status|result|data|body))$/i;
const MAX_WRAPPER_DEPTH = 2;

function hasFailureSign(item: unknown): boolean {
  return groupFields(toRecord(item)).signs.length > 0;
}

function stringifyFields(body: UnknownRecord, names: string[]): string {
  return stringifyExact(Object.fromEntries(names.map((name) => [name, body[name]])));
}

function quoteFailureFields(item: unknown): string {
  const { signs, message } = groupFields(toRecord(item));
  return formatExcerpt(stringifyFields(toRecord(item), [...signs, ...message]), MAX_QUOTE_LENGTH);
}

/** Returns the items of an array, or of the arrays among an object's data. */
function listItems(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  const body = toRecord(value);
  return groupFields(body).data.flatMap((name) => (Array.isArray(body[name]) ? body[name] : []));
}

/** Returns the `items` with a sign of failure that does not just repeat `sentBody`, as a stored log entry does. */
function listFailedItems(items: unknown[], sentBody: unknown): unknown[] {
  const stringifySigns = (item: unknown): string => stringifyFields(toRecord(item), groupFields(toRecord(item)).signs);
  const candidates = items.filter(hasFailureSign);
  if (candidates.length === 0) return [];
  const sentSigns = new Set([sentBody, ...listItems(sentBody)].map(stringifySigns));
  return candidates.filter((item) => !sentSigns.has(stringifySigns(item)));
}

function createBatchEvidence(firstQuote: string, failedCount: number, itemCount: number): FailureEvidence {
  const quote = `${firstQuote} (${failedCount} of ${itemCount} items report a failure)`;
  return { outcome: failedCount < itemCount ? "partial" : "unknown", quote };
}

function inspectItems(items: unknown[], sentBody: unknown): FailureEvidence | undefined {
  const failed = listFailedItems(items, sentBody);
  if (failed.length > 0) return createBatchEvidence(quoteFailureFields(failed[0]), failed.length, items.length);
}

/** Returns whether `body` counts or lists anything besides its failures, its total and its ids. */
function hasSuccessfulItems(body: UnknownRecord, dataNames: string[]): boolean {
  const values = dataNames.filter((name) => !/total|id$|code$|^status$/i.test(name)).map((name) => body[name]);
  return values.some((value) => Array.isArray(value) || (typeof value === "number" && value > 0));
}

/** A nested sign may describe a record and not the call, so its outcome is never `failed`. */
function inspectWrappers(body: UnknownRecord, exchange: Exchange, depth: number): FailureEvidence | undefined {
  for (const name of Object.keys(body).filter((key) => WRAPPER_NAME.test(key) && isRecord(body[key]))) {
    const sentBody = toRecord(exchange.sentBody)[name] ?? exchange.sentBody;
    const evidence = inspectDocument(body[name], { ...exchange, sentBody }, depth + 1);
    if (!evidence) continue;
    return {
      outcome: evidence.outcome === "failed" ? "unknown" : evidence.outcome,
      quote: `${evidence.quote} in ${name}`,
    };
  }
}

function inspectDocument(value: unknown, exchange: Exchange, depth = 0): FailureEvidence | undefined {
  const { status, target, sentBody, lookup } = exchange;
  const body = toRecord(value);
  const { signs, failedItems, data } = groupFields(body);
  // The lists of a record, such as its earlier attempts, are not the items of a batch.
  const isStoredRecord = ("id" in body && !("jsonrpc" in body)) || (status === 201 && data.some(isIdName));
  const isBatch = isWriteRequest(target) && (status === 207 || !isStoredRecord);
  const itemEvidence = isBatch ? inspectItems(listItems(value), sentBody) : undefined;
  if (itemEvidence) return itemEvidence;
  if (signs.length === 0)
    return isStoredRecord || depth === MAX_WRAPPER_DEPTH ? undefined : inspectWrappers(body, exchange, depth);

  const quote = quoteFailureFields(body);
  if (listFailedItems([body], sentBody).length === 0) return { outcome: "done", quote };
  // A 201 states that a record was stored, whatever that record says.
  const isCreated = status === 201 && data.length > 0;
  if (status !== 207 && !isCreated && isErrorEnvelope(body, target, lookup)) return { outcome: "failed", quote };
  const reportsItems = status === 207 || (isBatch && failedItems.length > 0);
  if (reportsItems && hasSuccessfulItems(body, data)) return { outcome: "partial", quote };
  return { outcome: isCreated ? "done" : "unknown", quote };
}

/** Returns the payload of a server-sent event. The event type `error` becomes a field. */
function unwrapEvent(value: unknown): unknown {
  const { event, data } = toRecord(value);
  const isError = typeof event === "string" && /(^|[._])(error|failed)$/i.test(event);
  return isError && !hasFailureSign(data) ? { error: data || event } : data;
}

function inspectStream(items: unknown[], isSse: boolean, exchange: Exchange): FailureEvidence | undefined {
  const events = isSse ? items.map(unwrapEvent) : items;
  const isWrite = isWriteRequest(exchange.target);
  // The only line of a log may have any status, and must not make the read fail.
  if (events.length === 1 && (isWrite || "error" in toRecord(events[0]))) return inspectDocument(events[0], exchange);
  // JSON lines that continue after a failure are the results of a batch.
  if (isWrite && !isSse && events.slice(0, -1).some(hasFailureSign)) return inspectItems(events, exchange.sentBody);
  const failed = events.findLast(hasFailureSign);
  return failed ? { outcome: "unknown", quote: `${quoteFailureFields(failed)} in its stream` } : undefined;
}

/** Parses only the top level or the final events of a read, which may be large. */
export function findFailureEvidence(
  { body, format, marker }: DecodedBody,
  isSse: boolean,
  exchange: Exchange,
): FailureEvidence | undefined {
  const isWrite = isWriteRequest(exchange.target);
  const parse = (json: string): unknown => tryParseJson(json, (text) => parseMarkedJson({ text, marker }));
  let evidence: FailureEvidence | undefined;
  if (typeof body !== "string") return;
  if (format === "lines") {
    const lines = (isWrite ? body : body.slice(-MAX_TAIL_LENGTH)).split("\n").filter((line) => line.trim() !== "");
    evidence = inspectStream(lines.slice(isWrite ? 0 : -FINAL_EVENT_COUNT).map(parse), isSse, exchange);
  } else if (format === "json" && (isWrite || /^\s*\{/.test(body)) && canReportFailure(body)) {
    evidence = inspectDocument(parse(isWrite ? body : truncateNestedJson(body)), exchange);
  }
  if (evidence || exchange.status !== 207 || !isWrite) return evidence;

  // A 207 gives each item its own status (RFC 4918, section 13), in XML or in a JSON format that the API defines.
  const statuses = body.match(/(?<=HTTP\/1\.1 |(?:status|code)"\s?:\s?"?)[1-5]\d\d\b/gi) ?? [];
  const failed = statuses.filter((status) => Number(status) >= 400);
  if (statuses.length === 0) return { outcome: "unknown", quote: "a separate result for each item" };
  if (failed.length === 0) return;
  return createBatchEvidence(`the status ${failed[0]}`, failed.length, statuses.length);
}
