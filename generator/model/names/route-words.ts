// Derives name words from a route's method, path and `operationId`.

import type { Route } from "../../../templates/runtime/core/catalog/operation.ts";
import {
  listPlaceholders,
  PATH_PLACEHOLDER,
  splitPath,
} from "../../../templates/runtime/core/catalog/path-template.ts";
import { isUnambiguousVerb, isVerb, READ_VERBS, WRITE_VERBS } from "../../../templates/runtime/core/utils/verbs.ts";
import { hasPluralEnding, singularizeLast, splitLowerWords, splitWords, toLowerWords, toSingular } from "./words.ts";

export interface NamedSegment {
  /** The static words, in lower case. */
  words: string[];
  hasParameter: boolean;
}

const FILE_EXTENSION = /\.(json|xml|php|aspx?|html?|do)$/i;
const BOILERPLATE = /^(apis?|rest|v\d[\w.]*|\d[\d._-]*)$/i;

/** Matches a query or OData's parenthesized arguments, which do not name a resource. */
const QUERY_OR_ARGUMENTS = /\?[^=#?]*=.*|\([^()]*\)/g;

/** Returns the leading segments of `path` that name no resource, such as `api` and `v1`, in lower case. */
export function getBoilerplatePrefix(path: string): string[] {
  const parts = splitPath(path.toLowerCase());
  const end = parts.findIndex((part) => !BOILERPLATE.test(part));
  return end < 0 ? parts : parts.slice(0, end);
}

export function parseNamedSegments(path: string): NamedSegment[] {
  const segments: NamedSegment[] = [];
  for (const part of path.replace(QUERY_OR_ARGUMENTS, "").split(/[/:#?]/)) {
    const staticText = part.replace(FILE_EXTENSION, "").replace(PATH_PLACEHOLDER, " ");
    const last = segments.at(-1);
    if (last && part.startsWith("{")) last.hasParameter = true;
    const words = BOILERPLATE.test(staticText) ? [] : splitLowerWords(staticText);
    if (words.length > 0) segments.push({ words, hasParameter: false });
  }
  return segments;
}

/** Whether the segment is an action, as in `/charges/{id}/capture`, and not a resource. */
function isAction(method: string, { words, hasParameter }: NamedSegment): boolean {
  const [first = ""] = words;
  // `/deleteUser/{id}` is an action, and `/delete-requests/{id}` is a resource.
  if (hasParameter) return (WRITE_VERBS.has(first) || (method === "GET" && first === "get")) && !hasPluralEnding(words);
  if (method === "POST") return isUnambiguousVerb(first) || (isVerb(first) && !hasPluralEnding(words));
  return WRITE_VERBS.has(first) || (method === "GET" && READ_VERBS.has(first));
}

function inferVerb(method: string, last: NamedSegment | undefined, isCollection: boolean): string {
  const isList = last && !last.hasParameter && (isCollection || hasPluralEnding(last.words));
  if (method === "GET") return isList ? "list" : "get";
  if (method === "POST") return last?.hasParameter ? "update" : "create";
  if (method === "PUT" || method === "PATCH") return "update";
  return /[A-Z]/.test(method) ? method.toLowerCase() : "call";
}

/** Returns the words of an SDK-style name. `isCollection` is true if another path is this one plus a parameter. */
export function deriveSdkWords(method: string, segments: NamedSegment[], isCollection: boolean, start = 0): string[] {
  const last = segments.at(-1);
  const isResource = isCollection && hasPluralEnding(last?.words ?? []);
  const action = last && segments.length > start && !isResource && isAction(method, last) ? last : undefined;
  const nouns = segments.slice(start, action ? -1 : undefined).flatMap((segment) => {
    const isSingle = segment.hasParameter || (segment === last && method === "POST");
    return isSingle ? singularizeLast(segment.words) : segment.words;
  });
  if (!action) return [...splitWords(inferVerb(method, last, isCollection)), ...nouns];
  return [...action.words.slice(0, 1), ...nouns, ...action.words.slice(1)];
}

export function countGroupSegments(segments: NamedSegment[], group: string[]): number {
  const groupWords = new Set(toLowerWords(group).map(toSingular));
  const joined = toSingular(toLowerWords(group).join(""));
  const isInGroup = ({ words }: NamedSegment): boolean =>
    words.every((word) => groupWords.has(toSingular(word))) || toSingular(words.join("")) === joined;
  const start = segments.findIndex(isInGroup);
  if (start < 0) return 0;
  // In `/comments/{id}/comments` the second segment is another resource, so each group word matches only once.
  let end = start + 1;
  while (end - start < groupWords.size && segments[end] && isInGroup(segments[end] as NamedSegment)) end++;
  return end;
}

/** The suffix that spec generators append to make ids unique. */
export const HASH_SUFFIX = /-[\da-f]{4}$/;

/** Tests whether the id only repeats the method and path. `"exact"` includes parameters, as only generators do. */
export function matchIdToPath(route: Route, segments: NamedSegment[]): "exact" | "partial" | "none" {
  const { operationId = "", method, path } = route;
  const words = splitLowerWords(operationId);
  if (words[0] === method.toLowerCase()) words.shift();
  else if (words.at(-1) === method.toLowerCase()) words.pop();
  else return "none";
  const staticWords = segments.flatMap((segment) => segment.words);
  if (!staticWords.every((word) => words.includes(word))) return "none";
  const pathWords = splitLowerWords(path);
  if (!words.every((word) => pathWords.includes(word) || (word === "id" && path.includes("{")))) return "none";
  // `getUserId` for `/user/{id}` may be handwritten, but a plural before the parameter indicates a generator.
  const isAfterPlural = segments.some((segment) => segment.hasParameter && hasPluralEnding(segment.words));
  const parameterWordCount = words.length - staticWords.length;
  return parameterWordCount > 1 || (parameterWordCount === 1 && isAfterPlural) ? "exact" : "partial";
}

export function stripFrameworkAffixes(id: string, path: string): string {
  // FastAPI appends the path and a method, which may be any of the handler's methods.
  const stem = id.replace(/_(get|post|put|patch|delete|head|options)$/, "");
  const suffix = path.replace(/\W/g, "_");
  const functionName = stem !== id && stem.endsWith(suffix) ? stem.slice(0, -suffix.length) : id;
  // Springfox appends `UsingGET`, and NestJS starts with the name of the controller's class.
  return functionName
    .replace(/Using(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)(_\d+)?$/, "")
    .replace(/Controller(?=[_.])/, "");
}

/** Removes a prefix such as `api_v1_` that `id` copies from `path`. */
export function stripPathPrefix(id: string, path: string): string {
  let rest = id;
  for (const part of getBoilerplatePrefix(path)) {
    const isCopied = rest.toLowerCase().startsWith(part) && /^[_.-]./.test(rest.slice(part.length));
    if (isCopied) rest = rest.slice(part.length + 1);
  }
  return rest;
}

/** Returns the words of `id`, without a prefix that repeats `group`. */
export function stripGroupPrefix(id: string, group: string[]): string[] {
  const groupText = toLowerWords(group).join("");
  // The prefix may follow the service name: `drive.files.list` in `files`.
  const [, second = "", rest = ""] = /^[^.]+\.([^.]+)\.(.+)$/.exec(id) ?? [];
  if (rest && toSingular(splitLowerWords(second).join("")) === toSingular(groupText)) return splitWords(rest);

  const originalWords = splitWords(id);
  const words = toLowerWords(originalWords);
  // An exact prefix is removed unless the remainder starts with a digit.
  const end = words.findIndex(
    (word, index) => index > 0 && words.slice(0, index).join("") === groupText && !/^\d/.test(word),
  );
  if (end > 0) return originalWords.slice(end);

  // An inexact prefix (`pet_list` in `pets`) must precede a verb and not be a verb itself (`listItems` in `lists`).
  const groupWords = new Set(toLowerWords(group).map(toSingular));
  const firstOtherIndex = words.findIndex((word) => !groupWords.has(toSingular(word)));
  const verbIndex = /^\d$/.test(words[firstOtherIndex] ?? "") ? firstOtherIndex + 1 : firstOtherIndex;
  if (firstOtherIndex > 0 && isVerb(words[verbIndex] ?? "") && !isVerb(words[0] as string))
    return originalWords.slice(verbIndex);

  // A prefix that ends in a dot or a slash is also removed: `users.ListMessages` in `users.message`.
  const delimiterIndex = Math.max(id.lastIndexOf("."), id.lastIndexOf("/"), 0);
  const prefixLength = splitWords(id.slice(0, delimiterIndex)).length;
  const count = Math.min(prefixLength, firstOtherIndex < 0 ? words.length - 1 : firstOtherIndex);
  return /^\d/.test(words[count] ?? "") ? originalWords : originalWords.slice(Math.max(count, 0));
}

/** Shortens a navigation-path id: `sites.lists.items.ListVersions` yields `listItemVersions`, then longer names. */
export function* generateShortNames(id: string): Iterable<string[]> {
  const parts = id.split(".").map(splitWords);
  const [verb, ...object] = parts.pop() ?? [];
  if (parts.length < 3 || verb === undefined) return;
  const nouns = parts.map((part) => singularizeLast(toLowerWords(part)));
  // Consecutive parts with the same noun, such as `events.event`, count once.
  const steps = nouns.filter((noun, index) => index === 0 || noun.at(-1) !== nouns[index - 1]?.at(-1));
  for (let count = 1; count <= steps.length; count++) {
    const qualifiers = steps.slice(-count).flat();
    yield isVerb(verb) ? [verb, ...qualifiers, ...object] : [...qualifiers, verb, ...object];
  }
}

/**
 * Spec generators number the ids of routes that share a handler: `search`, `search-1`. Returns `id` without that
 * number, or `undefined` if it has none or the number is part of `path`.
 */
export function stripNumericSuffix(id: string, path: string): string | undefined {
  const [, stem, number = ""] = /^(.+)[-_](\d{1,3})$/.exec(id) ?? [];
  return splitWords(path).includes(number) ? undefined : stem;
}

function getPathWords({ path }: Route): string[] {
  return parseNamedSegments(path).flatMap((segment) => segment.words);
}

/** Returns words such as `by index and name` for the path parameters that `route` has and `other` lacks. */
function describeExtraParameters(preposition: string, route: Route, other: Route): string[] {
  const shared = listPlaceholders(other.path);
  const extra = listPlaceholders(route.path).filter((name) => !shared.includes(name));
  return extra.flatMap((name, index) => [index === 0 ? preposition : "and", ...splitLowerWords(name)]);
}

/** Returns suffixes that distinguish `route` from `base`, used instead of a number, best first. */
export function listDistinguishingWords(route: Route, base: Route): string[][] {
  const baseWords = new Set(getPathWords(base).map(toSingular));
  const newWords = getPathWords(route).filter((word) => !baseWords.has(toSingular(word)));
  const added = describeExtraParameters("by", route, base);
  const removed = added.length + newWords.length > 0 ? [] : describeExtraParameters("without", base, route);
  const difference = [...newWords, ...added, ...removed];
  const method = route.method === base.method && difference.length === 0 ? [] : [route.method.toLowerCase()];
  const fullSuffix = [...getPathWords(route).slice(-1), ...added, ...removed, ...method];
  return [difference, [...difference, ...method], fullSuffix].filter((words) => words.length > 0);
}
