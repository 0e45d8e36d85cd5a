// Copies a type with each large subtree collapsed into a `Describe<"path">` placeholder that can be expanded later.
import type { TypeBuilder } from "./from-schema.ts";
import { quoteLiteral } from "./text.ts";
import {
  createAtomicType,
  getChildTypes,
  getTypeMembers,
  mapChildTypes,
  type TypeDoc,
  type TypeField,
  type TypeNode,
} from "./type-node.ts";
import { countMembers, formatOffsetPath, getChildSegments, sliceMembers, unwrapType } from "./type-paths.ts";

export interface OutlineLocation {
  /** The name that `describe` accepts for this node. */
  path: string;
  /** `call` is a method itself, and `type` is a type that was requested by name. */
  side: "call" | "args" | "result" | "type";
  /** The number of enclosing objects, excluding `args` around `body` and an envelope around its payload. */
  depth: number;
  /** The number of optional fields on the path. */
  optionalDepth?: number;
  /** The keys from a paginated result to its items. */
  items?: string[];
  /** Words that are printed near this node, which its documentation need not repeat. */
  context?: string;
  operationName?: string;
}

/** Expanding it mutates `placeholder`. */
export type CollapsedType = OutlineLocation & { type: TypeNode; placeholder: TypeNode };
/** A field that is printed without its documentation, `doc`. */
export type PendingFieldDoc = OutlineLocation & { field: TypeField; doc: TypeDoc };

/** A type with at most this many nodes is about as short as its placeholder. */
const MAX_INLINE_NODE_COUNT = 9;
const MAX_INLINE_LITERAL_LENGTH = 100;
const MAX_ENVELOPE_FIELD_COUNT = 6;
const PAYLOAD_FIELD = /^(data|results?|value|items|payload|response)$/i;

function isSmallType(type: TypeNode): boolean {
  const nodes = [type];
  for (const node of nodes) {
    if (node.kind === "method" || countMembers(node) > MAX_INLINE_NODE_COUNT) return false;
    if (node.kind === "atom" && node.text.length > MAX_INLINE_LITERAL_LENGTH) return false;
    if (nodes.push(...getChildTypes(node)) > MAX_INLINE_NODE_COUNT) return false;
  }
  return true;
}

function isAnonymousScalarType(type: TypeNode): boolean {
  if (type.kind === "ref" || (type.kind === "object" && type.fields.length > 0)) return false;
  return getChildTypes(type).every(isAnonymousScalarType);
}

/** Whether `fields[index]` is the payload of its object: `body` among arguments, or `data` in an envelope. */
function isPayload(fields: TypeField[], index: number, { path, side, depth, items }: OutlineLocation): boolean {
  const field = fields[index];
  if (!field || depth > 0) return false;
  if (path.endsWith(".args")) return field.name === "body";
  if (side === "result" && items?.includes(field.name)) return true;
  if (fields.length > MAX_ENVELOPE_FIELD_COUNT) return false;
  const isMetadata = ({ name, type }: TypeField): boolean =>
    name !== "id" && getTypeMembers(type, "union").every(({ kind }) => kind === "atom");
  return PAYLOAD_FIELD.test(field.name) || fields.toSpliced(index, 1).every(isMetadata);
}

function createPlaceholder(path: string): TypeNode {
  return createAtomicType(`Describe<${quoteLiteral(path)}>`);
}

function getChildLocation(type: TypeNode, index: number, segment: string, parent: OutlineLocation): OutlineLocation {
  const location = { ...parent, path: `${parent.path}.${segment}` };
  if (type.kind === "method") location.side = index === 0 ? "args" : "result";
  if (type.kind !== "object" || isPayload(type.fields, index, parent)) return location;
  const isOptional = type.fields[index]?.optional || parent.side === "result";
  return { ...location, depth: parent.depth + 1, optionalDepth: (parent.optionalDepth ?? 0) + Number(isOptional) };
}

/** Creates collapsed copies of types, and collects the subtrees and documentation that they omit. */
export class TypeCollapser {
  readonly collapsedTypes: CollapsedType[] = [];
  readonly pendingDocs: PendingFieldDoc[] = [];
  readonly #types: TypeBuilder;

  constructor(types: TypeBuilder) {
    this.#types = types;
  }

  /** Copies `type` with its large children collapsed, and also its members after the first `memberCount`. */
  expandType(type: TypeNode, location: OutlineLocation, memberCount = Infinity): TypeNode {
    if (type.kind === "atom") return type;
    if (type.kind === "ref") return this.collapseIfLarge(type, location);
    if (memberCount !== Infinity && unwrapType(type) === type) {
      const kind = type.kind === "union" ? "union" : "intersection";
      const members = getTypeMembers(this.expandType(sliceMembers(type, 0, memberCount), location), kind);
      return { kind, members: [...members, createPlaceholder(formatOffsetPath(location.path, memberCount))] };
    }
    const segments = getChildSegments(type);
    const copy = mapChildTypes(type, (child, index) => {
      const segment = segments[index];
      if (segment === undefined) return this.expandType(child, location, memberCount);
      return this.collapseIfLarge(child, getChildLocation(type, index, segment, location));
    });
    for (const field of copy.kind === "object" ? copy.fields : []) {
      if (field.doc) this.pendingDocs.push({ ...location, field, doc: field.doc });
      field.doc = undefined;
    }
    return copy;
  }

  collapseIfLarge(type: TypeNode, location: OutlineLocation): TypeNode {
    const target = this.#types.resolveRef(type);
    if (!isSmallType(target)) return this.collapse(type, location);
    if (type.kind !== "ref") return this.expandType(type, location);
    return isAnonymousScalarType(target) ? target : this.collapse(type, location);
  }

  collapse(type: TypeNode, location: OutlineLocation): TypeNode {
    const placeholder = createPlaceholder(type.kind === "ref" ? type.name : location.path);
    this.collapsedTypes.push({ ...location, type, placeholder });
    return placeholder;
  }
}
