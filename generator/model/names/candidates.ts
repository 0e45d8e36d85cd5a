import type { Route } from "../../../templates/runtime/core/catalog/operation.ts";
import { listPlaceholders, normalizePathTemplate } from "../../../templates/runtime/core/catalog/path-template.ts";
import { isVerb } from "../../../templates/runtime/core/utils/verbs.ts";
import {
  countGroupSegments,
  deriveSdkWords,
  generateShortNames,
  getBoilerplatePrefix,
  HASH_SUFFIX,
  listDistinguishingWords,
  matchIdToPath,
  type NamedSegment,
  parseNamedSegments,
  stripFrameworkAffixes,
  stripGroupPrefix,
  stripNumericSuffix,
  stripPathPrefix,
} from "./route-words.ts";
import { splitLowerWords, splitWords, toCamelCase, toLowerWords, toSingular } from "./words.ts";

/** An API without tags needs no groups up to this many operations. */
const MAX_UNGROUPED_OPERATION_COUNT = 20;
/** A longer id cannot be guessed, so shortening it loses nothing. */
const MAX_ID_WORD_COUNT = 6;
/** Matches a generated id that spells out a navigation path: `sites.lists.items.DeleteFields`. */
const OBJECT_MODEL_ID = /^([^.]+\.){3,}[A-Z][^.]*$/;
/** The ids are considered generated if this fraction of them only repeat their paths. */
const MIN_GENERATED_ID_RATIO = 0.6;
/** Fewer hash-like suffixes may be a coincidence. */
const MIN_HASH_COUNT = 5;

function getCommonPrefixLength(lists: string[][]): number {
  if (lists.length < 2) return 0;
  const [first = []] = lists;
  let count = 0;
  while (lists.every((words) => words.length > count + 1 && words[count] === first[count])) count++;
  return count;
}

/** Returns the tag that names the route's group, unless it only repeats a path prefix such as `api` or `v1`. */
function getGroupTag({ tags: [tag], path }: Route): string | undefined {
  const isPrefix = tag !== undefined && getBoilerplatePrefix(path).includes(tag.toLowerCase());
  return isPrefix && parseNamedSegments(path).length > 0 ? undefined : tag;
}

/** Splits `tag` into words. A redundant tag such as `chats.chat` yields only its first part. */
function splitTagWords(tag: string): string[] {
  const [first = "", second, ...rest] = tag.split(".");
  return splitWords(rest.length === 0 && second === toSingular(first) ? first : tag);
}

/** Returns the SDK-style name, followed by longer alternatives that resolve collisions. */
function listPathNames(route: Route, segments: NamedSegment[], group: string[], isCollection: boolean): string[][] {
  const { method, path } = route;
  const groupSegmentCount = countGroupSegments(segments, group);
  const sdkWords = deriveSdkWords(method, segments, isCollection, groupSegmentCount);
  const [verb = "", ...nouns] = sdkWords;
  const names = [sdkWords];
  if (verb === "update" && method !== "PATCH") names.push([method === "PUT" ? "replace" : "post", ...nouns]);
  names.push(deriveSdkWords(method, segments, isCollection));
  const parameter = listPlaceholders(path).at(-1);
  if (parameter !== undefined && /\}\/?$/.test(path)) names.push([...sdkWords, "by", ...splitWords(parameter)]);
  names.push([verb, ...segments.slice(groupSegmentCount).flatMap((segment) => segment.words)]);
  const version = /\/(v\d[^/]*)/i.exec(path)?.[1];
  if (version) names.push([...sdkWords, ...splitWords(version)]);
  return names;
}

/** Detects the API's naming conventions. The result returns a route's group and candidate method names, best first. */
export function createNamer(routes: Route[]): (route: Route) => { group: string; methods: Iterable<string> } {
  const segmentsByPath = new Map<string, NamedSegment[]>();
  for (const { path } of routes) segmentsByPath.getOrInsertComputed(path, parseNamedSegments);
  const pathTemplates = new Set(segmentsByPath.keys().map(normalizePathTemplate));
  const hasGroups = routes.length > MAX_UNGROUPED_OPERATION_COUNT || routes.some(({ tags }) => tags.length > 0);
  const groupTags = new Set(routes.flatMap((route) => getGroupTag(route) ?? []));
  const tagPrefixLength = getCommonPrefixLength([...groupTags].map((tag) => toLowerWords(splitTagWords(tag))));
  const paths = [...segmentsByPath.values()].map((segments) => segments.map(({ words }) => words.join()));
  const pathPrefixLength = getCommonPrefixLength(paths);

  const identified = routes.filter((route) => route.operationId);
  const routesById = new Map(identified.map((route) => [route.operationId, route]));
  const idSuffixes = new Set(identified.flatMap(({ operationId = "" }) => HASH_SUFFIX.exec(operationId)?.[0] ?? []));
  const hashCount = [...idSuffixes].filter((suffix) => /\d/.test(suffix) && /[a-f]/.test(suffix)).length;
  const matches = Object.groupBy(identified, (route) => matchIdToPath(route, segmentsByPath.get(route.path) ?? []));
  const { exact = [], partial = [] } = matches;
  // An id such as `getUsers` is considered handwritten, unless most other ids are generated.
  const areGenerated = exact.length > 0 && exact.length + partial.length >= identified.length * MIN_GENERATED_ID_RATIO;
  const pathDerivedRoutes = new Set(areGenerated ? [...exact, ...partial] : exact);

  /** Generates names lazily, because most operations receive the first. */
  function* generateMethodNames(route: Route, segments: NamedSegment[], group: string[]): Iterable<string> {
    const { operationId = "", method, path, tags } = route;
    const baseRoute = routesById.get(stripNumericSuffix(operationId, path));
    const id = pathDerivedRoutes.has(route) ? "" : stripFrameworkAffixes(baseRoute?.operationId ?? operationId, path);
    const unhashed = hashCount >= MIN_HASH_COUNT ? id.replace(HASH_SUFFIX, "") : id;
    // An id that is generated from the full path includes the prefix: `api_v1_customers_list`.
    const localId = getGroupTag(route) === undefined ? stripPathPrefix(unhashed, path) : unhashed;
    const idWords = stripGroupPrefix(localId, group);

    const isLong = splitWords(localId).length > MAX_ID_WORD_COUNT || OBJECT_MODEL_ID.test(localId);
    if (isLong && !isVerb(idWords[0] ?? "")) for (const words of generateShortNames(localId)) yield toCamelCase(words);
    // A numbered id needs no distinguishing suffix if `baseRoute` is in another group.
    const suffixes = baseRoute && baseRoute.tags[0] === tags[0] ? listDistinguishingWords(route, baseRoute) : [[]];
    if (idWords.length > 0) for (const suffix of suffixes) yield toCamelCase([...idWords, ...suffix]);

    const pathNames = listPathNames(route, segments, group, pathTemplates.has(`${normalizePathTemplate(path)}/{}`));
    const fullName = [...splitLowerWords(method.toLowerCase()), ...splitLowerWords(path)];
    yield* new Set([...pathNames, splitWords(id), fullName].map(toCamelCase).filter(Boolean));
  }

  return (route) => {
    const segments = segmentsByPath.get(route.path)?.slice(pathPrefixLength) ?? [];
    let group = splitTagWords(getGroupTag(route) ?? "").slice(tagPrefixLength);
    if (group.length === 0 && hasGroups) group = segments[0]?.words ?? ["root"];
    return { group: toCamelCase(group), methods: generateMethodNames(route, segments, group) };
  };
}
