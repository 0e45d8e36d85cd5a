// Maps the words of a query to the terms of an index.
import { distance } from "fastest-levenshtein";
import { getVerbIntent } from "../utils/verbs.ts";
import type { IndexTerm, InvertedIndex } from "./inverted-index.ts";
import type { QueryWord } from "./query.ts";
import { expandWord, getSynonyms } from "./query-expansion.ts";
import { stemWord } from "./terms.ts";

export interface QueryTerm {
  weight: number;
  /** A common verb has the role `intent`, since it only selects the kind of operation. */
  role: QueryWord["role"] | "intent";
  isHead?: boolean;
  /** The index terms that the word may mean, each with its similarity. */
  candidates: Map<IndexTerm, number>;
}

/** `fallback` applies to the expansions of a word that is not itself in the index. */
export const SIMILARITY = { exact: 1, equivalent: 0.95, fallback: 0.65, typo: 0.6, related: 0.6, expansion: 0.5 };

const ROLE_WEIGHTS = { object: 1, verb: 1.2, context: 1.1, name: 1, self: 0.65, intent: 0.65, value: 0.3 };
const EXPANDED_ROLES = new Set(["object", "verb", "context", "name"]);
const MIN_ABBREVIATION_LENGTH = 4;
const PREFIXED_VERB = /^(?:un|re)([a-z]{3,})$/;

function createQueryTerm(word: QueryWord): QueryTerm {
  const intent = getVerbIntent(word.text);
  const role = word.role === "verb" && intent && intent !== "act" && intent !== "make" ? "intent" : word.role;
  return { weight: ROLE_WEIGHTS[role], role, isHead: word.isHead, candidates: new Map() };
}

function isWithinEditDistance(input: string, term: string, maxEdits: number): boolean {
  if (Math.abs(input.length - term.length) > maxEdits) return false;
  const edits = distance(input, term);
  // A transposition counts as one typo, although its Levenshtein distance is 2.
  return edits <= maxEdits || (edits === 2 && [...input].sort().join() === [...term].sort().join());
}

/** A typo can hide a suffix from the stemmer, which strips `er` from `customer` but not from `custmer`. */
function hasFuzzyPrefix(input: string, term: string): boolean {
  if (term.length < 5 || input.length < term.length || input.length > term.length + 4) return false;
  return [-1, 0, 1].some((delta) => isWithinEditDistance(input.slice(0, term.length + delta), term, 1));
}

/** Splits `cronjob` into `cron` and `job`, if `index` has both. */
function splitCompoundWord(word: string, index: InvertedIndex): string[] {
  for (let offset = 3; offset <= word.length - 3; offset++) {
    const parts = [word.slice(0, offset), word.slice(offset)];
    if (parts.every((part) => index.terms.has(stemWord(part)))) return parts;
  }
  return [];
}

/** Returns a query term for each distinct word that has a candidate in `index`. */
export function buildQueryTerms(words: QueryWord[], index: InvertedIndex): QueryTerm[] {
  const queryTerms = new Map<string, QueryTerm>();

  function addCandidate({ candidates }: QueryTerm, stem: string, similarity: number): void {
    const term = index.terms.get(stem);
    if (term && similarity > (candidates.get(term) ?? 0)) candidates.set(term, similarity);
  }

  function addWithSynonyms(queryTerm: QueryTerm, stem: string, similarity: number): void {
    addCandidate(queryTerm, stem, similarity);
    for (const { term, isExact } of getSynonyms().get(stem) ?? []) {
      addCandidate(queryTerm, term, similarity * (isExact ? SIMILARITY.equivalent : SIMILARITY.related));
    }
  }

  /** Adds prefix matches and typo corrections. A typo is assumed not to be in the first letter. */
  function addFuzzyMatches(queryTerm: QueryTerm, stem: string, maxEdits: number): void {
    for (const term of index.getTermsByInitial().get(stem.charAt(0)) ?? []) {
      if (isWithinEditDistance(stem, term, maxEdits)) addWithSynonyms(queryTerm, term, SIMILARITY.typo);
      else if (term.startsWith(stem) || (term.length >= 4 && stem.startsWith(term)) || hasFuzzyPrefix(stem, term)) {
        addCandidate(queryTerm, term, SIMILARITY.related);
      }
    }
  }

  /** Adds the API vocabulary for `word`, and its possible abbreviations, such as `vuln`. */
  function addExpansions(queryTerm: QueryTerm, word: string): void {
    const stem = stemWord(word);
    const similarity = index.terms.has(stem) ? SIMILARITY.expansion : SIMILARITY.fallback;
    for (const apiWord of expandWord(word)) addCandidate(queryTerm, stemWord(apiWord), similarity);
    for (let length = MIN_ABBREVIATION_LENGTH; length <= stem.length - 2; length++) {
      addCandidate(queryTerm, stem.slice(0, length), SIMILARITY.expansion);
    }
  }

  function getQueryTerm(word: QueryWord): QueryTerm {
    const stem = stemWord(word.text);
    if (queryTerms.has(stem)) return queryTerms.get(stem) as QueryTerm;
    const queryTerm = queryTerms.getOrInsert(stem, createQueryTerm(word));
    addWithSynonyms(queryTerm, stem, SIMILARITY.exact);
    // An API without `unassign` or `redeploy` may still have `assign` and `deploy`.
    const root = word.role === "verb" && PREFIXED_VERB.exec(word.text)?.[1];
    if (root && !index.terms.has(stem)) addCandidate(queryTerm, stemWord(root), SIMILARITY.equivalent);
    if (queryTerm.candidates.size > 0 || word.role === "value" || word.text.length < 4) return queryTerm;
    const parts = splitCompoundWord(word.text, index);
    for (const part of parts) getQueryTerm({ text: part, role: word.role });
    if (parts.length === 0 && word.role !== "name") addFuzzyMatches(queryTerm, stem, word.text.length < 8 ? 1 : 2);
    return queryTerm;
  }

  for (const [wordIndex, word] of words.entries()) {
    const queryTerm = getQueryTerm(word);
    if (EXPANDED_ROLES.has(queryTerm.role)) addExpansions(queryTerm, word.text);
    if (word.compound) addWithSynonyms(queryTerm, stemWord(word.compound), SIMILARITY.equivalent);
    const previous = words[wordIndex - 1];
    if (!previous) continue;
    // The API may write `config map` as `configmap`.
    const concatenated = stemWord(previous.text + word.text);
    for (const part of [getQueryTerm(previous), queryTerm]) addCandidate(part, concatenated, SIMILARITY.equivalent);
  }
  return [...queryTerms.values()].filter(({ candidates }) => candidates.size > 0);
}
