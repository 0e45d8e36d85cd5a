// Verifies callers' access tokens as an OAuth 2.1 resource server: JWTs signed by one issuer, for this server.
import { getOAuthProtectedResourceMetadataUrl } from "@modelcontextprotocol/server";
import { createRemoteJWKSet, customFetch, errors, type JWTVerifyGetKey, jwtVerify } from "jose";
import { SettingError, type Settings } from "../../core/settings/settings.ts";
import { isLoopback } from "../../core/utils/http-url.ts";
import { explainNetworkError, HttpAgents } from "../../http/agents.ts";
import { fetchOAuthMetadata, MetadataNotFoundError } from "../../http/oauth-metadata.ts";
import { HttpError, logHttpEvent } from "./errors.ts";
import { findBearerTokenError } from "./token-type.ts";

const DISCOVERY_TIMEOUT_MS = 5_000;
const CLOCK_SKEW_SECONDS = 5;

function requireHttps(url: URL, label: string): URL {
  if (url.protocol === "https:" || isLoopback(url.hostname)) return url;
  throw new SettingError(`${label} must use https, or a network attacker could read tokens or forge signing keys.`);
}

/** Reads the URL in `field` of the issuer's metadata (RFC 8414, then OpenID Connect Discovery). */
async function discoverEndpoint(agents: HttpAgents, issuer: string, field: string): Promise<URL> {
  const { origin, pathname } = new URL(issuer);
  const path = pathname.replace(/\/$/, "");
  const paths = [`/.well-known/oauth-authorization-server${path}`, `${path}/.well-known/openid-configuration`];
  let outage: unknown;
  for (const url of paths.map((metadataPath) => new URL(origin + metadataPath))) {
    const metadata = await fetchOAuthMetadata(agents, url, AbortSignal.timeout(DISCOVERY_TIMEOUT_MS)).catch((error) => {
      if (!(error instanceof MetadataNotFoundError)) outage ??= error;
    });
    if (!metadata || typeof metadata[field] !== "string") continue;
    if (metadata.issuer !== issuer) throw new Error(`The metadata's issuer is ${metadata.issuer}, not ${issuer}.`);
    return requireHttps(new URL(metadata[field]), `The issuer's ${field}`);
  }
  throw outage ?? new Error(`${issuer} has no metadata that names its ${field}.`);
}

export class AccessTokenVerifier {
  /** The protected resource metadata (RFC 9728). */
  readonly metadata: object;
  /** The `WWW-Authenticate` parameters that refer a client to `metadata`. */
  readonly challengeParameters: string[];
  readonly #issuer: string;
  readonly #audience: string;
  readonly #scopes: string[];
  readonly #jwksUrl: URL | undefined;
  readonly #settings: Settings;
  readonly #agents: HttpAgents;
  #tokenUrlPromise: Promise<URL> | undefined;
  #keySet: Promise<JWTVerifyGetKey> | undefined;

  /** `resource` is the URL of `/mcp` that callers use. */
  constructor(settings: Settings, resource: URL) {
    requireHttps(settings.getUrl("HTTP_OAUTH_ISSUER") as URL, settings.getVariableName("HTTP_OAUTH_ISSUER"));
    const jwksUrl = settings.getUrl("HTTP_OAUTH_JWKS_URL");
    this.#jwksUrl = jwksUrl && requireHttps(jwksUrl, settings.getVariableName("HTTP_OAUTH_JWKS_URL"));
    this.#settings = settings;
    this.#agents = new HttpAgents(settings);
    this.#issuer = settings.getString("HTTP_OAUTH_ISSUER") as string;
    this.#audience = settings.getString("HTTP_OAUTH_AUDIENCE") ?? resource.href;
    this.#scopes = settings.getList("HTTP_OAUTH_SCOPES");
    this.challengeParameters = [`resource_metadata="${getOAuthProtectedResourceMetadataUrl(resource)}"`];
    if (this.#scopes.length > 0) this.challengeParameters.push(`scope="${this.#scopes.join(" ")}"`);
    this.metadata = {
      resource: resource.href,
      authorization_servers: [this.#issuer],
      bearer_methods_supported: ["header"],
      ...(this.#scopes.length > 0 && { scopes_supported: this.#scopes }),
    };
  }

  /** `expiresAt` is in milliseconds since the epoch. Throws an `HttpError` without a challenge header. */
  async verifyToken(token: string): Promise<{ subject: string; expiresAt: number }> {
    const { payload, protectedHeader } = await jwtVerify(token, this.#findKey, {
      issuer: this.#issuer,
      audience: this.#audience,
      requiredClaims: ["exp"],
      clockTolerance: CLOCK_SKEW_SECONDS,
    }).catch((error: Error) => {
      throw error instanceof HttpError ? error : new HttpError(401, `The access token is not valid: ${error.message}.`);
    });
    const problem = findBearerTokenError(protectedHeader, payload, this.#audience);
    if (problem) throw new HttpError(401, `The token is not a bearer access token: ${problem}.`);

    const subject = payload.sub ?? payload.client_id;
    if (typeof subject !== "string") throw new HttpError(401, "The access token has neither sub nor client_id.");
    const granted = [payload.scope ?? payload.scp ?? []].flat().join(" ").split(" ");
    const missing = this.#scopes.filter((scope) => !granted.includes(scope));
    if (missing.length > 0) throw new HttpError(403, `The access token lacks the scope ${missing.join(", ")}.`);
    return { subject, expiresAt: (payload.exp as number) * 1000 };
  }

  readonly getTokenUrl = async (): Promise<string> => {
    try {
      this.#tokenUrlPromise ??= discoverEndpoint(this.#agents, this.#issuer, "token_endpoint");
      return (await this.#tokenUrlPromise).href;
    } catch (error) {
      this.#tokenUrlPromise = undefined;
      const cause = explainNetworkError(error, this.#settings);
      const name = this.#settings.getVariableName("TOKEN_URL");
      throw new Error(`The issuer's token endpoint was not found (${cause}). Set ${name} to its URL.`);
    }
  };

  async #createKeySet(): Promise<JWTVerifyGetKey> {
    const url = this.#jwksUrl ?? (await discoverEndpoint(this.#agents, this.#issuer, "jwks_uri"));
    return createRemoteJWKSet(url, {
      [customFetch]: async (_url, { signal }) => Response.json(await fetchOAuthMetadata(this.#agents, url, signal)),
    });
  }

  /** An issuer outage is a 503, because a 401 would make the caller discard a valid token. */
  readonly #findKey: JWTVerifyGetKey = async (header, token) => {
    try {
      this.#keySet ??= this.#createKeySet().catch((error) => {
        this.#keySet = undefined;
        throw error;
      });
      const keySet = await this.#keySet;
      return await keySet(header, token);
    } catch (error) {
      const tokenErrors = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];
      if (tokenErrors.some((errorClass) => error instanceof errorClass)) throw error;
      const cause = explainNetworkError(error, this.#settings);
      logHttpEvent("error", { message: `The issuer's keys could not be read: ${cause}` });
      throw new HttpError(503, "The issuer's keys could not be read. Try again.", { "retry-after": "5" });
    }
  };
}
