// Serializes the fields of a form as names and values (OpenAPI, "Encoding Object").

import type { Encoding, Encodings } from "../../core/catalog/operation.ts";
import { isJsonMediaType } from "../../core/utils/media-type.ts";
import { getValueAtPath, isRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { joinPairs, type NameValuePair, percentEncode } from "../../http/query.ts";
import { DEEP_OBJECT, type Encoder, registerKeys, serializeToPairs } from "./styles.ts";
import { serializeRequestJson, toItemArray, toNonEmptyArray, toParameterText } from "./values.ts";

export function getFieldEncoding({ encoding }: Encodings, name: string): Encoding {
  return (getValueAtPath(encoding, [name]) as Encoding | undefined) ?? {};
}

/** Returns `undefined` if the field has no style, and so is serialized by its media type. */
export function serializeStyled(
  name: string,
  value: unknown,
  form: Encodings,
  encode: Encoder,
): NameValuePair[] | undefined {
  const { style, explode = false, allowReserved, contentType } = getFieldEncoding(form, name);
  if (style) return serializeToPairs(name, value, { style, explode, allowReserved }, encode);
  if (contentType || !toItemArray(value).some(isRecord)) return undefined;
  // If any field of a form uses `deepObject`, all of its object fields do.
  const usesDeepObject = Object.values(form.encoding ?? {}).some((other) => other.style === "deepObject");
  return usesDeepObject ? serializeToPairs(name, value, DEEP_OBJECT, encode) : undefined;
}

/** Splits a list into one value for each item, unless it is sent as JSON. */
export function splitFieldValues(name: string, value: unknown, { contentType = "", perItem }: Encoding): unknown[] {
  return isJsonMediaType(contentType) && !perItem ? [value] : toNonEmptyArray(name, value);
}

/** A string `value` is assumed to be in `mediaType` already. */
export function serializeForMediaType(value: unknown, mediaType = ""): string {
  return isJsonMediaType(mediaType) && typeof value !== "string" ? serializeRequestJson(value) : toParameterText(value);
}

function encodeFormField(name: string, value: unknown, form: Encodings): NameValuePair[] {
  const styledPairs = serializeStyled(name, value, form, percentEncode);
  if (styledPairs) return styledPairs;
  const encoding = getFieldEncoding(form, name);
  const items = splitFieldValues(name, value, encoding);
  return items.map((item) => [percentEncode(name), percentEncode(serializeForMediaType(item, encoding.contentType))]);
}

export function encodeUrlEncodedForm(fields: UnknownRecord, form: Encodings): string {
  const argumentsByKey = new Map<string, string>();
  const pairs = Object.entries(fields).flatMap(([name, value]) => {
    const fieldPairs = encodeFormField(name, value, form);
    registerKeys(
      argumentsByKey,
      name,
      fieldPairs.map(([key]) => key),
    );
    return fieldPairs;
  });
  return joinPairs(pairs);
}
