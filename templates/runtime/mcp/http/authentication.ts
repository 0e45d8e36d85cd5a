import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { LRUCache } from "lru-cache";
import { SettingError, type Settings } from "../../core/settings/settings.ts";
import type { Caller } from "../../runs/runner.ts";
import { HttpError } from "./errors.ts";
import type { ListenAddress } from "./listen-address.ts";
import type { AccessTokenVerifier } from "./oauth.ts";

const MAX_CALLER_COUNT = 10_000;

/** Rejects the settings under which a caller could act with permissions other than its own. */
function assertTokenExchangeSettings(settings: Settings): void {
  const name = settings.getVariableName("HTTP_TOKEN_EXCHANGE");
  const missing = (["HTTP_OAUTH_ISSUER", "CLIENT_ID"] as const).filter((setting) => !settings.getString(setting));
  if (missing.length > 0) throw new SettingError(`${name} needs ${settings.formatVariableNames(...missing)}.`);
  for (const setting of ["HTTP_TOKEN", "HTTP_CREDENTIAL_HEADER"] as const) {
    const message = `Under ${name} every caller presents an access token, so remove ${settings.getVariableName(setting)}.`;
    if (settings.getString(setting)) throw new SettingError(message);
  }
}

/** Maps each header in which callers send their own credential to the settings of that credential's API. */
function readCredentialHeaders(apiSettings: Settings[]): Map<string, Settings> {
  const headers = new Map<string, Settings>();
  for (const settings of apiSettings) {
    const header = settings.getString("HTTP_CREDENTIAL_HEADER")?.toLowerCase();
    if (header === undefined) continue;
    const name = settings.getVariableName("HTTP_CREDENTIAL_HEADER");
    if (!/^[\w-]+$/.test(header) || header === "authorization" || header === "cookie") {
      throw new SettingError(`${name} must name a header of its own, such as X-Api-Credential.`);
    }
    const duplicate = headers.get(header)?.getVariableName("HTTP_CREDENTIAL_HEADER");
    if (duplicate) throw new SettingError(`${duplicate} and ${name} name the same header. Use one header per API.`);
    headers.set(header, settings);
  }
  return headers;
}

/** Identifies the caller of each HTTP request. Authentication cannot be disabled. */
export class CallerAuthenticator {
  /** Set for a loopback server that has no configured authentication. */
  readonly generatedToken: string | undefined;
  verifier: AccessTokenVerifier | undefined;
  readonly #tokenHashes: Buffer[];
  readonly #credentialHeaders: Map<string, Settings>;
  readonly #tokenExchangeApis: Settings[];
  /** Each caller's latest access token, under `HTTP_TOKEN_EXCHANGE`. */
  readonly #latestTokens = new LRUCache<string, string>({ max: MAX_CALLER_COUNT });

  constructor(settings: Settings, address: ListenAddress, apiSettings: Settings[]) {
    this.#tokenExchangeApis = apiSettings.filter((api) => api.getBoolean("HTTP_TOKEN_EXCHANGE"));
    this.#tokenExchangeApis.forEach(assertTokenExchangeSettings);
    const tokens = settings.getList("HTTP_TOKEN");
    const usesOAuth = settings.getString("HTTP_OAUTH_ISSUER") !== undefined;
    if (tokens.length === 0 && !usesOAuth) {
      if (!address.isLoopback) {
        const names = `${settings.getVariableName("HTTP_TOKEN")} or ${settings.getVariableName("HTTP_OAUTH_ISSUER")}`;
        throw new SettingError(`Set ${names} to serve on ${address.host}, which other machines can reach.`);
      }
      this.generatedToken = randomBytes(24).toString("hex");
      tokens.push(this.generatedToken);
    }
    if (usesOAuth && !address.publicUrl && !address.isLoopback) {
      throw new SettingError(`Set ${settings.getVariableName("HTTP_PUBLIC_URL")} to the URL of /mcp that callers use.`);
    }
    this.#tokenHashes = tokens.map((token) => hash("sha256", token, "buffer"));
    this.#credentialHeaders = readCredentialHeaders(apiSettings);
  }

  async authenticateCaller(headers: IncomingHttpHeaders): Promise<Caller> {
    const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
    if (token === undefined) throw this.#addChallengeHeader(new HttpError(401, "Send Authorization: Bearer <token>."));
    const credentials: Caller["credentials"] = new Map();
    for (const [header, { api }] of this.#credentialHeaders) {
      // `null` marks a required credential that the caller did not send.
      const credential = headers[header]?.toString() || null;
      if (credential?.split(" ").at(-1) === token) {
        throw new HttpError(403, `${header} contains your token for this server, which is never sent to the API.`);
      }
      credentials.set(api, credential);
    }
    const tokenHash = hash("sha256", token, "buffer");
    const index = this.#tokenHashes.findIndex((expected) => timingSafeEqual(expected, tokenHash));
    if (index >= 0) {
      // Users who share a token but send different credentials are different callers.
      const values = [...credentials.values()];
      const suffix = values.some(Boolean) ? `:${hash("sha256", [token, ...values].join("\n")).slice(0, 24)}` : "";
      return { caller: `token-${index + 1}${suffix}`, credentials };
    }
    try {
      if (!this.verifier) throw new HttpError(401, "The token is not valid.");
      const { subject, expiresAt } = await this.verifier.verifyToken(token);
      const caller = `oauth:${subject}`;
      // A paused program may outlive the token that started it. It then uses the token that resumed it.
      const getToken = (): string => (Date.now() < expiresAt ? token : (this.#latestTokens.get(caller) ?? token));
      for (const { api } of this.#tokenExchangeApis) {
        this.#latestTokens.set(caller, token);
        credentials.set(api, { getToken, getTokenUrl: this.verifier.getTokenUrl });
      }
      return { caller, credentials };
    } catch (error) {
      if (!(error instanceof HttpError) || error.status === 503) throw error;
      throw this.#addChallengeHeader(error, `error="${error.status === 403 ? "insufficient_scope" : "invalid_token"}"`);
    }
  }

  /** Adds the `WWW-Authenticate` header of RFC 6750, section 3. */
  #addChallengeHeader({ status, message }: HttpError, ...errorParameters: string[]): HttpError {
    const parameters = ['realm="mcp"', ...errorParameters, ...(this.verifier?.challengeParameters ?? [])];
    return new HttpError(status, message, { "www-authenticate": `Bearer ${parameters.join(", ")}` });
  }
}
