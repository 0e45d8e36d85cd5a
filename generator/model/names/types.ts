import { RESERVED_TYPE_NAMES } from "../../../templates/runtime/core/types/text.ts";
import { tryDecodeUriComponent } from "../../load/references.ts";
import { compareText, type SpecNode } from "../../load/spec-node.ts";
import { assignUniqueNames } from "./unique.ts";
import { splitWords, toPascalCase } from "./words.ts";

/** Pointer tokens that do not describe the schema. */
const STRUCTURAL_KEY =
  /^(components|schemas?|definitions|\$defs|paths|properties|content|allOf|anyOf|oneOf|parameters|responses|requestBodies|\d{1,2}|[\w*]+\/[^/]+)$/;
const SCHEMA_MAP = /^(schemas|definitions|\$defs)$/;
const NAMESPACED = /^([\w$-]+\.){2,}[A-Za-z][\w$-]*$/;

/** The suffix for a schema that is declared inside another kind of component. */
const COMPONENT_SUFFIXES = new Map([
  ["parameters", "Parameter"],
  ["responses", "Response"],
  ["requestBody", "Body"],
  ["requestBodies", "Body"],
]);

/** Converts a .NET generic type name, ``App.Page`1[[App.Todo, App, Version=1.0.0.0]]``, to `App.Page_Todo`. */
function simplifyGenericName(key: string): string {
  if (!/`\d\[\[/.test(key)) return key;
  const [outer = "", ...inner] = key.split(/(?:`\d)?\[+/);
  return [outer, ...inner.map((name) => name.split(/[,\]]/, 1)[0]?.split(".").at(-1))].join("_");
}

/** Lists candidate names: `io.k8s.core.v1.Pod` yields `Pod`, `V1Pod`, `CoreV1Pod` and so on. */
function listTypeNameCandidates(node: SpecNode): string[] {
  const [file = "", ...keys] = node.keyPath;
  const fileParts = tryDecodeUriComponent(file.replace(/\.\w+$/, "")).split("/");
  const isComponent = SCHEMA_MAP.test(keys.at(-2) ?? "");
  const significantKeys = (isComponent ? keys.slice(0, -1) : keys).filter((key) => !STRUCTURAL_KEY.test(key));
  const key = simplifyGenericName(node.key);
  const keyParts = NAMESPACED.test(key) ? key.split(".") : [key];
  const nameParts = isComponent ? [...significantKeys, ...keyParts] : [significantKeys.join(" ")];
  const parts = [...fileParts, ...nameParts].map(splitWords).filter((part) => part.length > 0);
  const [suffix = ""] = isComponent ? [] : keys.flatMap((key) => COMPONENT_SUFFIXES.get(key) ?? []);
  const names = parts.map((_, index) => toPascalCase(parts.slice(-index - 1).flat()));
  if (names.length === 0) names.push("Schema");
  return names.map((name) => (name.endsWith(suffix) ? name : name + suffix));
}

/** Assigns a unique TypeScript name to the schema at each node, independent of the order of `nodes`. */
export function assignTypeNames(nodes: SpecNode[]): Map<SpecNode, string> {
  const cache = new Map<SpecNode, string[]>();
  const getCandidates = (node: SpecNode): string[] => cache.getOrInsertComputed(node, listTypeNameCandidates);
  const ranked = nodes.toSorted(
    (a, b) =>
      getCandidates(a).length - getCandidates(b).length ||
      Number(getCandidates(b)[0] === b.key) - Number(getCandidates(a)[0] === a.key) ||
      a.pointer.length - b.pointer.length ||
      compareText(a.pointer, b.pointer),
  );
  // A short name that two namespaces of equal depth share is ambiguous, so neither receives it.
  const depths = new Map<string, number>();
  const ambiguous = new Set<string>();
  for (const candidates of ranked.map(getCandidates)) {
    for (const name of candidates) {
      if (!depths.has(name)) depths.set(name, candidates.length);
      else if (depths.get(name) === candidates.length) ambiguous.add(name);
    }
  }
  const listNames = (node: SpecNode): string[] => {
    const names = getCandidates(node).filter((name, index, all) => !ambiguous.has(name) || index === all.length - 1);
    return [...names, `${names[0]}Schema`];
  };
  return assignUniqueNames(ranked, listNames, RESERVED_TYPE_NAMES);
}
