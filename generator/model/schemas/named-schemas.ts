import { getRefName, SCHEMA_REF_PREFIX, type Schema } from "../../../templates/runtime/core/catalog/schema.ts";
import { compareText, type SpecNode } from "../../load/spec-node.ts";
import { assignTypeNames } from "../names/types.ts";
import { findUnusedName } from "../names/unique.ts";

type Combinator = "allOf" | "anyOf" | "oneOf";

/** Returns the subschemas with a `$ref` that apply to the same value as `schema`. */
function listDirectRefs(schema: Schema, keywords: readonly Combinator[] = ["allOf", "anyOf", "oneOf"]): Schema[] {
  const members = keywords.flatMap((keyword) => schema[keyword] ?? []);
  return [...(schema.$ref ? [schema] : []), ...members.flatMap((member) => listDirectRefs(member, keywords))];
}

/** If a union's branches extend the union (`Pet` is `Cat` or `Dog`, and each is a `Pet`), makes them extend `PetBase`. */
function extractBaseSchemas(schemas: Map<string, Schema>): void {
  for (const [name, union] of [...schemas]) {
    if (!union.oneOf && !union.anyOf) continue;
    const { oneOf, anyOf, discriminator, ...base } = union;
    const branches = new Set(listDirectRefs({ oneOf, anyOf }).map((branch) => getRefName(branch.$ref as string)));
    branches.delete(name);
    const extending = [...branches]
      .flatMap((branch) => listDirectRefs(schemas.get(branch) ?? {}, ["allOf"]))
      .filter((part) => part.$ref === SCHEMA_REF_PREFIX + name);
    if (extending.length === 0) continue;
    const baseName = findUnusedName(`${name}Base`, schemas);
    schemas.set(baseName, base);
    for (const part of extending) part.$ref = SCHEMA_REF_PREFIX + baseName;
  }
}

/**
 * Removes each `$ref` that closes a cycle through `$ref`, `allOf`, `anyOf` and `oneOf` alone. Such a cycle adds no
 * constraint, has no TypeScript type and makes a validator loop forever.
 */
function removeRefCycles(schemas: Map<string, Schema>): void {
  extractBaseSchemas(schemas);
  const state = new Map<string, "open" | "done">();
  const stack: { name: string; parts: Schema[] }[] = [];
  const pushSchema = (name: string): void => {
    state.set(name, "open");
    stack.push({ name, parts: listDirectRefs(schemas.get(name) ?? {}) });
  };
  for (const start of schemas.keys()) {
    if (!state.has(start)) pushSchema(start);
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const part = top.parts.pop();
      if (!part) {
        state.set(top.name, "done");
        stack.pop();
      } else if (part.$ref) {
        const target = getRefName(part.$ref);
        if (state.get(target) === "open") delete part.$ref;
        else if (!state.has(target)) pushSchema(target);
      }
    }
  }
}

/** `nameSource` is the node that the schema is named after. */
type NamedSchemaEntry = { node: SpecNode; nameSource: SpecNode; schema?: Schema };

/** The referenced schemas. Each name depends on all the others, so a `$ref` contains an index until `resolveAll`. */
export class NamedSchemas {
  readonly #readSchema: (node: SpecNode) => Schema;
  readonly #entries: NamedSchemaEntry[] = [];
  readonly #indexes = new Map<string, number>();
  /** Keyed by the pointers of both a component and the external schema that it references. */
  readonly #aliases = new Map<string, NamedSchemaEntry>();
  /** The schemas whose `$ref` or discriminator mapping contains an index. */
  readonly #referrers = new Set<Schema>();

  constructor(readSchema: (node: SpecNode) => Schema) {
    this.#readSchema = readSchema;
  }

  /** Returns a provisional `$ref` to `node`. `referrer` is the schema that will contain it. */
  createRef(node: SpecNode, referrer: Schema): string {
    this.#referrers.add(referrer);
    // Schemas are identified by pointer and not by object, so that two aliases of one YAML anchor keep their names.
    const entry = this.#aliases.get(node.pointer) ?? { node, nameSource: node };
    const index = this.#indexes.getOrInsertComputed(entry.node.pointer, () => this.#entries.push(entry) - 1);
    return SCHEMA_REF_PREFIX + index;
  }

  /** Makes `component` and its target `node` one type, with the component's name. */
  addAlias(component: SpecNode, node: SpecNode): void {
    const entry = this.#aliases.get(node.pointer) ?? { node, nameSource: component };
    if (component.key < entry.nameSource.key) entry.nameSource = component;
    this.#aliases.set(node.pointer, entry).set(component.pointer, entry);
  }

  /** Registers an already parsed `schema`, and returns a reference to it. */
  add(node: SpecNode, schema: Schema): Schema {
    const reference: Schema = {};
    reference.$ref = this.createRef(node, reference);
    this.#getEntry(reference.$ref).schema ??= schema;
    return reference;
  }

  /** Reads every referenced schema, assigns the names and rewrites each `$ref`. */
  resolveAll(): Map<string, Schema> {
    // Reading an entry may append others. Iteration avoids a stack overflow on long reference chains.
    for (const entry of this.#entries) entry.schema ??= this.#readSchema(entry.node);
    const names = assignTypeNames(this.#entries.map((entry) => entry.nameSource));
    const getName = (entry: NamedSchemaEntry): string => names.get(entry.nameSource) as string;
    const renameRef = (ref: string): string => SCHEMA_REF_PREFIX + getName(this.#getEntry(ref));
    for (const schema of this.#referrers) {
      if (schema.$ref) schema.$ref = renameRef(schema.$ref);
      const mapping = schema.discriminator?.mapping ?? {};
      for (const [value, ref] of Object.entries(mapping)) mapping[value] = renameRef(ref);
    }
    const sortByName = (schemas: Iterable<[string, Schema]>): Map<string, Schema> =>
      new Map([...schemas].sort(([a], [b]) => compareText(a, b)));
    const schemas = sortByName(this.#entries.map((entry) => [getName(entry), entry.schema as Schema]));
    removeRefCycles(schemas);
    return sortByName(schemas);
  }

  #getEntry(ref: string): NamedSchemaEntry {
    return this.#entries[Number(getRefName(ref))] as NamedSchemaEntry;
  }
}
