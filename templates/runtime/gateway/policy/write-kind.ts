import { type Catalog, splitOperationName } from "../../core/catalog/catalog.ts";
import type { Operation } from "../../core/catalog/operation.ts";
import { getSchemaTypes } from "../../core/catalog/schema.ts";
import { getVerbIntent } from "../../core/utils/verbs.ts";

/** The body of a `create` or an `update` describes records. That of any other write may select them. */
export type WriteKind = "create" | "update" | "delete" | "other";

function listLowerWords(text: string): string[] {
  return (text.match(/[A-Z]?[a-z]+/g) ?? []).map((word) => word.toLowerCase());
}

/** `update` means one record. A bulk update, an action and an undeclared operation are `other`. */
export function classifyWrite(operation: Operation | undefined, catalog: Catalog): WriteKind {
  if (!operation) return "other";
  const { method, name, operationId, summary, results } = operation;
  const path = operation.path.replace(/\/$/, "");
  // Without an `operationId`, the name's verb may come from the HTTP method alone.
  const nameWords = listLowerWords(operationId ? splitOperationName(name).method : path.replace(/.*\//, ""));
  const words = [...listLowerWords(summary).slice(0, 2), ...nameWords].filter((word) => word !== "post");
  const intents = words.flatMap((word) => getVerbIntent(word) ?? getVerbIntent(word.replace(/s$/, "")) ?? []);
  if (method === "DELETE" || intents.includes("delete")) return "delete";

  const routes = catalog.getRoutes().values();
  const getRoute = routes.find((route) => route.method === "GET" && route.path === operation.path);
  const getOperation = getRoute && catalog.getOperations().get(getRoute.name);
  const isCollection =
    routes.some((route) => route.path.startsWith(`${path}/{`)) ||
    getOperation?.pagination !== undefined ||
    getSchemaTypes(getOperation?.results[0]?.schema, catalog.schema).has("array");
  const addsRecord = method === "POST" && (isCollection || results.some(({ status }) => status === "201"));
  if (method !== "PATCH" && (intents[0] ? intents[0] === "create" : addsRecord)) return "create";
  if (words.some((word) => ["all", "batch", "bulk", "many"].includes(word))) return "other";
  return path.endsWith("}") || (getOperation && !isCollection) ? "update" : "other";
}
