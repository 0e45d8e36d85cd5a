// The client requests of OAuth 2 (RFC 6749). OAuth libraries reject the responses of many real servers, whose
// `token_type` or ID token is nonstandard, and they require an issuer, which a spec does not declare.

import type { OAuthFlow } from "../core/catalog/auth.ts";
import { CallError, formatExcerpt } from "../core/errors.ts";
import { MB } from "../core/utils/bytes.ts";
import { parseHttpUrl } from "../core/utils/http-url.ts";
import { URL_ENCODED } from "../core/utils/media-type.ts";
import { toRecord, type UnknownRecord } from "../core/utils/records.ts";
import { explainNetworkError } from "../http/agents.ts";
import type { HeaderRecord } from "../http/headers.ts";
import { fetchOAuthMetadata, OAUTH_REQUEST_HEADERS } from "../http/oauth-metadata.ts";
import type { NameValuePair } from "../http/query.ts";
import { type HttpResponse, parseJsonOrText } from "../http/response.ts";
import { createReadOptions } from "../http/serialized-request.ts";
import { Redactor } from "../redaction/redactor.ts";
import { collectScalarFields } from "./login-messages.ts";
import type { OAuthTokens } from "./login-store.ts";
import { computeRefreshTime, LoginFailureError } from "./refresh.ts";
import type { AuthServices } from "./services.ts";
import { isWebPage } from "./strategy.ts";

export const TOKEN_REQUEST_TIMEOUT_MS = 20_000;
const JSON_TYPE = "application/json";

/** The fields of a token request. Undefined values are omitted. */
export type GrantFields = Record<string, string | undefined>;

interface TokenRequest {
  url: URL;
  grant: GrantFields;
  clientId: string | undefined;
  /** One timeout covers every attempt. */
  signal: AbortSignal;
}

/** RFC 6749 requires a form, and Basic with a percent-encoded id and secret. Many servers accept only another format. */
interface RequestFormat {
  mediaType: string;
  clientAuth: "basic" | "body" | "unencodedBasic";
}

interface TokenResponse extends HttpResponse {
  fields: UnknownRecord;
  tokens?: OAuthTokens;
}

/** Also accepts a form, names such as `accessToken` and `token`, and a wrapper such as `data`. */
function parseTokenResponse(response: HttpResponse): TokenResponse {
  const body = parseJsonOrText(response.bytes);
  const isForm = typeof body === "string" && /^\w+=\S*$/.test(body);
  const fields = isForm ? Object.fromEntries(new URLSearchParams(body)) : toRecord(body);
  const scalars = response.status < 300 ? collectScalarFields(fields) : [];
  const token = scalars.find(({ name }) => name === "accesstoken") ?? scalars.find(({ name }) => name === "token");
  const accessToken = token?.value.replace(/^bearer /i, "") ?? "";
  if (!/^[!-~]+$/.test(accessToken)) return { ...response, fields };
  const getSibling = (key: string) =>
    scalars.find(({ name, parent }) => name === key && parent === token?.parent)?.value;
  const renewAt = computeRefreshTime(getSibling("expiresin"));
  return {
    ...response,
    fields,
    tokens: { accessToken, refreshToken: getSibling("refreshtoken") || undefined, renewAt },
  };
}

function parseServerUrl(text: string): URL {
  const url = parseHttpUrl(text);
  if (url) return url;
  throw new CallError(`The authorization server's URL, ${formatExcerpt(text)}, is not an http or https URL.`);
}

/** Whether an error response may concern how the client secret was sent, rather than `grant`. */
function isPossibleClientAuthError({ status, fields, tokens }: TokenResponse, grant: GrantFields): boolean {
  if (tokens || status >= 500 || status === 429 || status === 415) return false;
  // A wrong password must not be sent twice, so the error must mention the client.
  if (grant.password !== undefined) return /client/i.test(JSON.stringify(fields));
  const isGrantError = fields.error === "invalid_grant" && grant.grant_type !== "client_credentials";
  return !isGrantError && fields.error !== "invalid_scope";
}

/** A server that cannot parse the body reports its media type, or that `grant_type` is missing. */
function isMediaTypeError({ status, fields }: TokenResponse): boolean {
  const isParseError = fields.error !== "invalid_grant" && /json|grant.?type/i.test(JSON.stringify(fields));
  return status === 415 || ([400, 422].includes(status) && isParseError);
}

export class AuthorizationServer {
  readonly #services: AuthServices;
  readonly #redactor: Redactor;
  /** The format that last succeeded, which is tried first. */
  #preferredFormat: RequestFormat = { mediaType: URL_ENCODED, clientAuth: "basic" };

  constructor(services: AuthServices, redactor: Redactor) {
    this.#services = services;
    this.#redactor = redactor;
  }

  getScope(flow: OAuthFlow): string | undefined {
    const scope = this.#services.settings.getList("SCOPES").join(" ") || flow.scopes.join(" ");
    return scope === "" || scope === "none" ? undefined : scope;
  }

  /** Precedence: settings, the spec, OpenID discovery. */
  async resolveEndpoints(flow: OAuthFlow) {
    const { settings, baseUrls } = this.#services;
    const tokenOverride = settings.getUrl("TOKEN_URL")?.href;
    const authorizationOverride = settings.getUrl("AUTHORIZATION_URL")?.href;
    let metadata: UnknownRecord = {};
    if (flow.discoveryUrl && !(tokenOverride && authorizationOverride)) {
      metadata = await this.#discoverMetadata(flow.discoveryUrl).catch((error) => {
        // `TOKEN_URL` suffices for token requests, and `login` reports a missing `AUTHORIZATION_URL`.
        if (tokenOverride) return {};
        throw error;
      });
    }

    const resolveUrl = (url: unknown) => (typeof url === "string" ? baseUrls.resolveSpecUrl(url) : undefined);
    const tokenUrl = tokenOverride ?? resolveUrl(flow.tokenUrl ?? metadata.token_endpoint);
    if (!tokenUrl) throw new CallError(`The spec declares no token URL. Set ${settings.getVariableName("TOKEN_URL")}.`);
    return {
      tokenUrl,
      authorizationUrl: authorizationOverride ?? resolveUrl(flow.authorizationUrl ?? metadata.authorization_endpoint),
      refreshUrl: tokenOverride ?? resolveUrl(flow.refreshUrl) ?? tokenUrl,
    };
  }

  async #discoverMetadata(discoveryUrl: string): Promise<UnknownRecord> {
    const { settings, baseUrls, transport } = this.#services;
    const url = parseServerUrl(baseUrls.resolveSpecUrl(discoveryUrl));
    return fetchOAuthMetadata(transport.agents, url, AbortSignal.timeout(TOKEN_REQUEST_TIMEOUT_MS)).catch((error) => {
      throw new CallError(`OpenID discovery at ${url.host} failed: ${explainNetworkError(error, settings)}.`);
    });
  }

  /** `refreshToken` remains in use unless the response replaces it (RFC 6749, 6). */
  async refreshTokens(url: string, refreshToken: string, clientId: string | undefined, hint: string) {
    this.#redactor.addSecret(refreshToken);
    const grant = { grant_type: "refresh_token", refresh_token: refreshToken };
    const tokens = await this.requestTokens(url, grant, clientId, hint);
    return { ...tokens, refreshToken: tokens.refreshToken ?? refreshToken };
  }

  /** `hint` is appended to the error if the server rejects `grant`. */
  async requestTokens(tokenUrl: string, grant: GrantFields, clientId: string | undefined, hint: string) {
    const url = parseServerUrl(tokenUrl);
    const request = { url, grant, clientId, signal: AbortSignal.timeout(TOKEN_REQUEST_TIMEOUT_MS) };
    const { mediaType } = this.#preferredFormat;
    let response = await this.#negotiateClientAuth(request, mediaType);
    if (isMediaTypeError(response)) {
      const retry = await this.#negotiateClientAuth(request, mediaType === URL_ENCODED ? JSON_TYPE : URL_ENCODED);
      if (!isMediaTypeError(retry)) response = retry;
    }
    if (!response.tokens) throw this.#createTokenError(request, response, hint);
    return response.tokens;
  }

  /** Tries each distinct way to send the client secret, until the response no longer concerns it. */
  async #negotiateClientAuth(request: TokenRequest, mediaType: string): Promise<TokenResponse> {
    const { clientId, grant } = request;
    const secret = this.#services.settings.getString("CLIENT_SECRET");
    const methods = new Set([this.#preferredFormat.clientAuth]);
    if (clientId && secret) methods.add("basic").add("body");
    if (clientId && secret && encodeURIComponent(clientId + secret) !== clientId + secret)
      methods.add("unencodedBasic");
    let response!: TokenResponse;
    for (const clientAuth of methods) {
      response = await this.#sendGrant(request, { mediaType, clientAuth });
      if (response.tokens) this.#preferredFormat = { mediaType, clientAuth };
      if (!isPossibleClientAuthError(response, grant)) break;
    }
    return response;
  }

  #createTokenError({ url, grant }: TokenRequest, response: TokenResponse, hint: string): CallError {
    const { status, fields } = response;
    const description = fields.error_description ?? fields.detail ?? fields.message;
    const details = [fields.error, description].filter((text) => typeof text === "string");
    const redactor = new Redactor(this.#redactor);
    redactor.addSecret(grant.subject_token);
    const reason = formatExcerpt(redactor.redact([status, ...details].join(": ")), 300);
    const message = `The authorization server at ${url.host} returned no token (${reason}).`;
    if (status >= 500 || status === 429 || status === 408) return new CallError(message);
    if (status < 300 || status >= 400) return new LoginFailureError(message, hint, !isWebPage(response));
    const setting = this.#services.settings.getVariableName("TOKEN_URL");
    return new CallError(`${message} Secrets do not follow a redirect, so set ${setting} to the final URL.`);
  }

  async #sendGrant({ url, grant, clientId, signal }: TokenRequest, { mediaType, clientAuth }: RequestFormat) {
    const { settings, sendDirectRequest } = this.#services;
    const secret = settings.getString("CLIENT_SECRET");
    const headers: HeaderRecord = { ...OAUTH_REQUEST_HEADERS, "content-type": mediaType };
    const form: GrantFields = { ...grant, audience: settings.getString("AUDIENCE") };
    if (clientAuth === "body" || !clientId || !secret) {
      Object.assign(form, { client_id: clientId, client_secret: secret });
    } else {
      const encode = clientAuth === "basic" ? encodeURIComponent : String;
      const pair = this.#redactor.addBasicCredentials(encode(clientId), encode(secret));
      headers.authorization = `Basic ${pair}`;
    }
    const pairs = Object.entries(form).filter((pair): pair is NameValuePair => pair[1] !== undefined);
    const body = Buffer.from(mediaType === JSON_TYPE ? JSON.stringify(form) : new URLSearchParams(pairs).toString());
    const response = await sendDirectRequest({
      outgoing: { method: "POST", origin: url.origin, path: url.pathname + url.search, headers, body },
      getReadOptions: () => createReadOptions(MB, signal),
      formatNetworkError: (cause) => `The token request to ${url.host} failed: ${cause}.`,
    });
    return parseTokenResponse(response);
  }
}
