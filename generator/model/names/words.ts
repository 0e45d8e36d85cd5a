import anyAscii from "any-ascii";
import pluralize from "pluralize";
import { splitAsciiWords } from "../../../templates/runtime/core/utils/words.ts";

/** Longer than any handwritten name. Bounds the cost of a malicious one. */
const MAX_NAME_LENGTH = 300;

/** Splits `text` into ASCII words, preserving case. */
export function splitWords(text: string): string[] {
  const prefix = text.slice(0, MAX_NAME_LENGTH);
  const ascii = /[^ -~]/.test(prefix) ? anyAscii(prefix) : prefix;
  return splitAsciiWords(ascii.replaceAll("'", ""));
}

export function toLowerWords(words: string[]): string[] {
  return words.map((word) => word.toLowerCase());
}

export function splitLowerWords(text: string): string[] {
  return toLowerWords(splitWords(text));
}

/** Words that are not plurals: those of up to three letters (except `ids` and `ips`), `data`, `media` and `axis`. */
const HAS_NO_SINGULAR = /^(?!i[dp]s).{1,3}$|data$|media$|xis$/;

/** `pluralize` tests about eighty patterns per word, and an API has few distinct words. */
const singularCache = new Map<string, string>();

/** `word` must be in lower case. */
export function toSingular(word: string): string {
  return singularCache.getOrInsertComputed(word, () => (HAS_NO_SINGULAR.test(word) ? word : pluralize.singular(word)));
}

export function singularizeLast(words: string[]): string[] {
  return [...words.slice(0, -1), ...words.slice(-1).map(toSingular)];
}

export function hasPluralEnding(words: string[]): boolean {
  const last = words.at(-1) ?? "";
  return toSingular(last) !== last;
}

export function toPascalCase(words: string[], prefix = ""): string {
  const name = prefix + words.map((word) => word.charAt(0).toUpperCase() + word.slice(1)).join("");
  return /^\d/.test(name) ? `_${name}` : name;
}

/** Preserves acronyms, unless all of `words` are in upper case. */
export function toCamelCase(words: string[]): string {
  const [first = "", ...rest] = words.some((word) => /[a-z]/.test(word)) ? words : toLowerWords(words);
  // "OAuth" is one word, though it splits as two.
  const second = /^[A-Z]$/.test(first) ? (rest.shift() ?? "") : "";
  return toPascalCase(rest, (first + second).toLowerCase());
}
