// Resolves combinations of `$ref`, `allOf`, `anyOf` and `oneOf` whose meaning differs from TypeScript's `&` and `|`.

import { flattenSchema, type Schema, type SchemaLookup, type SchemaType } from "../catalog/schema.ts";
import { createUnion } from "./combine.ts";
import { quoteLiteral } from "./text.ts";
import { createAtomicType, NULL_TYPE, STRING_TYPE, type TypeNode, UNKNOWN_TYPE } from "./type-node.ts";

/** A longer literal would exhaust the token budget of `describe`. */
const MAX_LITERAL_LENGTH = 600;
const NUMBER_TYPE = createAtomicType("number");
const ANY_INTEGER_TYPE = createUnion([NUMBER_TYPE, createAtomicType("bigint")]);

/**
 * Integers above 2^53 are represented as `bigint`. Most APIs declare every count as int64, and `number | bigint` would
 * stop `a + b` from compiling. So int64 includes `bigint` only in an argument, which a program does not read.
 */
export function getIntegerType({ format = "" }: Schema, isArgument: boolean): TypeNode {
  const allowsBigInt = format === "uint64" || format === "bigint" || (isArgument && /^(int64|long)$/.test(format));
  return allowsBigInt ? ANY_INTEGER_TYPE : NUMBER_TYPE;
}

export function createLiteralType(value: unknown): TypeNode {
  if (value === null) return NULL_TYPE;
  const text = quoteLiteral(value);
  if (text.length > MAX_LITERAL_LENGTH) return typeof value === "string" ? STRING_TYPE : UNKNOWN_TYPE;
  return { kind: "atom", text, literal: true };
}

export function getEnumValues(schema: Schema): unknown[] | undefined {
  if (schema.const !== undefined) return [schema.const];
  return schema.enum?.length ? schema.enum : undefined;
}

export function isBinarySchema(schema: Schema): boolean {
  return schema.format === "binary";
}

/** Returns the types that `schema` declares, or that its keywords imply. */
export function inferSchemaTypes(schema: Schema): SchemaType[] {
  if (schema.type !== undefined) return [schema.type].flat();
  const { properties, required, additionalProperties, patternProperties } = schema;
  if (properties || required?.length || additionalProperties || patternProperties) return ["object"];
  if (schema.items || schema.prefixItems) return ["array"];
  return isBinarySchema(schema) ? ["string"] : [];
}

/** TypeScript distributes an intersection of unions, and fails at 100,000 members. */
const MAX_UNION_PRODUCT_SIZE = 5000;
/** No real schema has this many references, and a chain of thousands would take quadratic time. */
const MAX_FOLLOWED_REF_COUNT = 200;

export function flattenSchemaBounded(schema: Schema, lookup: SchemaLookup, branches = false): Schema[] {
  let refCount = 0;
  return flattenSchema(schema, (name) => (refCount++ < MAX_FOLLOWED_REF_COUNT ? lookup(name) : undefined), branches);
}

export function getPropertySchemas(name: string, schemas: Schema[]): Schema[] {
  return schemas.flatMap(({ properties = {} }) => (Object.hasOwn(properties, name) ? (properties[name] ?? []) : []));
}

function toAllOf(schemas: Schema[]): Schema {
  return schemas.length === 1 ? (schemas[0] as Schema) : { allOf: schemas };
}

/** OpenAPI 3.0 has no `null` type, so generators write `T | null` as a `$ref` or a bare nullable object. */
function normalizeNullBranch(branches: Schema[]): Schema[] {
  const [first, second = {}] = branches;
  const isBareNullable = Object.keys(second).length === 1 && String(second.type) === "object,null";
  return branches.length === 2 && first?.$ref && isBareNullable ? [first, { type: "null" }] : branches;
}

export function getUnionBranches({ anyOf, oneOf }: Schema): Schema[][] {
  return [anyOf ?? [], oneOf ?? []].filter((branches) => branches.length > 0).map(normalizeNullBranch);
}

function listMemberKeys({ properties, required = [], items }: Schema): string[] {
  const fields = [...Object.keys(properties ?? {}), ...required].map((name) => `.${name}`);
  return items ? [...fields, "items"] : fields;
}

/** Whether a member refines or requires another's property, two are arrays, or one allows additional properties. */
function hasOverlap(members: Schema[][]): boolean {
  const memberKeys = members.map((parts) => [...new Set(parts.flatMap(listMemberKeys))]);
  const allKeys = memberKeys.flat();
  if (new Set(allKeys).size < allKeys.length) return true;
  const isOpen = (parts: Schema[]): boolean =>
    parts.some((part) => part.additionalProperties || part.patternProperties);
  return members.some((parts, index) => isOpen(parts) && allKeys.length > (memberKeys[index]?.length ?? 0));
}

/** Merges `schema` with its `$ref` target and its `allOf` members, if they overlap. Omits their unions. */
export function mergeAllOf(schema: Schema, lookup: SchemaLookup): Schema | undefined {
  const bases = [{ $ref: schema.$ref }, ...(schema.allOf ?? [])].map((member) => flattenSchemaBounded(member, lookup));
  if (bases.flat().filter(({ $ref }) => $ref).length > MAX_FOLLOWED_REF_COUNT) return undefined;
  if (!hasOverlap([...bases, [schema]])) return undefined;
  const parts = [...new Set([...bases.flatMap((base) => base.toReversed()), schema])];
  if (parts.some(getEnumValues)) return undefined;

  const names = new Set(parts.flatMap((part) => Object.keys(part.properties ?? {})));
  const items = parts.flatMap((part) => part.items ?? []);
  const type: SchemaType = items.length > 0 && names.size === 0 ? "array" : "object";
  const typedParts = parts.filter((part) => part.type);
  const isNullable = typedParts.length > 0 && typedParts.every((part) => inferSchemaTypes(part).includes("null"));
  return {
    type: isNullable ? [type, "null"] : type,
    properties: Object.fromEntries([...names].map((name) => [name, toAllOf(getPropertySchemas(name, parts))])),
    required: parts.flatMap((part) => part.required ?? []),
    additionalProperties: parts.find((part) => part.additionalProperties)?.additionalProperties,
    patternProperties: parts.find((part) => part.patternProperties)?.patternProperties,
    items: parts.some((part) => part.prefixItems) ? undefined : toAllOf(items),
  };
}

export function isUnionProductTooLarge(parts: Schema[], lookup: SchemaLookup): boolean {
  const unions = parts.flatMap(getUnionBranches);
  if (unions.length < 2) return false;
  const sizes = new Map<Schema, number>();
  const getProductSize = (factors: Schema[][]): number =>
    factors.reduce((product, branches) => product * branches.reduce((sum, branch) => sum + getSize(branch), 0), 1);
  const getSize = (schema: Schema): number =>
    sizes.getOrInsertComputed(schema, () =>
      getProductSize(flattenSchemaBounded(schema, lookup).flatMap(getUnionBranches)),
    );
  return getProductSize(unions) > MAX_UNION_PRODUCT_SIZE;
}

/** Returns the discriminator values that select `branch`, unless the property's `declared` schema implies them. */
export function findImplicitTags(branch: Schema, union: Schema, declared: Schema, lookup: SchemaLookup): string[] {
  const mapping = Object.entries(union.discriminator?.mapping ?? {});
  const tags = mapping.filter(([, ref]) => ref === branch.$ref).map(([tag]) => tag);
  const hasOnlyType = (schemas: Schema[], kind: SchemaType): boolean =>
    schemas.flatMap(inferSchemaTypes).every((type) => type === kind || type === "null");
  const property = flattenSchema(declared, lookup, true);
  if (!hasOnlyType(flattenSchema(branch, lookup, true), "object") || !hasOnlyType(property, "string")) return [];
  const enumValues = new Set(property.flatMap((part) => getEnumValues(part) ?? []));
  const areTagsNarrower = enumValues.size > tags.length && tags.every((tag) => enumValues.has(tag));
  return enumValues.size === 0 || areTagsNarrower ? tags : [];
}
