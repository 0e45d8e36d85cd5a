// Selects the documentation from a spec that is worth its tokens.

import type { Schema, SchemaLookup } from "../catalog/schema.ts";
import { truncateText } from "../utils/text.ts";
import { tokenizeWords } from "../utils/words.ts";
import { flattenSchemaBounded, getEnumValues, getUnionBranches, inferSchemaTypes } from "./composition.ts";
import { joinSentences, quoteLiteral, splitSentences } from "./text.ts";
import type { TypeDoc } from "./type-node.ts";

const REDUNDANT_FORMATS = /^(u?int\d*|integer|bigint|long|float|double|number|string|boolean|binary)$/;
const MAX_VALUE_LENGTH = 60;
const MAX_EXAMPLE_LENGTH = 240;
/** A maximum this large only reflects the integer type. */
const MAX_DOCUMENTED_BOUND = 2 ** 31 - 1;

function listSchemaNotes(schema: Schema): string[] {
  const notes: string[] = [];
  const addNote = (label: string, value: unknown): void => {
    if (value === undefined || value === null || value === "") return;
    const text = quoteLiteral(value);
    if (text.length <= MAX_VALUE_LENGTH) notes.push(`${label}: ${text}`);
  };
  const filterBound = (value?: number): number | undefined =>
    value && Math.abs(value) < MAX_DOCUMENTED_BOUND ? value : undefined;
  if (schema.format && !REDUNDANT_FORMATS.test(schema.format)) {
    notes.push(`Format: ${schema.format === "byte" ? "base64" : schema.format.slice(0, MAX_VALUE_LENGTH)}`);
  }
  addNote("Default", schema.default);
  addNote("Max", filterBound(schema.maximum));
  addNote("Max items", filterBound(schema.maxItems));
  return notes;
}

/** Whether `schema` leaves the content unspecified: it is a map, any value, or an array of those. */
function isFreeForm(schema: Schema, lookup: SchemaLookup): boolean {
  const parts = flattenSchemaBounded(schema.items ?? schema, lookup, true);
  if (parts.some((part) => getEnumValues(part) || Object.keys(part.properties ?? {}).length > 0)) return false;
  const kinds = parts.flatMap(inferSchemaTypes);
  return kinds.length === 0 || kinds.includes("object");
}

/** An example is the only documentation of a free-form value, or of an undocumented string or array. */
function needsExample(schema: Schema, lookup: SchemaLookup, isUndocumented: boolean): boolean {
  if (!schema.example || schema.enum) return false;
  if (isFreeForm(schema, lookup)) return true;
  if (!isUndocumented || schema.properties) return false;
  return typeof schema.example === "object" || inferSchemaTypes(schema).includes("string");
}

/** Returns the schemas that document a value, nearest first. A named object is documented on its declaration. */
function listDocSources(schema: Schema, branches: Schema[], lookup: SchemaLookup): Schema[] {
  const singleBranch = branches.length === 1 ? branches : [];
  if (!schema.$ref && !schema.allOf && singleBranch.length === 0) return [schema];
  const parts = [schema, ...singleBranch].flatMap((part) => flattenSchemaBounded(part, lookup));
  return parts.some((part) => part.properties) ? [schema, ...(schema.allOf ?? []), ...singleBranch] : parts;
}

/** `override` is the documentation of the enclosing parameter or body, which has precedence. */
export function buildSchemaDoc(schema: Schema, lookup: SchemaLookup, override?: Partial<TypeDoc>): TypeDoc | undefined {
  const branches = getUnionBranches(schema).flatMap((union) => union.filter(({ type }) => type !== "null"));
  const sources = listDocSources(schema, branches, lookup);
  const descriptionSource =
    sources.find((part) => part.description) ?? branches.find((part) => part.description && !part.properties);
  const text = override?.text || descriptionSource?.description || "";
  const merged: Schema = sources.length > 1 ? Object.assign({}, ...sources.toReversed()) : schema;
  const notes = [...(override?.notes ?? []), ...listSchemaNotes(merged)];
  if (needsExample(merged, lookup, !text && notes.length === 0)) {
    notes.push(`Example: ${truncateText(quoteLiteral(merged.example), MAX_EXAMPLE_LENGTH)}`);
  }
  const deprecated = override?.deprecated || sources.some((part) => part.deprecated);
  return text || notes.length > 0 || deprecated ? { text, notes, deprecated } : undefined;
}

export interface DocSummaryOptions {
  length: number;
  /** Retains only the sentences with a constraint, a value, or `MIN_INFORMATIVE_WORD_COUNT` new words. */
  informativeOnly?: boolean;
}

const FILLER_WORDS = new Set(
  getWordPrefixes(`a an and are array as be by flag for from given id identifier identifies in indicates is it its list name number
    object of on optional parameter request result return returned set specified specify string that the this to type
    unique use used value what whether which will with you your`),
);

/** A quoted value or a number indicates a constraint or an example in any language. */
const LITERAL_VALUE = /[`"\d]|(?<!\w)'/;
const RULE_WORD =
  /\b(must|only|cannot|required?|unless|either|or|instead|omit\w*|ignored|defaults?|e\.g|example|format|separated|encoded)\b/i;
/** A number in the wrong unit causes a wrong result without an error. */
const UNIT = /(^|, |\()in \w+|\b((milli)?seconds|minutes|hours|bytes|cents|pence|percent(age)?|units?)\b/i;
const CROSS_REFERENCE = /^(for (more|further) (information|details)|see|learn more|read more|more info)\b/i;
const MIN_INFORMATIVE_WORD_COUNT = 5;

/** Truncates each word, so that `repo` matches `repository` and `created` matches `creator`. */
function getWordPrefixes(text: string): string[] {
  return tokenizeWords(text).map((word) => word.replace(/s$/, "").slice(0, 4));
}

/** Returns the sentences that state a unit which `context` does not. */
export function extractUnitDoc({ text }: TypeDoc, context: string, length: number): TypeDoc | undefined {
  if (!UNIT.test(text)) return undefined;
  const sentences = splitSentences(text, length).filter((sentence) => UNIT.test(sentence));
  return summarizeDoc({ text: sentences.join(" "), notes: [] }, context, { length });
}

/** Whether a field's name implies its format, as `html_url` implies `Format: uri`. */
function isObviousFormat(note: string, contextWords: Set<string>): boolean {
  const [label, format = ""] = getWordPrefixes(note);
  if (label !== "form" || format === "date") return false;
  return contextWords.has(format) || (format === "uri" && contextWords.has("url"));
}

/** Reduces `doc` to one line, without the sentences that only repeat the words of `context`. */
export function summarizeDoc(doc: TypeDoc, context: string, options: DocSummaryOptions): TypeDoc | undefined {
  const contextWords = new Set(getWordPrefixes(context));
  const sentences = splitSentences(doc.text, options.length)
    .filter((sentence) => !CROSS_REFERENCE.test(sentence))
    .map((sentence) => sentence.replace(/\b(whether) or not\b/i, "$1"))
    .map((text) => {
      const { size } = new Set(getWordPrefixes(text)).difference(FILLER_WORDS).difference(contextWords);
      const hasConstraint = LITERAL_VALUE.test(text) || RULE_WORD.test(text) || UNIT.test(text);
      const isInformative = size >= MIN_INFORMATIVE_WORD_COUNT || (size > 0 && hasConstraint);
      return { text, newWordCount: size, isInformative };
    });
  const hasInformative = sentences.some(({ isInformative }) => isInformative);
  const retained = sentences.flatMap(({ text, newWordCount, isInformative }, index) => {
    // A later sentence may depend on the first.
    const isIntroduction = index === 0 && hasInformative && newWordCount > 1;
    return (options.informativeOnly ? isInformative || isIntroduction : newWordCount > 0) ? text : [];
  });
  const text = joinSentences(retained, options.length);
  const notes = doc.notes.filter((note) => !isObviousFormat(note, contextWords));
  return text || notes.length > 0 || doc.deprecated ? { ...doc, text, notes } : undefined;
}
