/** The prefix of every `$ref` in a catalog. The remainder is the schema's name, a valid TypeScript type name. */
export const SCHEMA_REF_PREFIX = "#/components/schemas/";

export type SchemaType = "string" | "number" | "integer" | "boolean" | "null" | "array" | "object";

/**
 * JSON Schema as in OpenAPI 3.1, normalized by the generator: each keyword has the type declared here,
 * `nullable` has become a `null` type or branch, and every `$ref` names a schema of the catalog. `{}` is any value and
 * `{ not: {} }` is none. Bytes are `{ type: "string", format: "binary" }`.
 */
export interface Schema {
  $ref?: string;
  type?: SchemaType | SchemaType[];
  format?: string;
  contentMediaType?: string;
  enum?: unknown[];
  const?: unknown;

  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  patternProperties?: Record<string, Schema>;
  items?: Schema;
  prefixItems?: Schema[];

  allOf?: Schema[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  not?: Schema;
  /** `mapping` maps each value of the property to its branch. It omits a default branch. */
  discriminator?: { propertyName: string; mapping: Record<string, string> };

  minimum?: number;
  maximum?: number;
  exclusiveMinimum?: number;
  exclusiveMaximum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  pattern?: string;

  title?: string;
  description?: string;
  default?: unknown;
  example?: unknown;
  deprecated?: boolean;
  readOnly?: boolean;
  writeOnly?: boolean;
}

export type SchemaLookup = (name: string) => Schema | undefined;

export function getRefName(ref: string): string {
  return ref.slice(SCHEMA_REF_PREFIX.length);
}

/** Returns `schema` with its `$ref` and `allOf` closure, and optionally `anyOf` and `oneOf`. Cycles are allowed. */
export function flattenSchema(schema: Schema | undefined, lookup: SchemaLookup, includeBranches = false): Schema[] {
  const parts = new Set<Schema>(schema ? [schema] : []);
  for (const part of parts) {
    const target = part.$ref === undefined ? undefined : lookup(getRefName(part.$ref));
    if (target) parts.add(target);
    for (const member of part.allOf ?? []) parts.add(member);
    if (includeBranches) for (const member of [...(part.anyOf ?? []), ...(part.oneOf ?? [])]) parts.add(member);
  }
  return [...parts];
}

/** Returns the properties of all branches. The first definition of a name takes precedence. */
export function getSchemaProperties(schema: Schema | undefined, lookup: SchemaLookup): Map<string, Schema> {
  const properties = new Map<string, Schema>();
  for (const part of flattenSchema(schema, lookup, true)) {
    for (const [name, property] of Object.entries(part.properties ?? {})) properties.getOrInsert(name, property);
  }
  return properties;
}

/** Returns the types of all branches, or an empty set if none is declared. */
export function getSchemaTypes(schema: Schema | undefined, lookup: SchemaLookup): Set<SchemaType> {
  return new Set(flattenSchema(schema, lookup, true).flatMap(getOwnTypes));
}

export function getOwnTypes({ type, properties, items }: Schema): SchemaType[] {
  if (type) return [type].flat();
  if (properties) return ["object"];
  return items ? ["array"] : [];
}
