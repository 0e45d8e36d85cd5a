import { flattenSchema, getSchemaTypes, type Schema, type SchemaLookup, type SchemaType } from "./schema.ts";

/** The constraints that apply to a value, whichever branch of its schema it matches. */
export interface FlattenedSchema {
  /** Empty if any type is allowed. */
  types: Set<SchemaType>;
  allowedValues?: unknown[];
  formats: string[];
  required: string[];
  properties: Map<string, Schema>;
  /** Unset if no other field is expected. */
  additionalProperties?: Schema;
  prefixItems?: Schema[];
  items?: Schema;
  /** An enum that contains `""` is how a spec declares that a list in a form or a query can be cleared. */
  allowsEmptyString: boolean;
}

const ANY_SCHEMA: Schema = {};

const flattenedSchemaCache = new WeakMap<Schema, FlattenedSchema>();

function createUnionSchema(schemas: Schema[]): Schema | undefined {
  return schemas.length > 1 ? { anyOf: schemas } : schemas[0];
}

function getEnumValues(part: Schema): unknown[] | undefined {
  if (part.enum) return part.enum;
  if (part.const !== undefined) return [part.const];
  return part.type === "null" ? [null] : undefined;
}

function listAdditionalSchemas({ additionalProperties, patternProperties = {} }: Schema): Schema[] {
  const additional = additionalProperties === true ? ANY_SCHEMA : additionalProperties;
  return [additional || [], Object.values(patternProperties)].flat();
}

function createFlattenedSchema(schema: Schema, lookup: SchemaLookup): FlattenedSchema {
  const commonParts = flattenSchema(schema, lookup);
  const parts = flattenSchema(schema, lookup, true);
  const isLeaf = (part: Schema): boolean => !(part.$ref || part.allOf || part.anyOf || part.oneOf);
  const branches = parts.filter((part) => !commonParts.includes(part) && isLeaf(part));
  const definitions = new Map<string, Schema[]>();
  for (const [name, property] of parts.flatMap((part) => Object.entries(part.properties ?? {}))) {
    definitions.getOrInsert(name, []).push(property);
  }
  const properties = new Map([...definitions].map(([name, schemas]) => [name, createUnionSchema(schemas) as Schema]));
  const isReadOnly = (name: string) => flattenSchema(properties.get(name), lookup, true).some((part) => part.readOnly);
  const allowsAnyType = branches.some((branch) => !branch.type && !branch.properties && !branch.required);
  const isOpen = properties.size === 0 || branches.some((branch) => branch.type === "object" && !branch.properties);
  const isEnumUnion = branches.length > 0 && branches.every(getEnumValues);
  const branchValues = isEnumUnion ? branches.flatMap(getEnumValues) : undefined;
  return {
    types: allowsAnyType ? new Set() : getSchemaTypes(schema, lookup),
    allowedValues: commonParts.map(getEnumValues).find(Boolean) ?? branchValues,
    formats: parts.flatMap(({ format }) => format ?? []),
    required: [...new Set(commonParts.flatMap((part) => part.required ?? []))].filter((name) => !isReadOnly(name)),
    properties,
    additionalProperties: createUnionSchema(parts.flatMap(listAdditionalSchemas)) ?? (isOpen ? ANY_SCHEMA : undefined),
    prefixItems: parts.find((part) => part.prefixItems)?.prefixItems,
    items: createUnionSchema(parts.flatMap((part) => part.items ?? [])),
    allowsEmptyString: parts.some((part) => getEnumValues(part)?.includes("")),
  };
}

export function getFlattenedSchema(schema: Schema = ANY_SCHEMA, lookup: SchemaLookup): FlattenedSchema {
  return flattenedSchemaCache.getOrInsertComputed(schema, () => createFlattenedSchema(schema, lookup));
}

export function getItemSchema({ prefixItems, items }: FlattenedSchema, index: number): Schema | undefined {
  return prefixItems?.[index] ?? items;
}

export function getFieldSchema(flattened: FlattenedSchema, name: string): Schema | undefined {
  return flattened.properties.get(name) ?? flattened.additionalProperties;
}
