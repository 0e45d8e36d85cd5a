// `--watch` polls the last run's inputs, because polling works for URLs, replaced files and container mounts alike.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { RECIPES_DIRECTORY } from "../../templates/runtime/core/catalog/package-files.ts";
import { isLoopback } from "../../templates/runtime/core/utils/http-url.ts";
import { getApiConfigs } from "../config/apis.ts";
import { CONFIG_FILE } from "../config/config.ts";
import { fromSavedLocation } from "../config/locations.ts";
import type { ApiOptions, GenerateOptions } from "../config/options.ts";
import { generate } from "../generate.ts";
import type { ApiReport, Report } from "../report.ts";
import type { ReadListener } from "../shared/types.ts";

const FILE_POLL_INTERVAL_MS = 300;
const LOCAL_URL_POLL_INTERVAL_MS = 1_000;
const REMOTE_URL_POLL_INTERVAL_MS = 10_000;
/** An editor or a build may write in several steps, so a run starts only after this long without changes. */
const DEBOUNCE_MS = 100;
const RECIPE_KEYS = ["recipes", "ignoredRecipes"] as const;

/** Returns a string that changes whenever the file, or anything under the directory, changes. */
function getFileFingerprint(path: string): string {
  try {
    const stats = statSync(path);
    if (!stats.isDirectory()) return `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    const names = readdirSync(path).filter((name) => !name.startsWith(".") && name !== "node_modules");
    return names.map((name) => `${name} ${getFileFingerprint(join(path, name))}`).join("\n");
  } catch {
    return "missing";
  }
}

/** The files and URLs that one run read, with their state at that time. */
class WatchedInputs {
  readonly #fingerprints = new Map<string, string>();
  readonly #urls: { hasChanged: () => Promise<boolean>; intervalMs: number; checkedAt: number }[] = [];

  readonly onRead: ReadListener = {
    file: (path) => this.#fingerprints.set(path, getFileFingerprint(path)),
    download: (hostname, hasChanged) => {
      const intervalMs = isLoopback(hostname) ? LOCAL_URL_POLL_INTERVAL_MS : REMOTE_URL_POLL_INTERVAL_MS;
      this.#urls.push({ hasChanged, intervalMs, checkedAt: performance.now() });
    },
  };

  async waitForChange(): Promise<void> {
    const getFingerprint = (): string => [...this.#fingerprints.keys()].map(getFileFingerprint).join();
    let previous = [...this.#fingerprints.values()].join();
    while (getFingerprint() === previous && !(await this.#hasUrlChanged())) await sleep(FILE_POLL_INTERVAL_MS);
    do {
      previous = getFingerprint();
      await sleep(DEBOUNCE_MS);
    } while (getFingerprint() !== previous);
  }

  async #hasUrlChanged(): Promise<boolean> {
    for (const url of this.#urls) {
      if (performance.now() - url.checkedAt < url.intervalMs) continue;
      if (await url.hasChanged()) return true;
      url.checkedAt = performance.now();
    }
    return false;
  }
}

interface WatchEvents {
  onStarted(): void;
  onRegenerated(report: Report): void;
  onFailed(error: unknown): void;
}

function pickUnsavedOptions({ spec, overlays, specHeaders }: ApiOptions, { urlWithheld }: ApiReport): ApiOptions {
  const overlayHasSecret = overlays?.some((overlay) => /^https?:.*[?@]/i.test(overlay));
  return { specHeaders, spec: urlWithheld ? spec : undefined, overlays: overlayHasSecret ? overlays : undefined };
}

/** Reruns get only unpersisted options, so edits to codemode.json apply and `--reads auto` accepts nothing new. */
function getRerunOptions(provided: GenerateOptions, firstReport: Report): GenerateOptions {
  if (!firstReport.apis) return { out: firstReport.out, ...pickUnsavedOptions(provided, firstReport) };
  const apis: Record<string, ApiOptions> = {};
  for (const [name, apiReport] of Object.entries(firstReport.apis)) {
    const unsaved = pickUnsavedOptions(provided.apis?.[name] ?? {}, apiReport);
    // Omitting an API here lets the maintainer remove it from codemode.json while watching.
    if (Object.values(unsaved).some(Boolean)) apis[name] = unsaved;
  }
  return { out: firstReport.out, apis };
}

function listDocsDirectories({ config, out }: Report): string[] {
  return [...getApiConfigs(config).values()].flatMap(({ docs }) => (docs ? fromSavedLocation(docs, out) : []));
}

/** Regenerates the package whenever an input changes, until the process exits. A failed run writes nothing. */
export async function watchPackage(provided: GenerateOptions, initial: Report, events: WatchEvents): Promise<never> {
  const options = getRerunOptions(provided, initial);
  let lastReport = initial;
  let lastError: string | undefined;
  for (let iteration = 0; ; iteration++) {
    const inputs = new WatchedInputs();
    const { onRead } = inputs;
    for (const path of [CONFIG_FILE, RECIPES_DIRECTORY]) onRead.file(join(initial.out, path));
    const docs = listDocsDirectories(lastReport);
    for (const directory of docs) onRead.file(directory);
    try {
      const report = await generate({ ...options, onRead });
      const hasNewRecipes = RECIPE_KEYS.some((key) => !isDeepStrictEqual(report[key], lastReport[key]));
      if (!report.upToDate || hasNewRecipes || lastError !== undefined) events.onRegenerated(report);
      lastError = undefined;
      for (const directory of listDocsDirectories(report)) if (!docs.includes(directory)) onRead.file(directory);
      lastReport = report;
    } catch (error) {
      if (String(error) !== lastError) events.onFailed(error);
      lastError = String(error);
    }
    // The first iteration only discovers the inputs to watch.
    if (iteration === 0) events.onStarted();
    await inputs.waitForChange();
  }
}
