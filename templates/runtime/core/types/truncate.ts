// Truncates a method's arguments and result to what a typical call needs.
import { createIntersection, createUnion } from "./combine.ts";
import type { TypeBuilder } from "./from-schema.ts";
import {
  createAtomicType,
  getTypeMembers,
  isAtomicType,
  type ObjectTypeNode,
  type TypeField,
  type TypeNode,
  UNKNOWN_TYPE,
} from "./type-node.ts";

/** The placeholder for omitted fields, values or branches. */
export const MORE_TYPE: TypeNode & { kind: "atom" } = createAtomicType("More");

/** The arguments, the body, and an object in the body. */
const MAX_OBJECT_DEPTH = 3;
const MAX_VALUE_COUNT = 6;
const MAX_BRANCH_COUNT = 2;
const MAX_RESULT_FIELD_COUNT = 3;
/** Bounds the output size, and terminates the traversal of a recursive type. */
const MAX_NODE_COUNT = 80;

/** Returns the intersection of `types`, with their objects merged into one and `More` last. */
function mergeObjectTypes(types: TypeNode[]): TypeNode {
  const members = types.flatMap((type) => getTypeMembers(type, "intersection"));
  const isClosedObject = (type: TypeNode): type is ObjectTypeNode => type.kind === "object" && !type.index;
  const fields = members.filter(isClosedObject).flatMap((object) => object.fields);
  const retained = members.filter((member) => !isClosedObject(member) && !isAtomicType(member, MORE_TYPE));
  if (fields.length > 0) retained.unshift({ kind: "object", fields });
  const isTruncated = members.some((member) => isAtomicType(member, MORE_TYPE));
  if (retained.length === 0) return isTruncated ? MORE_TYPE : (members[0] ?? UNKNOWN_TYPE);
  const type = createIntersection(retained);
  return isTruncated ? { kind: "intersection", members: [...getTypeMembers(type, "intersection"), MORE_TYPE] } : type;
}

function createTruncatedObject(original: ObjectTypeNode, fields: TypeField[]): TypeNode {
  const isComplete = fields.length === original.fields.length && !original.index;
  return mergeObjectTypes([{ kind: "object", fields }, ...(isComplete ? [] : [MORE_TYPE])]);
}

/** Retains the required fields, `body` and the fields in `optionalNames`, and inlines named types. */
export function truncateArgumentsType(args: TypeNode, types: TypeBuilder, optionalNames?: Set<string>): TypeNode {
  let nodeCount = 0;

  function truncateType(type: TypeNode, depth: number): TypeNode {
    if (type.kind === "atom") return type;
    if (++nodeCount > MAX_NODE_COUNT) return MORE_TYPE;
    if (type.kind === "ref") return truncateType(types.getDeclaration(type.name)?.type ?? UNKNOWN_TYPE, depth);
    if (type.kind === "array") return { kind: "array", item: truncateType(type.item, depth) };
    if (type.kind === "union") return truncateUnion(type.members, depth);
    if (type.kind === "intersection") return mergeObjectTypes(type.members.map((node) => truncateType(node, depth)));
    return type.kind === "object" && depth < MAX_OBJECT_DEPTH ? truncateObject(type, depth) : MORE_TYPE;
  }

  function truncateObject(object: ObjectTypeNode, depth: number): TypeNode {
    if (object.fields.length === 0) return { ...object, index: object.index && truncateType(object.index, depth + 1) };
    const isRetained = ({ name, optional }: TypeField): boolean =>
      !optional ||
      (depth === 0 && name === "body") ||
      (depth < MAX_OBJECT_DEPTH - 1 && optionalNames?.has(name) === true);
    const retained = object.fields.filter(isRetained).slice(0, Math.max(MAX_NODE_COUNT - nodeCount, 0));
    nodeCount += retained.length;
    const fields = retained.map(({ name, optional, type }) => ({
      name,
      optional,
      type: truncateType(type, depth + 1),
    }));
    return createTruncatedObject(object, fields);
  }

  function truncateUnion(members: TypeNode[], depth: number): TypeNode {
    const values = members.filter(({ kind }) => kind === "atom").slice(0, MAX_VALUE_COUNT);
    const branches = members.filter(({ kind }) => kind !== "atom").slice(0, MAX_BRANCH_COUNT);
    const retained = [...values, ...branches.map((branch) => truncateType(branch, depth))];
    return createUnion(retained.length < members.length ? [...retained, MORE_TYPE] : retained);
  }

  return truncateType(args, 0);
}

/** Retains the name or the first fields of a result. `itemsPath` has the keys from a page to its items. */
export function truncateResultType(type: TypeNode, types: TypeBuilder, itemsPath: string[] = [], depth = 0): TypeNode {
  const itemsField = itemsPath.length > 0 && types.getFields(type).find(({ name }) => name === itemsPath[0]);
  if (itemsField) {
    const itemsType = truncateResultType(itemsField.type, types, itemsPath.slice(1), depth + 1);
    return mergeObjectTypes([{ kind: "object", fields: [{ name: itemsField.name, type: itemsType }] }, MORE_TYPE]);
  }
  const truncateChild = (child: TypeNode): TypeNode => truncateResultType(child, types, [], depth);
  if (type.kind === "atom" || type.kind === "ref") return type;
  if (type.kind === "array") return { kind: "array", item: truncateChild(type.item) };
  if (type.kind === "union" && type.members.length <= MAX_BRANCH_COUNT)
    return createUnion(type.members.map(truncateChild));
  if (type.kind === "intersection") return mergeObjectTypes([truncateChild(type.members[0] ?? MORE_TYPE), MORE_TYPE]);
  if (type.kind !== "object" || depth > 0) return MORE_TYPE;
  const fields = type.fields
    .slice(0, MAX_RESULT_FIELD_COUNT)
    .map(({ name, optional, type }) => ({ name, optional, type: truncateResultType(type, types, [], 1) }));
  return createTruncatedObject(type, fields);
}
