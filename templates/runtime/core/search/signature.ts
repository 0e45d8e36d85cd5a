// The signature in a hit, such as `({ id, body: { state?: 'open'|'closed', … } }): Issue`. To save tokens it is shorter
// than TypeScript: an argument without a type is a string.
import type { Operation } from "../catalog/operation.ts";
import { createUnion } from "../types/combine.ts";
import type { TypeBuilder } from "../types/from-schema.ts";
import { buildCallType } from "../types/method-types.ts";
import { printType } from "../types/print.ts";
import { formatPropertyKey } from "../types/text.ts";
import { MORE_TYPE, truncateArgumentsType, truncateResultType } from "../types/truncate.ts";
import {
  getTypeMembers,
  isAtomicType,
  NULL_TYPE,
  STRING_TYPE,
  type TypeField,
  type TypeNode,
} from "../types/type-node.ts";
import { extractTerms } from "./terms.ts";

const SIMPLE_STRING = /^"[^'"\\]*"$/;

function printShortField({ name, optional, type }: TypeField): string {
  const label = `${formatPropertyKey(name)}${optional ? "?" : ""}`;
  // `null` is omitted from an optional field's type to save tokens.
  const value = createUnion(
    getTypeMembers(type, "union").filter((member) => !optional || !isAtomicType(member, NULL_TYPE)),
  );
  return isAtomicType(value, STRING_TYPE) ? label : `${label}: ${printShortType(value)}`;
}

function printOperand(type: TypeNode): string {
  return type.kind === "union" ? `(${printShortType(type)})` : printShortType(type);
}

function printShortType(type: TypeNode): string {
  if (isAtomicType(type, MORE_TYPE)) return "…";
  // A hit reaches the model as JSON, in which a double quote would be escaped.
  if (type.kind === "atom") return SIMPLE_STRING.test(type.text) ? `'${type.text.slice(1, -1)}'` : type.text;
  if (type.kind === "array") return `${printOperand(type.item)}[]`;
  if (type.kind === "union") return type.members.map(printShortType).join("|");
  if (type.kind === "object" && type.index) return `Record<string, ${printShortType(type.index)}>`;
  if (type.kind === "object") return `{ ${type.fields.map(printShortField).join(", ")} }`;
  if (type.kind !== "intersection") return printType(type);
  const [first, second] = type.members;
  const isTruncatedObject = first?.kind === "object" && second && isAtomicType(second, MORE_TYPE);
  if (isTruncatedObject) return `{ ${[...first.fields.map(printShortField), "…"].join(", ")} }`;
  return type.members.map(printOperand).join(" & ");
}

/** Returns the names of the optional query arguments and body fields, those that match the terms of `query` first. */
function rankOptionalNames(operation: Operation, args: TypeNode, types: TypeBuilder, query: Set<string>): string[] {
  const queryArguments = new Set(
    operation.parameters.filter((parameter) => parameter.in === "query").map(({ argument }) => argument),
  );
  const argumentFields = types.getFields(args);
  const bodyFields = argumentFields.filter(({ name }) => name === "body").flatMap(({ type }) => types.getFields(type));
  const optional = [...bodyFields, ...argumentFields.filter(({ name }) => queryArguments.has(name))].filter(
    (field) => field.optional && !field.doc?.deprecated,
  );
  // The terms of the operation's name do not distinguish between its fields.
  const fieldTerms = query.difference(new Set(extractTerms(operation.name)));
  function matchesQuery({ name, type }: TypeField): boolean {
    const values = types.getLeafTypes(type).map((leaf) => (leaf.kind === "atom" && leaf.literal ? leaf.text : ""));
    return extractTerms(`${name} ${values.slice(0, 20).join(" ")}`).some((term) => fieldTerms.has(term));
  }
  return [...new Set([...optional.filter(matchesQuery), ...optional].map(({ name }) => name))];
}

/** `query` has the search terms, and `optionalCount` is the number of optional fields to include. */
export function formatHitSignature(
  operation: Operation,
  types: TypeBuilder,
  query: Set<string>,
  optionalCount: number,
): string {
  const { args, argsMode, result } = buildCallType(operation, types);
  const optionalNames =
    optionalCount > 0 ? rankOptionalNames(operation, args, types, query).slice(0, optionalCount) : [];
  const parameters =
    argsMode === "none" ? "" : printShortType(truncateArgumentsType(args, types, new Set(optionalNames)));
  const returnType = printShortType(truncateResultType(result, types, operation.pagination?.items));
  return `(${parameters}): ${returnType}${operation.pagination ? ", paginates" : ""}`;
}
