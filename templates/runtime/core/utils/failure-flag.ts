// Classifies the top-level fields of a 2xx body, some of which may report a failure, such as `"ok": false`.

/** An `error` reports a failure, and `failedItems` counts or lists failures. A `code` has a meaning that only its API defines. */
export type FieldKind = "error" | "failedItems" | "code" | "message" | "metadata" | "data";

const FLAG_NAME = /^(ok|success|succeeded|is_?success)$/i;
const STATUS_NAME = /^(status|stat|result)$/i;
const CODE_NAME = /^(ret|(ret|return|result|status)?_?code)$/i;
const ERROR_NAME = /^err(or)?(_?code|_?message)?$/i;
const FAILED_ITEMS_NAME = /^(errors|error_?count|fail(ed|ures?)(_?(count|items|ids))?)$/i;
const MESSAGE_NAME =
  /^(err(or)?_?(msg|description)|(ret|return|result|status)?_?(messages?|msg)|reason|details?|description)$/i;
const METADATA_NAME = /^(type|meta|extensions|timestamp|(request|trace|correlation)_?id|jsonrpc)$/i;
const ENVELOPE_NAMES = [FLAG_NAME, STATUS_NAME, CODE_NAME, ERROR_NAME, FAILED_ITEMS_NAME, MESSAGE_NAME, METADATA_NAME];
const SUCCESS_VALUE = /^(0+|2\d\d|false|ok|success(ful)?|none|no error)$/i;

export function isEmptyValue(value: unknown): boolean {
  return typeof value === "object" && value !== null ? Object.keys(value).length === 0 : !value;
}

export function isDataFieldName(name: string): boolean {
  return !ENVELOPE_NAMES.some((pattern) => pattern.test(name));
}

/** A field that reports success, such as `"code": 0`, counts as data, so that a contradictory body is not an error. */
export function classifyField(name: string, value: unknown): FieldKind {
  const text = typeof value === "object" ? "" : String(value);
  if (FLAG_NAME.test(name) && /^(false|0)$/.test(text)) return "error";
  if (STATUS_NAME.test(name) && /^(error|fail(ed|ure)?)$/i.test(text)) return "error";
  if (/^(status|(status_?)?code)$/i.test(name) && /^[45]\d\d$/.test(text)) return "error";
  if (STATUS_NAME.test(name) && value === false) return "code";
  if (METADATA_NAME.test(name) || (text === "" && isEmptyValue(value))) return "metadata";
  if (FAILED_ITEMS_NAME.test(name) && !/^(0|false)$/.test(text)) return "failedItems";
  // A fraction named `error` is a measurement.
  if (SUCCESS_VALUE.test(text) || /^-?\d*\.\d+$/.test(text)) return "data";
  if (ERROR_NAME.test(name)) return "error";
  if (CODE_NAME.test(name)) return "code";
  return MESSAGE_NAME.test(name) ? "message" : "data";
}
