// Compares the types, enums and bounds of one schema, without descending into objects or arrays.

import {
  flattenSchema,
  getRefName,
  type Schema,
  type SchemaLookup,
  type SchemaType,
} from "../../templates/runtime/core/catalog/schema.ts";
import { createWordSet, formatTruncatedList } from "../../templates/runtime/core/utils/text.ts";

/** One kind of value that a schema allows. Schemas are normalized to variants, so that equivalent forms are equal. */
export interface SchemaVariant {
  type: SchemaType | "any";
  /** The schemas that such a value must satisfy. */
  parts: Schema[];
  values?: Set<string>;
}

/** This bounds the work on unions of unions, whose combinations grow exponentially. */
const MAX_VARIANT_COUNT = 500;

const ANNOTATIONS = createWordSet("$ref title description default example deprecated readOnly writeOnly");

function getValueType(value: unknown): SchemaType {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return Number.isInteger(value) ? "integer" : (typeof value as SchemaType);
}

function isSupertype(supertype: SchemaVariant["type"], subtype: SchemaVariant["type"]): boolean {
  return supertype === subtype || supertype === "any" || (supertype === "number" && subtype === "integer");
}

function intersectDeclaredTypes(parts: Schema[]): SchemaType[] | undefined {
  const lists = parts.flatMap((part) => (part.type ? [[part.type].flat()] : []));
  if (lists.length === 0) return undefined;
  const types = [...new Set(lists.flat())];
  return types.filter((type) => lists.every((list) => list.some((supertype) => isSupertype(supertype, type))));
}

function intersectAllowedValues(parts: Schema[]): unknown[] | undefined {
  const lists = parts.map((part) => ("const" in part ? [part.const] : part.enum)).filter((list) => list !== undefined);
  const sets = lists.map((values) => new Set(values.map((value) => JSON.stringify(value))));
  return lists[0]?.filter((value) => sets.every((set) => set.has(JSON.stringify(value))));
}

function inferTypes(parts: Schema[], values: unknown[] | undefined): SchemaVariant["type"][] {
  if (values) return [...new Set(values.map(getValueType))];
  if (parts.some((part) => part.properties)) return ["object"];
  return parts.some((part) => part.items) ? ["array"] : ["any"];
}

function splitByType(parts: Schema[]): SchemaVariant[] {
  const allowsNothing = parts.some((part) => part.not && Object.keys(part.not).length === 0);
  if (allowsNothing) return [];
  const values = intersectAllowedValues(parts);
  const types = intersectDeclaredTypes(parts) ?? inferTypes(parts, values);
  return types.map((type): SchemaVariant => {
    const typeValues = type === "null" ? undefined : values?.filter((value) => isSupertype(type, getValueType(value)));
    return { type, parts, values: typeValues && new Set(typeValues.map((value) => JSON.stringify(value))) };
  });
}

export function getReferencedTypeName([schema, ...others]: Schema[]): string | undefined {
  if (schema?.$ref === undefined || others.length > 0) return undefined;
  return Object.keys(schema).every((keyword) => ANNOTATIONS.has(keyword)) ? getRefName(schema.$ref) : undefined;
}

/** One side of a comparison. It records the name and a numeric ID of each schema that it visits. */
export class SchemaVersion {
  readonly lookup: SchemaLookup;
  readonly names = new Map<Schema, string>();
  readonly #numbers = new Map<Schema, number>();

  constructor(lookup: SchemaLookup) {
    this.lookup = (name) => {
      const schema = lookup(name);
      if (schema) this.names.set(schema, name);
      return schema;
    };
  }

  /** Identical schemas, and references to the same named schema, have the same key. */
  getCacheKey(schemas: Schema[]): string {
    const keys = schemas.map(
      (schema) => getReferencedTypeName([schema]) ?? this.#numbers.getOrInsert(schema, this.#numbers.size),
    );
    return [...new Set(keys)].join();
  }

  listVariants(schemas: Schema[]): SchemaVariant[] {
    const variants: SchemaVariant[] = [];
    const queue = [{ roots: schemas, expanded: new Set<Schema[]>() }];
    for (const { roots, expanded } of queue) {
      const parts = flattenSchema({ allOf: roots }, this.lookup).slice(1);
      const union = parts.flatMap((part) => [part.oneOf, part.anyOf]).find((list) => list && !expanded.has(list));
      if (!union || (expanded.size > 0 && queue.length > MAX_VARIANT_COUNT)) variants.push(...splitByType(parts));
      else
        for (const branch of union) queue.push({ roots: [branch, ...roots], expanded: new Set(expanded).add(union) });
    }
    return variants;
  }
}

/** A request change is breaking if it accepts fewer values, and a response change if it guarantees less. */
export type DataDirection = "request" | "response";

/** `description` follows the location in a message: "can no longer be 3". */
export type SchemaChange = [breaking: boolean, description: string];

const MAX_DISPLAYED_VALUE_COUNT = 5;

/** Multiplied by `sign`, a higher bound is stricter. `loosest` is the value of an absent bound. */
const BOUNDS = [
  { keyword: "minimum", sign: 1, loosest: -Infinity },
  { keyword: "exclusiveMinimum", sign: 1, loosest: -Infinity },
  { keyword: "minLength", sign: 1, loosest: 0 },
  { keyword: "minItems", sign: 1, loosest: 0 },
  { keyword: "maximum", sign: -1, loosest: -Infinity },
  { keyword: "exclusiveMaximum", sign: -1, loosest: -Infinity },
  { keyword: "maxLength", sign: -1, loosest: -Infinity },
  { keyword: "maxItems", sign: -1, loosest: -Infinity },
] as const;

function formatValues(values: string[]): string {
  return formatTruncatedList(values, MAX_DISPLAYED_VALUE_COUNT);
}

export function listVariantTypes(variants: SchemaVariant[]): SchemaVariant["type"][] {
  return [...new Set(variants.map(({ type }) => type))].sort();
}

type Variants = SchemaVariant[];

export function* diffTypes(before: Variants, after: Variants, direction: DataDirection): Iterable<SchemaChange> {
  const [oldTypes, newTypes] = [listVariantTypes(before), listVariantTypes(after)];
  if (`${oldTypes}` === `${newTypes}`) return;
  const [required, allowed] = direction === "request" ? [oldTypes, newTypes] : [newTypes, oldTypes];
  const breaking = required.some((type) => !allowed.some((other) => isSupertype(other, type)));
  yield [breaking, `is ${newTypes.join(" | ") || "never"}, and was ${oldTypes.join(" | ") || "never"}`];
}

function collectEnumValues(variants: SchemaVariant[]): Set<string> | undefined {
  if (variants.some(({ values }) => !values)) return undefined;
  return new Set(variants.flatMap(({ values = [] }) => [...values]));
}

function isBinary(variants: SchemaVariant[]): boolean {
  return variants.some(({ parts }) => parts.some((part) => part.format === "binary"));
}

export function* diffValues(before: Variants, after: Variants, direction: DataDirection): Iterable<SchemaChange> {
  const [oldValues, newValues] = [collectEnumValues(before), collectEnumValues(after)];
  if (oldValues && newValues) {
    const removed = [...oldValues.difference(newValues)];
    const added = [...newValues.difference(oldValues)];
    // In a response, a removal together with an addition is likely a rename, which breaks programs that test for it.
    if (removed.length > 0)
      yield [direction === "request" || added.length > 0, `can no longer be ${formatValues(removed)}`];
    if (added.length > 0) yield [false, `can now be ${formatValues(added)}`];
  } else if (newValues) yield [direction === "request", `is now limited to ${formatValues([...newValues])}`];
  else if (oldValues) yield [false, "is no longer limited to listed values"];
  if (isBinary(before) !== isBinary(after)) yield [true, isBinary(after) ? "is now bytes" : "is no longer bytes"];
}

/** The strictest bound applies within a variant, and the loosest variant determines what is allowed. */
function getStrictness(variants: SchemaVariant[], { keyword, sign, loosest }: (typeof BOUNDS)[number]): number {
  const bounds = variants.map(({ parts }) => parts.flatMap((part) => part[keyword] ?? []));
  return Math.min(...bounds.map((limits) => Math.max(loosest, ...limits.map((bound) => sign * bound))));
}

function listPatterns(variants: SchemaVariant[]): string[] {
  return variants.flatMap(({ parts }) => parts.flatMap((part) => part.pattern ?? []));
}

export function* diffBounds(before: SchemaVariant[], after: SchemaVariant[]): Iterable<SchemaChange> {
  for (const bound of BOUNDS) {
    const [oldBound, newBound] = [getStrictness(before, bound), getStrictness(after, bound)];
    if (oldBound === newBound) continue;
    const { keyword, sign, loosest } = bound;
    const description = newBound === loosest ? `no longer has a ${keyword}` : `now has ${keyword} ${sign * newBound}`;
    yield [newBound > oldBound, description];
  }
  const added = listPatterns(after).find((pattern) => !listPatterns(before).includes(pattern));
  if (added !== undefined) yield [true, `must now match ${added}`];
}

export function* diffPresence(
  before: { required: boolean } | undefined,
  after: { required: boolean } | undefined,
  direction: DataDirection,
): Iterable<SchemaChange> {
  const isRequest = direction === "request";
  if (!after) yield [true, "was removed"];
  else if (!before) yield isRequest && after.required ? [true, "is new and required"] : [false, "is new"];
  else if (before.required === after.required) return;
  else if (isRequest) yield after.required ? [true, "is now required"] : [false, "is now optional"];
  else yield after.required ? [false, "is now always present"] : [true, "may now be missing"];
}
