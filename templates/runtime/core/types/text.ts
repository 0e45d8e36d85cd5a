// Escapes and summarizes the text of a spec for use in TypeScript source.

import { createWordSet, takePrefix, toUnicodeEscape } from "../utils/text.ts";

/** Line separators terminate a string or a comment, and the other characters can spoof a terminal or a reviewer. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

export function quoteLiteral(value: unknown): string {
  return JSON.stringify(value).replace(UNPRINTABLE, toUnicodeEscape);
}

/** `new` is quoted because `new(…)` would declare a constructor. */
export function formatPropertyKey(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) && name !== "new" ? name : quoteLiteral(name);
}

/** Escapes comment terminators and compiler directives, and preserves line breaks. */
export function escapeComment(text: string): string {
  return text
    .replaceAll("\r", "")
    .replace(UNPRINTABLE, (character) => (character === "\n" ? character : " "))
    .replace(/\*\//g, "*\\/")
    .replace(/@(?=ts-)/g, "@\\");
}

const HTML_TAG = /<\/?(?:a|b|br|code|div|em|i|li|ol|p|span|strong|ul)\b[^<>]*>/gi;
/** Matches a Markdown link or image, and captures its text. */
export const MARKDOWN_LINK = /!?\[([^[\]]*)\]\([^()]*\)/g;
/** Matches the markers of block quotes, headings, alerts and emphasis. */
const MARKDOWN_SYNTAX = /^[>#]+ ?|\[![A-Z]+\]|\*\*|(?<!\S)_(?=[A-Z])|(?<=\.)_/gm;
/** Matches the space after a sentence, but not after an abbreviation or a list item's number. */
const SENTENCE_BREAK = /(?<=[.!?]|[.!?]["')])(?<!\b(?:e\.g|i\.e|etc|vs|\d)\.)\s+|(?<=。)/;

/** Converts the start of `markup` (Markdown or HTML) to plain-text sentences. Backticks are retained. */
export function splitSentences(markup: string, length: number): string[] {
  return markup
    .slice(0, length * 5)
    .replace(HTML_TAG, " ")
    .replace(MARKDOWN_LINK, "$1")
    .replace(MARKDOWN_SYNTAX, "")
    .split(SENTENCE_BREAK)
    .map((sentence) => sentence.replace(/\s+/g, " ").trim())
    .map((sentence) => sentence.replace(/ (?=[,.](?: |$))/g, ""))
    .filter(Boolean);
}

/** The first sentence may exceed the length by this ratio, since a partial sentence is of little use. */
const MAX_OVERFLOW_RATIO = 1.4;
/** Truncation removes the partial last word, unless fewer than 20 characters would remain. */
const BROKEN_LAST_WORD = /(?<=.{20}) \S*$/;

/** Joins as many complete sentences as fit in `length`, or truncates the first. */
export function joinSentences(sentences: string[], length: number): string {
  let [line = "", ...rest] = sentences.map((sentence) => sentence.replaceAll("`", ""));
  const isTooLong = line.length > length * MAX_OVERFLOW_RATIO;
  if (isTooLong) return `${takePrefix(line, length - 1).replace(BROKEN_LAST_WORD, "")}…`;
  for (const sentence of rest) {
    if (line.length + sentence.length >= length) break;
    line += ` ${sentence}`;
  }
  return line;
}

export function summarizeText(markup: string, length: number): string {
  return joinSentences(splitSentences(markup, length), length);
}

/** `api.d.ts`, the tool descriptions and `describe` declare these alongside the API's types. */
const CLIENT_TYPE_NAMES = `Api ApiError ApiRequest Describe FilePart FullResponse Hit ItemOf Method More Options api createClient files
  paginate`;

/** A schema with one of these names would shadow a built-in type or be mistaken for it. */
const BUILT_IN_TYPE_NAMES = `Array ArrayBuffer BigInt Boolean Date Error Function Map NoInfer Number Object Omit Partial Pick Promise
  Readonly Record RegExp Required Set String Symbol Uint8Array globalThis`;

const KEYWORDS = `any as asserts await bigint boolean break case catch class const continue debugger default delete do else
  enum export extends false finally for function if implements import in infer instanceof interface intrinsic keyof let
  never new null number object package private protected public readonly return static string super switch symbol this
  throw true try typeof undefined unique unknown var void while with yield`;

export const RESERVED_TYPE_NAMES: ReadonlySet<string> = createWordSet(
  `${CLIENT_TYPE_NAMES} ${BUILT_IN_TYPE_NAMES} ${KEYWORDS}`,
);
