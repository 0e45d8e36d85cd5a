// Many frameworks let a query parameter or a body field override the request's method.

import { flattenSchema, type Schema, type SchemaLookup } from "../../core/catalog/schema.ts";
import { isFormMediaType, isJsonMediaType, isMultipart } from "../../core/utils/media-type.ts";
import { tryParseJson } from "../../core/utils/parse-json.ts";
import { toRecord } from "../../core/utils/records.ts";

const METHOD_OVERRIDE_PATTERN =
  /^\s*([_. ]method|[$_]?(x[-_])?(http[-_]?)?method[-_]?override|\$httpmethod|x-http-method)(\[|$)/i;

function isMethodOverrideName(name: string): boolean {
  return METHOD_OVERRIDE_PATTERN.test(name);
}

/**
 * Returns the method that `value` selects, if the field's `schema` is declared and allows it. A schema that lists no
 * values allows only an update.
 */
export function getDeclaredOverride(
  value: unknown,
  schema: Schema | undefined,
  lookup: SchemaLookup,
): string | undefined {
  if (!schema || typeof value !== "string") return undefined;
  const listedValues = flattenSchema(schema, lookup, true).flatMap((part) => part.enum ?? part.const ?? []);
  const method = value.toUpperCase();
  const allowedValues = listedValues.length > 0 ? listedValues : ["PUT", "PATCH", "POST"];
  return allowedValues.some((allowed) => String(allowed).toUpperCase() === method) ? method : undefined;
}

/** Lists the entries of a query or a form that would override the method. Some servers also split `pairs` at `;`. */
export function listMethodOverrides(pairs: string): [name: string, value: string][] {
  return [...new URLSearchParams(pairs.replaceAll(";", "&"))].filter(([name]) => isMethodOverrideName(name));
}

function listMultipartMethodOverrides(text: string, mediaType: string, isRaw: boolean): string[] {
  // Servers may split a raw body in several ways, so all of it is searched. Otherwise only the part headers are.
  const boundary = `--${mediaType.split("boundary=").at(-1)}`;
  const sections = isRaw ? [text] : text.split(boundary).map((part) => part.split("\r\n\r\n", 1)[0]);
  const headers = sections.join("").match(/content-disposition.*(\r?\n[ \t].*)*/gi) ?? [];
  const names = headers.flatMap((header) => [...header.matchAll(/[;\s]name\s*=\s*["']?([^"';\r\n]*)/gi)]);
  return names.map(([, name = ""]) => name).filter(isMethodOverrideName);
}

/** Lists the names of the overriding fields. `value` is the body that the program passed, and `bytes` is its encoding as `mediaType`. */
export function listBodyMethodOverrides(value: unknown, mediaType: string, bytes: Buffer): string[] {
  const isRaw = (data: unknown): boolean => typeof data === "string" || data instanceof Uint8Array;
  if (isMultipart(mediaType)) return listMultipartMethodOverrides(bytes.toString("latin1"), mediaType, isRaw(value));
  if (isFormMediaType(mediaType)) return listMethodOverrides(bytes.toString("latin1")).map(([name]) => name);
  let fields = toRecord(value);
  if ((isRaw(value) || isRaw(fields.data)) && isJsonMediaType(mediaType)) {
    const text = new TextDecoder().decode(bytes);
    fields = /method|\\u00/i.test(text) ? toRecord(tryParseJson(text)) : {};
  }
  // Frameworks treat only top-level fields as parameters.
  return Object.keys(fields).filter(isMethodOverrideName);
}
