// Parses and serializes JSON without losing digits. Literals that JavaScript would change pass through the engine's
// native JSON functions as marked strings, which is many times faster than a parser written in JavaScript.

import { isLossyLiteral, LONG_NUMBER, MAX_LONG_NUMBER_COUNT, NumberLiteral } from "./number-literal.ts";
import { HAS_NATIVE_RAW_JSON, isRawJSON, rawJSON, stringifyWithRawJson } from "./raw-json.ts";
import { type UnknownRecord, visitContainers } from "./records.ts";

export type Replacer = ((this: unknown, key: string, value: unknown) => unknown) | (string | number)[] | null;

// The sandbox replaces the global functions with wrappers that call this module.
const { parse, stringify } = JSON;

/** JSON in which each lossy literal is a string that starts with `marker`. Without `marker`, there are none. */
export interface MarkedJson {
  text: string;
  marker?: string;
  /** The text may contain unmarked literals, such as `12.50`, that JavaScript prints differently with the same value. */
  hasNonCanonical?: true;
  /** The long literals that needed no mark, comma-separated. Above `MAX_LONG_NUMBER_COUNT`, they are only counted. */
  longNumbers?: { count: number; list: string };
}

/** JSON has only one encoding of this character, so one search shows that no string contains it. */
const SHORT_MARKER = "\u0001";

function escapeMarker(marker: string): string {
  return stringify(marker).slice(1, -1);
}

export function unmarkJson({ text, marker }: MarkedJson): string {
  if (!marker || !text.includes(escapeMarker(marker))) return text;
  const marked = new RegExp(`"${escapeMarker(marker).replaceAll("\\", "\\\\")}([\\d.eE+-]+)"`, "g");
  return text.replace(marked, "$1");
}

/** Each matches the unsigned start of a literal that JavaScript may print differently. */
const INEXACT_LITERAL_PATTERNS = [
  LONG_NUMBER,
  /\d{1,15}\.\d{0,14}0(?!\d)/, // Its fraction ends in a zero.
  /\d[\d.]{0,15}[eE][\d+-]/, // It has an exponent.
  /0\.0{6}/, // It would be printed with an exponent.
];
const INEXACT_LITERAL = `(?:-?(?:${INEXACT_LITERAL_PATTERNS.map(({ source }) => source).join("|")})|-0(?![\\d.]))`;
/** The delimiters of a value. A string may contain the same text, so a match needs confirmation. */
const BEFORE_VALUE = "(?:^|[:,[\\n])[ \\t\\r]*(?=[-\\d])";
const AFTER_VALUE = "(?=[ \\t\\r]*(?:[,\\]}\\n]|$))";
const LITERAL = "(-?(?:0|[1-9]\\d*)(?:\\.\\d+)?(?:[eE][+-]?\\d+)?)";
const INEXACT_NUMBER = `${BEFORE_VALUE}(?=${INEXACT_LITERAL})${LITERAL}${AFTER_VALUE}`;
/** Only a long literal or one with an exponent can lose precision. */
const IMPRECISE_LITERAL = `-?(?:${LONG_NUMBER.source}|[\\d.]{1,16}[eE])`;
const IMPRECISE_NUMBER_REGEX = new RegExp(`${BEFORE_VALUE}(?=${IMPRECISE_LITERAL})${LITERAL}${AFTER_VALUE}`);
const INEXACT_NUMBER_REGEX = new RegExp(INEXACT_NUMBER);

export function findStringEnd(text: string, start: number): number {
  for (let quote = text.indexOf('"', start); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let escapeStart = quote;
    while (text[escapeStart - 1] === "\\") escapeStart--;
    if ((quote - escapeStart) % 2 === 0) return quote + 1;
  }
  return text.length;
}

/** Marks the literals outside strings that match `pattern` and satisfy `predicate`. */
function markLiterals(text: string, pattern: string, predicate: (literal: string) => boolean): MarkedJson {
  const createNonce = (): string => Math.random().toString(36).slice(2);
  const marker = SHORT_MARKER + (text.includes(escapeMarker(SHORT_MARKER)) ? `${createNonce()}${createNonce()}:` : "");
  const opening = `"${escapeMarker(marker)}`;
  const token = new RegExp(`"|${pattern}`, "g");
  const chunks: string[] = [];
  const parts: string[] = [];
  let copiedLength = 0;
  for (let match = token.exec(text); match; match = token.exec(text)) {
    const literal = match[1];
    if (literal === undefined) token.lastIndex = findStringEnd(text, token.lastIndex);
    else if (predicate(literal)) {
      parts.push(text.slice(copiedLength, token.lastIndex - literal.length), opening, literal, '"');
      // Joining in batches frees the small strings, which would take many times the memory of the text.
      if (parts.length > 4096) chunks.push(parts.splice(0).join(""));
      copiedLength = token.lastIndex;
    }
  }
  return copiedLength === 0 ? { text } : { text: [...chunks, ...parts, text.slice(copiedLength)].join(""), marker };
}

function isLongInteger(literal: string): boolean {
  return literal.length > 15 && !/[.eE]/.test(literal) && !Number.isSafeInteger(Number(literal));
}

/** Marks each number that would lose precision. Ordinary JSON costs one scan. */
export function markNumbers(text: string): MarkedJson {
  if (!INEXACT_NUMBER_REGEX.test(text)) return { text };
  if (!IMPRECISE_NUMBER_REGEX.test(text)) return { text, hasNonCanonical: true };
  const exactLiterals: string[] = [];
  let count = 0;
  let hasNonCanonical = false;
  const marked = markLiterals(text, INEXACT_NUMBER, (literal) => {
    if (isLongInteger(literal)) return true;
    const printed = String(Number(literal));
    if (printed !== literal && isLossyLiteral(literal)) return true;
    hasNonCanonical ||= printed !== literal;
    if (LONG_NUMBER.test(printed) && ++count <= MAX_LONG_NUMBER_COUNT) exactLiterals.push(printed);
    return false;
  });
  if (hasNonCanonical) marked.hasNonCanonical = true;
  if (count > 0) marked.longNumbers = { count, list: count > exactLiterals.length ? "" : exactLiterals.join() };
  return marked;
}

/** Returns a `bigint` for an integer beyond 2^53, and otherwise the result of `convert`. */
export function parseMarkedLiteral(literal: string, convert: (literal: string) => unknown = Number): unknown {
  return isLongInteger(literal) ? BigInt(literal) : convert(literal);
}

export function parseMarkedJson({ text, marker }: MarkedJson, convert?: (literal: string) => unknown): unknown {
  if (!marker) return parse(text);
  const root = { "": parse(text) };
  visitContainers(root, (container) => {
    for (const key of Object.keys(container)) {
      const value = container[key];
      if (typeof value === "string" && value.startsWith(marker))
        container[key] = parseMarkedLiteral(value.slice(marker.length), convert);
    }
  });
  return root[""];
}

/** Parses JSON for reserialization. Each number that a round trip would change becomes a `NumberLiteral`. */
export function parseVerbatim(text: string): unknown {
  if (!INEXACT_NUMBER_REGEX.test(text)) return parse(text);
  const isChanged = (literal: string): boolean => String(Number(literal)) !== literal || isLongInteger(literal);
  return parseMarkedJson(markLiterals(text, INEXACT_NUMBER, isChanged), (literal) => new NumberLiteral(literal));
}

/** `JSON.stringify` that writes each `bigint` and `NumberLiteral` as its digits. */
export function stringifyExact(value: unknown, replacer?: Replacer, space?: string | number): string {
  if (typeof replacer !== "function") {
    try {
      const callCount = NumberLiteral.toJsonCallCount;
      const text = stringify(value, replacer, space);
      const mayContainPolyfill = !HAS_NATIVE_RAW_JSON && (Array.isArray(replacer) || text?.includes('"rawJSON"'));
      if (NumberLiteral.toJsonCallCount === callCount && !mayContainPolyfill) return text;
    } catch (error) {
      if (!/bigint/i.test(String(error))) throw error;
    }
  }
  function replaceMember(this: unknown, key: string, member: unknown): unknown {
    const result = typeof replacer === "function" ? replacer.call(this, key, member) : member;
    if (typeof result === "bigint" || result instanceof NumberLiteral) return rawJSON(`${result}`);
    if (!Array.isArray(replacer) || typeof result !== "object" || !result || Array.isArray(result) || isRawJSON(result))
      return result;
    return Object.fromEntries(replacer.map((name) => [name, (result as UnknownRecord)[name]]));
  }
  return stringifyWithRawJson(value, replaceMember, space);
}
