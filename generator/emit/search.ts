import { type DocSection, SECTIONS_FILE } from "../../templates/runtime/core/catalog/doc-sections.ts";
import { formatTable, type RecipeRecord } from "../../templates/runtime/core/catalog/format.ts";
import type { Operation } from "../../templates/runtime/core/catalog/operation.ts";
import { getRecipePath, RECIPES_DIRECTORY } from "../../templates/runtime/core/catalog/package-files.ts";
import { flattenSchema, getSchemaProperties, type SchemaLookup } from "../../templates/runtime/core/catalog/schema.ts";
import { formatIndexEntry, SEARCH_INDEX_FILE, SELF_TERM } from "../../templates/runtime/core/search/format.ts";
import { extractTerms } from "../../templates/runtime/core/search/terms.ts";
import { classifyOperation, getResultSchema, listEnumStrings, listOuterFields } from "../model/classify-operation.ts";
import type { Model } from "../model/model.ts";
import { countOccurrences } from "../shared/count-occurrences.ts";
import type { FileMap } from "./files.ts";
import type { RecipeMap } from "./recipes/read.ts";

/** Bounds the size of an index entry, however long the spec's text is. */
const MAX_TERM_COUNTS = { lead: 15, inputs: 50, prose: 30, outputs: 25, about: 25 };
const MAX_DESCRIPTION_LENGTH = 600;
/** A term that occurs this often in a section is treated as its topic. */
const MIN_FREQUENT_TERM_COUNT = 3;

type FieldTexts = Partial<Record<keyof typeof MAX_TERM_COUNTS, string[]>>;
type TagTexts = ReadonlyMap<string, string | undefined>;

function stripMarkup(markdown: string): string {
  return markdown.replace(/\]\([^()\s]*\)|https?:\/\/\S+|<\/?[a-z][^<>]*>/g, " ");
}

function getLeadingText(markdown = ""): string {
  return stripMarkup(markdown.slice(0, MAX_DESCRIPTION_LENGTH));
}

function getLeadSentence(markdown?: string): string {
  // A block quote is a notice, not the description.
  const text = getLeadingText(markdown).replace(/^>.*/gm, "").trim();
  return text.split(/\.\s|。|\n\s*\n/, 1)[0] ?? "";
}

/** Returns, by field, the first terms of its `texts` that are in neither `nameFields` nor an earlier field. */
function collectFieldTerms(nameFields: Record<string, string[]>, texts: FieldTexts): FieldTexts {
  const seen = new Set(Object.values(nameFields).flat());
  const entries = Object.entries(texts).map(([field, fieldTexts]) => {
    const terms = fieldTexts.values().flatMap((text) => extractTerms(text));
    const unseen = terms.filter((term) => !/^\d+$/.test(term) && !seen.has(term) && seen.add(term));
    return [field, [...unseen.take(MAX_TERM_COUNTS[field as keyof FieldTexts])]];
  });
  return { ...nameFields, ...Object.fromEntries(entries) };
}

/** An API often defines a domain term only once, in the description of a tag or a schema. */
function listContextDescriptions(operation: Operation, lookup: SchemaLookup, tagTexts: TagTexts): string[] {
  const schemas = [operation.body?.contents[0]?.schema, getResultSchema(operation)];
  const parts = schemas.flatMap((schema) => flattenSchema(schema?.items ?? schema, lookup));
  const texts = [...operation.tags.map((tag) => tagTexts.get(tag)), ...parts.map((part) => part.description)];
  return texts.map(getLeadingText);
}

function formatOperationEntry(operation: Operation, lookup: SchemaLookup, tagTexts: TagTexts): string {
  const { name, summary, description, parameters, tags, operationId = "" } = operation;
  const { action, staticSegments, subject, personal, requiredIds, providedIds } = classifyOperation(operation, lookup);
  const nameFields = {
    title: [...extractTerms(getLeadSentence(summary)), ...(personal ? [SELF_TERM] : [])],
    name: extractTerms(name),
    path: staticSegments.flatMap(extractTerms),
  };
  const body = listOuterFields(operation.body?.contents[0]?.schema, lookup).filter(({ schema }) => !schema.readOnly);
  const inputs = [...body, ...parameters];
  const enumValues = inputs.flatMap(({ schema }) => listEnumStrings(schema, lookup));
  const inputWords = [...inputs.map((input) => input.name), ...enumValues];
  const prose = [getLeadingText(description), ...inputs.map((input) => getLeadSentence(input.description))];
  // A write's result fields are not indexed, because they rarely describe its purpose.
  const resultFields = operation.writes ? [] : listOuterFields(getResultSchema(operation), lookup);
  const outputs = resultFields.map((field) => field.name);
  const lead = [summary, getLeadSentence(description), operationId, ...tags];
  const about = listContextDescriptions(operation, lookup, tagTexts);
  return formatIndexEntry(
    { name, kind: action, minor: operation.deprecated ?? /^(?:HEAD|OPTIONS|TRACE)$/.test(operation.method) },
    {
      ...collectFieldTerms(nameFields, { lead, inputs: inputWords, prose, outputs, about }),
      head: extractTerms(subject).slice(-1),
      requiredIds,
      providedIds,
    },
  );
}

function formatSectionEntry({ name, file, title, text }: DocSection): string {
  const headings = title.split(" > ");
  const heading = extractTerms(headings.pop() ?? "");
  const counts = countOccurrences(extractTerms(stripMarkup(text)));
  const frequent = [...counts].filter(([, count]) => count >= MIN_FREQUENT_TERM_COUNT).map(([term]) => term);
  return formatIndexEntry(
    { name, kind: "section", minor: false },
    {
      title: heading,
      name: [file.replace(/\.\w+$/, ""), ...headings].flatMap(extractTerms),
      lead: [...extractTerms(getLeadSentence(text)), ...frequent],
      prose: [...counts.keys()],
    },
  );
}

function formatRecipeEntry(name: string, { summary, declaration, parameters }: RecipeRecord): string {
  const fields = getSchemaProperties(parameters?.tuple.prefixItems?.[0], (type) => parameters?.schemas[type]);
  const nameFields = { title: extractTerms(getLeadSentence(summary)), name: extractTerms(name) };
  const prose = [getLeadingText(/\/\*\*(.*?)\*\//s.exec(declaration)?.[1])];
  const texts = { lead: [RECIPES_DIRECTORY, summary], inputs: [...fields.keys()], prose };
  const terms = collectFieldTerms(nameFields, texts);
  return formatIndexEntry({ name: getRecipePath(name), kind: "recipe", minor: false }, terms);
}

export function emitSearch(model: Model, sections: DocSection[]): FileMap {
  const tagDescriptions = new Map(model.about.tags.map(({ name, description }) => [name, description]));
  const lookup: SchemaLookup = (name) => model.schemas.get(name);
  const entries = model.operations.map(({ operation }) => formatOperationEntry(operation, lookup, tagDescriptions));
  return new Map([
    [`data/${SEARCH_INDEX_FILE}`, [...entries, ...sections.map(formatSectionEntry)].join("")],
    [`data/${SECTIONS_FILE}`, formatTable(sections.map(({ name, ...record }) => [name, record]))],
  ]);
}

/** Recipes belong to the package, so they go in the index of its own data directory. */
export function addRecipesToIndex(files: FileMap, recipes: RecipeMap): void {
  const lines = [...recipes].map(([name, recipe]) => formatRecipeEntry(name, recipe));
  files.set(`data/${SEARCH_INDEX_FILE}`, (files.get(`data/${SEARCH_INDEX_FILE}`) ?? "") + lines.join(""));
}
