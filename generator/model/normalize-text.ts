import { MARKDOWN_LINK } from "../../templates/runtime/core/types/text.ts";
import { takePrefix } from "../../templates/runtime/core/utils/text.ts";

const MAX_SUMMARY_LENGTH = 160;
const MAX_SCANNED_LENGTH = 2_000;

const HEADING_OR_TAG = /^#+ .*\n|<\/?[a-z][^<>]*>/gim;
/** Matches up to a full stop that does not end "e.g." or "i.e.", or to the end of the paragraph. */
const FIRST_SENTENCE = /^.*?(?:(?<!\b[ei]\.[ge])[.!?](?=\s)|\n\s*\n|$)/s;

export function getFirstSentence(description = ""): string {
  const text = description.slice(0, MAX_SCANNED_LENGTH).replace(HEADING_OR_TAG, "").replace(MARKDOWN_LINK, "$1").trim();
  return FIRST_SENTENCE.exec(text)?.[0] ?? "";
}

export function formatSummaryLine(text: string): string {
  const line = text.replace(/\s+/g, " ").trim();
  if (line.length <= MAX_SUMMARY_LENGTH) return line;
  return `${takePrefix(line, MAX_SUMMARY_LENGTH).replace(/ \S*$/, "")}…`;
}

/** Matches a doubled word at the end of a title, or before a suffix such as "REST API". */
const REPEATED_WORD = /(?<!\S)(\S+) \1(?=( (REST|HTTP|Web|API|Server|v?\d[\d.]*))*$)/i;

/** Frameworks build a title from the app's name and a suffix, and either may repeat the other: "Acme Acme REST API". */
export function removeRepeatedWord(title: string): string {
  return title.length < 200 && /\bAPI\b/i.test(title) ? title.replace(REPEATED_WORD, "$1") : title;
}
