import { isSecretName, type RedactionScope, SecretMatcher, ShortSecretMatcher } from "./matchers.ts";
import { extractEmbeddedSecrets, isLikelySecret, isSecretCookie } from "./secret-detection.ts";

/** Replaces a secret. It is invariant under URL and JSON encoding, so it is easy to detect in a request. */
export const REDACTION_PLACEHOLDER = "__REDACTED_SECRET__";

/** Shorter secrets may also be data, and use `ShortSecretMatcher`. */
const MIN_UNAMBIGUOUS_SECRET_LENGTH = 12;
/** Placeholder values such as `x` or `none`, which are not secrets. */
const DUMMY_VALUE_PATTERN = /^(.{0,2}|true|false|null|none)$/is;

type Matcher = SecretMatcher | ShortSecretMatcher;

/** A string or a number in JSON text. */
const JSON_SCALAR_PATTERN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** JSON may escape even letters and digits. That is rare, so the matchers ignore it and `redactJson` checks for it. */
const ESCAPED_ALPHANUMERIC_PATTERN = /\\u00(3\d|[46][1-9a-f]|[57][\da])/i;

/** Secrets that must not reach a program, a log or a message. */
export class Redactor {
  readonly #parent: Redactor | undefined;
  readonly #capacity: number;
  #linkedRedactors: Set<Redactor> | undefined;
  /** In least recently added order. */
  readonly #matchersBySecret = new Map<string, Matcher>();
  /** Longest first, because one secret may contain another. */
  #sortedMatchers: Matcher[] = [];

  /** The secrets of `parent` are redacted too. Beyond `capacity`, the oldest secrets are evicted. */
  constructor(parent?: Redactor, capacity = Number.POSITIVE_INFINITY) {
    this.#parent = parent;
    this.#capacity = capacity;
  }

  /** Adds `secret` and any keys embedded in it. `labels` and `scope` apply only to a short secret. */
  addSecret(secret: string | undefined, labels: string[] = [], scope: RedactionScope = "everywhere"): void {
    if (!secret || DUMMY_VALUE_PATTERN.test(secret)) return;
    if (secret.length >= MIN_UNAMBIGUOUS_SECRET_LENGTH) {
      const parts = extractEmbeddedSecrets(secret).filter((part) => part.length >= MIN_UNAMBIGUOUS_SECRET_LENGTH);
      for (const text of [secret, ...parts]) this.addUnconditionalSecret(text);
      return;
    }
    const existing = this.#matchersBySecret.get(secret);
    if (existing instanceof SecretMatcher) this.#storeMatcher(existing);
    else this.#storeMatcher(existing?.extendScope(labels, scope) ?? new ShortSecretMatcher(secret, labels, scope));
  }

  /** Adds `text` to be redacted in every context, regardless of its length. */
  addUnconditionalSecret(text: string): void {
    const existing = this.#matchersBySecret.get(text);
    if (text) this.#storeMatcher(existing instanceof SecretMatcher ? existing : new SecretMatcher(text));
  }

  #storeMatcher(matcher: Matcher): void {
    // A secret that is added again is still in use, so it becomes the newest.
    this.#matchersBySecret.delete(matcher.secret);
    this.#matchersBySecret.set(matcher.secret, matcher);
    for (const oldest of this.#matchersBySecret.keys()) {
      if (this.#matchersBySecret.size <= this.#capacity) break;
      this.#matchersBySecret.delete(oldest);
    }
    this.#sortedMatchers = [...this.#matchersBySecret.values()].sort((a, b) => b.secret.length - a.secret.length);
  }

  /** Also redacts the current and future secrets of `other`. */
  includeRedactor(other: Redactor): void {
    this.#linkedRedactors ??= new Set();
    this.#linkedRedactors.add(other);
  }

  /** Copies the secrets of `source` and its included redactors, but not those of its parent. */
  copySecretsFrom(source: Redactor): void {
    for (const redactor of [source, ...(source.#linkedRedactors ?? [])]) {
      for (const [secret, matcher] of redactor.#matchersBySecret) {
        if (!this.#matchersBySecret.has(secret)) this.#storeMatcher(matcher);
      }
    }
  }

  /** Adds a value sent under `name`. Unless `isCertain`, a short value may be data, such as a project key. */
  addNamedSecret(name: string, secret: string, isCertain = false, prefix = ""): void {
    this.addSecret(secret, prefix ? [name, prefix] : [name], isCertain || isSecretName(name) ? "everywhere" : "labels");
  }

  /** A `password` that is a substring of `username` occurs in ordinary data, so its scope is narrower. */
  addPassword(username: string, password: string | undefined): void {
    if (!password) return;
    this.addSecret(password, username ? [`${username}:`] : [], username.includes(password) ? "names" : "everywhere");
  }

  /** `value` may be a scheme such as `Bearer` followed by the secret, or a list of cookies. */
  addHeader(name: string, value: string, isCertain = false): void {
    if (name === "cookie") {
      for (const cookie of value.split(";")) {
        const [key = "", ...rest] = cookie.trim().split("=");
        const secret = (rest.length > 0 ? rest.join("=") : key).trim();
        // Even in a header that is certainly secret, a short cookie may be a preference.
        const isKnownSecret = isCertain && secret.length >= MIN_UNAMBIGUOUS_SECRET_LENGTH;
        if (isKnownSecret || isLikelySecret(key, secret) || isSecretCookie(key, secret))
          this.addNamedSecret(key, secret);
      }
      return;
    }
    const hasScheme = name.endsWith("authorization") || /^(bearer|token|basic) /i.test(value);
    const secret = hasScheme ? value.replace(/^\S+ +/, "") : value;
    this.addNamedSecret(name, secret, isCertain || hasScheme, value.slice(0, value.length - secret.length));
    if (/^basic /i.test(value)) {
      const [username = "", ...password] = Buffer.from(secret, "base64").toString().split(":");
      this.addBasicCredentials(username, password.join(":"));
    }
  }

  /** Adds a Basic pair and returns it in base64. If `password` is a placeholder, `username` is the secret. */
  addBasicCredentials(username: string, password: string): string {
    const pair = Buffer.from(`${username}:${password}`).toString("base64");
    this.addUnconditionalSecret(pair);
    if (password.length > 1) this.addPassword(username, password);
    else this.addSecret(username);
    return pair;
  }

  get maxSecretLength(): number {
    return this.#listMatchers().reduce((maxLength, { secret }) => Math.max(maxLength, secret.length), 0);
  }

  #listMatchers(): Matcher[] {
    const matchers = this.#parent ? [...this.#sortedMatchers, ...this.#parent.#listMatchers()] : this.#sortedMatchers;
    if (!this.#linkedRedactors) return matchers;
    const included = [...this.#linkedRedactors].flatMap((other) => other.#listMatchers());
    return [...matchers, ...included].sort((a, b) => b.secret.length - a.secret.length);
  }

  redact(text: string): string {
    return this.#listMatchers().reduce(
      (result, matcher) => matcher.replaceMatches(result, REDACTION_PLACEHOLDER),
      text,
    );
  }

  redactHeader(name: string, value: string): string {
    return this.#isShortSecretAt(value, `${name}:`, name.length + 1) ? REDACTION_PLACEHOLDER : this.redact(value);
  }

  /** Whether `value` equals a short secret that is redacted at `position` in `text`. */
  #isShortSecretAt(value: string, text: string, position: number): boolean {
    if (value.length >= MIN_UNAMBIGUOUS_SECRET_LENGTH) return false;
    return this.#listMatchers().some(
      (matcher) =>
        matcher instanceof ShortSecretMatcher && matcher.secret === value && matcher.isRedactedAt(text, position),
    );
  }

  /** Redacts JSON or JSON Lines, preserving validity. A number that contains a secret becomes a string. */
  redactJson(json: string): string {
    if (this.maxSecretLength === 0) return json;
    if (this.redact(json) === json && !ESCAPED_ALPHANUMERIC_PATTERN.test(json)) return json;
    return json.replace(JSON_SCALAR_PATTERN, (scalar, position) => this.#redactScalar(scalar, json, position));
  }

  #redactScalar(scalar: string, json: string, position: number): string {
    let text: string;
    try {
      text = scalar.startsWith('"') ? JSON.parse(scalar) : scalar;
    } catch {
      return this.redact(scalar);
    }
    const start = scalar.startsWith('"') ? position + 1 : position;
    const redacted = this.#isShortSecretAt(text, json, start) ? REDACTION_PLACEHOLDER : this.redact(text);
    return redacted === text ? scalar : JSON.stringify(redacted);
  }

  /** Binary data is never modified, so the caller withholds `bytes` if this returns true. */
  containsSecret(bytes: Uint8Array): boolean {
    // An ordinary word does not justify withholding a file: many manuals contain `password=admin`.
    const matchers = this.#listMatchers().filter(
      (matcher) => matcher instanceof SecretMatcher || matcher.scope === "everywhere",
    );
    if (matchers.length === 0) return false;
    const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    const text = buffer.toString("latin1");
    if (matchers.some((matcher) => matcher.replaceMatches(text, REDACTION_PLACEHOLDER) !== text)) return true;
    // Without its last byte, ASCII text in UTF-16 is found in either byte order.
    return matchers.some(({ secret }) => buffer.includes(Buffer.from(secret, "utf16le").subarray(0, -1)));
  }
}

/** The maximum size of one escaped character. */
const MAX_ESCAPE_BYTES = 10;

/** Returns the maximum size of a secret in any searched encoding. */
export function getMaxSecretBytes(redactor: Redactor): number {
  return redactor.maxSecretLength * MAX_ESCAPE_BYTES;
}

/** Scans a stream for secrets and `additionalText`. It retains each chunk's tail, as a match may span two chunks. */
export class SecretScanner {
  readonly #redactor: Redactor;
  readonly #additionalText: string | undefined;
  #tail: Buffer = Buffer.alloc(0);

  constructor(redactor: Redactor, additionalText?: string) {
    this.#redactor = redactor;
    this.#additionalText = additionalText;
  }

  scanChunk(chunk: Buffer): boolean {
    const text = this.#additionalText;
    const overlap = Math.max(getMaxSecretBytes(this.#redactor), text?.length ?? 0);
    if (overlap === 0) return false;
    const boundary = Buffer.concat([this.#tail, chunk.subarray(0, overlap)]);
    this.#tail = (chunk.length > overlap ? chunk : boundary).subarray(-overlap);
    return [boundary, chunk].some(
      (bytes) => this.#redactor.containsSecret(bytes) || (text !== undefined && bytes.includes(text)),
    );
  }
}

/** `text` may be JSON, in which a secret can have additional escapes. */
export function redactFileText(text: string, secrets: Redactor): string {
  return secrets.redact(secrets.redactJson(text));
}
