import { type CatalogView, splitOperationName } from "../../catalog/catalog.ts";
import { splitApiName } from "../../catalog/qualified-names.ts";
import { findClosestNames } from "../../utils/closest-names.ts";
import { formatCallSignature } from "../client.ts";

/** Returns the names and kinds of the members of `group`, or of `api` itself if `group` is empty. */
export function listMembers(catalog: CatalogView, group: string): Record<string, "group" | "method"> {
  if (catalog.apiViews) {
    if (group === "") return Object.fromEntries([...catalog.apiViews.keys()].map((api) => [api, "group"]));
    const { api, rest } = splitApiName(group);
    const apiCatalog = catalog.apiViews.get(api);
    return apiCatalog ? listMembers(apiCatalog, rest) : {};
  }
  const groups = catalog.getGroups();
  const methods = (groups.get(group) ?? []).map((name) => [name, "method"]);
  if (group !== "") return Object.fromEntries(methods);
  const subgroups = [...groups.keys()].filter(Boolean).map((name) => [name, "group"]);
  return Object.fromEntries([...subgroups, ...methods, ["request", "method"]]);
}

/** Classifies a `name` such as `issues` or `issues.create`. Each API of a multi-API package is a group. */
export function getMemberKind(catalog: CatalogView, name: string): "group" | "method" | undefined {
  if (catalog.apiViews) {
    if (catalog.apiViews.has(name)) return "group";
    const { api, rest } = splitApiName(name);
    const apiCatalog = catalog.apiViews.get(api);
    return apiCatalog && getMemberKind(apiCatalog, rest);
  }
  if (name === "request" || catalog.getRoutes().has(name)) return "method";
  return name !== "" && catalog.getGroups().has(name) ? "group" : undefined;
}

/** Returns the member names that are closest to the unknown `name`, those of its own group first. */
function findClosestMembers(catalog: CatalogView, name: string): string[] {
  const { api, rest } = splitApiName(name);
  const apiCatalog = catalog.apiViews?.get(api);
  if (apiCatalog) return findClosestMembers(apiCatalog, rest).map((member) => `${api}.${member}`);

  const { group } = splitOperationName(name);
  const names = catalog.getRoutes().keys();
  const methods = group ? catalog.getGroups().get(group) : undefined;
  const groupMethods = methods?.map((method) => `${group}.${method}`) ?? [];
  const candidates = group ? names : [...Object.keys(listMembers(catalog, "")), ...names];
  return [...new Set([...findClosestNames(name, groupMethods, 2), ...findClosestNames(name, candidates)])].slice(0, 3);
}

/** Returns the error message for an unknown `name`, such as `issues.listForRepos` or `isues`. */
export function explainUnknownMember(catalog: CatalogView, name: string): string {
  const sentences = [`api.${name.slice(0, 200)} does not exist.`];
  const apis = [...(catalog.apiViews?.keys() ?? [])];
  const { api, rest } = splitApiName(name);
  const hasApiName = apis.includes(api);
  if (catalog.apiViews && !hasApiName) sentences.push(`A call starts with the name of its API: ${apis.join(", ")}.`);

  // The program may have omitted the API's name, or used the wrong one.
  const candidates = apis.map((other) => `${other}.${hasApiName ? rest : name}`);
  const otherMatches = candidates.filter((candidate) => getMemberKind(catalog, candidate));
  const isUnqualified = otherMatches.length > 0 && !hasApiName;
  const suggestions = isUnqualified ? otherMatches : findClosestMembers(catalog, name);
  const formatted = suggestions.map((member) => `api.${member}`);
  sentences.push(isUnqualified ? `Write ${formatted.join(" or ")}.` : `Nearest: ${formatted.join(", ")}.`);
  if (hasApiName && otherMatches.length > 0) sentences.push(`Another API has api.${otherMatches.join(" and api.")}.`);

  const [best = ""] = suggestions;
  if (catalog.getRoutes().has(best)) return `${sentences.join(" ")}\n${formatCallSignature(catalog, best)}`;
  return `${sentences.join(" ")}\nfind("what you want to do") gives exact names.`;
}
