import { fileURLToPath } from "node:url";
import { PACKAGE_ROOT } from "../core/catalog/catalog.ts";
import type { ApiManifest } from "../core/catalog/format.ts";
import { UNNAMED_API } from "../core/catalog/qualified-names.ts";
import { CallError } from "../core/errors.ts";
import type { Settings } from "../core/settings/settings.ts";
import { createLazyValue } from "../core/utils/functions.ts";
import { Redactor } from "../redaction/redactor.ts";
import type { AuthContext } from "./auth-context.ts";
import { AuthorizationServer } from "./authorization-server.ts";
import { CookieJarRegistry } from "./cookie-jars.ts";
import { NO_CREDENTIAL } from "./credential.ts";
import { LoginStore, type OAuthTokens, type SavedLogin } from "./login-store.ts";
import { createOAuthStrategy, createTokenExchange } from "./oauth-strategy.ts";
import { isFresh, type Refresher } from "./refresh.ts";
import { AuthSchemes } from "./schemes.ts";
import type { AuthServices } from "./services.ts";
import { type ReservedParameters, readStaticCredentials, type StaticCredentials } from "./static-credentials.ts";
import { type AuthStrategy, createStaticStrategy, type SubjectToken } from "./strategy.ts";
import { createStrategyFromSettings } from "./strategy-factory.ts";
import { createTokenFormatStrategy } from "./token-format-strategy.ts";

/** Older tokens are assumed to have expired. */
const MAX_REDACTED_TOKEN_COUNT = 64;

/** The command uses this installation's path, because anyone may own the package's name on npm. */
function formatLoginCommand({ api }: Settings): string {
  return `node "${fileURLToPath(new URL("runtime/bin.js", PACKAGE_ROOT))}" login ${api}`.trimEnd();
}

/** Provides the `AuthContext` of the operator, from the settings, or of a caller. */
export class CredentialProvider {
  readonly redactor: Redactor;
  readonly reservedParameters: ReservedParameters;
  readonly schemes: AuthSchemes;
  readonly staticCredentials: StaticCredentials;
  readonly logins: LoginStore;
  readonly authorizationServer: AuthorizationServer;
  readonly cookieJars = new CookieJarRegistry();
  readonly #settings: Settings;
  readonly #sharedContext: Pick<AuthContext, "auth" | "cookieJars" | "mainOrigin">;
  readonly #settingsStrategy: AuthStrategy | undefined;
  readonly #createExchangeStrategy: ReturnType<typeof createTokenExchange>;

  constructor({ auth, packageName }: ApiManifest, services: AuthServices) {
    const { settings } = services;
    this.#settings = settings;
    this.#sharedContext = { auth, cookieJars: this.cookieJars, mainOrigin: services.baseUrls.find()?.origin };
    // Issued tokens have their own bounded redactor, so that they cannot evict the secrets of the settings.
    const redactor = new Redactor();
    this.redactor = new Redactor(redactor, MAX_REDACTED_TOKEN_COUNT);
    this.schemes = new AuthSchemes(auth, settings);
    this.staticCredentials = readStaticCredentials([...auth.schemes, this.schemes.preferred], settings, redactor);
    this.reservedParameters = this.staticCredentials.reservedParameters;
    this.logins = new LoginStore(packageName, settings);
    this.authorizationServer = new AuthorizationServer(services, this.redactor);
    const schemeNames = this.schemes.all.map(({ name }) => name);
    this.#createExchangeStrategy = createTokenExchange(settings, this.authorizationServer, schemeNames);
    this.#settingsStrategy = createStrategyFromSettings({
      ...services,
      login: auth.login,
      commonCredential: this.staticCredentials.common,
      schemes: this.schemes,
      authorizationServer: this.authorizationServer,
      redactor,
      tokenRedactor: this.redactor,
    });
  }

  /** Reads the file on each call, so that a running server needs no restart after `login`. */
  #readSavedLogin(): SavedLogin | undefined {
    const { mainOrigin } = this.#sharedContext;
    const isSupported = mainOrigin !== undefined && this.schemes.findOAuthFlow("authorization_code");
    return isSupported ? this.logins.getLogin(mainOrigin) : undefined;
  }

  hasSavedLogin(): boolean {
    return this.#readSavedLogin() !== undefined;
  }

  hasCredential(): boolean {
    const { secretSettings, keysByScheme } = this.staticCredentials;
    return Boolean(this.#settingsStrategy || secretSettings.size || keysByScheme.size) || this.hasSavedLogin();
  }

  /** Registers secrets before this API's first request, because another API's response may contain them. */
  registerKnownSecrets(credential: string | null | SubjectToken | undefined, redactor: Redactor): void {
    try {
      if (typeof credential === "string") this.createCallerContext(credential, redactor);
      else if (credential) redactor.addSecret(credential.getToken());
      const login = this.#readSavedLogin();
      redactor.addSecret(login?.accessToken);
      redactor.addSecret(login?.refreshToken);
    } catch {
      // Calls to this API report an unusable credential.
    }
  }

  /** Registers the token of `TOKEN_COMMAND` or `TOKEN_FILE`. Never rejects. */
  async loadSecrets(): Promise<void> {
    await this.#settingsStrategy?.loadSecrets?.();
  }

  /** Precedence: a token or user in the settings, a saved login, the OAuth client credentials. */
  getOperatorContext(): AuthContext {
    const settings = this.#settings;
    const hasTokenOrUser = (["TOKEN", "TOKEN_COMMAND", "USERNAME"] as const).some((name) => settings.getString(name));
    const savedLoginStrategy = !hasTokenOrUser && this.hasSavedLogin() ? this.#getSavedLoginStrategy() : undefined;
    const strategy = savedLoginStrategy ?? this.#settingsStrategy ?? this.#getAnonymousStrategy();
    return { ...this.#sharedContext, strategy, staticCredentials: this.staticCredentials, settings };
  }

  /** The context contains none of the operator's secrets, and `credential` is added only to `redactor`. */
  createCallerContext(credential: string | null | SubjectToken, redactor: Redactor): AuthContext {
    const { nonSecret } = this.staticCredentials;
    return {
      ...this.#sharedContext,
      strategy: this.#createCallerStrategy(credential ?? "", redactor),
      staticCredentials: { common: nonSecret, nonSecret, keysByScheme: new Map(), secretSettings: new Set() },
    };
  }

  #createCallerStrategy(credential: string | SubjectToken, redactor: Redactor): AuthStrategy {
    if (typeof credential === "object") return this.#createExchangeStrategy(credential, redactor);
    if (credential.trim()) {
      const formats = this.schemes.listTokenFormats(credential.trim(), redactor);
      return createTokenFormatStrategy(formats, "The API rejected the credential that this caller sent.");
    }
    const problem = "This server needs each caller's own API credential, and this caller sent none.";
    if (this.#settings.api === UNNAMED_API) throw new CallError(problem);
    const header = this.#settings.getString("HTTP_CREDENTIAL_HEADER");
    throw new CallError(`${problem} For this API it goes in the header ${header}.`);
  }

  /** Other processes share the login file, and a server may accept each refresh token only once. */
  readonly #getSavedLoginStrategy = createLazyValue((): AuthStrategy => {
    const origin = this.#sharedContext.mainOrigin as string;
    const hint = `The server's operator should log in again: ${formatLoginCommand(this.#settings)}`;
    const refresh: Refresher<OAuthTokens> = async (previous) => {
      const isUsable = (login: SavedLogin): boolean => isFresh(login) && login.accessToken !== previous?.accessToken;
      const current = this.logins.getLogin(origin);
      if (current && isUsable(current)) return current;
      return this.logins.updateLogin(origin, async (saved) => {
        if (saved && isUsable(saved)) return saved;
        if (!saved?.refreshToken) throw new CallError(`The saved login has expired. ${hint}`);
        const { tokenUrl, refreshToken, clientId } = saved;
        return { ...saved, ...(await this.authorizationServer.refreshTokens(tokenUrl, refreshToken, clientId, hint)) };
      });
    };
    return createOAuthStrategy(refresh, this.redactor, this.schemes.listSchemeNames("oauth2"), hint);
  });

  readonly #getAnonymousStrategy = createLazyValue((): AuthStrategy => {
    const settings = this.#settings;
    const { schemes, staticCredentials } = this;
    const userRemedy = `set ${settings.formatVariableNames("USERNAME", "PASSWORD")}`;
    const clientRemedy = `set ${settings.formatVariableNames("CLIENT_ID", "CLIENT_SECRET")}`;
    const remedies = new Set(this.#sharedContext.auth.login ? [userRemedy] : []);
    remedies.add(
      ["basic", "digest"].includes(schemes.preferred.type) ? userRemedy : `set ${settings.getVariableName("TOKEN")}`,
    );
    if (schemes.findOAuthFlow("password") || schemes.listSchemeNames("basic").length > 0) remedies.add(userRemedy);
    if (schemes.findOAuthFlow("client_credentials")) remedies.add(clientRemedy);
    if (schemes.findOAuthFlow("authorization_code")) remedies.add(`log in (${formatLoginCommand(settings)})`);
    const prefix =
      staticCredentials.secretSettings.size === 0
        ? "No credential is set. The server's operator must"
        : `The server's operator should check ${settings.formatVariableNames(...staticCredentials.secretSettings)}, or`;
    return createStaticStrategy(NO_CREDENTIAL, [], `${prefix} ${[...remedies].join(", or ")}.`);
  });
}
