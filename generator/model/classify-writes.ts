import { splitOperationName } from "../../templates/runtime/core/catalog/catalog.ts";
import type { Route } from "../../templates/runtime/core/catalog/operation.ts";
import { createWordSet } from "../../templates/runtime/core/utils/text.ts";
import {
  AMBIGUOUS_VERBS,
  isUnambiguousVerb,
  isVerb,
  NOUN_LIKE_VERBS,
  QUERY_VERBS,
  READ_VERBS,
  WRITE_VERBS,
} from "../../templates/runtime/core/utils/verbs.ts";
import type { SpecReader } from "../load/references.ts";
import type { SpecNode } from "../load/spec-node.ts";
import type { SpecEndpoint } from "./model.ts";
import { parseNamedSegments, stripGroupPrefix } from "./names/route-words.ts";
import { hasPluralEnding, splitLowerWords, splitWords, toLowerWords, toSingular } from "./names/words.ts";

/** RFC 9110 section 9.2.1, and the safe methods in IANA's registry. */
const SAFE_METHODS = new Set(["GET", "HEAD", "OPTIONS", "TRACE", "QUERY", "SEARCH", "PROPFIND", "REPORT"]);

/** A name that ends in one of these denotes a resource: `passwordResetStatus`, `transferHistory`. */
const READ_ONLY_NOUNS = createWordSet("count detail history info list progress stats status summary total url");

/** A summary such as "Archive a ticket" uses its first word as a verb. */
const IMPERATIVE = /^\w+ (a|an|the|this|all|your)\b/i;

function hasReadSummary({ summary }: Route): boolean {
  const [first = ""] = splitLowerWords(summary);
  return READ_VERBS.has(first) || READ_VERBS.has(first.replace(/s$/, "")) || /^returns?$/.test(first);
}

/** Whether the path ends in a write verb and the id adds only "get", which in `getLogout` is just the method. */
function hasWriteVerbSuffix({ path, operationId = "" }: Route): boolean {
  const [last = "", ...otherWords] = parseNamedSegments(path).at(-1)?.words ?? [];
  if (otherWords.length > 0 || !WRITE_VERBS.has(last)) return false;
  const pathWords = splitLowerWords(path);
  return splitLowerWords(operationId).every((word) => word === "get" || pathWords.includes(word));
}

/** Whether the first word of `name`, such as "archive", is used as a noun. */
function isUsedAsNoun(route: Route, name: string[]): boolean {
  const [word = ""] = name;
  if (hasPluralEnding(name) || hasReadSummary(route)) return true;
  if (!NOUN_LIKE_VERBS.has(word)) return false;
  if (route.summary.toLowerCase().startsWith(word) && IMPERATIVE.test(route.summary)) return false;
  if (READ_ONLY_NOUNS.has(name.at(-1) ?? "")) return true;

  const segments = parseNamedSegments(route.path);
  const [last, parent] = segments.toReversed();
  // In `/transfer/fees/yearly`, "transfer" is a parent of the resource that is read.
  if (segments.slice(0, -1).some(({ words }) => words.includes(word))) return !isVerb(last?.words[0] ?? "");
  // `/tickets/archive` is a subset of a collection, but `/tickets/{id}/archive` is an action on one ticket.
  const isPartOfCollection = !parent || (!parent.hasParameter && hasPluralEnding(parent.words));
  return name.length === 1 && last?.words.length === 1 && isPartOfCollection;
}

/** `isResource` is true if the path also has a write method other than POST, so it is not an action. */
function hasWriteName(route: Route, isResource: boolean): boolean {
  if (!isResource && hasWriteVerbSuffix(route)) return true;
  const { group, method } = splitOperationName(route.name);
  const { operationId = "" } = route;
  const name = splitLowerWords(method);
  // The `Get` of `refreshGet` only distinguishes it from the POST on the same path.
  if (name.length > 1 && name.at(-1) === "get") name.pop();
  // The group's words are searched last, because `UpdateSystem_GetStatus` is a read.
  const idWords = toLowerWords(stripGroupPrefix(operationId, splitWords(group)));
  const words = [...idWords, ...splitLowerWords(operationId), ...name];
  const verb = words.find((word) => READ_VERBS.has(word) || WRITE_VERBS.has(word));
  if (verb === undefined) return !isResource && AMBIGUOUS_VERBS.has(name[0] ?? "") && !isUsedAsNoun(route, name);
  if (READ_VERBS.has(verb)) return false;

  // Some frameworks put the effective verb last, after the words of the path: `flows_user_delete_list`.
  const last = name.at(-1) ?? "";
  const pathWords = splitLowerWords(route.path);
  const endsInReadVerb = last === "list" || (isResource && READ_VERBS.has(last));
  if (endsInReadVerb && pathWords.includes(verb) && !pathWords.map(toSingular).includes(last)) return false;
  return verb === name[0] || !(READ_ONLY_NOUNS.has(last) || hasReadSummary(route));
}

export function findWriteRoutes(routes: Route[]): Set<Route> {
  const unsafe = routes.filter(({ method }) => !SAFE_METHODS.has(method));
  const resources = new Set(unsafe.filter(({ method }) => method !== "POST").map(({ path }) => path));
  const gets = routes.filter((route) => route.method === "GET" && hasWriteName(route, resources.has(route.path)));
  return new Set([...unsafe, ...gets]);
}

/** A "get" of one of these creates it, and a query in one of these languages can write. */
const RISKY_NOUN = /^(credential|cypher|graphql|login|new|otp|password|saved|secret|session|sparql|sql|token)$/;

/** Whether the body takes an arbitrary database statement. */
function hasSqlField(operation: SpecNode, reader: SpecReader): boolean {
  const contents = reader.tryFollowRefs(operation.at("requestBody"))?.at("content").entries() ?? [];
  const schemas = contents.map(([, content]) => reader.tryFollowRefs(content.at("schema")));
  const fields = schemas.flatMap((schema) => schema?.at("properties").keys() ?? []);
  return fields.some((field) => /^(sql|statements?)$/i.test(field));
}

/** Whether a POST appears to be a query. This is only a proposal: the maintainer must accept it with `--reads`. */
export function isLikelyReadPost({ route, operation }: SpecEndpoint, reader: SpecReader): boolean {
  const { method, path, operationId = "", summary } = route;
  if (method !== "POST" || operation.at("responses").has("201")) return false;

  const pathWords = splitLowerWords(path);
  const pathEnd = parseNamedSegments(path).at(-1)?.words ?? [];
  // Many ids start with the HTTP method, which carries no information.
  const id = splitLowerWords(operationId).filter((word) => word !== "post");
  const [summaryVerb = "", ...summaryRest] = splitLowerWords(summary);
  const nameWords = [...id, ...pathEnd];
  if (nameWords.some((word) => isUnambiguousVerb(word) || AMBIGUOUS_VERBS.has(word))) return false;
  if ([summaryVerb, ...summaryRest].some((word) => WRITE_VERBS.has(word))) return false;
  // "Run a search" only reads, but "Save a search" does not.
  if (AMBIGUOUS_VERBS.has(summaryVerb) && summaryVerb !== "run") return false;
  if ([...id, ...pathWords].some((word) => RISKY_NOUN.test(toSingular(word)))) return false;
  if (![id[0], id.at(-1), pathEnd[0], pathEnd.at(-1)].some((word = "") => QUERY_VERBS.has(word))) return false;
  if (hasSqlField(operation, reader)) return false;

  // `POST /messages/{id}/read` marks a message as read, and `POST /list` may create a list, so these need more evidence.
  const verbs = nameWords.filter((word) => QUERY_VERBS.has(word));
  if (verbs.some((word) => word !== "read" && word !== "list")) return true;
  if (summary !== "") return QUERY_VERBS.has(summaryVerb.replace(/s$/, ""));
  return verbs.includes("list") && pathWords.length > 1;
}
