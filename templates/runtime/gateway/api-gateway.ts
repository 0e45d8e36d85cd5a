// The gateway is the trusted half of the client: it validates each call, adds the credential and sends the requests.

import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { TOKEN_REQUEST_TIMEOUT_MS } from "../auth/authorization-server.ts";
import { CredentialProvider } from "../auth/credential-provider.ts";
import { type Catalog, type CatalogView, PACKAGE_ROOT } from "../core/catalog/catalog.ts";
import { UNNAMED_API } from "../core/catalog/qualified-names.ts";
import type { Settings } from "../core/settings/settings.ts";
import { assertNoMisspelledSettings } from "../core/settings/validate-names.ts";
import { createLazyValue } from "../core/utils/functions.ts";
import { AllowedDirectories } from "../files/allowed-directories.ts";
import { type AuditLog, openAuditLog } from "../http/audit-log.ts";
import { type Hooks, loadHooks } from "../http/hooks.ts";
import { HttpTransport } from "../http/transport.ts";
import { Redactor } from "../redaction/redactor.ts";
import type { ApiServices } from "./middleware/context.ts";
import { sendDirectRequest, sendLoginRequest } from "./pipeline.ts";
import { LocationAllowlist } from "./policy/location-allowlist.ts";
import { RequestPolicy } from "./policy/request-policy.ts";
import { ProgramSession } from "./program-session.ts";
import type { Session, SessionOptions } from "./session/options.ts";

export const HOOKS_FILE: URL = new URL("hooks.js", PACKAGE_ROOT);
const MAX_RECENT_SECRET_COUNT = 32;

/** An API's access to the other APIs of a multi-API package. */
type PackageContext = { getPackageCatalog(): CatalogView; listPolicies(): RequestPolicy[] };

export function readHooksText(hooksFile: URL): string {
  return existsSync(hooksFile) ? readFileSync(hooksFile, "utf8") : "";
}

export class ApiGateway {
  readonly catalog: Catalog;
  readonly settings: Settings;
  readonly policy: RequestPolicy;
  readonly credentials: CredentialProvider;
  readonly transport: HttpTransport;
  readonly directories: AllowedDirectories | undefined;
  readonly services: ApiServices;
  /** Loads hooks.js on the first call. */
  readonly getHooks: () => Promise<Hooks | undefined>;
  /** Whether `READ_ONLY` is set, for this API or for the package. */
  readonly readOnly: boolean;
  readonly #auditLog: AuditLog | undefined;

  /** Sends no request. Throws a `SettingError` for an invalid or misspelled setting. */
  constructor(catalog: Catalog, settings: Settings, hooksFile = HOOKS_FILE, packageContext?: PackageContext) {
    const manifest = catalog.getManifest();
    const keySettings = manifest.auth.schemes.flatMap((scheme) => (scheme.type === "key" && scheme.setting) || []);
    const specSettings = [...Object.keys(manifest.servers.others), ...keySettings];
    assertNoMisspelledSettings(settings, specSettings, () => readHooksText(hooksFile));

    this.catalog = catalog;
    this.settings = settings;
    this.policy = new RequestPolicy(catalog, settings, packageContext?.listPolicies);
    this.transport = new HttpTransport(settings);
    this.readOnly = settings.getBoolean("READ_ONLY") || settings.packageSettings.getBoolean("READ_ONLY");
    this.#auditLog = openAuditLog(settings);
    this.getHooks = createLazyValue(() => loadHooks(hooksFile, settings));
    const userAgent = `${manifest.packageName.replace("@", "").replace("/", "-")} (create-codemode-mcp)`;
    const { policy, transport, getHooks } = this;
    const httpServices = { settings, transport, audit: this.#auditLog?.write, getHooks, userAgent };
    // `afterResponse` does not receive a login's response.
    const getLoginHooks = () => getHooks().then((hooks) => hooks && { ...hooks, afterResponse: undefined });
    this.credentials = new CredentialProvider(manifest, {
      ...httpServices,
      baseUrls: policy.baseUrls,
      sendLoginRequest: (input, call) => sendLoginRequest(input, { ...httpServices, ...call, getHooks: getLoginHooks }),
      sendDirectRequest: (input) => sendDirectRequest(input, httpServices),
    });
    const { logins, reservedParameters } = this.credentials;
    this.services = {
      ...httpServices,
      catalog,
      policy,
      getPackageCatalog: packageContext?.getPackageCatalog ?? (() => catalog),
      reservedParameters,
      locations: new LocationAllowlist(),
      recentSecrets: packageContext && new Redactor(undefined, MAX_RECENT_SECRET_COUNT),
    };
    const protectedPaths = [fileURLToPath(hooksFile), logins.file, logins.defaultDirectory];
    this.directories = AllowedDirectories.fromSettings(settings, protectedPaths);
  }

  get canWrite(): boolean {
    return this.catalog.getManifest().writes && !this.readOnly;
  }

  /** Creates a session with this API only, whose calls have no API prefix. */
  createSession({ credential, ...options }: SessionOptions = {}): Session {
    const credentials = new Map([[UNNAMED_API, credential]]);
    return new ProgramSession(new Map([[UNNAMED_API, this]]), { ...options, credentials });
  }

  get readOnlyReason(): string | undefined {
    if (this.canWrite) return undefined;
    const { api, packageSettings } = this.settings;
    const source = packageSettings.getBoolean("READ_ONLY") ? packageSettings : this.settings;
    // A package without write operations declares itself read-only to hosts, so undeclared paths must not write either.
    const cause = this.readOnly ? source.getVariableName("READ_ONLY") : "it has no operation that writes";
    if (api === UNNAMED_API) return `This server is read-only (${cause}); only its operator can change that.`;
    return `api.${api} is read-only (${cause}); only the server's operator can change that.`;
  }

  /** Loads what the first request needs, and never rejects. A program uses few of several APIs, so their tables stay lazy. */
  async preload(): Promise<void> {
    const loadTables = async () =>
      this.settings.api === UNNAMED_API && [this.catalog.getOperations(), this.catalog.getSchemas()];
    await Promise.allSettled([this.transport.preload(), this.getHooks(), loadTables()]);
  }

  /** First waits for a saved login's refresh, which may already have invalidated the old token. */
  async close(): Promise<void> {
    await Promise.race([this.credentials.logins.close(), sleep(TOKEN_REQUEST_TIMEOUT_MS, undefined, { ref: false })]);
    await this.transport.close();
    this.#auditLog?.close();
  }
}
