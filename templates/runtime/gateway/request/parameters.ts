// Serializes a call's query, header and cookie parameters, and rejects those that the server sets.

import type { ReservedParameters } from "../../auth/static-credentials.ts";
import { getFlattenedSchema } from "../../core/catalog/flattened-schema.ts";
import { isReservedHeader, normalizeHeaderName } from "../../core/catalog/headers.ts";
import type { Parameter } from "../../core/catalog/operation.ts";
import type { Schema, SchemaLookup } from "../../core/catalog/schema.ts";
import { CallError, formatExcerpt } from "../../core/errors.ts";
import { isFormMediaType, isJsonMediaType } from "../../core/utils/media-type.ts";
import { getValueAtPath, isRecord } from "../../core/utils/records.ts";
import { encodeHeaderValue, escapeNonAsciiJson, type HeaderRecord, isHeaderName } from "../../http/headers.ts";
import { joinPairs, type NameValuePair, percentEncode } from "../../http/query.ts";
import { coerceToSchema } from "./coerce.ts";
import { encodeUrlEncodedForm } from "./forms.ts";
import type { NormalizedCall } from "./normalize-call.ts";
import { encodeUnsafeUrlChars, encodeVerbatim, registerKeys, serializeToPairs, serializeToText } from "./styles.ts";
import type { ArgumentValidator } from "./validate.ts";
import {
  isEmptyCollection,
  isJsonText,
  isNullish,
  serializeRequestJson,
  throwEmptyCollection,
  toNonEmptyArray,
  toParameterText,
} from "./values.ts";

/** HTTP defines the format of these headers, whatever a spec declares. */
const DATE_HEADER_PATTERN = /^(if-modified-since|if-unmodified-since|if-range|date|expires|last-modified|x-ms-date)$/i;
/** Every request has these headers, even if the program omits them. */
const AUTOMATIC_HEADER_PATTERN = /^(accept|content-type|user-agent)$/;

type HeaderEntry = [name: string, value: unknown];
export type SerializationContext = { reserved: ReservedParameters; lookup: SchemaLookup; validator: ArgumentValidator };

export function throwReservedParameter(kind: string, name: string): never {
  throw new CallError(`A program may not set the ${kind} ${formatExcerpt(name)}: the server sets it. Omit it.`);
}

function isServerHeader(name: string, reserved: ReservedParameters): boolean {
  return isReservedHeader(name) || reserved.header.has(normalizeHeaderName(name));
}

function serializeHeaders(
  entries: HeaderEntry[],
  cookies: NameValuePair[],
  context: SerializationContext,
): HeaderRecord {
  const { reserved, lookup } = context;
  const headers: HeaderRecord = Object.create(null);
  for (const [name, input] of entries) {
    if (isNullish(input)) continue;
    if (!isHeaderName(name)) throw new CallError(`"${formatExcerpt(name)}" is not a valid header name.`);
    const isHttpDate = input instanceof Date && DATE_HEADER_PATTERN.test(name);
    const value = isHttpDate ? input.toUTCString() : coerceToSchema(input, undefined, name, { lookup, asText: true });
    const text = toNonEmptyArray(name, value).map(toParameterText).join(",");
    // The server sends that value anyway.
    if (reserved.headerValues?.get(normalizeHeaderName(name)) === text) continue;
    if (isServerHeader(name, reserved)) throwReservedParameter("header", name);
    headers[name.toLowerCase()] = encodeHeaderValue(name, isJsonText(text) ? escapeNonAsciiJson(text) : text);
  }
  for (const [name, value] of cookies) {
    if (reserved.cookie.has(name)) throwReservedParameter("cookie", name);
    const hasDelimiter = /[;=]/.test(name) || value.includes(";");
    if (hasDelimiter) throw new CallError(`The cookie ${formatExcerpt(name)} contains a semicolon.`);
  }
  if (cookies.length > 0) headers.cookie = encodeHeaderValue("a cookie", joinPairs(cookies, "; "));
  return headers;
}

/** Removes a `Cookie` header that has only declared cookies from `headers`, and returns those. Any other is rejected later. */
function extractCookieParameters(headers: HeaderEntry[], parameters: Parameter[]): NameValuePair[] {
  const header = headers.find(([name]) => name.toLowerCase() === "cookie");
  if (!header) return [];
  const texts = toParameterText(header[1]).split(";");
  const cookies = texts.map((text) => text.trim().split(/=(.*)/s, 2) as NameValuePair);
  const declaredNames = parameters.filter((parameter) => parameter.in === "cookie").map(({ name }) => name);
  if (!cookies.every(([name, value]) => value !== undefined && declaredNames.includes(name))) return [];
  headers.splice(headers.indexOf(header), 1);
  return cookies;
}

/** Returns whether `value` is JSON text for a `schema` that does not accept a string. */
export function isPreserializedJson(value: unknown, schema: Schema, lookup: SchemaLookup): boolean {
  return typeof value === "string" && !getFlattenedSchema(schema, lookup).types.has("string") && isJsonText(value);
}

/** Serializes a parameter that has `content` instead of a style. */
function serializeContent({ mediaType = "", schema }: Parameter, value: unknown, lookup: SchemaLookup): string {
  const needsJson = isJsonMediaType(mediaType) && !isPreserializedJson(value, schema, lookup);
  return needsJson ? serializeRequestJson(value) : toParameterText(value);
}

function serializeParameterPairs(parameter: Parameter, value: unknown, lookup: SchemaLookup): NameValuePair[] {
  const { name, argument, mediaType, schema, explode, style } = parameter;
  const encode = style === "cookie" ? encodeVerbatim : percentEncode;
  if (mediaType) return [[encode(name), encode(serializeContent(parameter, value, lookup))]];
  // An exploded object is sent as its fields only, so it would leave a parameter of another type unset.
  const { types } = getFlattenedSchema(schema, lookup);
  if (isRecord(value) && explode && style !== "deepObject" && types.size > 0 && !types.has("object")) {
    throw new CallError(
      `${argument} takes no object: the API would treat it as omitted. Pass it as ${[...types].join(" or ")}.`,
    );
  }
  return serializeToPairs(name, value, parameter, encode);
}

/** OpenAPI 3.2's `in: querystring` makes the entire query one value. */
function serializeQuerystring(parameter: Parameter, value: unknown, lookup: SchemaLookup): string {
  const { mediaType = "", argument } = parameter;
  if (typeof value === "string" && isFormMediaType(mediaType)) return encodeUnsafeUrlChars(value);
  if (!isRecord(value) || isJsonMediaType(mediaType)) return percentEncode(serializeContent(parameter, value, lookup));
  return encodeUrlEncodedForm(value, parameter) || throwEmptyCollection(argument, value);
}

function serializeHeaderParameter(parameter: Parameter, value: unknown, lookup: SchemaLookup): string {
  if (!parameter.mediaType) return serializeToText(parameter.name, value, parameter, encodeVerbatim);
  const text = serializeContent(parameter, value, lookup);
  return isJsonMediaType(parameter.mediaType) ? escapeNonAsciiJson(text) : text;
}

function coerceAndValidate(parameter: Parameter, input: unknown, { lookup, validator }: SerializationContext): unknown {
  const { argument, name, schema, mediaType = "" } = parameter;
  if (input instanceof Date && parameter.in === "header" && DATE_HEADER_PATTERN.test(name)) return input.toUTCString();
  const asText = !isJsonMediaType(mediaType);
  const value = coerceToSchema(input, schema, argument, { lookup, asText });
  validator.validateValue(value, schema, argument, asText);
  return value;
}

/** An exploded object is sent without its name, so the API may read a field as that of another parameter. */
function warnOfSharedKeys(
  parameter: Parameter,
  fields: object,
  parameters: Parameter[],
  { lookup, validator }: SerializationContext,
): void {
  const isExploded = ({ in: location, style, explode, mediaType }: Parameter): boolean =>
    location === "query" && explode && style !== "deepObject" && !mediaType;
  if (!isExploded(parameter)) return;
  for (const other of parameters.filter((candidate) => candidate !== parameter && isExploded(candidate))) {
    const key = Object.keys(fields).find((name) => getFlattenedSchema(other.schema, lookup).properties.has(name));
    if (key)
      validator.addWarning(
        () => `${parameter.argument}.${key} and ${other.argument}.${key} share the query key ${key}`,
      );
  }
}

/** `customHeaders` come from `api.request` and from the call's options. They override header parameters. */
export function serializeParameters(
  { target, args, extraQuery }: NormalizedCall,
  customHeaders: HeaderEntry[],
  context: SerializationContext,
): { query: string; headers: HeaderRecord } {
  const { reserved, lookup, validator } = context;
  const parameters = target.operation?.parameters ?? [];
  const query = [target.query];
  const headers = [...customHeaders];
  const cookies = extractCookieParameters(headers, parameters);

  const argumentsByKey = { query: new Map<string, string>(), cookie: new Map<string, string>() };
  const addPairs = (location: "query" | "cookie", argument: string, pairs: NameValuePair[]): void => {
    registerKeys(
      argumentsByKey[location],
      argument,
      pairs.map(([key]) => key),
    );
    if (location === "query") query.push(joinPairs(pairs));
    else cookies.push(...pairs);
  };

  const isSuppliedElsewhere = ({ in: location, name, explode, schema }: Parameter): boolean => {
    if (location === "cookie") {
      return reserved.header.has("cookie") || reserved.cookie.has(name) || cookies.some(([key]) => key === name);
    }
    const hasSameName = ([key]: HeaderEntry): boolean => normalizeHeaderName(key) === normalizeHeaderName(name);
    if (location === "header") return isServerHeader(name, reserved) || headers.some(hasSameName);
    const isExplodedObject = explode && getFlattenedSchema(schema, lookup).types.has("object");
    if (isExplodedObject && Object.keys(extraQuery).length > 0) return true;
    return reserved.query.has(name) || new URLSearchParams(target.query).has(name);
  };

  for (const parameter of parameters) {
    const { argument, name, in: location, mediaType, required, fallback } = parameter;
    let value = getValueAtPath(args, [argument]);
    if (mediaType ? value === undefined : isNullish(value)) {
      if (location === "path" || (!required && fallback === undefined) || isSuppliedElsewhere(parameter)) continue;
      const isAutomatic = location === "header" && AUTOMATIC_HEADER_PATTERN.test(normalizeHeaderName(name));
      if (required && !isAutomatic) validator.addWarning(() => `${argument} is required`);
      // Query fallbacks are already in `args`, except for a next-page link, whose query the API defines.
      if (fallback === undefined || location === "query") continue;
      value = fallback;
    }
    value = coerceAndValidate(parameter, value, context);
    // A read may require an object, such as Spring's `pageable`, whose fields are all optional.
    const isSentAsFields = location === "querystring" ? isFormMediaType(mediaType ?? "") : !mediaType;
    if (required && isSentAsFields && !target.operation?.writes && isRecord(value) && isEmptyCollection(value))
      continue;
    if (isRecord(value)) warnOfSharedKeys(parameter, value, parameters, context);
    if (location === "query" || location === "cookie")
      addPairs(location, argument, serializeParameterPairs(parameter, value, lookup));
    else if (location === "querystring") query.push(serializeQuerystring(parameter, value, lookup));
    else if (location === "header") headers.unshift([name, serializeHeaderParameter(parameter, value, lookup)]);
  }

  for (const [name, input] of Object.entries(extraQuery)) {
    const value = coerceToSchema(input, undefined, name, { lookup, asText: true });
    validator.validateValue(value, undefined, name, true);
    const style = isRecord(value) ? "deepObject" : "form";
    addPairs("query", name, serializeToPairs(name, value, { style, explode: true }, percentEncode));
  }
  return { query: query.filter(Boolean).join("&"), headers: serializeHeaders(headers, cookies, context) };
}
