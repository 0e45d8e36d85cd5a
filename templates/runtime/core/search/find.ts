import type { CatalogView } from "../catalog/catalog.ts";
import { findSection, type SectionRecord } from "../catalog/doc-sections.ts";
import { getRecipePath, parseRecipeName } from "../catalog/package-files.ts";
import { getTypeBuilder } from "../types/client.ts";
import { formatPropertyKey } from "../types/text.ts";
import { toRecord } from "../utils/records.ts";
import { estimateTokens } from "../utils/tokens.ts";
import { ApiIndex } from "./api-index.ts";
import { MultiApiIndex } from "./multi-api-index.ts";
import { formatHitSignature } from "./signature.ts";
import { extractTerms } from "./terms.ts";

/** For a docs section or a recipe, `method` is `DOC` or `RECIPE`, and `path` is its file. */
export interface SearchHit {
  name: string;
  method: string;
  path: string;
  summary: string;
  /** Sufficient for a typical call. Empty for a docs section. */
  signature: string;
}

const DEFAULT_LIMIT = 8;
/** Without a `limit`, hits after the first `MIN_HIT_COUNT` are returned only within this token budget. */
const DEFAULT_TOKEN_BUDGET = 440;
const MIN_HIT_COUNT = 5;
/** The number of optional fields in the signatures of the first hits. The other hits have none. */
const OPTIONAL_FIELDS_BY_RANK = [6, 2, 1];
const MAX_QUERY_LENGTH = 2000;
const USAGE_EXAMPLE = 'find("create an invoice", { limit: 5 })';

function validateQuery(query: unknown): string {
  if (typeof query !== "string" || query.trim() === "") {
    throw new Error(`find takes a non-empty query string, as in ${USAGE_EXAMPLE}.`);
  }
  if (query.length > MAX_QUERY_LENGTH) {
    throw new Error(
      `find takes at most ${MAX_QUERY_LENGTH} characters and got ${query.length}. Ask for one step at a time.`,
    );
  }
  return query.trim();
}

function validateLimit(options: unknown): number | undefined {
  const { limit, ...unknownOptions } = toRecord(options);
  if (typeof options !== "object" || Array.isArray(options) || Object.keys(unknownOptions).length > 0) {
    throw new Error(
      `find has one option, limit, as in ${USAGE_EXAMPLE}. Put all else in the query, or filter the hits.`,
    );
  }
  if (limit === undefined || limit === null) return undefined;
  if (typeof limit === "number" && Number.isInteger(limit) && limit >= 1) return limit;
  throw new Error(`find's limit must be a positive integer, as in ${USAGE_EXAMPLE}.`);
}

function createRecipeHit(catalog: CatalogView, path: string): SearchHit | undefined {
  const name = parseRecipeName(path);
  const recipe = name === undefined ? undefined : catalog.getRecipes().get(name);
  if (name === undefined || !recipe || recipe.isHelper) return undefined;
  const member = formatPropertyKey(name) === name ? `.${name}` : `[${formatPropertyKey(name)}]`;
  const signature = `recipes${member}${recipe.signature}`;
  return { name: `recipes.${name}`, method: "RECIPE", path, summary: recipe.summary, signature };
}

function createHit(catalog: CatalogView, name: string, terms: Set<string>, rank: number): SearchHit {
  const recipe = createRecipeHit(catalog, name);
  if (recipe) return recipe;
  const operation = catalog.getOperations().get(name);
  if (!operation) {
    const { file, title } = findSection(catalog, name) as SectionRecord;
    return { name, method: "DOC", path: file, summary: title, signature: "" };
  }
  const { method, path, summary } = operation;
  const signature = formatHitSignature(operation, getTypeBuilder(catalog), terms, OPTIONAL_FIELDS_BY_RANK[rank] ?? 0);
  return { name, method, path, summary, signature };
}

/** Removes the last hits until the rest are within the token budget. `idProvider` is removed last. */
function trimToTokenBudget(hits: SearchHit[], idProvider: string | undefined): SearchHit[] {
  while (hits.length > MIN_HIT_COUNT && estimateTokens(JSON.stringify(hits)) > DEFAULT_TOKEN_BUDGET) {
    const retainsLast = hits.at(-1)?.name === idProvider && hits.length > MIN_HIT_COUNT + 1;
    hits.splice(retainsLast ? -2 : -1, 1);
  }
  return hits;
}

export function createFind(catalog: CatalogView): (query: unknown, options?: unknown) => SearchHit[] {
  const index = catalog.apiViews ? new MultiApiIndex(catalog) : new ApiIndex(catalog);
  return (query, options = {}) => {
    const text = validateQuery(query);
    const limit = validateLimit(options);
    const exactMatches = index.findExactMatches(text);
    const recipePath = getRecipePath(text.replace(/^recipes\./, ""));
    if (createRecipeHit(catalog, recipePath)) exactMatches.push(recipePath);
    const ranking = index.rank(text, limit ?? DEFAULT_LIMIT);
    const names = [...new Set([...exactMatches, ...ranking.hits.map(({ name }) => name)])];
    const terms = new Set(extractTerms(text));
    const hits = names.slice(0, limit ?? DEFAULT_LIMIT).map((name, rank) => createHit(catalog, name, terms, rank));
    return limit === undefined ? trimToTokenBudget(hits, ranking.idProvider) : hits;
  };
}
