// The syntax tree of TypeScript types. `TypeBuilder` builds it, `TypeOutline` prunes it, and `printType` prints it.

export type TypeNode =
  | AtomicTypeNode
  | ObjectTypeNode
  | MethodTypeNode
  | { kind: "ref"; name: string }
  | { kind: "array"; item: TypeNode }
  | { kind: "tuple"; items: TypeNode[]; minLength: number; rest?: TypeNode }
  | { kind: "union" | "intersection"; members: TypeNode[] };

/** A keyword, a literal or a built-in type. `text` is code, so it never contains unquoted text from a spec. */
export interface AtomicTypeNode {
  kind: "atom";
  text: string;
  literal?: true;
}

export interface ObjectTypeNode {
  kind: "object";
  fields: TypeField[];
  /** The value type of the index signature. */
  index?: TypeNode;
}

export interface MethodTypeNode {
  kind: "method";
  args: TypeNode;
  argsMode: "required" | "optional" | "none";
  result: TypeNode;
  /** The element type that `paginate` returns. */
  item?: TypeNode;
}

export interface TypeField {
  name: string;
  type: TypeNode;
  optional?: boolean;
  doc?: TypeDoc;
}

export interface TypeDoc {
  /** Raw text from the spec. It is escaped when printed. */
  text: string;
  /** Constraints that the type cannot express, such as `Default: 30`. */
  notes: string[];
  deprecated?: boolean;
}

export function createAtomicType(text: string): AtomicTypeNode {
  return { kind: "atom", text };
}

export const UNKNOWN_TYPE: AtomicTypeNode = createAtomicType("unknown");
export const UNDEFINED_TYPE: AtomicTypeNode = createAtomicType("undefined");
export const NEVER_TYPE: AtomicTypeNode = createAtomicType("never");
export const NULL_TYPE: AtomicTypeNode = createAtomicType("null");
export const STRING_TYPE: AtomicTypeNode = createAtomicType("string");

export function isAtomicType(type: TypeNode, expected: AtomicTypeNode): boolean {
  return type.kind === "atom" && type.text === expected.text;
}

export function getTypeMembers(type: TypeNode, kind: "union" | "intersection"): TypeNode[] {
  return type.kind === kind ? type.members : [type];
}

export function getChildTypes(type: TypeNode): TypeNode[] {
  if (type.kind === "array") return [type.item];
  if (type.kind === "tuple") return type.items.concat(type.rest ?? []);
  if (type.kind === "object") return type.fields.map((field) => field.type).concat(type.index ?? []);
  if (type.kind === "method") return [type.args, type.result];
  return "members" in type ? type.members : [];
}

export function mapChildTypes(type: TypeNode, transform: (child: TypeNode, index: number) => TypeNode): TypeNode {
  if (type.kind === "array") return { ...type, item: transform(type.item, 0) };
  if (type.kind === "method") return { ...type, args: transform(type.args, 0), result: transform(type.result, 1) };
  if (type.kind === "tuple") {
    return { ...type, items: type.items.map(transform), rest: type.rest && transform(type.rest, type.items.length) };
  }
  if (type.kind === "object") {
    const fields = type.fields.map((field, index) => ({ ...field, type: transform(field.type, index) }));
    return { ...type, fields, index: type.index && transform(type.index, fields.length) };
  }
  return "members" in type ? { ...type, members: type.members.map(transform) } : type;
}

export function collectRefs(type: TypeNode, names: Set<string>): void {
  if (type.kind === "ref") names.add(type.name);
  for (const child of getChildTypes(type)) collectRefs(child, names);
}
