// Paths name the anonymous nodes of a type, so that `describe` can return what was omitted: `Issue.labels`,
// `issues.create.args.body`, and `Issue#40` for the members after the first 40.

import type { TypeBuilder } from "./from-schema.ts";
import { getChildTypes, type TypeField, type TypeNode } from "./type-node.ts";

function isCompound({ kind }: TypeNode): boolean {
  return kind !== "atom" && kind !== "ref";
}

function escapeSegment(key: string): string {
  return key.replace(/[%.#*]/g, (character) => `%${character.charCodeAt(0).toString(16)}`);
}

/** Returns the path segment of each of `getChildTypes(type)`. The child of an array or a nullable type has none. */
export function getChildSegments(type: TypeNode): (string | undefined)[] {
  if (type.kind === "object") return type.fields.map(({ name }) => escapeSegment(name)).concat(type.index ? "*" : []);
  if (type.kind === "method") return ["args", "result"];
  const children = getChildTypes(type);
  const isWrapper = type.kind !== "tuple" && children.filter(isCompound).length < 2;
  return children.map((_, index) => (isWrapper ? undefined : String(index)));
}

/** Returns the compound type inside wrappers, such as the object in `{ … }[] | null`. */
export function unwrapType(type: TypeNode): TypeNode {
  const segments = getChildSegments(type);
  const inner = getChildTypes(type).find((child, index) => segments[index] === undefined && isCompound(child));
  return inner ? unwrapType(inner) : type;
}

export function countMembers(type: TypeNode): number {
  if (type.kind === "object") return type.fields.length;
  return "members" in type ? type.members.length : 0;
}

/** Slices the members of `type`. Required fields are sorted first, then an optional `body`. */
export function sliceMembers(type: TypeNode, start: number, end = Infinity): TypeNode {
  if ("members" in type) return { ...type, members: type.members.slice(start, end) };
  if (type.kind !== "object") return type;
  const getPriority = ({ name, optional }: TypeField): number => (optional ? Number(name === "body") : 2);
  const fields = type.fields.toSorted((a, b) => getPriority(b) - getPriority(a)).slice(start, end);
  return { kind: "object", fields, index: end === Infinity ? type.index : undefined };
}

export function splitOffset(path: string): { base: string; offset?: number } {
  const match = /#(\d{1,9})$/.exec(path);
  return match ? { base: path.slice(0, match.index), offset: Number(match[1]) } : { base: path };
}

/** Returns the path of the members after the first `memberCount` of `path`. */
export function formatOffsetPath(path: string, memberCount: number): string {
  const { base, offset = 0 } = splitOffset(path);
  return `${base}#${offset + memberCount}`;
}

export type DocumentedType = Pick<TypeField, "type" | "doc">;

function findChild(type: TypeNode, segment: string, types: TypeBuilder): DocumentedType | undefined {
  // A path may pass through a named type or a union without naming it.
  const candidates = new Set([unwrapType(type), type]);
  for (const candidate of candidates) {
    const index = getChildSegments(candidate).indexOf(segment);
    const child = getChildTypes(candidate)[index];
    if (child) return { type: child, doc: candidate.kind === "object" ? candidate.fields[index]?.doc : undefined };
    candidates.add(types.resolveRef(candidate));
    if (candidate.kind !== "object") for (const inner of getChildTypes(candidate)) candidates.add(inner);
  }
  return undefined;
}

/** Resolves a path whose first segment names `root`. */
export function resolveTypePath(root: DocumentedType, path: string[], types: TypeBuilder): DocumentedType | undefined {
  let part: DocumentedType | undefined = root;
  for (const [index, segment] of path.entries()) {
    const { base, offset } = splitOffset(segment);
    if (index > 0) part = findChild(part.type, base, types);
    if (!part || (offset !== undefined && offset >= countMembers(unwrapType(part.type)))) return undefined;
    if (offset !== undefined) part = { type: sliceMembers(unwrapType(part.type), offset) };
  }
  return part;
}
