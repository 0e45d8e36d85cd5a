// An entry's score is BM25F without term counts, times the weight of its kind for the query's intent, times a factor
// for each match feature. All weights were fitted to the tuning queries (see docs/search.md).
import { type EntryKind, isReadKind } from "./format.ts";
import type { IndexedEntry, InvertedIndex } from "./inverted-index.ts";
import { collectMatches, type MatchFeatures, type QueryMatches } from "./match-features.ts";
import type { ClauseIntent, ParsedQuery } from "./query.ts";
import type { QueryTerm } from "./query-terms.ts";

type KindWeights = Partial<Record<EntryKind, number>>;

const MIN_KIND_WEIGHT = 0.26;
const NON_OPERATION_WEIGHTS: KindWeights = { section: 0.8, recipe: 1 };
/** A query without a verb has the intent `none`. */
const KIND_WEIGHTS_BY_INTENT: Record<ClauseIntent | "none", KindWeights> = {
  none: { list: 1.2, search: 1.2, get: 0.9, create: 0.7, update: 0.55, put: 0.6, delete: 0.35, act: 0.75, section: 1 },
  ambiguous: { list: 1.2, search: 1, get: 0.75, create: 1.1, update: 0.75, put: 1, delete: 0.5, act: 1, section: 1 },
  read: { list: 1.1, search: 1, get: 0.9, create: 0.4, put: 0.4, act: 0.3, section: 1 },
  list: { list: 1, search: 1, get: 0.6 },
  search: { list: 0.8, search: 1.4, get: 0.6 },
  create: { create: 1.1, update: 0.5, put: 0.9, act: 0.7 },
  update: { create: 0.5, update: 0.9, put: 0.9, delete: 0.35, act: 0.8 },
  delete: { create: 0.35, update: 0.35, delete: 1.1, act: 0.55 },
  make: { search: 0.4, create: 1.1, update: 0.7, put: 0.85, delete: 0.4, act: 1 },
  act: { get: 0.35, create: 0.9, update: 0.95, put: 0.8, delete: 0.65, act: 1 },
};
/** Applies to a list when the query's object is singular, and to a `get` when it is plural. */
const PLURALITY_MISMATCH_FACTOR = 0.8;
const PLURALITY_SENSITIVE_INTENTS = new Set(["read", "none", "ambiguous"]);

/** A feature with the value 1 multiplies a score by e to the power of its weight. See also `MatchFeatures`. */
const WEIGHTS = {
  // The fraction of the query that matches the entry, its resource, and its group on average.
  entryCoverage: 0.35,
  resourceCoverage: 0.6,
  groupCoverage: 0.6,
  // Unmatched terms in the naming fields rank a general operation above its more specific variants.
  fieldCoverage: 0.14,
  unmatchedTitle: -0.06,
  unmatchedPath: -0.3,
  headInAnyField: 0.1,
  headEndsPath: 0.1,
  headIdRequired: 0.15,
  parentIdRequired: 0.42,
  parentEndsPath: -0.45,
  rareVerb: 0.17,
  updatesProperty: 0.28, // The query names a property that the entry updates.
  accessesParent: 0.55, // The query names a property, and the entry gets or updates its parent.
  addsToParent: 0.5, // "Add a guest to an event" may be an update of the event, if that has a `guests` property.
  unknownVerb: 0.3, // The query has no known verb, but matches a write's name better than any read's.
  selfReference: 0.2, // The query has "my", and the entry requires no id.
  groupSize: 0.07, // A main resource has a large group.
  resourceSize: -0.14, // Operations with the same path terms share their matches.
  requiredId: -0.1,
  minor: -0.85,
};
const MIN_REQUESTED_KIND_WEIGHT = 0.7;
const VISIBLE_RANK_COUNT = 5;
const TIE_BREAK_FACTOR = 1.000_001;

/** Returns the maximum weight of each kind over the query's clauses. A missing kind has `MIN_KIND_WEIGHT`. */
function computeKindWeights({ intents, isPlural }: ParsedQuery): KindWeights {
  const weights = { ...NON_OPERATION_WEIGHTS };
  for (const intent of intents.length > 0 ? intents : ["none" as const]) {
    for (const [kind, weight] of Object.entries(KIND_WEIGHTS_BY_INTENT[intent]) as [EntryKind, number][]) {
      const isMismatch = PLURALITY_SENSITIVE_INTENTS.has(intent) && isReadKind(kind) && isPlural === (kind === "get");
      weights[kind] = Math.max(weights[kind] ?? 0, isMismatch ? weight * PLURALITY_MISMATCH_FACTOR : weight);
    }
  }
  return weights;
}

/** Returns the query-independent factor of an entry's score. */
export function computePrior({ minor, requiredIds }: IndexedEntry): number {
  return Math.exp((minor ? WEIGHTS.minor : 0) + WEIGHTS.requiredId * requiredIds.length);
}

function scoreQueryCoverage({ group, resource }: IndexedEntry, match: MatchFeatures, matches: QueryMatches): number {
  const weight =
    WEIGHTS.entryCoverage * match.matchedWeight +
    WEIGHTS.resourceCoverage * (matches.resourceWeights[resource.id] as number) +
    (WEIGHTS.groupCoverage * (matches.groupWeights[group.id] as number)) / group.size;
  const coverage = weight / matches.totalWeight;
  return coverage + WEIGHTS.groupSize * Math.log(group.size) + WEIGHTS.resourceSize * Math.log(resource.size);
}

function scoreFieldCoverage({ lengths }: IndexedEntry, { matchedLengths }: MatchFeatures): number {
  const { title, name, path } = matchedLengths;
  const coverage = title / (lengths.title || 1) + name / (lengths.name || 1) + path / (lengths.path || 1);
  const titlePenalty = WEIGHTS.unmatchedTitle * Math.log1p(lengths.title - title);
  return WEIGHTS.fieldCoverage * coverage + titlePenalty + WEIGHTS.unmatchedPath * Math.log1p(lengths.path - path);
}

function scoreGrammar({ kind }: IndexedEntry, match: MatchFeatures, query: ParsedQuery): number {
  const { objectIsProperty, parentEndsPath, parentIdRequired } = match;
  let sum = WEIGHTS.headInAnyField * match.headInAnyField + WEIGHTS.headEndsPath * match.headEndsPath;
  sum += WEIGHTS.parentIdRequired * parentIdRequired;
  sum += WEIGHTS.parentEndsPath * parentEndsPath;
  sum += WEIGHTS.rareVerb * match.rareVerb;
  if (query.isPlural === false && kind !== "create") sum += WEIGHTS.headIdRequired * match.headIdRequired;
  if (kind !== "get" && kind !== "update") return sum;
  if (kind === "update") {
    sum += WEIGHTS.updatesProperty * objectIsProperty;
    if (query.intents.includes("create")) sum += WEIGHTS.addsToParent * objectIsProperty * parentEndsPath;
  }
  return sum + WEIGHTS.accessesParent * parentEndsPath * (query.mayNameProperty ? parentIdRequired : objectIsProperty);
}

/**
 * Specs often omit a property or nest it deeply, so the operation that gets or updates its parent can score poorly.
 * Raises the best such operation to rank `VISIBLE_RANK_COUNT`.
 */
function boostParentResource(scores: Float64Array, { features }: QueryMatches, kindWeights: KindWeights): void {
  let bestId: number | undefined;
  for (const { entry, parentEndsPath, parentIdRequired } of features) {
    const { id, kind } = entry;
    const isRequested = (kind === "get" || kind === "update") && (kindWeights[kind] ?? 0) >= MIN_REQUESTED_KIND_WEIGHT;
    if (!isRequested || parentEndsPath === 0 || parentIdRequired === 0) continue;
    if (bestId === undefined || (scores[id] as number) > (scores[bestId] as number)) bestId = id;
  }
  if (bestId === undefined) return;
  const minVisibleScore = scores.toSorted().at(-VISIBLE_RANK_COUNT) ?? 0;
  scores[bestId] = Math.max(scores[bestId] as number, minVisibleScore * TIE_BREAK_FACTOR);
}

/** Returns the scores by entry id. An entry that matches no query term scores 0. */
export function scoreEntries(index: InvertedIndex, query: ParsedQuery, queryTerms: QueryTerm[]): Float64Array {
  const matches = collectMatches(index, queryTerms);
  let maxReadSimilarity = 0;
  for (const { entry, nameSimilarity } of matches.features) {
    if (isReadKind(entry.kind)) maxReadSimilarity = Math.max(maxReadSimilarity, nameSimilarity);
  }

  const kindWeights = computeKindWeights(query);
  const hasNoVerb = query.intents.every((intent) => intent === "ambiguous");
  const refersToSelf = query.words.some(({ role }) => role === "self");
  const scores = new Float64Array(index.entries.length);
  for (const match of matches.features) {
    const { entry } = match;
    let exponent = scoreQueryCoverage(entry, match, matches) + scoreFieldCoverage(entry, match);
    exponent += scoreGrammar(entry, match, query);
    if (hasNoVerb && match.nameSimilarity > maxReadSimilarity) exponent += WEIGHTS.unknownVerb;
    if (refersToSelf && entry.requiredIds.length === 0) exponent += WEIGHTS.selfReference;
    const kindWeight = kindWeights[entry.kind] ?? MIN_KIND_WEIGHT;
    scores[entry.id] = match.relevance * kindWeight * Math.exp(exponent) * computePrior(entry);
  }
  if (query.mayNameProperty) boostParentResource(scores, matches, kindWeights);
  return scores;
}
