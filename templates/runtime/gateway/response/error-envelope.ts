// Some APIs report a failure with status 200 and a body such as `{ "ok": false, "error": "invalid_auth" }`.

import { getSchemaProperties, getSchemaTypes, type SchemaLookup } from "../../core/catalog/schema.ts";
import { findStringEnd } from "../../core/utils/exact-json.ts";
import { classifyField, isDataFieldName } from "../../core/utils/failure-flag.ts";
import type { UnknownRecord } from "../../core/utils/records.ts";
import { isWriteRequest, type RequestTarget } from "../policy/request-target.ts";
import { SMALL_JSON_LENGTH } from "./decode.ts";

const FAILURE_FIELD_PATTERN =
  /(ok|success|succeeded)"\s*:\s*"?false|(status|stat|result|code)"\s*:\s*"?(error|fail|[45]\d\d\b)|"(err|fail)\w*"\s*:\s*(?!""|\[\]|\{\})["{[t1-9-]/i;
const EXCERPT_LENGTH = 2000;

/** A fast precheck, so that an ordinary large body is not parsed. */
export function canReportFailure(text: string): boolean {
  return text.length <= SMALL_JSON_LENGTH || FAILURE_FIELD_PATTERN.test(text);
}

/** Replaces each large object or array in the top-level object `text` with an excerpt, without parsing it. */
export function truncateNestedJson(text: string): string {
  let result = "";
  let copiedLength = 0;
  for (let index = 0, depth = 0, start = 0; index < text.length; index++) {
    const character = text[index];
    if (character === '"') index = findStringEnd(text, index + 1) - 1;
    else if ((character === "{" || character === "[") && ++depth === 2) start = index;
    else if ((character === "}" || character === "]") && --depth === 1 && index - start > SMALL_JSON_LENGTH) {
      result += text.slice(copiedLength, start) + JSON.stringify(text.slice(start, start + EXCERPT_LENGTH));
      copiedLength = index + 1;
    }
  }
  return result + text.slice(copiedLength);
}

/** Groups the names of the fields of `body` by kind. `signs` are those that may report a failure. */
export function groupFields(body: UnknownRecord) {
  // A JSON-RPC response echoes the `id` of its request, so that is not data.
  const names = Object.keys(body).filter((name) => name !== "id" || !("jsonrpc" in body));
  const groups = Object.groupBy(names, (name) => classifyField(name, body[name]));
  const { error = [], failedItems = [], code = [], message = [], data = [] } = groups;
  // Records have codes too, so one is a sign only without data, and with a message or a name such as `resultCode`.
  const resultCodes = code.filter((name) => data.length === 0 && (message.length > 0 || /^re.*code$/i.test(name)));
  const signs = [...error, ...failedItems, ...resultCodes];
  return { signs, error, failedItems, message, data };
}

export function isIdName(name: string): boolean {
  return /id$/i.test(name);
}

/** Returns whether `body`, which has a sign of failure, holds an error and no data. */
export function isErrorEnvelope(body: UnknownRecord, target: RequestTarget, lookup: SchemaLookup): boolean {
  const { signs, error, failedItems, message, data } = groupFields(body);
  const schema = { anyOf: target.operation?.results.flatMap((result) => result.schema ?? []) ?? [] };
  const declared = getSchemaProperties(schema, lookup);
  const declaresData = declared.keys().some(isDataFieldName) || getSchemaTypes(schema, lookup).has("array");
  // If the schema declares the data, an undeclared field is a detail of the error, unless it may belong to a record or batch.
  const isErrorDetail = (name: string): boolean =>
    declaresData && failedItems.length === 0 && !declared.has(name) && isDataFieldName(name) && !isIdName(name);
  if (!data.every(isErrorDetail)) return false;
  const expectsData = declaresData || body.data === null;
  // A list named `errors` may be the requested data, unless other data is missing.
  if (error.length === 0) return expectsData && Array.isArray(body.errors) && signs.includes("errors");
  if (isWriteRequest(target)) return true;

  // A read may ask for exactly this: the state of a job, or the verdict of a validator.
  const isState = error.some((name) => /^fail(ed|ure)$/i.test(typeof body[name] === "string" ? body[name] : ""));
  const hasExplanation =
    message.length > 0 || signs.some((name) => /^err/i.test(name) && typeof body[name] !== "number");
  return !isState && hasExplanation && (expectsData || !error.every((name) => declared.has(name)));
}
