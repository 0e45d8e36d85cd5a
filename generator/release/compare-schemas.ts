import { flattenSchema, type Schema, type SchemaLookup } from "../../templates/runtime/core/catalog/schema.ts";
import type { Detail } from "../shared/types.ts";
import { createChangeEntry } from "./change.ts";
import {
  type DataDirection,
  diffBounds,
  diffPresence,
  diffTypes,
  diffValues,
  getReferencedTypeName,
  listVariantTypes,
  type SchemaChange,
  type SchemaVariant,
  SchemaVersion,
} from "./constraints.ts";

/** The old and new schemas at one location. Each pair is compared once, however often it is referenced. */
export interface SchemaPair {
  before: Schema[];
  after: Schema[];
  direction: DataDirection;
  /** For messages: `body.tags[]`, or `Pet.name` inside a named type. */
  location: string;
  parents: Set<SchemaPair>;
  /** The changes in this pair and its descendants, by message. */
  details: Map<string, Detail>;
  /** The counts of changes propagated from descendants. */
  inherited: { breaking: number; compatible: number };
}

interface Field {
  schemas: Schema[];
  required: boolean;
  declaringType?: string;
}

/** Without this limit, mutually recursive types would each repeat the changes of all the others. */
const MAX_INHERITED_CHANGE_COUNT = 20;

/** Propagates a descendant's change to the pair. Returns the entry that was added, if any. */
function inheritChange({ details, inherited }: SchemaPair, change: Detail): Detail | undefined {
  if (details.has(change.message)) return undefined;
  const kind = change.level === "major" ? "breaking" : "compatible";
  const overflow = { ...change, message: `further ${kind} changes in the types that it uses` };
  const inheritedChange = inherited[kind]++ < MAX_INHERITED_CHANGE_COUNT ? change : overflow;
  if (details.has(inheritedChange.message)) return undefined;
  details.set(inheritedChange.message, inheritedChange);
  return inheritedChange;
}

function recordChanges(pair: SchemaPair, changes: Iterable<SchemaChange>, location = pair.location): void {
  for (const [breaking, description] of changes) {
    const message = `${pair.direction}: ${location} ${description}`;
    pair.details.set(message, createChangeEntry(breaking, message));
  }
}

function collectFields({ parts }: SchemaVariant, version: SchemaVersion, direction: DataDirection): Map<string, Field> {
  const required = new Set(parts.flatMap((part) => part.required ?? []));
  const fields = new Map<string, Field>([...required].map((name) => [name, { schemas: [], required: true }]));
  for (const part of parts) {
    for (const [name, schema] of Object.entries(part.properties ?? {})) {
      const { schemas = [], declaringType = version.names.get(part) } = fields.get(name) ?? {};
      fields.set(name, { schemas: [...schemas, schema], required: required.has(name), declaringType });
    }
  }
  const hiddenKeyword = direction === "request" ? "readOnly" : "writeOnly";
  const isVisible = ({ schemas }: Field): boolean =>
    !flattenSchema({ allOf: schemas }, version.lookup).some((part) => part[hiddenKeyword]);
  return new Map([...fields].filter(([, field]) => isVisible(field)));
}

/** Keys for matching old union branches to new ones, most reliable first. The last matches by position. */
const BRANCH_KEY_FUNCTIONS: ((variant: SchemaVariant) => string | undefined)[] = [
  ({ parts }) => JSON.stringify(parts[0]),
  ({ parts }) => `${parts.flatMap((part) => Object.keys(part.properties ?? {})).sort()}`,
  () => "",
];

/** An added or removed branch is paired with `undefined`. */
function* matchBranches(before: SchemaVariant[], after: SchemaVariant[]): Iterable<[SchemaVariant?, SchemaVariant?]> {
  const [unmatchedOld, unmatchedNew] = [new Set(before), new Set(after)];
  const isUnion = before.length + after.length > 2;
  for (const getKey of isUnion ? BRANCH_KEY_FUNCTIONS : BRANCH_KEY_FUNCTIONS.slice(-1)) {
    const candidates = Map.groupBy(unmatchedNew, getKey);
    for (const variant of unmatchedOld) {
      const match = candidates.get(getKey(variant))?.shift();
      if (!match) continue;
      unmatchedOld.delete(variant);
      unmatchedNew.delete(match);
      yield [variant, match];
    }
  }
  for (const variant of unmatchedOld) yield [variant, undefined];
  for (const variant of unmatchedNew) yield [undefined, variant];
}

/** Compares the schemas of two API versions. Call `addPair` for every pair, then `compareAll`, then read `details`. */
export class SchemaComparison {
  readonly #before: SchemaVersion;
  readonly #after: SchemaVersion;
  readonly #pairs = new Map<string, SchemaPair>();

  constructor(before: SchemaLookup, after: SchemaLookup) {
    this.#before = new SchemaVersion(before);
    this.#after = new SchemaVersion(after);
  }

  addPair(before: Schema[], after: Schema[], direction: DataDirection, location: string): SchemaPair {
    const key = `${direction} ${this.#before.getCacheKey(before)} ${this.#after.getCacheKey(after)}`;
    return this.#pairs.getOrInsertComputed(key, () => ({
      before,
      after,
      direction,
      // A named type has many referrers, so its location is its name.
      location: getReferencedTypeName(after) ?? getReferencedTypeName(before) ?? location,
      parents: new Set(),
      details: new Map(),
      inherited: { breaking: 0, compatible: 0 },
    }));
  }

  compareAll(): void {
    // Both loops also visit the entries that are appended during iteration.
    for (const pair of this.#pairs.values()) this.#comparePair(pair);
    const queue = [...this.#pairs.values()].flatMap((pair) =>
      [...pair.details.values()].map((change) => ({ pair, change })),
    );
    for (const { pair, change } of queue) {
      for (const parent of pair.parents) {
        const inheritedChange = inheritChange(parent, change);
        if (inheritedChange) queue.push({ pair: parent, change: inheritedChange });
      }
    }
  }

  #comparePair(pair: SchemaPair): void {
    const { direction } = pair;
    const before = this.#before.listVariants(pair.before);
    const after = this.#after.listVariants(pair.after);
    recordChanges(pair, diffTypes(before, after, direction));
    for (const type of listVariantTypes(before)) {
      const family = ["integer", "number"].includes(type) ? ["integer", "number"] : [type];
      const hasSameType = (variant: SchemaVariant): boolean => family.includes(variant.type);
      const [oldVariants, newVariants] = [before.filter(hasSameType), after.filter(hasSameType)];
      if (newVariants.length === 0) continue;
      if (direction === "request") recordChanges(pair, diffBounds(oldVariants, newVariants));
      if (type !== "object" && type !== "array") recordChanges(pair, diffValues(oldVariants, newVariants, direction));
      else for (const branches of matchBranches(oldVariants, newVariants)) this.#compareBranches(pair, ...branches);
    }
  }

  #compareBranches(pair: SchemaPair, before?: SchemaVariant, after?: SchemaVariant): void {
    const name = getReferencedTypeName((after ?? before)?.parts.slice(0, 1) ?? []);
    if (!before) recordChanges(pair, [[false, `can now be ${name ?? "of another form"}`]]);
    else if (!after)
      recordChanges(pair, [[pair.direction === "request", `can no longer be ${name ?? "one of its forms"}`]]);
    else if (before.type === "object") this.#compareObjects(pair, before, after);
    else this.#compareArrays(pair, before, after);
  }

  #compareArrays(pair: SchemaPair, before: SchemaVariant, after: SchemaVariant): void {
    const length = Math.max(...[...before.parts, ...after.parts].map((part) => part.prefixItems?.length ?? 0));
    for (let index = 0; index <= length; index++) {
      const getItemSchemas = ({ parts }: SchemaVariant): Schema[] =>
        parts.flatMap((part) => part.prefixItems?.[index] ?? part.items ?? []);
      const location = `${pair.location}[${index < length ? index : ""}]`;
      this.addPair(getItemSchemas(before), getItemSchemas(after), pair.direction, location).parents.add(pair);
    }
  }

  #compareObjects(pair: SchemaPair, before: SchemaVariant, after: SchemaVariant): void {
    const { direction } = pair;
    const oldFields = collectFields(before, this.#before, direction);
    const newFields = collectFields(after, this.#after, direction);
    const typeNames = new Set(after.parts.map((part) => this.#after.names.get(part)));
    for (const name of new Set([...oldFields.keys(), ...newFields.keys()])) {
      const [oldField, newField] = [oldFields.get(name), newFields.get(name)];
      // If another type replaced the declaring type here, the field is reported at this location, not on that type.
      const { declaringType } = newField ?? oldField ?? {};
      const location = `${declaringType && typeNames.has(declaringType) ? declaringType : pair.location}.${name}`;
      recordChanges(pair, diffPresence(oldField, newField, direction), location);
      if (oldField && newField) this.addPair(oldField.schemas, newField.schemas, direction, location).parents.add(pair);
    }
    const isClosed = ({ parts }: SchemaVariant): boolean => parts.some((part) => part.additionalProperties === false);
    if (direction === "request" && isClosed(after) && !isClosed(before)) {
      recordChanges(pair, [[true, "no longer takes fields that it does not list"]]);
    }
    const getValueSchemas = ({ parts }: SchemaVariant): Schema[] =>
      parts.flatMap(({ additionalProperties: schema }) => (typeof schema === "object" ? [schema] : []));
    this.addPair(getValueSchemas(before), getValueSchemas(after), direction, `${pair.location}.*`).parents.add(pair);
  }
}
