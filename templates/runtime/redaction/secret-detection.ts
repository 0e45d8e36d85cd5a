// Heuristics that classify headers and cookies as secrets.
import { isIdOrPreferenceName } from "../core/catalog/auth.ts";

const UUID_PATTERN = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/i;
const SECRET_KEYWORD_PATTERN = /(\b|_)(key|secret|token|password)(\b|_)/i;
const BEARER_OR_JWT_PATTERN = /^(bearer|basic) \S{12}|\beyJ[\w-]+\.eyJ/i;

/** Matches in `phpsessid`, but not in `assessment` or `possession`. */
const SESSION_TERM = String.raw`(?<!\b(?:as|reas|pos|ob))sess(?:ion)?`;
const CREDENTIAL_TERMS = String.raw`${SESSION_TERM}|auth(?:ori[sz]ation|entication)?(?!or)|token|secret|passw(?:or)?d|credentials?|jwt|\bsid`;
/** These name a secret in a configured header, but often data in a cookie, such as `sort_key`. */
const KEY_TERMS = String.raw`(?<!\b(?:mon|tur|hoc|hot)|idempotency ?)keys?\b|signature|cookies?\b|\b(?:pass(?:code|phrase)?|pwd)\b`;
const HINT_TERMS = String.raw`${CREDENTIAL_TERMS}|${KEY_TERMS}|(?<!\w\ws)sid\b|remember(?: ?me)?|identity|\b(?:access|licen[cs]e)\b`;

/** Matches a name whose final noun is one of `terms`: `session id` and `auth token v2`, but not `session language`. */
function buildFinalTermPattern(terms: string): RegExp {
  return new RegExp(String.raw`(?:${terms})(?: ?(?:id|key|code|phrase|value|v?\d+))*$`);
}

const CREDENTIAL_NAME_PATTERN = buildFinalTermPattern(`${CREDENTIAL_TERMS}|api ?key`);
const KEY_NAME_PATTERN = buildFinalTermPattern(KEY_TERMS);
const HINT_PATTERN = new RegExp(HINT_TERMS);
const FINAL_HINT_PATTERN = new RegExp(`(?:${HINT_TERMS})$`);

/** Converts `name` to lower-case words, separated by spaces. */
function normalizeName(name: string): string {
  const separated = name.replace(/(?<=[a-z])(?=[A-Z])|[^A-Za-z\d]+/g, " ");
  return separated.toLowerCase().trim();
}

export function isJwt(text: string): boolean {
  return /^eyJ[\w-]+\.[\w-]+\.[\w-]*$/.test(text);
}

/** Whether a run of letters and digits looks generated, rather than like a word or a number. */
function isLikelyRandom(word: string): boolean {
  if (word.length < 12 || /^\d+$/.test(word)) return false;
  if (word.length >= 24 || /^[\da-f]{16,}$/i.test(word)) return true;
  const transitionCount = word.match(/\d(?=\D)|\D(?=\d)|[a-z](?=[A-Z])/g)?.length ?? 0;
  return transitionCount >= word.length / 4;
}

/** Ignores a UUID, which is far more often an ID than a key. */
function containsKey(value: string): boolean {
  const words = value.replace(UUID_PATTERN, "").split(/[^A-Za-z\d]+/);
  return SECRET_KEYWORD_PATTERN.test(value) || words.some(isLikelyRandom);
}

function containsKeyOrUuid(value: string): boolean {
  return UUID_PATTERN.test(value) || containsKey(value);
}

/** Classifies a value that the operator supplied. IDs may look random too, so `name` takes precedence over `value`. */
export function isLikelySecret(name: string, value: string): boolean {
  const words = normalizeName(name);
  if (CREDENTIAL_NAME_PATTERN.test(words) || KEY_NAME_PATTERN.test(words)) return true;
  if (BEARER_OR_JWT_PATTERN.test(value)) return true;
  if (isIdOrPreferenceName(name)) return false;
  return name === "" || HINT_PATTERN.test(words) ? containsKeyOrUuid(value) : containsKey(value);
}

/** An API generates its secrets, so a `name` that only suggests one also needs a `value` that looks generated. */
export function isSecretCookie(name: string, value: string, isHttpOnly = false): boolean {
  const words = normalizeName(name);
  if (CREDENTIAL_NAME_PATTERN.test(words) || isJwt(value)) return true;
  if (FINAL_HINT_PATTERN.test(words)) return containsKeyOrUuid(value);
  if (isIdOrPreferenceName(name) || !HINT_PATTERN.test(words)) return false;
  return isHttpOnly ? containsKeyOrUuid(value) : containsKey(value);
}

/** A value within a structured token, with the name before it if it has one: `Token="abc"`, `"key": "abc"` or `abc`. */
const TOKEN_FIELD_PATTERN = /(?:([\w-]+)(?:=|": ?)"?)?([^\s"',;:=|&{}]+=*)/g;

/** Returns the keys in `token`, which an API may echo alone: `Token="KEY"`, `id:KEY`, `7|KEY`, `a.b.KEY`. */
export function extractEmbeddedSecrets(token: string): string[] {
  const fields = [...token.matchAll(TOKEN_FIELD_PATTERN)].map(([, name = "", value = ""]) => ({ name, value }));
  let keys = fields.filter(({ name, value }) => isLikelySecret(name, value));
  // Some field must be the key, so if every name denotes an ID, only the values are considered.
  if (keys.length === 0) keys = fields.filter(({ value }) => containsKeyOrUuid(value));

  const parts = keys.map(({ value }) => value);
  // The signature of a JWT comes last, and so does the secret of other tokens with dots.
  const lastSegments = parts.map((part) => part.slice(part.lastIndexOf(".") + 1)).filter(containsKeyOrUuid);
  return [...new Set([...parts, ...lastSegments])].filter((part) => part !== token);
}
