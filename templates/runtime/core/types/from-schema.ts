import { getRefName, type Schema, type SchemaLookup } from "../catalog/schema.ts";
import { isContainer } from "../utils/records.ts";
import { createIntersection, createUnion, isBroadType } from "./combine.ts";
import {
  createLiteralType,
  findImplicitTags,
  flattenSchemaBounded,
  getEnumValues,
  getIntegerType,
  getPropertySchemas,
  getUnionBranches,
  inferSchemaTypes,
  isBinarySchema,
  isUnionProductTooLarge,
  mergeAllOf,
} from "./composition.ts";
import { buildSchemaDoc } from "./docs.ts";
import {
  createAtomicType,
  NEVER_TYPE,
  NULL_TYPE,
  STRING_TYPE,
  type TypeDoc,
  type TypeField,
  type TypeNode,
  UNDEFINED_TYPE,
  UNKNOWN_TYPE,
} from "./type-node.ts";
import { type SchemaView, SchemaViews } from "./views.ts";

export type TypeDeclaration = Omit<TypeField, "optional">;

interface BuildScope {
  view: SchemaView;
  /** True in a call's inline arguments, which a program never reads, unlike a named type. */
  isArgument: boolean;
  binaryType: TypeNode;
  /** Schemas that describe the same value, and may declare a property that this schema only requires. */
  siblings: Schema[];
  /** The product of the sizes of the enclosing schemas that were inlined. */
  copyCost: number;
}

const FILE_PART_TYPE = createAtomicType("FilePart");
/** A named schema may be sent as a multipart form in one operation and as JSON in another. */
const NAMED_BINARY_TYPE = createUnion([FILE_PART_TYPE, STRING_TYPE]);
const ROOT_SCOPE: BuildScope = {
  view: "response",
  isArgument: false,
  binaryType: STRING_TYPE,
  siblings: [],
  copyCost: 1,
};
const NAMED_REQUEST_SCOPE: BuildScope = { ...ROOT_SCOPE, view: "request", binaryType: NAMED_BINARY_TYPE };

/** Inlining a recursive schema would not terminate, and nested copies multiply. */
const MAX_COPY_COST = 2500;
const MIN_COPY_COST = 10;
const INHERITED_METHOD = /^(constructor|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|to(Locale)?String|valueOf)$/;

/** An absent optional field that is named after a method of `Object.prototype` resolves to that function. */
export function createTypeField(name: string, type: TypeNode, required: boolean, doc?: TypeDoc): TypeField {
  const isInherited = !required && INHERITED_METHOD.test(name);
  return {
    name,
    type: isInherited ? createUnion([type, createAtomicType("Function")]) : type,
    optional: !required,
    doc,
  };
}

/** Returns the scope inside an inlined copy of a schema, or undefined if that would exceed `MAX_COPY_COST`. */
function enterCopyScope({ properties = {} }: Schema, scope: BuildScope): BuildScope | undefined {
  const copyCost = scope.copyCost * Math.max(Object.keys(properties).length, MIN_COPY_COST);
  return scope.copyCost === 1 || copyCost <= MAX_COPY_COST ? { ...scope, copyCost } : undefined;
}

/** Many specs have one example for an entire object. A property that is a container inherits its part of that. */
function inheritExample({ example }: Schema, name: string, property: Schema): Schema {
  if (property.example !== undefined || !isContainer(example) || !Object.hasOwn(example, name)) return property;
  const part = (example as Record<string, unknown>)[name];
  return isContainer(part) && Object.keys(part).length > 0 ? { ...property, example: part } : property;
}

export class TypeBuilder {
  readonly lookup: SchemaLookup;
  readonly views: SchemaViews;
  readonly #declarations = new Map<string, TypeDeclaration>();

  constructor(lookup: SchemaLookup) {
    this.lookup = lookup;
    this.views = new SchemaViews(lookup);
  }

  buildRequestType(schema: Schema, isMultipart = false): TypeNode {
    const binaryType = isMultipart ? FILE_PART_TYPE : STRING_TYPE;
    return this.#buildType(schema, { ...ROOT_SCOPE, view: "request", isArgument: true, binaryType });
  }

  buildResponseType(schema: Schema): TypeNode {
    return this.#buildType(schema, ROOT_SCOPE);
  }

  getDeclaration(name: string): TypeDeclaration | undefined {
    if (!this.#declarations.has(name)) {
      const origin = this.views.resolveTypeName(name);
      const schema = origin && this.lookup(origin.name);
      if (!schema) return undefined;
      const type = this.#buildType(schema, origin.view === "request" ? NAMED_REQUEST_SCOPE : ROOT_SCOPE);
      this.#declarations.set(name, { name, type, doc: buildSchemaDoc(schema, this.lookup) });
    }
    return this.#declarations.get(name);
  }

  resolveRef(type: TypeNode): TypeNode {
    return (type.kind === "ref" && this.getDeclaration(type.name)?.type) || type;
  }

  /** Flattens the references, unions and intersections of `type`. */
  getLeafTypes(type: TypeNode): TypeNode[] {
    const nodes = new Set([type]);
    for (const part of nodes) {
      if (part.kind === "ref") nodes.add(this.getDeclaration(part.name)?.type ?? UNKNOWN_TYPE);
      if ("members" in part) for (const member of part.members) nodes.add(member);
    }
    return [...nodes].filter((part) => part.kind !== "ref" && !("members" in part));
  }

  getFields(type: TypeNode): TypeField[] {
    return this.getLeafTypes(type).flatMap((leaf) => (leaf.kind === "object" ? leaf.fields : []));
  }

  #buildType(schema: Schema, scope: BuildScope): TypeNode {
    if (schema.not && Object.keys(schema.not).length === 0) return NEVER_TYPE;
    const nullType = inferSchemaTypes(schema).includes("null") && schema.const === undefined ? NULL_TYPE : NEVER_TYPE;
    const values = getEnumValues(schema);
    if (values) return createUnion([...values.map(createLiteralType), nullType]);
    if (!schema.allOf && !schema.anyOf && !schema.oneOf) {
      if (schema.$ref === undefined) return this.#buildOwnType(schema, scope);
      if (inferSchemaTypes(schema).length === 0) return this.#buildRef(schema, scope.view);
    }
    return createUnion([this.#buildComposedType(schema, scope), nullType]);
  }

  #buildComposedType(schema: Schema, scope: BuildScope): TypeNode {
    const parts = flattenSchemaBounded(schema, this.lookup);
    if (isUnionProductTooLarge(parts, this.lookup)) {
      const allOf = parts.map(({ $ref, allOf, anyOf, oneOf, ...ownKeywords }) => ownKeywords);
      return this.#buildComposedType({ allOf, additionalProperties: true }, scope);
    }
    const innerScope = { ...scope, siblings: [...parts, ...scope.siblings] };
    const merged = mergeAllOf(schema, this.lookup);
    const copyScope = merged && enterCopyScope(merged, innerScope);
    if (merged && copyScope) {
      const unions = parts.flatMap((part) => this.#buildUnions(part, copyScope));
      return createIntersection([this.#buildOwnType(merged, copyScope), ...unions]);
    }
    return createIntersection([
      this.#buildRef(schema, scope.view),
      ...(schema.allOf ?? []).map((member) => this.#buildType(member, innerScope)),
      this.#buildOwnType(schema, innerScope),
      ...this.#buildUnions(schema, innerScope),
    ]);
  }

  #buildUnions(union: Schema, scope: BuildScope): TypeNode[] {
    return getUnionBranches(union).map((branches) =>
      createUnion(branches.map((branch) => this.#buildBranch(branch, union, scope))),
    );
  }

  #buildRef({ $ref }: Schema, view: SchemaView): TypeNode {
    return $ref === undefined ? UNKNOWN_TYPE : { kind: "ref", name: this.views.getTypeName(getRefName($ref), view) };
  }

  /** Builds a member of `union`, with the discriminator's value if `branch` does not declare it. */
  #buildBranch(branch: Schema, union: Schema, scope: BuildScope): TypeNode {
    const type = this.#buildType(branch, scope);
    const name = union.discriminator?.propertyName;
    if (name === undefined) return type;
    const parts = [...flattenSchemaBounded(branch, this.lookup, true), ...scope.siblings];
    const declared = { allOf: getPropertySchemas(name, parts) };
    const tags = findImplicitTags(branch, union, declared, this.lookup);
    if (tags.length === 0 || this.views.isHidden(declared, scope.view)) return type;
    const tagField = { name, type: createUnion(tags.map(createLiteralType)) };
    return createIntersection([type, { kind: "object", fields: [tagField] }]);
  }

  /** Builds the type of the keywords of `schema` other than `$ref`, `allOf`, `anyOf` and `oneOf`. */
  #buildOwnType(schema: Schema, scope: BuildScope): TypeNode {
    const members = inferSchemaTypes(schema).map((kind) => {
      if (kind === "object") return this.#buildObject(schema, scope);
      if (kind === "array") return this.#buildArray(schema, { ...scope, siblings: [] });
      if (kind === "integer") return getIntegerType(schema, scope.isArgument);
      return kind === "string" && isBinarySchema(schema) ? scope.binaryType : createAtomicType(kind);
    });
    return members.length > 0 ? createUnion(members) : UNKNOWN_TYPE;
  }

  #buildArray({ items, prefixItems, minItems = 0, maxItems = Infinity }: Schema, scope: BuildScope): TypeNode {
    const item = items ? this.#buildType(items, scope) : UNKNOWN_TYPE;
    if (!prefixItems?.length) return { kind: "array", item };
    const rest = item === NEVER_TYPE || maxItems <= prefixItems.length ? undefined : item;
    return { kind: "tuple", items: prefixItems.map((part) => this.#buildType(part, scope)), minLength: minItems, rest };
  }

  #buildObject(schema: Schema, scope: BuildScope): TypeNode {
    const inner = { ...scope, siblings: [] };
    const required = new Set(schema.required);
    const properties = new Map(Object.entries(schema.properties ?? {}));
    const fields: TypeField[] = [];
    for (const [name, property] of properties) {
      const declarations = [property, ...getPropertySchemas(name, scope.siblings)];
      if (declarations.some((part) => this.views.isHidden(part, scope.view))) continue;
      const doc = buildSchemaDoc(inheritExample(schema, name, property), this.lookup);
      fields.push(createTypeField(name, this.#buildType(property, inner), required.has(name), doc));
    }
    for (const name of required) if (!properties.has(name)) fields.push(...this.#buildRequiredOnlyField(name, scope));
    return { kind: "object", fields, index: this.#buildIndexSignature(schema, fields, inner) };
  }

  /** Builds a property that one schema requires, and that a sibling or no schema declares. */
  #buildRequiredOnlyField(name: string, scope: BuildScope): TypeField[] {
    const declarations = getPropertySchemas(name, flattenSchemaBounded({ allOf: scope.siblings }, this.lookup, true));
    if (this.views.isHidden({ allOf: declarations }, scope.view)) return [];
    const [declared] = getPropertySchemas(name, scope.siblings);
    const copyScope = declared && enterCopyScope(declared, { ...scope, siblings: [] });
    return [{ name, type: copyScope ? this.#buildType(declared, copyScope) : UNKNOWN_TYPE }];
  }

  /** An index signature must also accept the type of each declared property. */
  #buildIndexSignature(schema: Schema, fields: TypeField[], scope: BuildScope): TypeNode | undefined {
    const { additionalProperties, patternProperties = {}, properties = {} } = schema;
    const schemas = Object.values(patternProperties);
    if (additionalProperties) schemas.push(additionalProperties === true ? {} : additionalProperties);
    if (schemas.length === 0) {
      if (fields.length > 0 || Object.keys(properties).length > 0) return undefined;
      return additionalProperties === false ? NEVER_TYPE : UNKNOWN_TYPE;
    }
    const isSimple = ({ type }: TypeField): boolean => type.kind === "ref" || type.kind === "atom" || isBroadType(type);
    if (!fields.every(isSimple)) return UNKNOWN_TYPE;
    const fieldTypes = fields.flatMap(({ type, optional }) => (optional ? [type, UNDEFINED_TYPE] : type));
    return createUnion([...schemas.map((valueSchema) => this.#buildType(valueSchema, scope)), ...fieldTypes]);
  }
}
