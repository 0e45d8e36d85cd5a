import { getRefName, type Schema, type SchemaLookup } from "../catalog/schema.ts";
import { flattenSchemaBounded, isBinarySchema } from "./composition.ts";

/** A request omits `readOnly` properties, and a response omits `writeOnly` ones. */
export type SchemaView = "request" | "response";

function listSubschemas(schema: Schema): Schema[] {
  const { properties, patternProperties, additionalProperties, items, prefixItems, allOf, anyOf, oneOf } = schema;
  const named = [properties, patternProperties].flatMap((schemas) => Object.values(schemas ?? {}));
  const children = [named, additionalProperties, items, prefixItems, allOf, anyOf, oneOf].flat();
  return children.filter((child) => typeof child === "object");
}

/** Names the types of named schemas: `Pet`, and `PetInput` if the request view differs. */
export class SchemaViews {
  readonly #lookup: SchemaLookup;
  readonly #differs = new Map<string, boolean>();

  constructor(lookup: SchemaLookup) {
    this.#lookup = lookup;
  }

  isHidden(property: Schema, view: SchemaView): boolean {
    // A nullable union has the flags of its non-null branch.
    const branches = (property.anyOf ?? property.oneOf)?.filter(({ type }) => type !== "null");
    const schema = branches?.length === 1 ? { allOf: [property, ...branches] } : property;
    const parts = schema.$ref || schema.allOf ? flattenSchemaBounded(schema, this.#lookup) : [schema];
    return parts.some((part) => (view === "request" ? part.readOnly : part.writeOnly));
  }

  getTypeName(schemaName: string, view: SchemaView): string {
    if (view === "response") return schemaName;
    if (!this.#differs.has(schemaName)) this.#analyzeSchema(schemaName);
    if (!this.#differs.get(schemaName)) return schemaName;
    let suffix = "Input";
    while (this.#lookup(schemaName + suffix)) suffix = `$${suffix}`;
    return schemaName + suffix;
  }

  /** The inverse of `getTypeName`. */
  resolveTypeName(typeName: string): { name: string; view: SchemaView } | undefined {
    if (this.#lookup(typeName)) return { name: typeName, view: "response" };
    const name = typeName.replace(/\${0,9}Input$/, "");
    return this.#lookup(name) && this.getTypeName(name, "request") === typeName ? { name, view: "request" } : undefined;
  }

  /** Sets `#differs` for each schema reachable from `start`. A difference propagates to referrers, even in cycles. */
  #analyzeSchema(start: string): void {
    const referrers = new Map<string, string[]>([[start, []]]);
    const differing = new Set<string>();
    for (const name of referrers.keys()) {
      const pending = [this.#lookup(name) ?? {}];
      for (const schema of pending) {
        for (const subschema of listSubschemas(schema)) pending.push(subschema);
        const isHiddenInAnyView = (property: Schema): boolean =>
          this.isHidden(property, "request") || this.isHidden(property, "response");
        if (isBinarySchema(schema) || Object.values(schema.properties ?? {}).some(isHiddenInAnyView))
          differing.add(name);
        if (schema.$ref === undefined) continue;
        const target = getRefName(schema.$ref);
        if (this.#differs.get(target)) differing.add(name);
        if (!this.#differs.has(target)) referrers.getOrInsert(target, []).push(name);
      }
    }
    for (const name of differing) for (const referrer of referrers.get(name) ?? []) differing.add(referrer);
    for (const name of referrers.keys()) this.#differs.set(name, differing.has(name));
  }
}
