// In a multi-API package, the qualified name of an operation or a schema starts with the name of its API.
import { isContainer } from "../utils/records.ts";
import { getRefName, SCHEMA_REF_PREFIX } from "./schema.ts";

/** The name of a package's only API, for which every function here adds no prefix. Programs never see it. */
export const UNNAMED_API = "";

export function qualifyName(api: string, name: string): string {
  return api === UNNAMED_API ? name : `${api}.${name}`;
}

export function unqualifyName(api: string, qualifiedName: string): string {
  return api === UNNAMED_API ? qualifiedName : qualifiedName.slice(api.length + 1);
}

export function getDataPrefix(api: string): string {
  return api === UNNAMED_API ? "" : `${api}/`;
}

/** Splits `billing.invoices.list` into `billing` and `invoices.list`. */
export function splitApiName(name: string): { api: string; rest: string } {
  const [api = ""] = name.split(".", 1);
  return { api, rest: name.slice(api.length + 1) };
}

/** Copies a schema or an operation so that it refers to schemas by qualified name, such as `billing.Invoice`. */
export function qualifyRefs<Value>(api: string, record: Value): Value {
  function copyValue(value: unknown, key: string, parentKey: string): unknown {
    // The values in a discriminator's mapping are references too.
    const isRef = typeof value === "string" && (key === "$ref" || parentKey === "mapping");
    if (isRef && value.startsWith(SCHEMA_REF_PREFIX)) return `${SCHEMA_REF_PREFIX}${api}.${getRefName(value)}`;
    if (!isContainer(value)) return value;
    if (Array.isArray(value)) return value.map((item) => copyValue(item, "", key));
    return Object.fromEntries(Object.entries(value).map(([name, child]) => [name, copyValue(child, name, key)]));
  }
  return api === UNNAMED_API ? record : (copyValue(record, "", "") as Value);
}

export function qualifyRecord<Value extends { name: string }>(api: string, record: Value): Value {
  return { ...qualifyRefs(api, record), name: qualifyName(api, record.name) };
}

/** Groups `items` by the API prefix of their names, and removes that prefix. */
export function groupByApi<Item extends { name: string }>(items: Item[]): Map<string, Item[]> {
  const byApi = new Map<string, Item[]>();
  for (const item of items) {
    const { api, rest } = splitApiName(item.name);
    byApi.getOrInsert(api, []).push({ ...item, name: rest });
  }
  return byApi;
}
