// Converts the TypeScript types of a recipe's parameters to the schemas that its calls are validated against.
import { type Signature, ts } from "ts-morph";
import type { RecipeParameters } from "../../../templates/runtime/core/catalog/format.ts";
import { SCHEMA_REF_PREFIX, type Schema } from "../../../templates/runtime/core/catalog/schema.ts";

/** Bounds types that expand without end, and API types that reference most of the API. */
const MAX_NAMED_SCHEMA_COUNT = 200;
const UNDEFINED_SCHEMA: Schema = { not: {} };
const { TypeFlags, SymbolFlags, ElementFlags } = ts;

function createUnion(members: Schema[]): Schema {
  const branches = members.flatMap((member) => member.anyOf ?? member);
  const literals = branches.flatMap((branch) => branch.enum ?? []);
  const merged = [...(literals.length > 0 ? [{ enum: literals }] : []), ...branches.filter((branch) => !branch.enum)];
  return merged.length === 1 ? (merged[0] as Schema) : { anyOf: merged };
}

function isDeclaredIn(symbol: ts.Symbol | undefined, fileName: RegExp): boolean {
  return symbol?.declarations?.some((node) => fileName.test(node.getSourceFile().fileName)) ?? false;
}

/** A function, or an instance of a class such as `Date` or `Map`, is not described by its fields. */
function isOpaqueType(type: ts.Type): boolean {
  const symbol = type.getSymbol();
  const flags = symbol?.flags ?? 0;
  const isBuiltIn = flags & SymbolFlags.Interface && isDeclaredIn(symbol, /\/lib\.[\w.]+\.d\.ts$/);
  return Boolean(isBuiltIn || flags & SymbolFlags.Class) || type.getCallSignatures().length > 0;
}

class SchemaConverter {
  readonly #checker: ts.TypeChecker;
  readonly #names = new Map<ts.Type, string>();

  constructor(checker: ts.TypeChecker) {
    this.#checker = checker;
  }

  /** Objects and arrays become references, so that a type may be recursive. */
  convertType(declaredType: ts.Type): Schema {
    const checker = this.#checker;
    const type = declaredType.isTypeParameter() ? checker.getBaseConstraintOfType(declaredType) : declaredType;
    if (!type) return {};
    const { flags } = type;
    if (flags & (TypeFlags.VoidLike | TypeFlags.Never)) return UNDEFINED_SCHEMA;
    if (flags & TypeFlags.Null) return { type: "null" };
    if (type.isUnion()) {
      const isBoolean = [checker.getTrueType(), checker.getFalseType()].every((value) => type.types.includes(value));
      const members = type.types.filter((member) => !(isBoolean && member.flags & TypeFlags.BooleanLiteral));
      const schemas = members.map((member) => this.convertType(member));
      return createUnion(isBoolean ? [{ type: "boolean" }, ...schemas] : schemas);
    }
    if (type.isStringLiteral() || type.isNumberLiteral()) return { enum: [type.value] };
    if (flags & TypeFlags.BooleanLiteral) return { enum: [checker.typeToString(type) === "true"] };
    if (flags & TypeFlags.StringLike) return { type: "string" };
    if (flags & (TypeFlags.NumberLike | TypeFlags.BigIntLike)) return { type: "number" };
    if (type.isIntersection()) {
      // A branded type, such as `string & { brand: "Id" }`, has the values of its primitive or array.
      const base = type.types.find((member) => !(member.flags & TypeFlags.Object) || checker.isArrayType(member));
      if (base) return this.convertType(base);
    } else if (!(flags & TypeFlags.Object) || isOpaqueType(type)) {
      if (!checker.isArrayType(type)) return {};
    }
    if (!this.#names.has(type) && this.#names.size === MAX_NAMED_SCHEMA_COUNT) return {};
    return { $ref: SCHEMA_REF_PREFIX + this.#names.getOrInsert(type, `T${this.#names.size}`) };
  }

  /** Converts breadth first, because the loop also visits the types that it references. */
  buildNamedSchemas(): Record<string, Schema> {
    const schemas: Record<string, Schema> = {};
    for (const [type, name] of this.#names) {
      const isList = this.#checker.isArrayType(type) || this.#checker.isTupleType(type);
      schemas[name] = isList ? this.#convertList(type as ts.TypeReference) : this.#convertObject(type);
    }
    return schemas;
  }

  #convertList(type: ts.TypeReference): Schema {
    const members = this.#checker.getTypeArguments(type).map((member) => this.convertType(member));
    if (!this.#checker.isTupleType(type)) return { type: "array", items: members[0] };
    const { elementFlags } = type.target as ts.TupleType;
    const restIndex = elementFlags.findIndex((flags) => flags & ElementFlags.Variable);
    if (restIndex === -1) return { type: "array", prefixItems: members, maxItems: elementFlags.length };
    return { type: "array", prefixItems: members.slice(0, restIndex), items: createUnion(members.slice(restIndex)) };
  }

  #convertObject(type: ts.Type): Schema {
    const symbols = type.getProperties();
    const indexTypes = this.#checker.getIndexInfosOfType(type).map((info) => this.convertType(info.type));
    // `{}` accepts a value of any type.
    if (symbols.length === 0 && indexTypes.length === 0) return {};
    const fields = symbols
      .filter(({ name }) => !name.startsWith("__@"))
      .map((symbol) => ({ symbol, schema: this.convertType(this.#checker.getTypeOfSymbol(symbol)) }));
    const required = fields.filter(
      ({ symbol, schema }) => !(symbol.flags & SymbolFlags.Optional || schema.anyOf?.includes(UNDEFINED_SCHEMA)),
    );
    const isApiType = symbols.some((symbol) => isDeclaredIn(symbol, /^\/api\.d\.ts$/));
    return {
      type: "object",
      properties: Object.fromEntries(fields.map(({ symbol, schema }) => [symbol.name, schema])),
      required: required.map(({ symbol }) => symbol.name),
      additionalProperties: indexTypes.length > 0 ? createUnion(indexTypes) : isApiType || undefined,
    };
  }
}

export function readParameterSchemas(call: Signature): RecipeParameters {
  const checker = call.getDeclaration().getProject().getTypeChecker().compilerObject;
  const converter = new SchemaConverter(checker);
  const prefixItems: Schema[] = [];
  let items: Schema | undefined;
  for (const symbol of call.compilerSignature.parameters) {
    const node = symbol.valueDeclaration as ts.ParameterDeclaration | undefined;
    const type = checker.getTypeOfSymbol(symbol);
    if (node?.dotDotDotToken) items = converter.convertType(type.getNumberIndexType() ?? checker.getAnyType());
    else prefixItems.push(createUnion([converter.convertType(type), ...(node?.initializer ? [UNDEFINED_SCHEMA] : [])]));
  }
  return { tuple: { type: "array", prefixItems, items }, schemas: converter.buildNamedSchemas() };
}
