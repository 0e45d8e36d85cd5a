import {
  type AuthConfig,
  BEARER_SCHEME,
  isKeyName,
  type KeyScheme,
  type OAuthFlow,
  type OAuthGrant,
  type SecurityScheme,
  usesAuthorizationHeader,
} from "../core/catalog/auth.ts";
import { SettingError, type Settings } from "../core/settings/settings.ts";
import { isHeaderName } from "../http/headers.ts";
import type { Redactor } from "../redaction/redactor.ts";
import {
  type Credential,
  createBasicCredential,
  createKeyCredential,
  createPrefixedCredentials,
  hasAuthSchemePrefix,
} from "./credential.ts";
import type { LoginSession } from "./login-endpoint.ts";
import type { AuthTarget } from "./strategy.ts";
import type { TokenFormat } from "./token-format-strategy.ts";

/** Parses `AUTH_SCHEME`, which names a declared scheme or defines a new one. */
function readAuthScheme(declared: SecurityScheme[], settings: Settings): SecurityScheme | undefined {
  const text = settings.getString("AUTH_SCHEME");
  if (text === undefined) return undefined;
  const all: SecurityScheme[] = [
    ...declared,
    BEARER_SCHEME,
    { type: "basic", name: "basic" },
    { type: "digest", name: "digest" },
  ];
  const match =
    all.find(({ name }) => name === text) ?? all.find(({ name }) => name.toLowerCase() === text.toLowerCase());
  if (match) return match;

  const [, location, key = ""] = /^(header|query|cookie): *(.+)$/i.exec(text) ?? [];
  if (location && isHeaderName(key)) {
    return { type: "key", name: text, in: location.toLowerCase() as KeyScheme["in"], key, prefixes: [""] };
  }
  const choices = [...new Set(all.map(({ name }) => name)), "header:NAME", "query:NAME", "cookie:NAME"].join(", ");
  throw new SettingError(`${settings.getVariableName("AUTH_SCHEME")} must be one of ${choices}, not "${text}".`);
}

/** Returns `TOKEN_PREFIX`, including any separating space. */
function readTokenPrefix(scheme: SecurityScheme, settings: Settings): string | undefined {
  const text = settings.getString("TOKEN_PREFIX");
  if (text === undefined) {
    // Hosts pass empty strings for unset settings, so one means "none" only if the prefix was inferred.
    const isBlank = settings.getRaw("TOKEN_PREFIX") !== undefined;
    const wasGuessed = scheme.type === "key" && scheme.prefixes.length > 1 && scheme.prefixes.includes("");
    return isBlank && wasGuessed ? "" : undefined;
  }
  if (text.toLowerCase() === "none") return "";
  return /[=:_-]$/.test(text) ? text : `${text} `;
}

function deduplicate<Item>(items: Item[], getCredential: (item: Item) => Credential): Item[] {
  const groups = Map.groupBy(items, (item) => JSON.stringify(getCredential(item)));
  return Array.from(groups.values(), ([first]) => first as Item);
}

const MAX_LOGIN_TOKEN_FORMAT_COUNT = 4;
/** Django REST Framework's tokens, whose specs omit the required `Token` prefix. */
const DJANGO_TOKEN_PATTERN = /^([\da-f]{40}|[\da-f]{64})$/;

/** The spec's security schemes, restricted by `AUTH_SCHEME` and `TOKEN_PREFIX`. */
export class AuthSchemes {
  /** Most likely first. */
  readonly all: SecurityScheme[];
  readonly preferred: SecurityScheme;
  /** Whether `AUTH_SCHEME` or `TOKEN_PREFIX` is set. */
  readonly isConfigured: boolean;
  /** The declared schemes that require a hook. Empty if `AUTH_SCHEME` selects another. */
  readonly unsupportedNames: string[];
  readonly #auth: AuthConfig;
  readonly #tokenPrefix: string | undefined;
  readonly #settings: Settings;

  constructor(auth: AuthConfig, settings: Settings) {
    const selected = readAuthScheme(auth.schemes, settings);
    this.all = selected ? [selected] : auth.schemes;
    this.preferred = this.all[0] ?? BEARER_SCHEME;
    this.#tokenPrefix = readTokenPrefix(this.preferred, settings);
    this.#auth = auth;
    this.unsupportedNames = selected ? [] : (auth.unsupportedSchemes ?? []);
    this.#settings = settings;
    this.isConfigured = selected !== undefined || this.#tokenPrefix !== undefined;
  }

  /** Whether the `TOKEN_FOR_…` setting of `scheme` is set. */
  hasOwnKey(scheme: SecurityScheme): boolean {
    return scheme.type === "key" && Boolean(scheme.setting && this.#settings.getString(scheme.setting));
  }

  /** Returns the schemes for which a login may return a value besides its token and its cookies. */
  listLoginKeySchemes(): KeyScheme[] {
    return this.#auth.schemes
      .filter((scheme) => scheme.type === "key")
      .filter((scheme) => scheme.in !== "cookie" && !usesAuthorizationHeader(scheme) && !this.hasOwnKey(scheme));
  }

  /** Returns the formats for a login's `token`: declared ones (cookies last), then conventional ones. */
  listLoginTokenFormats(
    token: string,
    { tokenHeader, suppliedSchemes }: LoginSession,
    redactor: Redactor,
  ): Credential[] {
    const bareToken = token.replace(/^\S+ /, "");
    const usable = this.all.filter((scheme) =>
      scheme.type === "key" ? !this.hasOwnKey(scheme) && !suppliedSchemes.includes(scheme) : scheme.type === "oauth2",
    );
    const preferred = usable.filter((scheme) => this.isConfigured || (scheme.type === "key" && scheme.in !== "cookie"));
    const declared = [...new Set([...usable.filter(usesAuthorizationHeader), ...preferred, ...usable])]
      .flatMap((scheme) => this.listFormatsForScheme(scheme, bareToken, redactor))
      .map(({ credential }) => credential);
    if (this.isConfigured && declared.length > 0) return declared;

    const prefixes = DJANGO_TOKEN_PATTERN.test(token) ? ["Token", "Bearer"] : ["Bearer", "Token"];
    const formats = prefixes.map((prefix) => createKeyCredential(BEARER_SCHEME, `${prefix} ${bareToken}`));
    if (bareToken !== token) formats.unshift(createKeyCredential(BEARER_SCHEME, token));
    if (tokenHeader && tokenHeader !== "authorization") {
      formats.unshift(createKeyCredential({ ...BEARER_SCHEME, key: tokenHeader }, token));
    }
    if (!this.#auth.assumed) formats.unshift(...declared);
    return deduplicate(formats, (format) => format).slice(0, MAX_LOGIN_TOKEN_FORMAT_COUNT);
  }

  /** Returns the names of the schemes in the `security` that applies to `target`. */
  listDeclaredNames({ operation }: AuthTarget): string[] {
    return (operation?.security ?? this.#auth.security ?? []).flat();
  }

  listSchemeNames(type: SecurityScheme["type"]): string[] {
    return this.all.filter((scheme) => scheme.type === type).map(({ name }) => name);
  }

  /** Returns the spec's flow for `grant`, or one implied by `TOKEN_URL` or `AUTHORIZATION_URL`. */
  findOAuthFlow(grant: OAuthGrant): OAuthFlow | undefined {
    const configuredUrl = this.#settings.getUrl(grant === "authorization_code" ? "AUTHORIZATION_URL" : "TOKEN_URL");
    for (const scheme of this.all) {
      if (scheme.type === "oauth2" && scheme.flows[grant]) return scheme.flows[grant];
    }
    return configuredUrl && { scopes: [] };
  }

  /** Returns the candidate formats of `token`, most likely first, and adds it to `redactor`. */
  listTokenFormats(token: string, redactor: Redactor): TokenFormat[] {
    // A prefix implies `Authorization`, so no other location is tried.
    if (hasAuthSchemePrefix(token) || this.#tokenPrefix !== undefined) {
      const inAuthorization = this.all.filter(usesAuthorizationHeader).find(({ type }) => type !== "basic");
      return this.listFormatsForScheme(inAuthorization ?? this.preferred, token, redactor);
    }
    // Basic is never an alternative: a failed attempt counts as a wrong password, which can lock an account.
    const isAlternative = (scheme: SecurityScheme): boolean =>
      scheme.type === "key" ? !this.hasOwnKey(scheme) && isKeyName(scheme.key) : scheme.type === "oauth2";
    const schemes = [this.preferred, ...this.all.slice(1).filter(isAlternative)];
    const formats = schemes.flatMap((scheme) => this.listFormatsForScheme(scheme, token, redactor));
    return deduplicate(formats, ({ credential }) => credential);
  }

  listFormatsForScheme(scheme: SecurityScheme, token: string, redactor: Redactor): TokenFormat[] {
    if (scheme.type === "basic" && !hasAuthSchemePrefix(token) && this.#tokenPrefix === undefined) {
      const [username = "", ...password] = token.split(":");
      return [{ schemeName: scheme.name, credential: createBasicCredential(username, password.join(":"), redactor) }];
    }
    if (scheme.type === "digest" && /^\S*:/.test(token)) {
      const names = this.#settings.formatVariableNames("USERNAME", "PASSWORD");
      throw new SettingError(`The scheme "${scheme.name}" is Digest, which takes ${names}, not a name:password token.`);
    }
    // OAuth tokens and prefixed tokens are sent in `Authorization`, as bearer tokens are.
    const keyScheme = scheme.type === "key" ? scheme : BEARER_SCHEME;
    const prefixes = this.#tokenPrefix === undefined ? keyScheme.prefixes : [this.#tokenPrefix];
    if (usesAuthorizationHeader(keyScheme) && hasAuthSchemePrefix(token)) redactor.addHeader("authorization", token);
    else redactor.addSecret(token, [keyScheme.key, ...prefixes.filter(Boolean)]);
    const credentials = createPrefixedCredentials(keyScheme, token, prefixes);
    return credentials.map((credential) => ({ schemeName: scheme.name, credential }));
  }
}
