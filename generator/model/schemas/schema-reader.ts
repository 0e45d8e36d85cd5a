import type { Schema, SchemaType } from "../../../templates/runtime/core/catalog/schema.ts";
import { getRef, isExternalRef, type SpecFiles, SpecReader } from "../../load/references.ts";
import { SpecNode } from "../../load/spec-node.ts";
import type { WarningHandler } from "../../shared/types.ts";
import {
  describeNumericEnum,
  hasBigIntegerValues,
  isBinaryNode,
  makeNullable,
  moveEnumToItems,
  readEnum,
  readTypes,
  readValueKeyword,
} from "./keywords.ts";
import { NamedSchemas } from "./named-schemas.ts";

export const UNKNOWN_TYPE_MESSAGE = "Its type is unknown.";
/** A longer schema of a shared parameter, body or response is referenced by name instead of being repeated. */
const MAX_INLINE_SCHEMA_LENGTH = 600;
/** The approximate serialized size of one schema, excluding descriptions. */
const ESTIMATED_SCHEMA_BYTES = 100;

/** Returns the discriminator values of an unmapped `branch`: those that its property allows, or else its name. */
function getDiscriminatorValues(branch: SpecNode, propertyName: string, reader: SpecReader): string[] {
  for (const part of [branch, ...branch.at("allOf").items()]) {
    const property = reader.followRefs(part.at("properties").at(propertyName), UNKNOWN_TYPE_MESSAGE);
    const values = property?.at(property.has("const") ? "const" : "enum").toStrings() ?? [];
    if (values.length > 0 && !values.includes(branch.key)) return values;
  }
  // A schema at the root of a file is named after the file.
  return [branch.parent ? branch.key : branch.key.replace(/^.*\/|\.\w+$/g, "")];
}

/** Adds the conversion of schemas, from every OpenAPI version to the catalog's format. */
export class SchemaReader extends SpecReader {
  readonly named = new NamedSchemas((node) => this.readSchema(node));
  readonly #sharedSchemas = new Map<unknown, Schema>();

  constructor(spec: SpecFiles, warn: WarningHandler) {
    super(spec, warn);
    // A component that is only a `$ref` to another file provides the name of the schema in that file.
    for (const components of [this.root.at("components").at("schemas"), this.root.at("definitions")]) {
      for (const [name, node] of components.entries()) {
        const target = isExternalRef(node) ? this.tryFollowRefs(node) : node;
        if (target?.keyPath[0]) this.named.addAlias(new SpecNode(target.value, name, components), target);
      }
    }
  }

  /** Reads the schema of a parameter, body or response. `isShared` is true if several operations may use it. */
  readRootSchema(node: SpecNode, isShared: boolean): Schema {
    if (!isShared || !node.object) return this.readSchema(node);
    return this.#sharedSchemas.getOrInsertComputed(node.value, () => {
      const schema = this.readSchema(node);
      const isLarge = !schema.$ref && JSON.stringify(schema).length > MAX_INLINE_SCHEMA_LENGTH;
      return isLarge ? this.named.add(node, schema) : schema;
    });
  }

  readSchema(node: SpecNode): Schema {
    this.countBytes(ESTIMATED_SCHEMA_BYTES);
    if (node.value === false) return { not: {} };
    if (!node.object) {
      if (node.isPresent && node.value !== true) this.#warnUnknownType(node, "A schema must be an object.");
      return {};
    }
    const schema: Schema = {};
    // Before OpenAPI 3.1 a `type` next to a `$ref` was ignored, so it is often wrong.
    const types = node.has("type") && !node.has("$ref") ? readTypes(node.at("type"), this) : [];
    if (types.length > 0) schema.type = types.length === 1 ? types[0] : types;
    const keys = node.keys();
    for (const key of keys) if (key !== "type") this.#readKeyword(schema, key, node, types);
    for (const key of ["enum", "const"]) if (node.has(key)) readEnum(schema, node.at(key), types, this);
    if ((types.length === 0 || types.includes("string")) && isBinaryNode(node)) {
      Object.assign(schema, { type: schema.type ?? "string", format: "binary" });
    }
    if (types.includes("integer") && hasBigIntegerValues(node)) schema.format = "bigint";
    if (schema.type === "array") moveEnumToItems(schema);
    describeNumericEnum(schema, node);
    if (node.has("discriminator")) this.#readDiscriminator(schema, node);
    const isNullable = keys.some((key) => (key === "nullable" || key === "x-nullable") && node.at(key).flag);
    return isNullable ? makeNullable(schema) : schema;
  }

  #readKeyword(schema: Schema, key: string, parent: SpecNode, types: SchemaType[]): void {
    const node = parent.at(key);
    if (key === "$ref" || key === "$dynamicRef" || key === "$recursiveRef") {
      const target = this.#resolveSchemaRef(key, node.text, parent);
      if (target) schema.$ref = this.named.createRef(target, schema);
    } else if (key === "properties" || key === "patternProperties") {
      this.#readProperties(schema, key, node);
    } else if (key === "required") {
      if (node.flag === undefined) addRequired(schema, node.toStrings());
    } else if (key === "additionalProperties" || key === "unevaluatedProperties") {
      // Unlike `additionalProperties`, `unevaluatedProperties` accounts for the properties of subschemas and `$ref`s.
      const hasSubschemas = ["allOf", "anyOf", "oneOf", "$ref"].some((keyword) => parent.has(keyword));
      if (key === "unevaluatedProperties" && hasSubschemas) return;
      if (node.isPresent) schema.additionalProperties = node.flag ?? this.readSchema(node);
    } else if (key === "items" || key === "prefixItems") {
      if (!Array.isArray(node.value)) schema.items = this.readSchema(node);
      // An array of one schema is intended for every item, not only the first.
      else if (key === "items" && node.value.length < 2) schema.items = this.readSchema(node.at("0"));
      else schema.prefixItems = node.items().map((item) => this.readSchema(item));
    } else if (key === "additionalItems") {
      if (parent.at("items").items().length > 1) schema.items = this.readSchema(node);
    } else if (key === "allOf" || key === "anyOf" || key === "oneOf") {
      const members = node.items().map((member) => this.readSchema(member));
      if (members.length > 0) schema[key] = members;
    } else if (key === "not") {
      if (node.isPresent) schema.not = this.readSchema(node);
      // Dropping an unsupported keyword from a `not` would forbid valid values.
      if (Object.keys(schema.not ?? {}).length < node.keys().length) delete schema.not;
    } else readValueKeyword(schema, node, types, this);
  }

  #resolveSchemaRef(keyword: string, ref: string | undefined, from: SpecNode): SpecNode | undefined {
    if (ref === undefined) return this.#warnUnknownType(from, `A ${keyword} must be a string.`);
    if (keyword === "$ref") return this.resolveRef(ref, from, UNKNOWN_TYPE_MESSAGE);
    // The dynamic scope is approximated by the lexically enclosing schemas.
    for (let ancestor = from.parent; ancestor; ancestor = ancestor.parent) {
      if (ancestor.at("$recursiveAnchor").flag || `#${ancestor.at("$dynamicAnchor").text}` === ref) return ancestor;
    }
    return this.#warnUnknownType(from, `No schema that encloses this ${keyword} has its anchor.`);
  }

  #readProperties(schema: Schema, key: "properties" | "patternProperties", declaration: SpecNode): void {
    const node = this.followRefs(declaration, "The properties are unknown.");
    if (!node?.object) {
      if (node?.items().length) this.warn("malformed-schema", node, `${key} must map names to schemas. It is ignored.`);
      return;
    }
    const entries = node.entries();
    schema[key] = Object.fromEntries(entries.map(([name, property]) => [name, this.readSchema(property)]));
    // JSON Schema draft 3 put `required: true` on the property itself, and many specs still do.
    const required = entries.filter(([, property]) => property.has("required") && property.at("required").flag);
    const requiredNames = required.map(([name]) => name);
    if (key === "properties") addRequired(schema, requiredNames);
  }

  #readDiscriminator(schema: Schema, union: SpecNode): void {
    const node = union.at("discriminator");
    const propertyName = node.text ?? node.at("propertyName").text;
    const branches = ["oneOf", "anyOf"].map((keyword) => union.at(keyword).items()).find((list) => list.length > 0);
    if (propertyName === undefined || !branches) return;

    const resolveEntry = (entry: SpecNode): SpecNode | undefined =>
      entry.text ? this.resolveRef(entry.text, entry, "The mapping entry is ignored.") : undefined;
    const targets = new Map<string, SpecNode>();
    for (const [value, entry] of node.at("mapping").entries()) {
      const target = resolveEntry(entry);
      if (target) targets.set(value, target);
    }
    const mapped = new Set(targets.values().map((target) => target.value));
    for (const branch of branches) {
      const ref = getRef(branch);
      const target = ref === undefined ? undefined : this.resolveRef(ref, branch, UNKNOWN_TYPE_MESSAGE);
      if (!target || mapped.has(target.value)) continue;
      for (const value of getDiscriminatorValues(target, propertyName, this)) targets.getOrInsert(value, target);
    }
    // OpenAPI 3.2's default branch matches any other value, or none, so it must not require a value.
    const defaultBranch = resolveEntry(node.at("defaultMapping"));
    const entries = [...targets].filter(([, target]) => target.value !== defaultBranch?.value);
    const mapping = Object.fromEntries(entries.map(([value, target]) => [value, this.named.createRef(target, schema)]));
    schema.discriminator = { propertyName, mapping };
  }

  #warnUnknownType(node: SpecNode, problem: string): undefined {
    this.warn("malformed-schema", node, `${problem} ${UNKNOWN_TYPE_MESSAGE}`);
  }
}

function addRequired(schema: Schema, names: string[]): void {
  if (names.length > 0) schema.required = [...new Set([...(schema.required ?? []), ...names])];
}
