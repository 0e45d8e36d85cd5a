import { formatExcerpt } from "../../core/errors.ts";
import { stringifyExact } from "../../core/utils/exact-json.ts";
import { isRecord, toRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { takePrefix } from "../../core/utils/text.ts";
import type { Redactor } from "../../redaction/redactor.ts";

/** The API rejected a `failed` write, and some items of a `partial` one. An `unknown` write may have been applied. */
export type WriteOutcome = "done" | "partial" | "failed" | "unknown" | "unsent";

/** `outcome` is what a 2xx response implies for a write. It is `failed` only if the body holds an error and no data. */
export type FailureEvidence = { outcome: WriteOutcome; quote: string };

/** One call that writes, however many requests its retries and redirects took. Every field is redacted. */
export interface WriteRecord {
  /** Set in a multi-API package. */
  api?: string;
  /** The operation's name, or `request` for an undeclared path. In a multi-API package it starts with `api`. */
  operation: string;
  method: string;
  /** The spec's template, if the call was rejected before its path was expanded. */
  path: string;
  /** The call's first scalar values, as truncated JSON, keyed by paths such as `owner.name`. */
  arguments: Record<string, string>;
  outcome: WriteOutcome;
  /** The status of the last response to the write itself. */
  status?: number;
  /** The id, or else the URL, of the created resource. */
  id?: string;
  /** Why the write is not known to be done. */
  reason?: string;
  /** The sign of failure in a successful response, as a quotation. */
  evidence?: string;
}

export const DRY_RUN_REASON = "dry run";
export const FILE_WRITE_OPERATION = "files.write";

const MAX_REASON_LENGTH = 160;
const MAX_ARGUMENT_COUNT = 24;
const MAX_ITEM_COUNT = 3;
const MAX_ARGUMENT_DEPTH = 4;
const MAX_VALUE_LENGTH = 60;
const OMITTED_VALUE_PLACEHOLDER = "(not shown)";
const SENSITIVE_NAME_PATTERN = /passw|passphrase|secret|token|credential|(api|private|access)[-_]?key/i;

/** `reason`, `detail`, `quote` and `id` must already be redacted. */
type WriteEvent =
  | { type: "sent" | "saved" | "dryRun" }
  | { type: "status"; status: number; isStream?: boolean }
  | { type: "error"; reason: string }
  | { type: "errorResponse"; status: number; detail: string; outcome?: WriteOutcome }
  | { type: "successResponse"; isHtml: boolean; getId(): string | undefined; evidence?: FailureEvidence };

/** The only function that changes a write's record. */
export function updateWrite(write: WriteRecord | undefined, event: WriteEvent): void {
  if (!write) return;
  const hasSuccessStatus = write.status !== undefined && write.status < 300;
  switch (event.type) {
    case "sent":
      write.outcome = "unknown";
      write.status = undefined;
      return;
    case "saved":
      write.outcome = "done";
      return;
    case "dryRun":
      write.reason = DRY_RUN_REASON;
      return;
    case "status": {
      const { status } = event;
      // A 302 or 303 may point at the result. After a 5xx, a proxy may have timed out or the handler crashed late.
      const isAmbiguous = status === 302 || status === 303 || (status >= 500 && status !== 501);
      write.status = status;
      // A stream's status precedes the work, so only its end confirms the write.
      if (status < 300) write.outcome = event.isStream ? "unknown" : "done";
      else write.outcome = isAmbiguous ? "unknown" : "failed";
      return;
    }
    case "error":
      write.reason = formatExcerpt(event.reason, MAX_REASON_LENGTH);
      return;
    case "errorResponse": {
      // After a redirect to a GET the outcome is already unknown, and a failure of that GET does not change it.
      if (hasSuccessStatus && event.outcome) write.outcome = event.outcome;
      const prefix = event.status === write.status ? "" : `its redirect led to ${event.status} `;
      write.reason = formatExcerpt(prefix + event.detail, MAX_REASON_LENGTH);
      return;
    }
    case "successResponse":
      // A 303 points at the result of a write (RFC 9110, section 15.4.4), and that result has now been read.
      write.outcome = hasSuccessStatus || (write.status === 303 && !event.isHtml) ? "done" : "unknown";
      if (write.outcome === "unknown") write.reason = "that status does not confirm the write";
      else if (write.method === "POST" || write.status === 201) write.id = event.getId();
      if (!event.evidence) return;
      write.evidence = event.evidence.quote;
      if (write.outcome === "done") write.outcome = event.evidence.outcome;
  }
}

/** Returns a warning if an error alone would wrongly suggest that `write` was not applied. */
export function formatWriteWarning(write: WriteRecord | undefined): string | undefined {
  if (write?.outcome === "done") return `The API already returned ${write.status} for this write, so do not repeat it.`;
  if (write?.outcome === "partial") return "This write partly succeeded, so repeat only its failed items.";
  if (write?.outcome === "unknown")
    return "This write was sent, and its outcome is unknown: check before repeating it.";
}

/** Keeps both ends of `text`, because the values of a batch often differ only in the last characters. */
function truncateValue(text: string): string {
  if (text.length <= MAX_VALUE_LENGTH) return text;
  const end = text.slice(-MAX_VALUE_LENGTH / 3).replace(/^[\uDC00-\uDFFF]/, "");
  return `${takePrefix(text, MAX_VALUE_LENGTH - end.length - 1)}…${end}`;
}

function formatArgumentValue(value: unknown, secrets: Redactor): string {
  if (value instanceof Uint8Array) return `${value.length} bytes`;
  if (typeof value === "string") return JSON.stringify(truncateValue(secrets.redact(value)));
  return truncateValue(secrets.redact(stringifyExact(value)));
}

function listChildEntries(name: string, value: unknown): [string, unknown][] {
  if (Array.isArray(value)) return value.slice(0, MAX_ITEM_COUNT).map((item, index) => [`${name}[${index}]`, item]);
  const fields = toRecord(value);
  const keys = Object.keys(fields).slice(0, MAX_ARGUMENT_COUNT);
  return keys.map((key) => [name === "body" ? key : `${name}.${key}`, fields[key]]);
}

/**
 * Selects the values that distinguish a write, breadth first. A user may approve the write based on them, so the summary
 * includes the length of a long list, and the name of a sensitive or deeply nested value.
 */
export function summarizeArguments(args: UnknownRecord, secrets: Redactor): WriteRecord["arguments"] {
  const summary = new Map<string, string>();
  const addEntry = (name: string, text: string): void => {
    if (summary.size < MAX_ARGUMENT_COUNT) summary.set(truncateValue(secrets.redact(name)), text);
  };
  let level = Object.entries(args);
  for (let depth = 0; depth <= MAX_ARGUMENT_DEPTH; depth++) {
    const nextLevel: [string, unknown][] = [];
    for (const [name, value] of level) {
      const children = listChildEntries(name, value);
      const isEmptyBody = name === "body" && isRecord(value) && children.length === 0;
      if (value === undefined || isEmptyBody) continue;
      const isTooDeep = children.length > 0 && depth === MAX_ARGUMENT_DEPTH;
      if (isTooDeep || SENSITIVE_NAME_PATTERN.test(name)) addEntry(name, OMITTED_VALUE_PLACEHOLDER);
      else if (children.length === 0) addEntry(name, formatArgumentValue(value, secrets));
      else nextLevel.push(...children);
      if (Array.isArray(value) && value.length > MAX_ITEM_COUNT) addEntry(`${name}.length`, String(value.length));
    }
    level = nextLevel.slice(0, MAX_ARGUMENT_COUNT * 2);
  }
  return Object.fromEntries(summary);
}

const ID_FIELD_NAMES = ["id", "Id", "ID", "_id", "uuid", "sid", "gid", "uid"];

/** Finds the id in a created record, which may be the only object inside an envelope such as `{ data }`. */
export function findCreatedId(body: unknown): string | undefined {
  const record = toRecord(body);
  const children = Object.values(record).filter(isRecord);
  const wrapped = toRecord(children.length === 1 ? children[0] : record.data);
  const candidates = [record, wrapped].flatMap((fields) => ID_FIELD_NAMES.map((name) => fields[name]));
  const id = candidates.find((value) => ["string", "number", "bigint"].includes(typeof value));
  return id === undefined ? undefined : truncateValue(String(id));
}
