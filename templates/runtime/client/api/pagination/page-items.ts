import type { ParsedReply } from "../../../core/calls.ts";
import {
  collectPageFields,
  createNamePattern,
  getValuesByName,
  isConventionalListName,
  normalizeFieldName,
  type PageField,
} from "../../../core/pagination/conventions.ts";
import { stringifyExact } from "../../../core/utils/exact-json.ts";
import { isEmptyValue } from "../../../core/utils/failure-flag.ts";
import { getValueAtPath, isRecord, toRecord } from "../../../core/utils/records.ts";
import { findCandidateListPaths, readPageMetadata } from "./page-metadata.ts";

/** `paginate` cannot guarantee a complete list. The message is a clause that completes "paginate stopped: …". */
export class PaginationError extends Error {
  readonly hint: string;

  constructor(message: string, hint = "Call it directly, in a loop if describe() shows paging arguments.") {
    super(message);
    this.hint = hint;
  }
}

const ERROR_FIELD_PATTERN = createNamePattern("err(or)?(s|code|message|msg)?", "fault|exception");
const STATUS_FIELD_PATTERN = createNamePattern("status|code|statuscode");
const PARTIAL_RESULT_FIELD_PATTERN = createNamePattern("incompleteresults|incompletesearch|timedout");
/** Envelope fields that occur in both success and error responses. */
const METADATA_FIELD_PATTERN = createNamePattern(
  "object|kind|etag|url|apiversion|odatacontext|took|(request|trace)id|nextsynctoken",
  "limit|offset|size|(per)?page(size|number)?",
);
const PAGING_KEYWORD_PATTERN = /next|prev|last|more|cursor|token|marker|continu|total|count$|meta|pagin|links?$/;

function hasContent(value: unknown): boolean {
  return !isEmptyValue(value) && value !== "0";
}

function hasFailureIndicator(body: unknown, fields: PageField[]): boolean {
  const { ok, success, error, errors } = toRecord(body);
  if (ok === false || success === false) return true;
  if ([error, errors, ...getValuesByName(fields, ERROR_FIELD_PATTERN)].some(hasContent)) return true;
  const statuses = getValuesByName(fields, STATUS_FIELD_PATTERN);
  return statuses.some((value) => /^([45]\d\d$|error|fail)/i.test(toScalarText(value)));
}

function toScalarText(value: unknown): string {
  return typeof value === "object" ? "" : String(value);
}

function isInformative(names: string[], value: unknown): boolean {
  if (!hasContent(value) || names.some((name) => METADATA_FIELD_PATTERN.test(name))) return false;
  return !/^(true|ok|success(ful)?|200)$/i.test(toScalarText(value));
}

/** Whether the field `key` contains anything but the envelope's status and paging metadata. */
function hasPayload(key: string, value: unknown): boolean {
  const name = normalizeFieldName(key);
  if (PAGING_KEYWORD_PATTERN.test(name)) return false;
  const isEnvelope = isRecord(value) && isConventionalListName(key);
  return isEnvelope ? Object.entries(value).some((entry) => hasPayload(...entry)) : isInformative([name], value);
}

/** APIs represent an empty list as null, a 204 or an omitted field. An error response can look the same. */
function isEmptyPage(reply: ParsedReply, expectedPath: string[] | undefined, isPromised: boolean): boolean {
  const { body, status, paging } = reply;
  if (body === null || status === 204) return !isPromised;
  if (!isRecord(body)) return false;
  const value = expectedPath && getValueAtPath(body, expectedPath);
  if (value !== undefined && value !== null) return false;
  const isList = (key: string): boolean => Array.isArray(body[key]) && body[key].length > 0;
  const hasOtherList = Object.keys(body).some((key) => isList(key) && !/^(links|schemas|sort|order)$/.test(key));
  if (value === undefined && hasOtherList) return false;

  const { more, total, fields } = readPageMetadata(reply, expectedPath);
  if (total === 0) return true;
  // The page may be a chunk of text, one record or a map. Beside a known list, only a list's usual names indicate that.
  const keys = Object.keys(body).filter((key) => key !== expectedPath?.[0] && key !== paging?.scheme?.next?.[0]);
  if (keys.some((key) => (!expectedPath || isConventionalListName(key)) && hasPayload(key, body[key]))) return false;
  if (more !== undefined) return true;
  // Next to a null list, an object is part of the result and not an error detail.
  const detailFields = value === null ? fields.filter((field) => !isRecord(field.value)) : fields;
  if (detailFields.some((field) => field.keys.length === 1 && isInformative(field.names, field.value))) return false;
  // Google's APIs omit empty fields, and may return a token whose page is `{}`.
  return !isPromised || value === null || paging?.scheme?.next?.at(-1) === "nextPageToken";
}

function createMissingListError(body: unknown): PaginationError {
  if (body === undefined || body === "") return new PaginationError("the response has no body");
  const excerpt = ArrayBuffer.isView(body) ? `${body.byteLength} bytes` : stringifyExact(body).slice(0, 300);
  return new PaginationError(`the response contains no list: ${excerpt}`);
}

/** `knownPath` is the list's path on earlier pages. `isPromised` means that the API reported that this page exists. */
export function findPageItems(
  reply: ParsedReply,
  knownPath?: string[],
  isPromised = false,
): { items: unknown[]; listPath?: string[] } {
  const { body, paging, incomplete } = reply;
  if (incomplete) throw new PaginationError("the response is a stream that had not ended", "Call it without paginate.");
  const expectedPath = knownPath ?? paging?.scheme?.items;
  const lists = findCandidateListPaths(body, expectedPath);
  const list = lists.length === 1 ? lists[0] : undefined;
  const fields = collectPageFields(body, list ?? expectedPath);
  if (getValuesByName(fields, PARTIAL_RESULT_FIELD_PATTERN).includes(true)) {
    throw new PaginationError("the API reports that its results are incomplete", "Narrow the query, or try again.");
  }

  // The spec may declare the wrong path, but only an array with a conventional name overrides it.
  const overridesSpec = list && !knownPath && (!expectedPath?.length || list.every(isConventionalListName));
  if (list && (list.join() === expectedPath?.join() || overridesSpec)) {
    const items = getValueAtPath(body, list) as unknown[];
    if (items.length === 0 && hasFailureIndicator(body, fields)) throw createMissingListError(body);
    return { items, listPath: list };
  }

  if (hasFailureIndicator(body, fields)) throw createMissingListError(body);
  const isNull = expectedPath !== undefined && getValueAtPath(body, expectedPath) === null;
  if (lists.length > 0 && !knownPath && !isNull) {
    const paths = expectedPath ? [expectedPath, ...lists] : lists;
    const names = paths.map((keys) => keys.join(".") || "the body");
    throw new PaginationError(`it cannot determine which is the list: ${names.join(" or ")}`);
  }
  if (!isEmptyPage(reply, expectedPath, isPromised)) throw createMissingListError(body);
  return { items: [] };
}
