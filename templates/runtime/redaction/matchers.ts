// Matches one secret in each form in which an API may echo it: literal, escaped or encoded.

/** Shorter secrets are not searched for in base64, where they would match by chance. */
const MIN_ENCODED_SECRET_LENGTH = 12;
/** Text is prefiltered for fragments of this length before its base64 runs are examined. */
const PREFILTER_LENGTH = 7;

const ESCAPED_SLASH_PATTERN = String.raw`\\/|%2[fF]`;
const ESCAPED_PLUS_PATTERN = String.raw`\\u002[bB]|%2[bB]`;
/** Base64 is often wrapped, so a line break after a long line does not end it. */
const LINE_WRAP_PATTERN = String.raw`(?<=[\w+/\\-]{40})(?:\r?\n|(?:\\r)?\\n)`;
/** A run of base64 or hexadecimal. Any other escape is matched on its own, so that no run starts inside one. */
const ENCODED_RUN_PATTERN = new RegExp(
  String.raw`(?:[\w+/-]+|${ESCAPED_SLASH_PATTERN}|${ESCAPED_PLUS_PATTERN}|${LINE_WRAP_PATTERN})+=*|\\.`,
  "g",
);

/** Matches a number in hexadecimal, in either case. */
function buildHexPattern(number: number, length: number): string {
  const digits = [...number.toString(16).padStart(length, "0")];
  return digits.map((digit) => `[${digit}${digit.toUpperCase()}]`).join("");
}

function buildLiteralPattern(codes: number[]): string {
  return codes.map((code) => `\\u${code.toString(16).padStart(4, "0")}`).join("");
}

/** Matches a character as itself, and as JSON, a URL or HTML may escape it, once or twice. */
function buildCharacterPattern(character: string): string {
  if (/[A-Za-z\d]/.test(character)) return character;
  const units = character.split("").map((unit) => unit.charCodeAt(0));
  const bytes = [...Buffer.from(character)];
  const codePoint = character.codePointAt(0) as number;

  const htmlNumber = `&#(?:0*${codePoint}|x0*${buildHexPattern(codePoint, 1)});`;
  const percentEncoded = bytes.map((byte) => `%(?:25)?${buildHexPattern(byte, 2)}`).join("");
  const jsonEscape = units.map((unit) => `\\\\{1,2}u${buildHexPattern(unit, 4)}`).join("");
  const afterBackslashes = `\\\\{0,3}${buildLiteralPattern(units)}`;
  const variants = [htmlNumber, percentEncoded, jsonEscape, afterBackslashes];
  if (`&<>"'`.includes(character)) variants.unshift("&(?:amp|lt|gt|quot|apos);");
  if (character === " ") variants.unshift("\\+");
  // Bytes are searched as Latin-1, where such a character appears as its UTF-8 bytes.
  if (bytes.length > 1) variants.unshift(buildLiteralPattern(bytes));
  return `(?:${variants.join("|")})`;
}

/** Matches `secret` with any of its characters escaped. */
function buildEscapedTextPattern(secret: string): string {
  return [...secret].map(buildCharacterPattern).join("");
}

/** Returns `secret` in hexadecimal, and in base64 at each byte offset, without the context-dependent end characters. */
function listEncodedVariants(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const inBase64 = [0, 1, 2].map((offset) => {
    const encoded = Buffer.concat([Buffer.alloc(offset), bytes]).toString("base64");
    return encoded.slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3));
  });
  const inHex = bytes.toString("hex");
  return [...inBase64, inHex, inHex.toUpperCase()];
}

/** Matches the first or last fragment of `variant`. One line break cannot split both. */
function buildPrefilterPattern(variant: string): string {
  const fragments = `${variant.slice(0, PREFILTER_LENGTH)}|${variant.slice(-PREFILTER_LENGTH)}`;
  const [plus, slash] = [`(?:[+-]|${ESCAPED_PLUS_PATTERN})`, `(?:[/_]|${ESCAPED_SLASH_PATTERN})`];
  return fragments.replace(/[+/]/g, (sign) => (sign === "+" ? plus : slash));
}

/** Converts `run` to the standard alphabet, without line breaks or escapes. */
function normalizeBase64(run: string): string {
  return run
    .replace(/\\[rn]|[\r\n]/g, "")
    .replace(new RegExp(`_|${ESCAPED_SLASH_PATTERN}`, "g"), "/")
    .replace(new RegExp(`-|${ESCAPED_PLUS_PATTERN}`, "g"), "+");
}

export class SecretMatcher {
  readonly secret: string;
  readonly #textPattern: RegExp;
  readonly #encodedVariants: string[] = [];
  readonly #prefilterPattern: RegExp | undefined;

  constructor(secret: string) {
    this.secret = secret;
    this.#textPattern = new RegExp(buildEscapedTextPattern(secret), "g");
    if (secret.length < MIN_ENCODED_SECRET_LENGTH) return;
    this.#encodedVariants = listEncodedVariants(secret);
    this.#prefilterPattern = new RegExp(this.#encodedVariants.map(buildPrefilterPattern).join("|"));
  }

  /** A base64 run that contains the secret is replaced entirely, because the remainder would decode incorrectly. */
  replaceMatches(text: string, placeholder: string): string {
    const replaced = text.replace(this.#textPattern, placeholder);
    if (!this.#prefilterPattern?.test(replaced)) return replaced;
    return replaced.replace(ENCODED_RUN_PATTERN, (run) => (this.#isEncodedIn(run) ? placeholder : run));
  }

  #isEncodedIn(run: string): boolean {
    if (run.length < this.secret.length) return false;
    const standard = normalizeBase64(run);
    return this.#encodedVariants.some((variant) => standard.includes(variant));
  }
}

/** The suffixes of names that denote a secret. `key` and `auth` alone often denote data, as in `"key": "admin"`. */
const SECRET_NAME_SOURCE =
  "pass(?:word|wd|phrase|code)|pwd|secret|credentials?|authorization|(?<![a-z])(?:pass|pin)|" +
  "(?<!(?:page|next|sync|continuation)[-_]?)token|" +
  "(?:api|app|auth|access|secret|private|subscription|licen[cs]e)[-_ ]?key";
const SECRET_NAME_PATTERN = new RegExp(`(?:${SECRET_NAME_SOURCE})$`, "i");

const QUOTE_PATTERN = String.raw`(?:\\{0,3}["'\x60]|&quot;|&#(?:34|39|x27);|%22)`;
const WHITESPACE_PATTERN = String.raw`\s{0,16}`;
const ASSIGNMENT_PATTERN = "(?:=>|[:=>]|%(?:25)?3[ad])";
/** What separates a name from its value: in JSON, a header, a query or XML; in a name/value object; in prose. */
const SEPARATOR_PATTERN = [
  String.raw`${QUOTE_PATTERN}?\]?${WHITESPACE_PATTERN}${ASSIGNMENT_PATTERN}${WHITESPACE_PATTERN}(?:\[${WHITESPACE_PATTERN})?${QUOTE_PATTERN}?`,
  `${QUOTE_PATTERN},${WHITESPACE_PATTERN}${QUOTE_PATTERN}value${QUOTE_PATTERN}:${WHITESPACE_PATTERN}${QUOTE_PATTERN}`,
  ` (?:provided: ${QUOTE_PATTERN}?|(?:is |was )?${QUOTE_PATTERN})`,
].join("|");
/** A word continues across a hyphen or a dot, as in `admin-2` or `admin.example`. */
const WORD_END_PATTERN = String.raw`(?![A-Za-z\d_]|[-.][A-Za-z\d])`;
/** An escape such as `%20` or `\n` ends in a letter or digit, but is still a word boundary. */
const WORD_START_PATTERN = String.raw`(?<![a-z\d])|(?<=%(?:25)?[\da-f]{2}|\\[nrt]|\\u[\da-f]{4})`;

const MIN_DISTINCTIVE_LENGTH = 6;

/** Where a short secret is redacted: after its labels, also after any secret's name, or everywhere. */
const REDACTION_SCOPES = ["labels", "names", "everywhere"] as const;
export type RedactionScope = (typeof REDACTION_SCOPES)[number];

export function isSecretName(name: string): boolean {
  return SECRET_NAME_PATTERN.test(name);
}

/** Whether `text` is neither natural language nor a number, such as `hunter2`, `open!sesame` or `xKqPzRw`. */
function isDistinctive(text: string): boolean {
  if (text.length < MIN_DISTINCTIVE_LENGTH || !/\p{L}/u.test(text)) return false;
  return /[^\p{L}\p{M} ._'-]/u.test(text) || /[a-z][A-Z].*[a-z][A-Z]/.test(text);
}

/** `label` is a name that the secret was sent under, or its prefix, such as `Bearer `. */
function buildLabelPattern(label: string): string {
  const literal = `(?<![a-z\\d])${buildLiteralPattern(label.split("").map((unit) => unit.charCodeAt(0)))}`;
  return /[ :=]$/.test(label) ? literal : `${literal}(?:${SEPARATOR_PATTERN})`;
}

/** A short secret such as "admin" may also be data, so it matches only as a complete word, within `scope`. */
export class ShortSecretMatcher {
  readonly secret: string;
  readonly labels: string[];
  readonly scope: RedactionScope;
  readonly #textPattern: RegExp;
  /** Matches at the positions where the secret is redacted. */
  readonly #contextPattern: RegExp;

  constructor(secret: string, labels: string[], maxScope: RedactionScope) {
    this.secret = secret;
    this.labels = labels;
    this.scope = maxScope === "everywhere" && !isDistinctive(secret) ? "names" : maxScope;
    if (this.scope === "everywhere") {
      this.#textPattern = new RegExp(`${buildEscapedTextPattern(secret)}(?![A-Za-z\\d])`, "g");
      this.#contextPattern = new RegExp(WORD_START_PATTERN, "iy");
      return;
    }
    const prefixPatterns = labels.map(buildLabelPattern);
    if (this.scope === "names")
      prefixPatterns.push(`(?:${SECRET_NAME_SOURCE})(?:${SEPARATOR_PATTERN})`, "bearer(?: |%20)");
    this.#textPattern = new RegExp(buildEscapedTextPattern(secret) + WORD_END_PATTERN, "g");
    this.#contextPattern = new RegExp(`(?<=${prefixPatterns.join("|")})`, "iy");
  }

  extendScope(labels: string[], scope: RedactionScope): ShortSecretMatcher {
    const allLabels = [...new Set([...this.labels, ...labels])];
    const widest = REDACTION_SCOPES.indexOf(scope) > REDACTION_SCOPES.indexOf(this.scope) ? scope : this.scope;
    return new ShortSecretMatcher(this.secret, allLabels, widest);
  }

  isRedactedAt(text: string, position: number): boolean {
    this.#contextPattern.lastIndex = position;
    return this.#contextPattern.test(text);
  }

  replaceMatches(text: string, placeholder: string): string {
    return text.replace(this.#textPattern, (match: string, index: number) => {
      // In `"token": "test run"` the word is only a prefix of the value.
      const startsPhrase = /["']/.test(text.charAt(index - 1)) && text[index + match.length] === " ";
      return (startsPhrase && this.scope !== "everywhere") || !this.isRedactedAt(text, index) ? match : placeholder;
    });
  }
}
