// The entry point of a sandbox process. It has no credential, and runs each program in a new isolate.
import { writeSync } from "node:fs";
import { PackageCatalog } from "../../core/catalog/package-catalog.ts";
import { readOpenFile } from "../../core/catalog/package-files.ts";
import { createFrameReader, encodeFrame, type FrameBody } from "../protocol/frames.ts";
import { MESSAGES_FD, type MessageFromWorker, type MessageToWorker } from "../protocol/messages.ts";
import type { CatalogServices } from "../protocol/services.ts";
import type { WorkerOptions } from "../protocol/worker-options.ts";
import { BundleLoader } from "./bundle-loader.ts";
import { createCatalogServices } from "./catalog-services.ts";
import type { SandboxEngine } from "./engines/engine.ts";
import { loadIsolatedVm } from "./engines/isolated-vm.ts";
import { RecipeLoader } from "./recipes.ts";
import { ProgramScheduler } from "./scheduler.ts";

const PRELOAD_INTERVAL_MS = 5;

const options: WorkerOptions = JSON.parse(process.argv.at(-1) as string);
const bundles = new BundleLoader(options.files);

/** Writes synchronously, so that the message is sent even if the program never yields. */
function sendMessage(message: MessageFromWorker, body?: FrameBody): void {
  const frame = encodeFrame(message, body);
  for (let written = 0; written < frame.length;) written += writeSync(MESSAGES_FD, frame, written);
}

async function loadEngine(): Promise<SandboxEngine> {
  const bootstrapSource = bundles.getIsolateSource("core");
  if (options.engine !== "quickjs") {
    try {
      return loadIsolatedVm(options.addon, options.memoryMb, bootstrapSource);
    } catch (error) {
      if (options.engine === "isolated-vm") throw error;
    }
  }
  return bundles.loadModule("quickjs").loadQuickJs(bootstrapSource);
}

/** Loads one API's index per timer, which bounds the delay for a program that arrives meanwhile. */
function preloadSearchIndexes(services: CatalogServices, [api, ...remainingApis]: string[]): void {
  services.find(`${api} list items`, {});
  if (remainingApis.length > 0) setTimeout(preloadSearchIndexes, PRELOAD_INTERVAL_MS, services, remainingApis);
}

function startWorker(engine: SandboxEngine): void {
  const readData = (file: string): Buffer => readOpenFile(options.files, `data/${file}`);
  const packageCatalog = new PackageCatalog(readData, options.suppliedHeaders);
  const catalog = packageCatalog.combinedView();
  const catalogServices = createCatalogServices(packageCatalog);
  const recipes = new RecipeLoader(options.files, catalog, bundles);
  const scheduler = new ProgramScheduler({ options, engine, bundles, catalog, catalogServices, recipes, sendMessage });
  const readChunk = createFrameReader((head, body) => {
    const message = head as MessageToWorker;
    if (message.type === "preloadIndex") preloadSearchIndexes(catalogServices, [...packageCatalog.getApis().keys()]);
    else scheduler.handleMessage(message.assignmentId, message, body);
  });
  process.stdin.on("data", (chunk: Buffer) => {
    readChunk(chunk);
    scheduler.runRound();
  });
  process.stdin.on("close", () => process.kill(process.pid, "SIGKILL"));
  sendMessage({ type: "ready", engine: engine.name });
}

// Ignore signals sent to the process group: the server lets programs finish, and then terminates this process.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});

loadEngine().then(startWorker, (error: Error) => {
  sendMessage({ type: "startupFailed" }, error.message);
  process.exit(1);
});
