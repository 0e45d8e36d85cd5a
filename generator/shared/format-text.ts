// Sanitizes a spec's text for terminals and Markdown.

import { toUnicodeEscape, truncateText } from "../../templates/runtime/core/utils/text.ts";

/** Terminal control codes, bidirectional overrides and line separators. */
const CONTROL_CHARACTERS = /(?!\n)[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

/** Inline Markdown syntax, and list markers at the start of a line. */
const MARKUP = /[\\`*_[\]<>|~&$#{}]|^[-+]|(?<=^\d+)[.)]/g;

export function stripControlCharacters(text: string): string {
  return text.replace(CONTROL_CHARACTERS, " ");
}

/** `JSON.stringify` escapes only some control characters. */
export function formatPrintableJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(CONTROL_CHARACTERS, toUnicodeEscape);
}

/** Returns one line of at most `limit` UTF-16 units. */
export function toSingleLine(text: string, limit = 300): string {
  return truncateText(stripControlCharacters(text).replace(/\s+/g, " ").trim(), limit);
}

/** Escapes `text` so that it renders literally, with no markup, HTML or mention. */
export function escapeMarkdown(text: string, limit?: number): string {
  const line = toSingleLine(text, limit);
  const escaped = line.replace(MARKUP, "\\$&").replaceAll("@", "@<!---->");
  // GitHub autolinks bare URLs, and backslash escapes do not apply inside an autolink.
  return escaped === line ? line : escaped.replace(/:(?=\/\/)|(?<=www)\./gi, "\\$&");
}

/** Returns a code span whose fence is longer than any backtick run in `text` (CommonMark 6.1). */
export function formatMarkdownCode(text: string): string {
  const line = toSingleLine(text, 500);
  const runs = line.match(/`+/g) ?? [];
  const fence = "`".repeat(Math.max(0, ...runs.map((run) => run.length)) + 1);
  return fence.length > 1 ? `${fence} ${line} ${fence}` : `\`${line}\``;
}

export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}
