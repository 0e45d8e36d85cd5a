// Selects the top entries, and their id providers: the read operations that return the ids which they require.
import { FIELD_BITS, type IndexedEntry, type InvertedIndex } from "./inverted-index.ts";
import type { ParsedQuery } from "./query.ts";
import { computePrior } from "./scorer.ts";

/** If the query names an entity, the providers of this many hits get this fraction of their hit's score. */
const ID_PROVIDER_HIT_COUNT = 8;
const ID_PROVIDER_SCORE_FACTOR = 0.97;
/** If the query names an entity, a search is preferred to a list as a provider by this factor. */
const SEARCH_BOOST = 8;
const DIVERSIFIED_HIT_COUNT = 30;
/** Multiplies an entry's score once for each better entry of the same resource. */
const REPEATED_RESOURCE_FACTOR = 0.85;
/** An appended id provider never displaces one of this many top hits. */
const PROTECTED_RANK_COUNT = 5;

interface ScoredEntry {
  entry: IndexedEntry;
  score: number;
}

export interface Ranking {
  hits: { name: string; score: number }[];
  /** The name of the hit that is included to provide an id, regardless of its score. */
  idProvider?: string;
}

/** Returns the `limit` best entries in descending order of score. Ties go to the lower id. */
function selectTopEntries(index: InvertedIndex, scores: Float64Array, limit: number): ScoredEntry[] {
  const top: ScoredEntry[] = [];
  for (let id = 0; id < scores.length; id++) {
    const score = scores[id] as number;
    if (score <= (top[limit - 1]?.score ?? 0)) continue;
    top.splice(top.findLastIndex((hit) => hit.score >= score) + 1, 0, {
      entry: index.entries[id] as IndexedEntry,
      score,
    });
    if (top.length > limit) top.pop();
  }
  return top;
}

/** Keeps the operations of one wrongly matched resource from filling the result. */
function diversifyByResource(index: InvertedIndex, scores: Float64Array): void {
  const top = selectTopEntries(index, scores, DIVERSIFIED_HIT_COUNT);
  for (const hits of Map.groupBy(top, ({ entry }) => entry.resource).values()) {
    for (const [rank, { entry, score }] of hits.entries()) scores[entry.id] = score * REPEATED_RESOURCE_FACTOR ** rank;
  }
}

/** Returns the best provider of the id of `noun`, among those that require only the other ids of `hit`. */
function findIdProvider(
  index: InvertedIndex,
  scores: Float64Array,
  hit: ScoredEntry,
  noun: string,
  searchBoost = 1,
): IndexedEntry | undefined {
  const otherIds = hit.entry.requiredIds.filter((id) => id !== noun);
  let provider: IndexedEntry | undefined;
  let maxScore = 0;
  for (const posting of index.terms.get(noun)?.postings ?? []) {
    const entry = index.getEntry(posting);
    if (!(posting & FIELD_BITS.providedIds) || !entry.requiredIds.every((id) => otherIds.includes(id))) continue;
    const relevance = 1 + (scores[entry.id] as number) / hit.score;
    const score = relevance * computePrior(entry) * (entry.kind === "search" ? searchBoost : 1);
    if (score <= maxScore) continue;
    provider = entry;
    maxScore = score;
  }
  return provider;
}

/** A named entity must be resolved to an id first, so each hit's providers rank directly after it. */
function boostIdProviders(index: InvertedIndex, scores: Float64Array): void {
  const originalScores = scores.slice();
  for (const hit of selectTopEntries(index, scores, ID_PROVIDER_HIT_COUNT)) {
    for (const noun of hit.entry.requiredIds) {
      const id = findIdProvider(index, originalScores, hit, noun, SEARCH_BOOST)?.id;
      if (id !== undefined) scores[id] = Math.max(scores[id] as number, hit.score * ID_PROVIDER_SCORE_FACTOR);
    }
  }
}

/** Returns the best search operation for resolving a name, unless `top` already has one. */
function findNameResolver(index: InvertedIndex, scores: Float64Array, top: ScoredEntry[]): IndexedEntry | undefined {
  const isGlobalSearch = ({ kind, requiredIds }: IndexedEntry): boolean => kind === "search" && !requiredIds.length;
  if (top.some(({ entry }) => isGlobalSearch(entry))) return undefined;
  return index.entries.filter(isGlobalSearch).sort((a, b) => (scores[b.id] as number) - (scores[a.id] as number))[0];
}

/** Makes `provider` the last of at most `limit` hits, unless it is among them. */
export function includeIdProvider(hits: Ranking["hits"], provider: Ranking["hits"][0], limit: number): Ranking {
  const isIncluded = hits.some(({ name }) => name === provider.name);
  return { hits: isIncluded ? hits : [...hits.slice(0, limit - 1), provider], idProvider: provider.name };
}

export function rankEntries(index: InvertedIndex, query: ParsedQuery, scores: Float64Array, limit: number): Ranking {
  const namesEntity = query.words.some(({ text, role }) => (role === "name" || role === "value") && !/\d/.test(text));
  diversifyByResource(index, scores);
  if (namesEntity) boostIdProviders(index, scores);
  const top = selectTopEntries(index, scores, limit);
  const hits = top.map(({ entry, score }) => ({ name: entry.name, score }));
  if (!top[0] || limit <= PROTECTED_RANK_COUNT) return { hits };
  const innermostId = top[0].entry.requiredIds.at(-1) ?? "";
  const provider = namesEntity
    ? findNameResolver(index, scores, top)
    : findIdProvider(index, scores, top[0], innermostId);
  if (!provider) return { hits };
  return includeIdProvider(hits, { name: provider.name, score: scores[provider.id] as number }, limit);
}
