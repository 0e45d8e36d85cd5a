import { isJsonObject, type JsonObject, RawScalar } from "./raw-scalar.ts";
import { RefResolver, type SpecFiles, visitRefs } from "./references.ts";
import { escapePointerToken, mapToObject, SpecNode } from "./spec-node.ts";
import type { SpecViolation } from "./violations.ts";

/** A multi-file spec as one JSON document, for a tool that must not read files itself. */
export interface BundledSpec {
  document: JsonObject;
  /** The `$ref`s whose target is missing or denied. */
  brokenRefs: SpecViolation[];
  /** Maps the pointers of inlined values to pointers into their source files. */
  sourcePointers: Map<string, string>;
}

/** Returns the objects whose `$ref` is a reference, excluding those in examples and vendor extensions. */
function collectRefObjects({ document, linked }: SpecFiles): Set<unknown> {
  const files = [new SpecNode(document)];
  for (const [name, file] of linked ?? []) if ("value" in file) files.push(new SpecNode(file.value, name));
  const objects = new Set<unknown>();
  for (const file of files) visitRefs(file, (object, _getNode, inExtension) => inExtension || objects.add(object));
  return objects;
}

/** Inlines each external target at the first `$ref` to it, and points later `$ref`s there. */
export function bundleSpec(spec: SpecFiles): BundledSpec {
  const references = new RefResolver(spec);
  const refObjects = collectRefObjects(spec);
  const broken = new Map<string, SpecViolation>();
  const bundledPointers = new Map<string, string>();
  const sourcePointers = new Map<string, string>();

  function copyNode(node: SpecNode, pointer: string): unknown {
    const { value } = node;
    if (node.pointer !== pointer) sourcePointers.set(pointer, node.pointer);
    if (value instanceof RawScalar) return value.value;
    if (Array.isArray(value)) return node.items().map((item, index) => copyNode(item, `${pointer}/${index}`));
    if (!isJsonObject(value)) return value;
    const target = refObjects.has(value) && typeof value.$ref === "string" && references.resolveRef(value.$ref, node);
    if (!(target instanceof SpecNode)) {
      if (target) broken.set(node.pointer, { pointer: node.pointer, message: target.problem });
      return copyFields(node, pointer);
    }
    const bundledPointer = target.isInMainFile ? target.pointer : bundledPointers.get(target.pointer);
    if (bundledPointer !== undefined) {
      return { ...copyFields(node, pointer), $ref: `#${bundledPointer.split("/").map(encodeURIComponent).join("/")}` };
    }
    bundledPointers.set(target.pointer, pointer);
    return copyNode(target, pointer);
  }

  function copyFields(node: SpecNode, pointer: string): JsonObject {
    return (
      mapToObject(node.keys(), (key) => [key, copyNode(node.at(key), `${pointer}/${escapePointerToken(key)}`)]) ?? {}
    );
  }

  return { document: copyFields(references.root, ""), brokenRefs: [...broken.values()], sourcePointers };
}
