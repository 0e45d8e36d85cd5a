// Reads the schema keywords that contain no subschema.

import { getOwnTypes, type Schema, type SchemaType } from "../../../templates/runtime/core/catalog/schema.ts";
import { isUnsafeNumber, RawScalar } from "../../load/raw-scalar.ts";
import type { SpecReader } from "../../load/references.ts";
import { coerceSpecValue, omitUndefined, type SpecNode, toPlainJson } from "../../load/spec-node.ts";

const MAX_EXAMPLE_LENGTH = 200;
const MAX_DEFAULT_LENGTH = 1_000;

/** Each row has a JSON Schema type, followed by its aliases from programming languages. */
const TYPE_ALIASES: [SchemaType, ...string[]][] = [
  ["string", "str", "text", "file", "binary", "date", "datetime", "date-time", "uuid"],
  ["integer", "int", "int32", "int64", "long"],
  ["number", "float", "double", "decimal"],
  ["boolean", "bool"],
  ["array", "list"],
  ["object", "dict", "map"],
  ["null"],
];
const TYPES_BY_ALIAS = new Map(TYPE_ALIASES.flatMap((names) => names.map((name) => [name, names[0]] as const)));

/** Returns the declared types, or an empty array if there is none or one is invalid. */
export function readTypes(node: SpecNode, reader: SpecReader): SchemaType[] {
  const types = new Set<SchemaType>();
  for (const item of node.items()) {
    const type = item.value === null ? "null" : TYPES_BY_ALIAS.get(item.text?.toLowerCase() ?? "");
    if (!type) {
      const label = item.text ? JSON.stringify(item.text) : "This";
      reader.warn("malformed-schema", node, `${label} is not a type. It is ignored.`);
      return [];
    }
    types.add(type);
  }
  return [...types];
}

const BOUNDS = new Set(["minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"] as const);
type Bound = typeof BOUNDS extends Set<infer Key> ? Key : never;

export function readValueKeyword(schema: Schema, node: SpecNode, types: SchemaType[], reader: SpecReader): void {
  const { key } = node;
  if (key === "title" || key === "description") {
    const text = reader.readText(node);
    if (text) schema[key] = text;
  } else if (key === "deprecated" || key === "readOnly" || key === "writeOnly") {
    if (node.flag) schema[key] = true;
  } else if (key === "default") {
    const value = coerceSpecValue(node.value, types, MAX_DEFAULT_LENGTH);
    if (value !== undefined) schema.default = value;
  } else if (key === "example" || (key === "examples" && Array.isArray(node.value))) {
    const example = key === "example" ? node.value : node.at("0").value;
    const value = coerceSpecValue(example, types, MAX_EXAMPLE_LENGTH);
    // Consumers of the catalog would follow a `$ref` inside an example.
    const isSafe = typeof value !== "object" || !JSON.stringify(value).includes('"$ref"');
    if (value !== undefined && value !== null && isSafe) schema.example = value;
  } else if (key === "format" || key === "pattern" || key === "contentMediaType") {
    if (node.text) schema[key] = node.text;
  } else if (BOUNDS.has(key as Bound) || key === "exclusiveMinimum" || key === "exclusiveMaximum") {
    const value = coerceSpecValue(node.value, ["number"]);
    if (typeof value !== "number") return;
    // Before OpenAPI 3.1, `exclusiveMinimum` was a flag on `minimum`.
    if (key === "minimum" && node.parent?.at("exclusiveMinimum").flag) schema.exclusiveMinimum = value;
    else if (key === "maximum" && node.parent?.at("exclusiveMaximum").flag) schema.exclusiveMaximum = value;
    else schema[key as Bound] = value;
  }
}

/** Whether a string schema represents raw bytes, in the syntax of Swagger 2.0 or OpenAPI 3.1. */
export function isBinaryNode(node: SpecNode): boolean {
  if (!node.has("type") && !node.has("format") && !node.has("contentMediaType")) return false;
  if (/^(file|binary)$/i.test(node.at("type").text ?? "") || node.at("format").text === "file") return true;
  const mediaType = node.at("contentMediaType").text;
  const encoding = node.at("contentEncoding").text ?? "binary";
  return mediaType !== undefined && encoding === "binary" && !/^text\/|json|xml|yaml|jwt/i.test(mediaType);
}

/** Whether the schema has integers above 2^53. `maximum` is ignored, because frameworks emit it for every long. */
export function hasBigIntegerValues(node: SpecNode): boolean {
  if (Number(node.at("minimum").text) > Number.MAX_SAFE_INTEGER) return true;
  const samples = ["example", "examples", "default", "const", "enum"].flatMap((key) => node.at(key).items());
  return samples.some(({ text }) => isUnsafeNumber(Number(text) || 0));
}

export function makeNullable(schema: Schema): Schema {
  if (schema.$ref || schema.allOf || schema.anyOf || schema.oneOf || "const" in schema) {
    const { title, description, deprecated, readOnly, writeOnly, default: defaultValue, example, ...shape } = schema;
    const annotations = { title, description, deprecated, readOnly, writeOnly, default: defaultValue, example };
    for (const key of Object.keys(annotations)) delete schema[key as keyof Schema];
    // The branch must be `schema` itself, because its `$ref` is renamed in place later.
    const branches = shape.anyOf && Object.keys(shape).length === 1 ? shape.anyOf : [schema];
    return { ...omitUndefined(annotations), anyOf: [...branches, { type: "null" }] };
  }
  if (schema.enum && !schema.enum.includes(null)) schema.enum.push(null);
  const types = getOwnTypes(schema);
  if (types.length > 0 && !types.includes("null")) schema.type = [...types, "null"];
  return schema;
}

const ENUM_NAMES_EXTENSION = /^x-enum-?(var)?names$/i;

export function readEnum(schema: Schema, node: SpecNode, types: SchemaType[], reader: SpecReader): void {
  const rawValues = node.key === "const" ? [node.value] : node.value;
  if (!Array.isArray(rawValues) || rawValues.length === 0) {
    reader.warn("malformed-schema", node, "An enum must be a list of values. It is ignored.");
    return;
  }
  // In an enum of strings, an unquoted `1.10` is a string too.
  const hasStrings = types.length === 0 && rawValues.some((value) => typeof value === "string");
  const values = rawValues.map((value) =>
    hasStrings && value instanceof RawScalar ? `${value}` : coerceSpecValue(value, types),
  );
  if (values.includes(undefined)) {
    reader.warn("inexact-number", node, "A value is too large for a literal type, so the enum is not enforced.");
    const hasSourceText = rawValues.every((value) => value instanceof RawScalar || toPlainJson(value) !== undefined);
    if (hasSourceText) addToDescription(schema, `One of: ${rawValues.join(", ")}.`);
  } else if (node.key === "const") schema.const = values[0];
  else schema.enum = [...new Set(values)];
}

function addToDescription(schema: Schema, text: string): void {
  schema.description = schema.description ? `${schema.description}\n\n${text}` : text;
}

/** Describes numeric enum values with their names, from an extension or from each branch's title. */
export function describeNumericEnum(schema: Schema, node: SpecNode): void {
  const branches = schema.oneOf ?? schema.anyOf;
  const values = schema.enum ?? branches?.map((branch) => branch.const);
  if (!values?.every((value) => typeof value === "number")) return;
  const names =
    branches?.flatMap(({ title, description }) => title ?? description ?? []) ??
    node.at(node.keys().find((key) => ENUM_NAMES_EXTENSION.test(key)) ?? "").toStrings();
  if (names.length !== values.length || names.every((name) => schema.description?.includes(name))) return;
  addToDescription(schema, `${values.map((value, index) => `${value} = ${names[index]}`).join(", ")}.`);
}

/** No array can match an enum of scalars, so the enum is applied to the items. */
export function moveEnumToItems(schema: Schema): void {
  if (!schema.enum || schema.enum.some(Array.isArray)) return;
  schema.items ??= {};
  if (!schema.items.$ref) schema.items.enum ??= schema.enum;
  delete schema.enum;
}
