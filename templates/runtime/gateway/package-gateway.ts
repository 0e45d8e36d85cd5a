import type { PackageCatalog } from "../core/catalog/package-catalog.ts";
import type { Settings } from "../core/settings/settings.ts";
import { assertSettingScopes } from "../core/settings/validate-names.ts";
import type { AllowedDirectories } from "../files/allowed-directories.ts";
import { type AuditLog, openAuditLog } from "../http/audit-log.ts";
import { ApiGateway, HOOKS_FILE, readHooksText } from "./api-gateway.ts";
import { ProgramSession } from "./program-session.ts";
import type { PackageSessionOptions, Session } from "./session/options.ts";

export class PackageGateway {
  readonly catalog: PackageCatalog;
  readonly settings: Settings;
  /** Keyed by API name, in manifest order. */
  readonly apis = new Map<string, ApiGateway>();
  /** Logs events that belong to no single API, such as an approval prompt. */
  readonly auditLog: AuditLog | undefined;

  /** Reads only the manifests. Throws a `SettingError` for an invalid or misspelled setting. */
  constructor(catalog: PackageCatalog, settings: Settings, hooksFile = HOOKS_FILE) {
    this.catalog = catalog;
    this.settings = settings;
    const { apis } = catalog.getManifest();
    if (apis) assertSettingScopes(settings, apis, () => readHooksText(hooksFile));
    for (const [name, apiCatalog] of catalog.getApis()) {
      const packageContext = apis && {
        getPackageCatalog: () => catalog.combinedView(),
        listPolicies: () => this.apiGateways.map(({ policy }) => policy),
      };
      this.apis.set(name, new ApiGateway(apiCatalog, settings.getApiSettings(name), hooksFile, packageContext));
    }
    this.auditLog = openAuditLog(settings);
  }

  get apiGateways(): ApiGateway[] {
    return [...this.apis.values()];
  }

  get directories(): AllowedDirectories | undefined {
    return this.apiGateways[0]?.directories;
  }

  get canWrite(): boolean {
    return this.apiGateways.some((gateway) => gateway.canWrite);
  }

  createSession(options: PackageSessionOptions = {}): Session {
    return new ProgramSession(this.apis, options);
  }

  async preload(): Promise<void> {
    await Promise.all(this.apiGateways.map((gateway) => gateway.preload()));
  }

  async close(): Promise<void> {
    await Promise.all(this.apiGateways.map((gateway) => gateway.close()));
    this.auditLog?.close();
  }
}
