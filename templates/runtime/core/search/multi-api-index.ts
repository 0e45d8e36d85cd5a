// Searches several APIs. Each ranks its own entries as it would in a single-API package, and the rankings are merged.
import type { CatalogView } from "../catalog/catalog.ts";
import { qualifyName, splitApiName, UNNAMED_API } from "../catalog/qualified-names.ts";
import { createLazyValue } from "../utils/functions.ts";
import { createWordSet } from "../utils/text.ts";
import { getVerbIntent } from "../utils/verbs.ts";
import { tokenizeWords } from "../utils/words.ts";
import { ApiIndex } from "./api-index.ts";
import { FIELD_BITS, type InvertedIndex, NAMING_FIELDS_MASK } from "./inverted-index.ts";
import { QUERY_LITERAL } from "./query.ts";
import { includeIdProvider, type Ranking } from "./ranking.ts";
import { extractTerms } from "./terms.ts";

const MAX_TERM_COUNT = 20;
/** A term that an API lacks lowers its affinity, but not to 0. */
const MIN_TERM_FACTOR = 0.3;
/** Dampens the affinity, so that the entries' own scores still decide most queries. */
const AFFINITY_EXPONENT = 0.2;
/** A large API has a partial match for any query, so its scores are divided by this power of its entry count. */
const SIZE_EXPONENT = 0.1;
/** Added to each entry count, or a small API would win with any matching term. */
const SMOOTHING_ENTRY_COUNT = 50;
const ALL_FIELDS_MASK = -1;
/** Discounts each successive hit of one API, so that its partial matches do not displace the other APIs. */
const RANK_DECAY = 0.95;
/** Discounts an API that the query does not mention, but whose operation names contain the mentioned name. */
const UNMENTIONED_API_FACTOR = 0.4;

const GENERIC_TITLE_WORDS = createWordSet(
  "the api apis rest web http open openapi swagger platform cloud service server public",
);
const MENTION_PREFIX = "(?:\\b(?:in|on|at|from|to|with|via|using) (?:the |my |our )?)?(?<![\\p{L}\\p{N}/_-])";
const MENTION_SUFFIX = "(?![\\p{L}\\p{N}/_-])(?:['’]s\\b| api\\b|[:,.])?";

interface ApiQuery {
  api: string;
  index: ApiIndex;
  text: string;
  /** Undefined if the query mentions no API. */
  isMentioned?: boolean;
}

function getDocumentFrequency({ terms, entries }: InvertedIndex, term: string, fieldMask: number): number {
  const postings = terms.get(term)?.postings ?? [];
  return postings.filter((posting) => posting & fieldMask).length / (entries.length + SMOOTHING_ENTRY_COUNT);
}

/** Returns the score factor of `index`: high if the query's terms are more frequent in it than in `indexes`. */
function computeApiAffinity(query: string, index: InvertedIndex, indexes: InvertedIndex[]): number {
  const isInformative = (term: string): boolean => !getVerbIntent(term) && indexes.some(({ terms }) => terms.has(term));
  const queryTerms = extractTerms(query).filter(isInformative).slice(0, MAX_TERM_COUNT);
  let likelihood = 1;
  for (const term of queryTerms) {
    for (const mask of [ALL_FIELDS_MASK, NAMING_FIELDS_MASK]) {
      const mean = indexes.reduce((sum, other) => sum + getDocumentFrequency(other, term, mask), 0) / indexes.length;
      if (mean > 0) likelihood *= MIN_TERM_FACTOR + getDocumentFrequency(index, term, mask) / mean;
    }
  }
  // The terms of one query are correlated, so each additional term adds less information.
  const exponent = AFFINITY_EXPONENT / Math.sqrt(Math.max(queryTerms.length, 1));
  return likelihood ** exponent / (index.entries.length + SMOOTHING_ENTRY_COUNT) ** SIZE_EXPONENT;
}

/** Matches an API's `name` or the distinctive words of its `title`, with any preposition and punctuation. */
function buildMentionPattern(name: string, title: string): RegExp {
  const titleWords = tokenizeWords(title).filter((word) => !GENERIC_TITLE_WORDS.has(word) && !/^v?\d+$/.test(word));
  const alternatives = [titleWords, tokenizeWords(name)].map((words) => words.join("[ _-]?")).filter(Boolean);
  // The longer alternative is tried first, because the shorter may be its prefix.
  alternatives.sort((a, b) => b.length - a.length);
  return new RegExp(`${MENTION_PREFIX}(${alternatives.join("|")})${MENTION_SUFFIX}`, "iu");
}

/** Returns the mention's terms and the rest of `query`. Ignores a name inside quotes, an email address or a URL. */
function findMention(query: string, pattern: RegExp): { terms: string[]; rest: string } | undefined {
  const match = pattern.exec(query.replace(QUERY_LITERAL, (literal) => "?".repeat(literal.length)));
  if (!match) return undefined;
  const rest = `${query.slice(0, match.index)} ${query.slice(match.index + match[0].length)}`;
  return { terms: extractTerms(match[1] as string), rest: rest.replace(/ +/g, " ").trim() };
}

/** Whether `terms` also name a resource of the API, as `pets` does in an API with the path `/pets`. */
function isResourceName(index: InvertedIndex, terms: string[]): boolean {
  return terms.every((term) => index.terms.get(term)?.postings.some((posting) => posting & FIELD_BITS.head));
}

export class MultiApiIndex {
  /** `getNameTerms` returns the terms of an API's operation names without loading its index. */
  readonly #apis: { api: string; index: ApiIndex; mentionPattern: RegExp; getNameTerms(): Set<string> }[];
  /** The package's own index contains its recipes, which belong to no API. */
  readonly #recipes: ApiIndex;

  constructor(packageCatalog: CatalogView) {
    this.#recipes = new ApiIndex(packageCatalog);
    this.#apis = [...(packageCatalog.apiViews ?? [])].map(([api, catalog]) => ({
      api,
      index: new ApiIndex(catalog),
      mentionPattern: buildMentionPattern(api, catalog.getInfo().info.title),
      getNameTerms: createLazyValue(() => new Set(extractTerms(catalog.getRoutes().keys().join(" ")))),
    }));
  }

  findExactMatches(text: string): string[] {
    const { api, rest } = splitApiName(text.replace(/^api\./, ""));
    const names = this.#apis.find((member) => member.api === api)?.index.findExactMatches(rest) ?? [];
    if (names.length > 0) return names.map((name) => qualifyName(api, name));
    return this.#routeQuery(text)
      .filter(({ isMentioned }) => isMentioned !== false)
      .flatMap(({ api, index, text }) => index.findExactMatches(text).map((name) => qualifyName(api, name)));
  }

  rank(query: string, limit: number): Ranking {
    const queries: ApiQuery[] = [...this.#routeQuery(query), { api: UNNAMED_API, index: this.#recipes, text: query }];
    const indexes = queries.map(({ index }) => index.getInvertedIndex()).filter(({ entries }) => entries.length > 0);
    const candidates = queries.flatMap(({ api, index, text, isMentioned }) => {
      const { hits, idProvider } = index.rank(text, limit);
      const affinity = computeApiAffinity(text, index.getInvertedIndex(), indexes);
      const weight = isMentioned === false ? UNMENTIONED_API_FACTOR * affinity : affinity;
      return hits.map(({ name, score }, rank) => ({
        api,
        name: qualifyName(api, name),
        score: score * weight * RANK_DECAY ** rank,
        isPinned: isMentioned && rank === 0,
        idProvider: idProvider && qualifyName(api, idProvider),
      }));
    });
    candidates.sort((a, b) => b.score - a.score);
    // The top hit of each mentioned API comes first, after a recipe that outscores them all.
    const pinned = candidates.filter(({ api, isPinned }, rank) => isPinned || (rank === 0 && api === UNNAMED_API));
    const hits = [...new Set([...pinned, ...candidates])].slice(0, limit);
    const provider = candidates.find(({ name }) => name === hits[0]?.idProvider);
    return provider ? includeIdProvider(hits, provider, limit) : { hits };
  }

  /** A query that mentions APIs is routed to those, without the mentions. Any other query is routed to all. */
  #routeQuery(query: string): ApiQuery[] {
    const mentions = this.#apis.map(({ mentionPattern }) => findMention(query, mentionPattern));
    if (!mentions.some(Boolean)) return this.#apis.map(({ api, index }) => ({ api, index, text: query }));
    return this.#apis.flatMap(({ api, index, getNameTerms }, apiIndex): ApiQuery | [] => {
      const mention = mentions[apiIndex];
      if (mention) {
        // A query that is only an API's name lists that API's collections.
        const text = isResourceName(index.getInvertedIndex(), mention.terms) ? query : mention.rest || "list";
        return { api, index, text, isMentioned: true };
      }
      const hasMentionedTerms = mentions.some((other) => other?.terms.every((term) => getNameTerms().has(term)));
      return hasMentionedTerms ? { api, index, text: query, isMentioned: false } : [];
    });
  }
}
