import { normalizeHeaderName } from "../core/catalog/headers.ts";
import type { OperationResult } from "../core/catalog/operation.ts";
import { CallError, formatExcerpt } from "../core/errors.ts";
import { SettingError, type Settings } from "../core/settings/settings.ts";
import { isJsonMediaType } from "../core/utils/media-type.ts";
import { tryParseJson } from "../core/utils/parse-json.ts";
import { isRecord } from "../core/utils/records.ts";
import { toUnicodeEscape } from "../core/utils/text.ts";
import { isLikelySecret } from "../redaction/secret-detection.ts";

export type HeaderRecord = Record<string, string>;

const PRINTABLE_ASCII_PATTERN = /^[ -~]*$/;

export function isHeaderName(name: string): boolean {
  return /^[\w!#$%&'*+.^`|~-]+$/.test(name);
}

/** Headers are sent as Latin-1, so non-ASCII `text` is converted to its UTF-8 bytes. */
export function encodeHeaderValue(name: string, text: string): string {
  if (PRINTABLE_ASCII_PATTERN.test(text)) return text;
  if (/\p{Cc}/u.test(text.replaceAll("\t", ""))) {
    throw new CallError(`The value for ${formatExcerpt(name)} contains a line break or a control character.`);
  }
  return Buffer.from(text).toString("latin1");
}

/** Servers disagree on the charset of a header, but every JSON parser accepts escapes. */
export function escapeNonAsciiJson(json: string): string {
  return json.replace(/[\u007f-\uffff]/g, toUnicodeEscape);
}

/** Prefers JSON if the operation offers it, because the declared types describe JSON. */
export function buildAcceptHeader(method: string, results: OperationResult[] = []): string {
  const declared = new Set(results.flatMap(({ mediaType }) => mediaType ?? []));
  const types = [...declared].filter((type) => type !== "" && PRINTABLE_ASCII_PATTERN.test(type));
  const json = types.find((type) => type === "application/json") ?? types.find(isJsonMediaType);
  if (json) return json;
  const concrete = types.filter((type) => type !== "*/*");
  if (concrete.length > 0) return `${concrete.join(", ")}, */*;q=0.5`;
  // Unless JSON is requested, a web framework may report a rejected write as a redirect to a page.
  return method === "GET" || method === "HEAD" ? "*/*" : "application/json, */*;q=0.5";
}

/** Parses `HEADERS`. Error messages omit values, which may be secrets. */
export function readConfiguredHeaders(settings: Settings): HeaderRecord {
  const name = settings.getVariableName("HEADERS");
  // The parser's error message would quote the text.
  const parsed = tryParseJson(settings.getString("HEADERS") ?? "{}");
  if (!isRecord(parsed)) throw new SettingError(`${name} must be a JSON object, such as {"X-Tenant": "acme"}.`);

  const entries = Object.entries(parsed).map(([header, value]) => {
    if (!isHeaderName(header)) throw new SettingError(`${name} has a key that is not a valid header name.`);
    const isImprecise = Number.isInteger(value) && !Number.isSafeInteger(value);
    if (typeof value === "object" || isImprecise || /\p{Cc}/u.test(String(value))) {
      throw new SettingError(`${name} must specify ${header} as one line of text, in quotes.`);
    }
    return [header.toLowerCase(), encodeHeaderValue(header, String(value))];
  });
  return Object.fromEntries(entries);
}

/** Returns true if `SECRET_HEADERS` lists `name`, and false if `PLAIN_HEADERS` does. */
export function getSecrecyOverride(settings: Settings, name: string): boolean | undefined {
  const isThisName = (listed: string): boolean => normalizeHeaderName(listed) === normalizeHeaderName(name);
  if (settings.getList("SECRET_HEADERS").some(isThisName)) return true;
  if (settings.getList("PLAIN_HEADERS").some(isThisName)) return false;
  return undefined;
}

/** Whether a header or parameter from `HEADERS` or a hook contains a secret. */
export function isConfiguredSecret(settings: Settings, name: string, value: string): boolean {
  return getSecrecyOverride(settings, name) ?? isLikelySecret(name, value);
}
