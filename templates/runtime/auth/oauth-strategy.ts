import { LRUCache } from "lru-cache";
import { BEARER_SCHEME } from "../core/catalog/auth.ts";
import { CallError } from "../core/errors.ts";
import type { Settings } from "../core/settings/settings.ts";
import { Redactor } from "../redaction/redactor.ts";
import type { AuthorizationServer } from "./authorization-server.ts";
import { createKeyCredential } from "./credential.ts";
import type { OAuthTokens } from "./login-store.ts";
import { RefreshableValue, type Refresher } from "./refresh.ts";
import {
  type AuthStrategy,
  type AuthTarget,
  canResendAfter401,
  formatSettingsHint,
  type SendWithCredential,
  type SubjectToken,
} from "./strategy.ts";

/** Sends an OAuth access token, and refreshes it when it expires or is rejected. */
export function createOAuthStrategy(
  refresh: Refresher<OAuthTokens>,
  redactor: Redactor,
  schemeNames: string[],
  hint: string,
): AuthStrategy {
  const cache = new RefreshableValue<OAuthTokens>(async (previous) => {
    const tokens = await refresh(previous);
    redactor.addSecret(tokens.accessToken);
    redactor.addSecret(tokens.refreshToken);
    return tokens;
  });
  const toCredential = ({ accessToken }: OAuthTokens) => createKeyCredential(BEARER_SCHEME, `Bearer ${accessToken}`);

  async function send(target: AuthTarget, sendWith: SendWithCredential) {
    const tokens = await cache.getValue();
    const response = await sendWith(toCredential(tokens));
    return canResendAfter401(response, target) ? sendWith(toCredential(await cache.getValue(tokens))) : response;
  }
  return { send, schemeNames: [BEARER_SCHEME.name, ...schemeNames], hint };
}

const ACCESS_TOKEN_TYPE = "urn:ietf:params:oauth:token-type:access_token";
const MAX_CALLER_TOKEN_COUNT = 2000;
const MAX_EXCHANGED_SECRET_COUNT = 16;

/** Returns a factory of strategies that exchange an HTTP caller's access token for an API token (RFC 8693). */
export function createTokenExchange(settings: Settings, server: AuthorizationServer, schemeNames: string[]) {
  // Two tokens of one user may have different permissions, so each is exchanged separately.
  const cache = new LRUCache<string, { strategy: AuthStrategy; redactor: Redactor }>({ max: MAX_CALLER_TOKEN_COUNT });
  const rejectionHint = `The API rejected the token issued for this caller, who may lack access to it. ${formatSettingsHint(settings, "AUDIENCE", "SCOPES")}`;

  async function exchangeToken(token: string, subject: SubjectToken): Promise<OAuthTokens> {
    const hint = `The issuer must let this server exchange this caller's token. ${formatSettingsHint(settings, "CLIENT_ID", "CLIENT_SECRET", "AUDIENCE", "SCOPES")}`;
    const grant = {
      grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
      subject_token: token,
      subject_token_type: ACCESS_TOKEN_TYPE,
      requested_token_type: ACCESS_TOKEN_TYPE,
      scope: server.getScope({ scopes: [] }),
    };
    // The spec's token URL is never used, because a caller's token may be sent only to its issuer.
    const url = settings.getUrl("TOKEN_URL")?.href ?? (await subject.getTokenUrl());
    const tokens = await server.requestTokens(url, grant, settings.getSingleLine("CLIENT_ID"), hint);
    if (tokens.accessToken !== token) return tokens;
    throw new CallError(`The issuer returned the caller's own token, which is never sent to the API. ${hint}`);
  }

  function createEntry(token: string, subject: SubjectToken) {
    const redactor = new Redactor(undefined, MAX_EXCHANGED_SECRET_COUNT);
    redactor.addSecret(token);
    return { redactor, strategy: createOAuthStrategy(() => exchangeToken(token, subject), redactor, [], "") };
  }

  return (subject: SubjectToken, programRedactor: Redactor): AuthStrategy => ({
    async send(target, sendWith) {
      const token = subject.getToken();
      const entry = cache.get(token) ?? createEntry(token, subject);
      cache.set(token, entry);
      programRedactor.includeRedactor(entry.redactor);
      return entry.strategy.send(target, sendWith);
    },
    schemeNames: [BEARER_SCHEME.name, ...schemeNames],
    hint: rejectionHint,
  });
}
