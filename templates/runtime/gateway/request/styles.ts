// Serializes values in the styles of OpenAPI 3.2 ("Style Values" and "Style Examples"), which follow RFC 6570.

import type { ParameterStyle, Serialization } from "../../core/catalog/operation.ts";
import { CallError, formatExcerpt } from "../../core/errors.ts";
import { isContainer, isRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { type NameValuePair, percentEncode } from "../../http/query.ts";
import {
  isEmptyCollection,
  isNullish,
  throwEmptyCollection,
  toItemArray,
  toNonEmptyArray,
  toParameterText,
} from "./values.ts";

export type Encoder = (text: string) => string;

export const DEEP_OBJECT: Serialization = { style: "deepObject", explode: true };
const DELIMITERS: Partial<Record<ParameterStyle, string>> = {
  spaceDelimited: " ",
  pipeDelimited: "|",
  tabDelimited: "\t",
};

export const encodeVerbatim: Encoder = (text) => text;

/** Implements `allowReserved`. It still encodes the characters that end a value (`&`, `#`) or change it (`+`). */
export const encodeAllowingReserved: Encoder = (text) =>
  text.replace(/[^\w.~:/?@!$'()*,;=%-]+|%(?![\da-f]{2})/gi, percentEncode);

/** Encodes the characters that are invalid in a path or a query, and keeps existing escapes. */
export const encodeUnsafeUrlChars: Encoder = (text) =>
  text.replace(/[^\w.~:/?@!$'()*,;=%&+[\]-]+|%(?![\da-f]{2})/gi, percentEncode);

function listDefinedEntries(fields: UnknownRecord): [string, unknown][] {
  return Object.entries(fields).filter(([, item]) => !isNullish(item));
}

/** Returns a list's items, or an object's alternating keys and values. */
function listComponents(value: unknown): string[] {
  return (isRecord(value) ? listDefinedEntries(value).flat() : toItemArray(value)).map(toParameterText);
}

function serializeDeepObject(name: string, value: unknown): NameValuePair[] {
  if (!isContainer(value)) return value === undefined ? [] : [[name, toParameterText(value)]];
  const entries = Object.entries(value);
  if (entries.length === 0) throwEmptyCollection(name, value);
  return entries.flatMap(([key, item]) => serializeDeepObject(`${name}[${key}]`, item));
}

/** Returns a pair for each field. A field that is a list repeats its key. */
function explodeObject(name: string, fields: UnknownRecord, encode: Encoder, encodeValue = encode): NameValuePair[] {
  return listDefinedEntries(fields).flatMap(([key, field]) => {
    const encodedKey = encodeValue(key).replaceAll("=", encode("="));
    const items = toNonEmptyArray(`${name}.${key}`, field);
    return items.map((item): NameValuePair => [encodedKey, encodeValue(toParameterText(item))]);
  });
}

/** Unlike a comma, the other delimiters are encoded, so the API cannot distinguish them from one inside an item. */
function encodeDelimiter(name: string, value: unknown, style: ParameterStyle, encode: Encoder): string {
  const delimiter = DELIMITERS[style];
  if (!delimiter) return ",";
  const ambiguousItem = isContainer(value) && listComponents(value).find((item) => item.includes(delimiter));
  if (!ambiguousItem) return encode(delimiter);
  throw new CallError(
    `${formatExcerpt(name)} is sent with ${JSON.stringify(delimiter)} between its items, so the API would read ${formatExcerpt(JSON.stringify(ambiguousItem))} as several. If it is several, pass each as an item.`,
  );
}

/** Serializes `value` for a query, a cookie or a form. */
export function serializeToPairs(name: string, value: unknown, rules: Serialization, encode: Encoder): NameValuePair[] {
  const { style, explode, allowReserved } = rules;
  const encodeValue = allowReserved && encode === percentEncode ? encodeAllowingReserved : encode;
  if (style === "deepObject") {
    return serializeDeepObject(name, value).map(([key, text]) => [encode(key), encodeValue(text)]);
  }
  if (isEmptyCollection(value)) throwEmptyCollection(name, value);
  if (explode && isRecord(value)) return explodeObject(name, value, encode, encodeValue);
  const components = listComponents(value).map(encodeValue);
  if (explode) return components.map((component) => [encode(name), component]);
  return [[encode(name), components.join(encodeDelimiter(name, value, style, encode))]];
}

/** Records that `argument` sends `keys`, and throws if another argument in `argumentsByKey` sends one of them. */
export function registerKeys(argumentsByKey: Map<string, string>, argument: string, keys: string[]): void {
  for (const key of keys) {
    const other = argumentsByKey.getOrInsert(key, argument);
    if (other === argument) continue;
    throw new CallError(
      `${formatExcerpt(other)} and ${formatExcerpt(argument)} are both sent as "${formatExcerpt(key)}", so the API could not distinguish them. Pass only one. If the API reads keys such as ${formatExcerpt(`${argument}[${key}]`)}, its spec must declare the style deepObject.`,
    );
  }
}

/** Serializes `value` for a path or a header. */
export function serializeToText(name: string, value: unknown, rules: Serialization, encode: Encoder): string {
  const { style, explode } = rules;
  if (isEmptyCollection(value)) throwEmptyCollection(name, value);
  if (style === "matrix") {
    const pairs = serializeToPairs(name, value, { style, explode }, encode);
    return pairs.map(([key, text]) => (text === "" ? `;${key}` : `;${key}=${text}`)).join("");
  }
  const pairs = explode && isRecord(value) ? explodeObject(name, value, encode) : undefined;
  const components = pairs?.map((pair) => pair.join("=")) ?? listComponents(value).map(encode);
  if (style === "label") return `.${components.join(explode ? "." : ",")}`;
  return components.join(encodeDelimiter(name, value, style, encode));
}
