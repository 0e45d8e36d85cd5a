const ASCII_WORD_PATTERNS = [
  /[A-Z]{2,}s(?![a-z])/, // URLs
  /[A-Z]+(?![a-z])\d*/, // HTTP2
  /[A-Z]?[a-z]+\d*/, // Issue, v1
  /\d+[a-z]*/, // 404, 2fa
];
const ASCII_WORD = new RegExp(ASCII_WORD_PATTERNS.map(({ source }) => source).join("|"), "g");

/** Thai, Lao, Burmese, Khmer, kana and Han put no space between words, and Hangul puts none before a particle. */
const UNSPACED_RUN = /([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af]+)/;
const HAN = /[\u3400-\u9fff]/;
const NOT_ASCII = /[\u0080-\uffff]/;
const ACCENT = /[\u0300-\u036f]/g;
const BEFORE_CAPITAL = /(\p{Ll})(?=\p{Lu})/gu;
const UNICODE_WORD = /[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu;
/** A word that starts with two capitals, such as `OAuth`, would be split between them. */
const TWO_CAPITALS = /\b[A-Z]{2}(?=[a-z])/g;

/** Bounds the cost of processing one word. */
const MAX_WORD_LENGTH = 40;

/** Preserves case, and splits names such as `listForRepo` and `per_page`. */
export function splitAsciiWords(text: string): string[] {
  return text.match(ASCII_WORD) ?? [];
}

function splitProseWords(text: string): string[] {
  return splitAsciiWords(text.replace(TWO_CAPITALS, (capitals) => capitals.toLowerCase()));
}

/** Bigrams substitute for words, because `Intl.Segmenter` differs between Node versions. */
function toBigrams(run: string): string[] {
  const bigrams: string[] = [];
  for (const [index, character] of [...run].entries()) {
    if (HAN.test(character) || run.length === 1) bigrams.push(character);
    if (index > 0) bigrams.push(run.slice(index - 1, index + 1));
  }
  return bigrams;
}

function splitSpacedWords(text: string): string[] {
  const words = text.replace(BEFORE_CAPITAL, "$1 ").match(UNICODE_WORD) ?? [];
  return words.flatMap((word) => (NOT_ASCII.test(word) ? word : splitProseWords(word)));
}

function splitUnicodeWords(text: string): string[] {
  const withoutAccents = text.normalize("NFKD").replace(ACCENT, "").normalize("NFC").replaceAll("ß", "ss");
  // Splitting on a capture group puts the unspaced runs at the odd indexes.
  const parts = withoutAccents.split(UNSPACED_RUN);
  return parts.flatMap((part, index) => (index % 2 === 1 ? toBigrams(part) : splitSpacedWords(part)));
}

/** Returns the words of `text` in any language, in lower case and without accents. */
export function tokenizeWords(text: string): string[] {
  const words = NOT_ASCII.test(text) ? splitUnicodeWords(text) : splitProseWords(text);
  return words.map((word) => word.toLowerCase().slice(0, MAX_WORD_LENGTH));
}
