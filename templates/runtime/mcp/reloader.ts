import { unwatchFile, watchFile } from "node:fs";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { type Catalog, openPackageData, PACKAGE_ROOT } from "../core/catalog/catalog.ts";
import { computeDigest } from "../core/catalog/digest.ts";
import type { ApiManifest } from "../core/catalog/format.ts";
import { LOCK_FILE, readLockText } from "../core/catalog/lock-file.ts";
import { PackageCatalog } from "../core/catalog/package-catalog.ts";
import { closeFiles, type OpenFiles, readOpenFile } from "../core/catalog/package-files.ts";
import type { Settings } from "../core/settings/settings.ts";
import { parseHttpUrl } from "../core/utils/http-url.ts";
import { PackageGateway } from "../gateway/package-gateway.ts";
import { readConfirmRule } from "../runs/approval/confirm-rule.ts";
import type { ProgramRunner, ServerServices } from "../runs/runner.ts";
import { createLaunchConfig } from "../sandbox/pool/launch.ts";
import { WorkerPool } from "../sandbox/pool/worker-pool.ts";

/** The package on disk is inconsistent, possibly because it is still being written. */
class IncompletePackageError extends Error {}

function readDirectoryDigests(lockText: string, directory: string): Map<string, string> {
  const files: Record<string, string> = JSON.parse(lockText.trim()).files;
  return new Map(Object.entries(files).filter(([path]) => path.startsWith(`${directory}/`)));
}

/** Opens the data files and verifies them against the lock file, so that all belong to one generation. */
function openVerifiedData(lockText: string): OpenFiles {
  let files: OpenFiles = {};
  try {
    files = openPackageData();
    for (const [path, expected] of readDirectoryDigests(lockText, "data")) {
      // A checkout with CRLF line endings is the same package.
      const text = readOpenFile(files, path).toString().replaceAll("\r\n", "\n");
      if (computeDigest(text) !== expected) throw new Error(`${path} does not match its digest in ${LOCK_FILE}.`);
    }
    return files;
  } catch (error) {
    closeFiles(files);
    throw new IncompletePackageError((error as Error).message);
  }
}

/** Lists the origins that a package sends credentials to, except those that `settings` choose. */
function listCredentialOrigins({ servers, auth }: ApiManifest, settings: Settings): string[] {
  const flows = auth.schemes.flatMap((scheme) => (scheme.type === "oauth2" ? Object.values(scheme.flows) : []));
  const urls = Object.values(servers.others).map(({ url }): string | undefined => url);
  if (settings.getString("BASE_URL") === undefined) urls.push(servers.main.url);
  urls.push(...flows.flatMap((flow) => [flow.tokenUrl, flow.refreshUrl, flow.discoveryUrl]));
  return urls.flatMap((url) => parseHttpUrl(url ?? "")?.origin ?? []);
}

/** Throws if `settings`, which were configured for `running`, do not apply to `next`. */
export function assertCompatibleApis(running: PackageCatalog, next: PackageCatalog, settings: Settings): void {
  if (next.getManifest().envPrefix !== running.getManifest().envPrefix) {
    throw new Error("It has another name, and so other settings.");
  }
  const listApiNames = (catalog: PackageCatalog): Set<string> => new Set(catalog.getApis().keys());
  if (!isDeepStrictEqual(listApiNames(running), listApiNames(next))) {
    throw new Error("It has other APIs, and so other settings.");
  }
  for (const [api, catalog] of next.getApis()) {
    const apiSettings = settings.getApiSettings(api);
    const known = listCredentialOrigins((running.getApis().get(api) as Catalog).getManifest(), apiSettings);
    const added = listCredentialOrigins(catalog.getManifest(), apiSettings).find((origin) => !known.includes(origin));
    if (added) throw new Error(`It would send credentials to a new origin, ${added}.`);
  }
}

/** Node polls the lock file off the main thread. Unlike `fs.watch`, polling survives the directory's replacement. */
const POLL_INTERVAL_MS = 500;
/** Git may write the lock file before the files that it describes, so an incomplete package is retried. */
const MAX_RELOAD_ATTEMPT_COUNT = 5;

interface PackageGeneration extends ServerServices {
  lockText: string;
  /** Empty for the first generation, whose files the reloader does not own. */
  files: OpenFiles;
}

export interface ReloadEvents {
  onToolsChanged(): void;
  log(message: string): void;
}

/** Switches new programs to a regenerated package. Running programs finish on the package that they started with. */
export class PackageReloader {
  readonly #runner: ProgramRunner;
  readonly #events: ReloadEvents;
  readonly #lockFile = fileURLToPath(new URL(LOCK_FILE, PACKAGE_ROOT));
  readonly #openGenerations = new Set<PackageGeneration>();
  #current: PackageGeneration;
  /** A package that adds write access stays pending until the host lists the tools again. */
  #pendingGeneration: PackageGeneration | undefined;
  #wasListedReadOnly = false;
  #isClosed = false;
  #reloadQueue: Promise<unknown>;

  /** `lockText` is the lock file as it was when the server opened its data. */
  constructor(services: ServerServices, lockText: string, runner: ProgramRunner, events: ReloadEvents) {
    this.#current = { ...services, lockText, files: {} };
    // Closing the first pool before it has started would be reported as a startup failure.
    this.#reloadQueue = services.pool.ready.catch(() => {});
    this.#runner = runner;
    this.#events = events;
    const scheduleReload = (): void => this.#scheduleReload(MAX_RELOAD_ATTEMPT_COUNT);
    watchFile(this.#lockFile, { interval: POLL_INTERVAL_MS, persistent: false }, scheduleReload);
    scheduleReload();
  }

  /** A host may run a tool listed as read-only without prompting, so it must see the new annotations first. */
  readonly onBeforeListTools = (): void => {
    if (this.#pendingGeneration) this.#activateGeneration(this.#pendingGeneration);
    this.#pendingGeneration = undefined;
    this.#wasListedReadOnly = !this.#current.gateway.canWrite;
  };

  async close(): Promise<void> {
    this.#isClosed = true;
    unwatchFile(this.#lockFile);
    await Promise.all([...this.#openGenerations].map((generation) => this.#closeGeneration(generation)));
  }

  #scheduleReload(remainingAttempts: number): void {
    this.#reloadQueue = this.#reloadQueue
      .then(() => this.#reloadIfChanged())
      .catch((error: Error) => {
        if (this.#isClosed) return;
        const canRetry =
          remainingAttempts > 1 && (error instanceof IncompletePackageError || error instanceof SyntaxError);
        const message = `The package has changed, but this server uses the previous version until it restarts. ${error.message}`;
        if (canRetry) setTimeout(() => this.#scheduleReload(remainingAttempts - 1), POLL_INTERVAL_MS).unref();
        else this.#events.log(message);
      });
  }

  async #reloadIfChanged(): Promise<void> {
    const lockText = readLockText(PACKAGE_ROOT);
    const latest = this.#pendingGeneration ?? this.#current;
    if (this.#isClosed || lockText === undefined || lockText === latest.lockText) return;
    const isUnchanged = (directory: string): boolean =>
      isDeepStrictEqual(readDirectoryDigests(lockText, directory), readDirectoryDigests(latest.lockText, directory));
    if (!isUnchanged("runtime")) throw new Error("It has another version of the runtime.");
    if (isUnchanged("data")) return;

    const next = await this.#startGeneration(lockText);
    if (this.#isClosed) return;
    if (this.#pendingGeneration) void this.#closeGeneration(this.#pendingGeneration);
    this.#pendingGeneration = undefined;
    if (this.#wasListedReadOnly && next.gateway.canWrite) {
      this.#pendingGeneration = next;
      this.#events.log("The regenerated package can write. It is loaded when the host lists the tools again.");
    } else {
      this.#activateGeneration(next);
    }
    this.#events.onToolsChanged();
  }

  async #startGeneration(lockText: string): Promise<PackageGeneration> {
    const { settings, gateway: running } = this.#current;
    await using onFailure = new AsyncDisposableStack();
    const files = onFailure.adopt(openVerifiedData(lockText), closeFiles);
    const catalog = new PackageCatalog((file) => readOpenFile(files, `data/${file}`));
    assertCompatibleApis(running.catalog, catalog, settings);
    const gateway = onFailure.adopt(new PackageGateway(catalog, settings), (opened) => opened.close());
    // Throws if `CONFIRM` names a removed operation, which may have been renamed and would then need no approval.
    readConfirmRule(gateway);
    const pool = new WorkerPool(settings, createLaunchConfig(settings, files));
    const next = { settings, gateway, pool, lockText, files };
    onFailure.move();
    this.#openGenerations.add(next);
    pool.preloadSearchIndex();
    await pool.ready.catch(async (error) => {
      await this.#closeGeneration(next);
      throw error;
    });
    return next;
  }

  #activateGeneration(next: PackageGeneration): void {
    const previous = this.#current;
    this.#current = next;
    void this.#runner.replaceServices(next).then(() => this.#closeGeneration(previous));
    this.#events.log("The package was regenerated. New programs use it.");
  }

  async #closeGeneration(generation: PackageGeneration): Promise<void> {
    generation.pool.close();
    await generation.gateway.close();
    if (this.#openGenerations.delete(generation)) closeFiles(generation.files);
  }
}
