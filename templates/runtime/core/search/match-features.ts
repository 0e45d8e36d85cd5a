import { INDEX_FIELDS, type IndexField } from "./format.ts";
import {
  addTermLength,
  FIELD_BIT_COUNT,
  FIELD_BITS,
  type IndexedEntry,
  type IndexTerm,
  type InvertedIndex,
  NAMING_FIELDS_MASK,
} from "./inverted-index.ts";
import { type QueryTerm, SIMILARITY } from "./query-terms.ts";

const FIELD_WEIGHTS: Partial<Record<IndexField, number>> = {
  title: 1.8,
  name: 1,
  path: 1.3,
  head: 0.3,
  lead: 1.5,
  inputs: 0.4,
  prose: 0.25,
  outputs: 0.25,
  about: 0.2,
};
const BM25_K1 = 1.2;
/** Dampens the IDF, because an API's most frequent terms are its main resources, not noise. */
const IDF_EXPONENT = 0.3;
const FIELD_MASK = (1 << FIELD_BIT_COUNT) - 1;
/** BM25F's saturated term frequency for each bit mask of fields. */
const SATURATION_BY_MASK = INDEX_FIELDS.reduce(
  (sums, field) => sums.concat(sums.map((sum) => sum + (FIELD_WEIGHTS[field] ?? 0))),
  [0],
).map((sum) => sum / (sum + BM25_K1));

/** How one entry matches a query. Each property from `headInAnyField` on is the similarity of the matching term. */
export class MatchFeatures {
  readonly entry: IndexedEntry;
  /** The sum, over the query terms, of the entry's best BM25F score. */
  relevance = 0;
  /** The sum of the weights of the query terms that match any field. */
  matchedWeight = 0;
  /** The sum of the similarities of the terms that match a naming field. */
  nameSimilarity = 0;
  matchedLengths: IndexedEntry["lengths"] = { title: 0, name: 0, path: 0 };
  lastQueryTerm: QueryTerm | undefined;
  lastTermScore = 0;
  // In "set the priority of an issue", `priority` is the head noun of the object, and `issue` is its parent.
  headInAnyField = 0;
  headEndsPath = 0;
  headIdRequired = 0;
  objectIsProperty = 0;
  parentEndsPath = 0;
  parentIdRequired = 0;
  rareVerb = 0;

  constructor(entry: IndexedEntry) {
    this.entry = entry;
  }
}

export interface QueryMatches {
  features: MatchFeatures[];
  featuresById: (MatchFeatures | undefined)[];
  /** The `matchedWeight` of an entry that has the best candidate for every query term. */
  totalWeight: number;
  groupWeights: Float64Array;
  /** By resource id, the sum of the weights of the query terms that match any of its entries. */
  resourceWeights: Float64Array;
}

function sortCandidates(queryTerm: QueryTerm): { term: IndexTerm; similarity: number; weight: number }[] {
  const candidates = [...queryTerm.candidates];
  // A synonym must not outweigh the query's own word by being rarer.
  const maxIdf = candidates.find(([, similarity]) => similarity === SIMILARITY.exact)?.[0].idf ?? Infinity;
  const weighted = candidates.map(([term, similarity]) => {
    return { term, similarity, weight: queryTerm.weight * similarity * Math.min(term.idf, maxIdf) ** IDF_EXPONENT };
  });
  return weighted.sort((a, b) => b.weight - a.weight);
}

function recordRoleFeatures(match: MatchFeatures, { role, isHead }: QueryTerm, mask: number, similarity: number): void {
  const getSimilarityIn = (fields: number): number => (mask & fields ? similarity : 0);
  const { head, requiredIds, inputs, outputs } = FIELD_BITS;
  if (role === "object") {
    match.objectIsProperty = Math.max(match.objectIsProperty, getSimilarityIn(inputs | outputs));
    if (!isHead) return;
    match.headInAnyField = Math.max(match.headInAnyField, similarity);
    match.headEndsPath = Math.max(match.headEndsPath, getSimilarityIn(head));
    if (mask & head) match.headIdRequired = Math.max(match.headIdRequired, getSimilarityIn(requiredIds));
  } else if (role === "context") {
    match.parentEndsPath = Math.max(match.parentEndsPath, getSimilarityIn(head));
    match.parentIdRequired = Math.max(match.parentIdRequired, getSimilarityIn(requiredIds));
  } else if (role === "verb") {
    match.rareVerb = Math.max(match.rareVerb, getSimilarityIn(NAMING_FIELDS_MASK | inputs));
  }
}

/** An entry scores once for `queryTerm`, by its best candidate. */
function addQueryTerm(matches: QueryMatches, index: InvertedIndex, queryTerm: QueryTerm): void {
  const { features, featuresById, groupWeights, resourceWeights } = matches;
  const isResourceCounted = new Uint8Array(index.resources.size);
  const candidates = sortCandidates(queryTerm);
  matches.totalWeight += candidates[0]?.weight ?? 0;
  for (const { term, similarity, weight } of candidates) {
    for (const posting of term.postings) {
      const entry = index.getEntry(posting);
      const match = featuresById[entry.id] ?? new MatchFeatures(entry);
      if (!match.lastQueryTerm) features.push(match);
      featuresById[entry.id] = match;
      recordRoleFeatures(match, queryTerm, posting, similarity);
      const score = weight * (SATURATION_BY_MASK[posting & FIELD_MASK] as number);
      const isFirstMatch = match.lastQueryTerm !== queryTerm;
      const previousScore = isFirstMatch ? 0 : match.lastTermScore;
      match.relevance += Math.max(score - previousScore, 0);
      match.lastTermScore = Math.max(score, previousScore);
      if (!isFirstMatch) continue;
      match.lastQueryTerm = queryTerm;
      match.matchedWeight += weight;
      (groupWeights[entry.group.id] as number) += weight;
      if (!isResourceCounted[entry.resource.id]) (resourceWeights[entry.resource.id] as number) += weight;
      isResourceCounted[entry.resource.id] = 1;
    }
  }
}

export function collectMatches(index: InvertedIndex, queryTerms: QueryTerm[]): QueryMatches {
  const matches: QueryMatches = {
    features: [],
    featuresById: new Array(index.entries.length),
    totalWeight: 0,
    groupWeights: new Float64Array(index.groups.size),
    resourceWeights: new Float64Array(index.resources.size),
  };
  for (const queryTerm of queryTerms) addQueryTerm(matches, index, queryTerm);

  // An index term covers a naming field once, even if it is a candidate for several query terms.
  const similarities = new Map<IndexTerm, number>();
  for (const { candidates } of queryTerms.filter(({ role }) => role !== "value")) {
    for (const [term, value] of candidates) similarities.set(term, Math.max(value, similarities.get(term) ?? 0));
  }
  for (const [term, similarity] of similarities) {
    for (const posting of term.postings.filter((posting) => posting & NAMING_FIELDS_MASK)) {
      const match = matches.featuresById[posting >> FIELD_BIT_COUNT] as MatchFeatures;
      match.nameSimilarity += similarity;
      addTermLength(match.matchedLengths, posting, term);
    }
  }
  return matches;
}
