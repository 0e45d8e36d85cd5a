// Builds simplified unions and intersections.
import { printType, type TypeLayout } from "./print.ts";
import { getTypeMembers, isAtomicType, NEVER_TYPE, NULL_TYPE, type TypeNode, UNKNOWN_TYPE } from "./type-node.ts";

const KEY_LAYOUT: TypeLayout = {
  printMembers: (members) => `{${members.map(({ code }) => code).join(";")}}`,
  printCall: () => "",
};

function deduplicateTypes(types: TypeNode[]): TypeNode[] {
  if (types.length < 2) return types;
  const typesByCode = new Map<string, TypeNode>();
  for (const type of types) typesByCode.getOrInsert(printType(type, KEY_LAYOUT), type);
  return [...typesByCode.values()];
}

export function createUnion(types: TypeNode[]): TypeNode {
  const flat = types.flatMap((type) => getTypeMembers(type, "union")).filter((type) => !isAtomicType(type, NEVER_TYPE));
  if (flat.some((type) => isAtomicType(type, UNKNOWN_TYPE))) return UNKNOWN_TYPE;
  const members = deduplicateTypes(flat.filter((type) => !isAtomicType(type, NULL_TYPE)));
  if (flat.some((type) => isAtomicType(type, NULL_TYPE))) members.push(NULL_TYPE);
  return members.length > 1 ? { kind: "union", members } : (members[0] ?? NEVER_TYPE);
}

/** Whether `type` constrains only the JSON type of a value. */
export function isBroadType(type: TypeNode): boolean {
  if (type.kind === "atom") return !type.literal && !isAtomicType(type, NEVER_TYPE);
  if (type.kind === "array") return isBroadType(type.item);
  if (type.kind === "object") return type.fields.length === 0 && (!type.index || type.index.kind === "atom");
  return type.kind === "union" && type.members.every(isBroadType);
}

/** Omits broad members if there is a specific one: `Record<string, unknown> & Pet` would accept a misspelled field. */
export function createIntersection(types: TypeNode[]): TypeNode {
  const flat = types.flatMap((type) => getTypeMembers(type, "intersection"));
  if (flat.some((type) => isAtomicType(type, NEVER_TYPE))) return NEVER_TYPE;
  const members = deduplicateTypes(flat.filter((type) => !isBroadType(type)));
  if (members.length > 1) return { kind: "intersection", members };
  return members[0] ?? flat.findLast((type) => !isAtomicType(type, UNKNOWN_TYPE)) ?? UNKNOWN_TYPE;
}
