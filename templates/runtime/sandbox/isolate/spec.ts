// The `spec` global. Operations and schemas are proxies that load their record on first access.

import { getRefName, SCHEMA_REF_PREFIX } from "../../core/catalog/schema.ts";
import { createLazyValue } from "../../core/utils/functions.ts";
import type { OperationSummary } from "../protocol/services.ts";
import { callRawService, callService, parse } from "./host-bridge.ts";

type SpecNode = Record<string, unknown>;

/** These `OperationSummary` fields are often absent. Reading one must not load the full record. */
const OPTIONAL_SUMMARY_FIELDS = new Set<string | symbol>(["operationId", "deprecated", "then"]);

/** Mutually referencing schemas expand exponentially. Beyond this length, the deepest remain `$ref`s. */
const MAX_EXPANDED_LENGTH = 100_000;

/** `api` is empty in a single-API package. */
export function createSpecGlobal(api = ""): object {
  /** Maps each schema's proxy to its target and its `$ref`. */
  const references = new Map<unknown, { ref: string; target: SpecNode }>();
  const refs = new Map<SpecNode, string>();
  const plainReferences = new Map<string, SpecNode>();
  /** The JSON length of each loaded record. */
  const sizes = new Map<SpecNode, number>();

  const loadRecord = (target: SpecNode): SpecNode => {
    if (sizes.has(target)) return target;
    const ref = refs.get(target);
    const json = ref
      ? callRawService("getSchema", api, getRefName(ref))
      : callRawService("getOperation", api, target.name as string);
    sizes.set(target, json.length);
    const record: SpecNode = parse(json) ?? { $ref: ref };
    const linked = linkReferences(record) as SpecNode;
    return Object.assign(target, { ...linked, ...target });
  };

  /** Replaces each `$ref` in `value` with a proxy. */
  const linkReferences = (value: object): object => {
    const node = value as SpecNode;
    for (const key in node) {
      const child = node[key];
      if (typeof child === "object" && child !== null) node[key] = linkReferences(child);
    }
    const ref = node.$ref;
    if (typeof ref !== "string" || !ref.startsWith(SCHEMA_REF_PREFIX)) return node;
    const { $ref: _, ...target } = node;
    const isPlain = Object.keys(target).length === 0;
    const cached = isPlain && plainReferences.get(ref);
    if (cached) return cached;
    const proxy = new Proxy(target, handler);
    refs.set(target, ref);
    references.set(proxy, { ref, target });
    if (isPlain) plainReferences.set(ref, proxy);
    return proxy;
  };

  /** Returns a plain copy of `root`, with references expanded breadth first. */
  const expandNode = (root: SpecNode): SpecNode => {
    const expanded: SpecNode = {};
    const queue = [{ target: root, into: expanded, above: [refs.get(root)] }];
    let size = 0;
    for (const { target, into: output, above: ancestorRefs } of queue) {
      if (size > MAX_EXPANDED_LENGTH) break;
      const copyValue = (value: unknown): unknown => {
        if (typeof value !== "object" || value === null) return value;
        const reference = references.get(value);
        if (reference) {
          const { ref, target } = reference;
          const placeholder = { $ref: ref };
          if (!ancestorRefs.includes(ref)) queue.push({ target, into: placeholder, above: [...ancestorRefs, ref] });
          return placeholder;
        }
        if (Array.isArray(value)) return value.map(copyValue);
        return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, copyValue(child)]));
      };
      delete output.$ref;
      Object.assign(output, copyValue(loadRecord(target)));
      size += sizes.get(target) ?? 0;
    }
    return expanded;
  };

  const handler: ProxyHandler<SpecNode> = {
    get: (target, key: string) => {
      const value = target[key];
      if (value !== undefined) return value;
      if (key === "toJSON") return () => expandNode(target);
      return OPTIONAL_SUMMARY_FIELDS.has(key) && !refs.has(target) ? undefined : loadRecord(target)[key];
    },
    has: (target, key) => key in loadRecord(target),
    ownKeys: (target) => Reflect.ownKeys(loadRecord(target)),
    getOwnPropertyDescriptor: (target, key) => Reflect.getOwnPropertyDescriptor(loadRecord(target), key),
    deleteProperty: (target, key) => Reflect.deleteProperty(loadRecord(target), key),
    preventExtensions: (target) => Reflect.preventExtensions(loadRecord(target)),
  };

  const getApiInfo = createLazyValue(() => callService("getApiInfo", api));
  let paths: Record<string, Record<string, SpecNode>> | undefined;
  return {
    get info() {
      return getApiInfo().info;
    },
    get tags() {
      return getApiInfo().tags;
    },
    get paths() {
      if (paths) return paths;
      paths = parse(callRawService("getPaths", api)) as Record<string, Record<string, OperationSummary>>;
      for (const item of Object.values(paths)) {
        for (const method in item) item[method] = new Proxy(item[method] as SpecNode, handler);
      }
      return paths;
    },
  };
}

export function createMultiApiSpecGlobal(apis: string[]): object {
  const specs = Object.fromEntries(apis.map((api) => [api, createSpecGlobal(api)]));
  for (const property of ["info", "tags", "paths"]) {
    const get = (): never => {
      const alternatives = apis.map((api) => `spec.${api}.${property}`);
      throw new TypeError(
        `spec.${property} does not exist, because each API has its own. Write ${alternatives.join(" or ")}.`,
      );
    };
    Object.defineProperty(specs, property, { get });
  }
  return specs;
}
