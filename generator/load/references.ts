import { createWordSet } from "../../templates/runtime/core/utils/text.ts";
import { InputError } from "../shared/errors.ts";
import type { WarningHandler } from "../shared/types.ts";
import { createSpecSizeError, MAX_SPEC_BYTES } from "./limits.ts";
import type { JsonObject } from "./raw-scalar.ts";
import { SpecNode } from "./spec-node.ts";

/** A spec's parsed files. Every `$ref` in them is relative to the main file. */
export interface SpecFiles {
  document: JsonObject;
  /** The other files, by relative path or URL. A file that could not be read has a `BrokenRef`. */
  linked?: Map<string, ReferencedFile>;
  /** The schemas that have an `$id` or `$anchor`, by the `$ref` that resolves to each. */
  identified?: Map<string, SpecNode>;
}

interface BrokenRef {
  kind: string;
  problem: string;
}

export type ReferencedFile = { value: unknown } | BrokenRef;

/** The keys directly under these keywords are user-defined names, not keywords. */
const NAME_MAP_KEYWORDS = createWordSet(
  "properties patternProperties schemas definitions $defs parameters responses headers requestBodies",
);

type RefVisitor = (object: JsonObject, getNode: () => SpecNode, inExtension: boolean) => void;

/** Calls `visit` for each object with a `$ref`, `$id`, `$anchor` or discriminator. Examples are skipped as data. */
export function visitRefs(root: SpecNode, visit: RefVisitor): void {
  const keys: string[] = [];
  const getNode = (): SpecNode => keys.reduce((parent, key) => parent.at(key), root);
  const visitObject = (object: JsonObject, keysAreNames: boolean, inExtension: boolean): void => {
    if (typeof (object.$ref ?? object.$id ?? object.$anchor) === "string" || object.discriminator) {
      visit(object, getNode, inExtension);
    }
    for (const key of Object.keys(object)) {
      const child = object[key];
      if (typeof child !== "object" || child === null) continue;
      // A top-level key of a referenced file may be a keyword or a name.
      const isKeyword = !keysAreNames && (keys.length > 0 || !root.key);
      if (isKeyword && (key === "example" || key === "examples")) continue;
      const isExtension = isKeyword && key.startsWith("x-") && key !== "x-ms-paths";
      keys.push(key);
      visitObject(child as JsonObject, !keysAreNames && NAME_MAP_KEYWORDS.has(key), inExtension || isExtension);
      keys.pop();
    }
  };
  if (typeof root.value === "object" && root.value !== null) visitObject(root.value as JsonObject, false, false);
}

export function splitRef(ref: string): { file: string; fragment: string } {
  const hash = ref.indexOf("#");
  return hash < 0 ? { file: ref, fragment: "" } : { file: ref.slice(0, hash), fragment: ref.slice(hash + 1) };
}

/** Percent-decodes `text`, or returns it unchanged if it is not validly encoded. */
export function tryDecodeUriComponent(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function unescapePointerToken(token: string): string {
  return token.replaceAll("~1", "/").replaceAll("~0", "~");
}

function resolvePointer(from: SpecNode, fragment: string): SpecNode | undefined {
  let node = from;
  for (const token of fragment.replace(/^\//, "").split("/")) {
    // A pointer in a URL should be percent-encoded, but many specs use the literal key.
    const literalKey = unescapePointerToken(token);
    node = node.at(node.has(literalKey) ? literalKey : unescapePointerToken(tryDecodeUriComponent(token)));
  }
  return node.value === undefined ? undefined : node;
}

export function getRef(node: SpecNode): string | undefined {
  const ref = node.object?.$ref;
  return typeof ref === "string" ? ref : undefined;
}

/** Whether `node` consists only of a `$ref` to another file. */
export function isExternalRef(node: SpecNode): boolean {
  return getRef(node)?.startsWith("#") === false && node.keys().length === 1;
}

export class RefResolver {
  readonly root: SpecNode;
  readonly #spec: SpecFiles;
  readonly #cache = new Map<string, SpecNode>();

  constructor(spec: SpecFiles) {
    this.#spec = spec;
    this.root = new SpecNode(spec.document);
  }

  resolveRef(ref: string, from: SpecNode): SpecNode | BrokenRef {
    const cached = this.#cache.get(ref) ?? this.#spec.identified?.get(ref);
    if (cached) return cached;
    const { file, fragment } = splitRef(ref);
    const linked = this.#spec.linked?.get(file);
    const linkedRoot = linked && "value" in linked ? new SpecNode(linked.value, file) : undefined;
    const start = this.#spec.identified?.get(file) ?? (file ? linkedRoot : this.root);
    const target = start && (fragment.length > 1 ? resolvePointer(start, fragment) : start);
    if (target?.value !== undefined) {
      this.#cache.set(ref, target);
      return target;
    }
    const recovered = this.#resolveMalformedRef(file, fragment, from);
    if (recovered) return recovered;
    if (linked && "problem" in linked) return linked;
    return { kind: "dangling-ref", problem: `The $ref ${JSON.stringify(ref)} cannot be resolved.` };
  }

  followRefs(node: SpecNode): SpecNode | BrokenRef {
    const seen = new Set<unknown>();
    let target: SpecNode | BrokenRef = node;
    for (let ref = getRef(node); ref !== undefined; ref = getRef(target)) {
      if (seen.has(target.value))
        return { kind: "dangling-ref", problem: `The $ref ${JSON.stringify(ref)} is cyclic.` };
      seen.add(target.value);
      target = this.resolveRef(ref, target);
      if (!(target instanceof SpecNode)) break;
    }
    return target;
  }

  /** Resolves malformed `$ref`s whose intended target is unambiguous. */
  #resolveMalformedRef(file: string, fragment: string, from: SpecNode): SpecNode | undefined {
    const name = fragment ? /^\/(?:definitions|\$defs|components\/schemas)\/(.+)/.exec(fragment)?.[1] : file;
    if (name === undefined) return undefined;
    // An inlined JSON Schema still points to its own definitions.
    for (let ancestor: SpecNode | undefined = from; ancestor && fragment; ancestor = ancestor.parent) {
      const target = resolvePointer(ancestor, fragment);
      if (target && (!file || file === from.keyPath[0])) return target;
    }
    // The `$ref` is a bare name, or uses the schema location of another OpenAPI version.
    if (file && fragment) return undefined;
    return resolvePointer(this.root, `components/schemas/${name}`) ?? resolvePointer(this.root, `definitions/${name}`);
  }
}

/** Resolves `$ref`s and reports each warning once, however many operations share its location. */
export class SpecReader {
  readonly root: SpecNode;
  readonly isSwagger: boolean;
  readonly #references: RefResolver;
  readonly #warn: WarningHandler;
  readonly #reported = new Set<string>();
  #bytes = 0;

  constructor(spec: SpecFiles, warn: WarningHandler) {
    this.#references = new RefResolver(spec);
    this.#warn = warn;
    this.root = this.#references.root;
    this.isSwagger = this.root.has("swagger") && !this.root.has("openapi");
  }

  warn(kind: string, { pointer }: SpecNode, message: string): void {
    const id = `${kind} ${pointer} ${message}`;
    if (!this.#reported.has(id)) this.#warn({ kind, pointer, message });
    this.#reported.add(id);
  }

  /** Returns the target of `ref`. If it is broken, emits a warning that ends with `outcome`. */
  resolveRef(ref: string, from: SpecNode, outcome: string): SpecNode | undefined {
    return this.#unwrapTarget(this.#references.resolveRef(ref, from), from, outcome);
  }

  /** Like `resolveRef`, for a chain of `$ref`s. */
  followRefs(node: SpecNode, outcome: string): SpecNode | undefined {
    return getRef(node) === undefined ? node : this.#unwrapTarget(this.#references.followRefs(node), node, outcome);
  }

  /** Like `followRefs`, without a warning. */
  tryFollowRefs(node: SpecNode): SpecNode | undefined {
    const target = this.#references.followRefs(node);
    return target instanceof SpecNode ? target : undefined;
  }

  /** Reads a text field, which documentation tools allow to be a `$ref` to a file. */
  readText(node: SpecNode): string | undefined {
    const text = this.followRefs(node, "The text is ignored.")?.text?.trim() || undefined;
    this.countBytes(text?.length ?? 0);
    return text;
  }

  /** Limits the model's size, because a small spec can reference one large component thousands of times. */
  countBytes(bytes: number): void {
    this.#bytes += bytes;
    if (this.#bytes > MAX_SPEC_BYTES) throw createSpecSizeError("Copying shared components to their operations");
  }

  #unwrapTarget(target: SpecNode | BrokenRef, from: SpecNode, outcome: string): SpecNode | undefined {
    if (target instanceof SpecNode) return target;
    // A syntax error or a failed download must not silently produce a smaller API.
    if (target.kind === "unreadable-ref")
      throw new InputError(`${target.problem} It is referenced at ${from.pointer}.`);
    this.warn(target.kind, from, `${target.problem} ${outcome}`);
  }
}
