import type { Operation } from "../../../templates/runtime/core/catalog/operation.ts";
import type { TypeBuilder } from "../../../templates/runtime/core/types/from-schema.ts";
import { escapeComment, summarizeText } from "../../../templates/runtime/core/types/text.ts";
import type { Model } from "../../model/model.ts";
import { qualifyModel } from "../../model/qualified-model.ts";
import { selectRoutes } from "../../model/select-operations.ts";
import { sortByCentrality } from "./priority.ts";

/** Matches `API` as a word, or as a suffix as in `FastAPI`. */
const API_WORD = /\b[Aa]pis?\b|\bAPIs?\b|APIs?\W*$/;

/** The input of the tool descriptions for one API. Operation and type names are qualified. */
export interface DescribedApi {
  api: string;
  title: string;
  description: string;
  types: TypeBuilder;
  /** The operations that a tool can call, the most central first. */
  central: Operation[];
  /** The operations that `--embed` selects. Undefined for `auto`. */
  embedded?: Set<unknown>;
  embedsAll: boolean;
}

/** `embed` contains `auto`, `all` or selectors, which use unqualified names. */
export function createDescribedApi(api: string, model: Model, embed: string[]): DescribedApi {
  const { operations, types } = qualifyModel(api, model);
  const localOperations = model.operations.map(({ operation }) => operation);
  const selectors = embed.filter((value) => value !== "auto" && value !== "all");
  const selected: Set<unknown> | undefined =
    selectors.length > 0 ? selectRoutes(selectors, localOperations, "--embed") : undefined;
  const embedsAll = embed.includes("all");
  const embedded = operations.filter((_, index) => embedsAll || selected?.has(localOperations[index]));
  const title = escapeComment(summarizeText(model.about.info.title, 60));
  return {
    api,
    title: API_WORD.test(title) ? title : `${title} API`.trim(),
    description: model.about.info.description ?? "",
    types,
    central: sortByCentrality(operations),
    embedded: embedsAll || selected ? new Set(embedded) : undefined,
    embedsAll,
  };
}
