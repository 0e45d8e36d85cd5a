// Selects the auth strategy that the operator's settings describe. Add a new strategy here.

import { type LoginOperation, type OAuthFlow, usesAuthorizationHeader } from "../core/catalog/auth.ts";
import type { SettingName } from "../core/settings/definitions.ts";
import { SettingError, type Settings } from "../core/settings/settings.ts";
import { stripQuotes } from "../core/settings/user-paths.ts";
import type { Redactor } from "../redaction/redactor.ts";
import type { AuthorizationServer, GrantFields } from "./authorization-server.ts";
import { type Credential, combineCredentials, createBasicCredential, NO_CREDENTIAL } from "./credential.ts";
import { createExternalTokenStrategy, readTokenFromCommand, readTokenFromFile } from "./external-token-strategy.ts";
import { createLoginEndpoint } from "./login-endpoint.ts";
import type { UserCredentials } from "./login-messages.ts";
import type { OAuthTokens } from "./login-store.ts";
import { createLoginStrategy } from "./login-strategy.ts";
import { createOAuthStrategy } from "./oauth-strategy.ts";
import { createLockoutSafeStrategy, createPasswordStrategy } from "./password-strategy.ts";
import { limitPasswordAttempts, type Refresher } from "./refresh.ts";
import type { AuthSchemes } from "./schemes.ts";
import type { AuthServices } from "./services.ts";
import { type AuthStrategy, formatSettingsHint } from "./strategy.ts";
import { createTokenFormatStrategy } from "./token-format-strategy.ts";

export interface StrategyDependencies extends AuthServices {
  schemes: AuthSchemes;
  login: LoginOperation | undefined;
  commonCredential: Credential;
  authorizationServer: AuthorizationServer;
  /** Receives the secrets of the settings. */
  redactor: Redactor;
  /** Receives tokens that are issued or rotated at run time. */
  tokenRedactor: Redactor;
}

function getTokenSettingName(settings: Settings): SettingName {
  return settings.getString("TOKEN_COMMAND") ? "TOKEN_COMMAND" : "TOKEN";
}

/** A password may begin or end with a space, so only trailing line breaks are removed. */
function readUserCredentials(settings: Settings): UserCredentials {
  const password = settings.getRaw("PASSWORD")?.replace(/[\r\n]+$/, "") ?? "";
  return { username: settings.getSingleLine("USERNAME") ?? "", password };
}

function addSecondCredential(strategy: AuthStrategy, second: Credential, hint: string): AuthStrategy {
  return {
    send: (target, sendWith) => strategy.send(target, (credential) => sendWith(combineCredentials(second, credential))),
    schemeNames: strategy.schemeNames,
    hint,
  };
}

/** If a refresh fails, `grant` is repeated. */
function createGrantStrategy(dependencies: StrategyDependencies, flow: OAuthFlow, grant: GrantFields, hint: string) {
  const { settings, schemes, authorizationServer: server, tokenRedactor } = dependencies;
  const clientId = settings.getSingleLine("CLIENT_ID");
  const refresh: Refresher<OAuthTokens> = async (previous) => {
    const { tokenUrl, refreshUrl } = await server.resolveEndpoints(flow);
    const sendGrant = () => server.requestTokens(tokenUrl, { ...grant, scope: server.getScope(flow) }, clientId, hint);
    if (!previous?.refreshToken) return sendGrant();
    return server.refreshTokens(refreshUrl, previous.refreshToken, clientId, hint).catch(sendGrant);
  };
  const guardedRefresh = grant.grant_type === "password" ? limitPasswordAttempts(refresh) : refresh;
  return createOAuthStrategy(guardedRefresh, tokenRedactor, schemes.listSchemeNames("oauth2"), hint);
}

/** Prefers the login operation. If the API supports both the password flow and Basic, `CLIENT_ID` selects the flow. */
function createUserStrategy(dependencies: StrategyDependencies, user: UserCredentials): AuthStrategy {
  const { settings, schemes, login, commonCredential, tokenRedactor } = dependencies;
  const isHttpSchemeSelected =
    schemes.isConfigured && schemes.all.every(({ type }) => type === "basic" || type === "digest");
  if (login && !isHttpSchemeSelected) {
    const missingName = settings.getVariableName(user.username ? "PASSWORD" : "USERNAME");
    if (!user.username || !user.password) throw new SettingError(`Set ${missingName} too, which signing in needs.`);
    const keySchemes = schemes.listLoginKeySchemes();
    const endpoint = createLoginEndpoint(login, user, dependencies, keySchemes, commonCredential, tokenRedactor);
    const problem = `The API rejected the user of ${settings.formatVariableNames("USERNAME", "PASSWORD")} after signing in.`;
    const hint = `That user may lack access, or ${settings.formatVariableNames("AUTH_SCHEME", "TOKEN_PREFIX")} must specify how to send the token.`;
    return createLoginStrategy(endpoint, schemes, tokenRedactor, `${problem} ${hint}`);
  }

  const hint = formatSettingsHint(settings, "USERNAME", "PASSWORD");
  const basicNames = schemes.listSchemeNames("basic");
  const flow = schemes.findOAuthFlow("password");
  if (flow && (basicNames.length === 0 || settings.getSingleLine("CLIENT_ID"))) {
    return createGrantStrategy(dependencies, flow, { grant_type: "password", ...user }, hint);
  }
  const strategy = createPasswordStrategy(dependencies, user, hint);
  // A per-scheme key is tried only after a 401, so if one is set, the password must never be blocked.
  return schemes.all.some((scheme) => schemes.hasOwnKey(scheme)) ? strategy : createLockoutSafeStrategy(strategy);
}

/** An account is a user or an OAuth client. */
function createAccountStrategy(dependencies: StrategyDependencies): AuthStrategy | undefined {
  const { settings, schemes } = dependencies;
  const user = readUserCredentials(settings);
  if (user.username || user.password.trim()) return createUserStrategy(dependencies, user);
  const clientId = settings.getSingleLine("CLIENT_ID");
  const flow = schemes.findOAuthFlow("client_credentials");
  if (!flow || !clientId || !settings.getSingleLine("CLIENT_SECRET")) return undefined;
  const hint = formatSettingsHint(settings, "CLIENT_ID", "CLIENT_SECRET", "SCOPES");
  return createGrantStrategy(dependencies, flow, { grant_type: "client_credentials" }, hint);
}

function createTokenStrategy(dependencies: StrategyDependencies, token: string): AuthStrategy {
  const { settings, schemes, redactor } = dependencies;
  const tokenHint = formatSettingsHint(settings, getTokenSettingName(settings));
  // An account occupies `Authorization`, so `token` then belongs to a key that the spec requires with it.
  const keyScheme = schemes.all.find(
    (scheme) => scheme.type === "key" && scheme.joined && !usesAuthorizationHeader(scheme),
  );
  const account = keyScheme && createAccountStrategy(dependencies);
  if (account) {
    const [format] = schemes.listFormatsForScheme(keyScheme, token, redactor);
    return addSecondCredential(account, format?.credential ?? NO_CREDENTIAL, `${account.hint} ${tokenHint}`);
  }

  const { username, password } = readUserCredentials(settings);
  const basicNames = schemes.listSchemeNames("basic");
  const usesBasic = username !== "" && basicNames.length > 0;
  const usesDigest = username !== "" && schemes.listSchemeNames("digest").length > 0;
  // Many APIs call their password a token.
  if ((usesBasic || usesDigest) && !password) {
    const hint = formatSettingsHint(settings, "USERNAME", getTokenSettingName(settings));
    return createPasswordStrategy(dependencies, { username, password: token }, hint);
  }

  const formats = schemes.listTokenFormats(token, redactor);
  const hint = `${tokenHint} It was sent by the scheme "${formats[0]?.schemeName}"; ${settings.formatVariableNames("AUTH_SCHEME", "TOKEN_PREFIX")} change that.`;
  const strategy = createTokenFormatStrategy(formats, hint);
  if (!usesBasic) return strategy;
  return addSecondCredential(strategy, createBasicCredential(username, password, redactor), hint);
}

export function createStrategyFromSettings(dependencies: StrategyDependencies): AuthStrategy | undefined {
  const { settings, schemes, redactor, tokenRedactor } = dependencies;
  redactor.addPassword(settings.getSingleLine("USERNAME") ?? "", settings.getSingleLine("PASSWORD"));
  redactor.addSecret(settings.getSingleLine("CLIENT_SECRET"));
  const initialToken = stripQuotes(settings.getSingleLine("TOKEN") ?? "");
  const createStrategy = (token: string): AuthStrategy =>
    createTokenStrategy({ ...dependencies, redactor: token === initialToken ? redactor : tokenRedactor }, token);

  if (settings.getString("TOKEN_COMMAND")) {
    const conflictingNames = settings.formatVariableNames("TOKEN", "TOKEN_COMMAND");
    if (initialToken) throw new SettingError(`Set only one of ${conflictingNames}.`);
    const metadata = { schemeNames: [schemes.preferred.name], hint: formatSettingsHint(settings, "TOKEN_COMMAND") };
    return createExternalTokenStrategy(() => readTokenFromCommand(settings), createStrategy, metadata);
  }
  if (!initialToken) return createAccountStrategy(dependencies);
  if (!settings.getString("TOKEN_FILE")) return createStrategy(initialToken);
  return createExternalTokenStrategy(() => readTokenFromFile(settings), createStrategy, initialToken);
}
