// Estimates token counts. A tokenizer is too large to ship in a server, and too slow to run on an entire spec.

/** Matches a word or camel-case segment, up to three digits, a run of punctuation, or a non-ASCII character. */
const TEXT_CHUNK = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])| ?\d{1,3}|[!-/:-@[-`{-~]+|\P{ASCII}/gu;
/** A tokenizer joins a space or a separator to the word after it, and makes tokens of indentation. */
const TYPICAL_TOKEN = /[ _/.-]?(?:[A-Z]?[a-z]{1,10}|[A-Z]{1,4})|\d{1,3}| ?[!-/:-@[-`{-~]{1,4}\n*|\s+(?= )|\s+|./gs;

/** Words that are frequent in declarations and are a single token. */
const COMMON_WORD = /^(string|number|boolean|unknown|declare|function|Describe|Promise|Record|object|options)$/;
/** A tokenizer's vocabulary has entire words of these scripts: Greek through Thai, Georgian and Khmer. */
const WORD_TOKENIZED_SCRIPT = /[\u0370-\u06ff\u0900-\u0aff\u0b80-\u0e7f\u10a0-\u10ff\u1780-\u17ff]/;
/** Each of these characters takes about one token. */
const CHARACTER_TOKENIZED_SCRIPT = /[\p{sc=Latin}\p{sc=Han}\p{sc=Hangul}\u2010-\u2026\u3000-\u30ff\uff00-\uffef]/u;
/** A tokenizer splits upper-case and unpronounceable words into short tokens. */
const UNPRONOUNCEABLE_WORD = /^[A-Z]+$|[^aeiouy]{4}|^[^aeiouy]+$/;

const SAMPLE_COUNT = 200;
const SAMPLE_LENGTH = 1000;

function estimateCharacterTokens(character: string): number {
  if (WORD_TOKENIZED_SCRIPT.test(character)) return 0.7;
  if (CHARACTER_TOKENIZED_SCRIPT.test(character)) return 1.25;
  // Any other character takes nearly a token for each of its bytes in UTF-8.
  if (character.length > 1) return 3.2;
  return character < "\u0800" ? 1.6 : 2.4;
}

function estimateChunkTokens(chunk: string): number {
  if (chunk.charCodeAt(0) > 0x7f) return estimateCharacterTokens(chunk);
  if (/\d/.test(chunk)) return chunk.startsWith(" ") ? 2 : 1.3;
  if (chunk === "_") return 0.4;
  if (!/^[a-z]/i.test(chunk)) return Math.max(1, chunk.length / 2.5);
  if (COMMON_WORD.test(chunk)) return 1;
  const lettersPerToken = UNPRONOUNCEABLE_WORD.test(chunk) ? 1.9 : 3.6;
  return Math.max(1, chunk.length / lettersPerToken);
}

/** Estimates an upper bound in any language. Each word counts as a rare one, so the result is high for English. */
export function estimateMaxTokens(text: string): number {
  return (text.match(TEXT_CHUNK) ?? []).reduce((sum: number, chunk) => sum + estimateChunkTokens(chunk), 0);
}

/** Estimates the o200k token count of English text, to two significant digits. A long text is sampled. */
export function estimateTokens(text: string): number {
  const stride = Math.max(SAMPLE_LENGTH, Math.ceil(text.length / SAMPLE_COUNT));
  let sample = "";
  for (let start = 0; start < text.length; start += stride) sample += text.slice(start, start + SAMPLE_LENGTH);
  if (sample === "") return 0;
  const tokens = sample.match(TYPICAL_TOKEN)?.length ?? 0;
  return Number(((tokens * text.length) / sample.length).toPrecision(2));
}
