// A sandbox process starts confined, without secrets, and with its code and data as inherited file descriptors.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { ADDON_DIRECTORY, readAddonManifest } from "../../core/addons.ts";
import { getPackageFiles, PACKAGE_ROOT } from "../../core/catalog/catalog.ts";
import { normalizeHeaderName } from "../../core/catalog/headers.ts";
import { PackageCatalog } from "../../core/catalog/package-catalog.ts";
import { type OpenFile, type OpenFiles, openDirectoryFiles, readOpenFile } from "../../core/catalog/package-files.ts";
import { UNNAMED_API } from "../../core/catalog/qualified-names.ts";
import type { Settings } from "../../core/settings/settings.ts";
import { MB } from "../../core/utils/bytes.ts";
import { createLazyValue } from "../../core/utils/functions.ts";
import { readConfiguredHeaders } from "../../http/headers.ts";
import { ENGINE_NAMES, MESSAGES_FD } from "../protocol/messages.ts";
import type { AddonLocation, WorkerOptions } from "../protocol/worker-options.ts";

function detectLibc(): "glibc" | "musl" {
  // Otherwise the report makes a reverse DNS lookup for each open socket.
  Object.assign(process.report, { excludeNetwork: true });
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return header.glibcVersionRuntime ? "glibc" : "musl";
}

/** Runs in the server, because a confined process cannot read the file system. */
export const locateAddon: () => AddonLocation = createLazyValue(() => {
  const { platform, arch, versions } = process;
  const target = `${platform}-${arch}.abi${versions.modules}${platform === "linux" ? `.${detectLibc()}` : ""}`;
  const directory = fileURLToPath(new URL(ADDON_DIRECTORY, PACKAGE_ROOT));
  const addon = readAddonManifest(directory).addons[target];
  if (!addon) return { error: `the package has no isolated-vm addon for Node ${versions.node} on ${platform}-${arch}` };
  const path = join(directory, addon.file);
  if (existsSync(path)) return { path };
  const command = `node "${join(directory, "restore.js")}"`;
  return { error: `the isolated-vm addon is missing, as in a fresh clone. Regenerate the package, or run ${command}` };
});

export interface LaunchConfig {
  args: string[];
  env: Record<string, string | undefined>;
  /** The file descriptors that the process inherits after its pipes. */
  descriptors: number[];
}

const NODE_FLAGS = [
  // Required by isolated-vm.
  "--no-node-snapshot",
  "--no-warnings",
  // About what isolated-vm allows an isolate. Node's default wastes 100 MB.
  "--max-semi-space-size=8",
  // Most regular expressions in a new isolate run too few times to be worth compiling to machine code.
  "--regexp-tier-up-ticks=100",
  // The permission model denies the file system, the network and child processes.
  "--permission",
  // For isolated-vm and the watchdog thread.
  "--allow-addons",
  "--allow-worker",
];

/** Some Node builds need the first four to start. The last two set programs' time zone to the server's. */
const INHERITED_ENV_NAMES = [
  "LD_LIBRARY_PATH",
  "DYLD_LIBRARY_PATH",
  "ELECTRON_RUN_AS_NODE",
  "NODE_ICU_DATA",
  "TZ",
  "TZDIR",
];

/** Otherwise glibc creates one malloc arena per isolate-creating thread, which other threads cannot reuse. */
const ALLOCATOR_ENV = { MALLOC_ARENA_MAX: "2" };

export function getMaxFrameBytes({ limits }: Settings): number {
  return (Math.max(limits.response, limits.saved) + 1) * MB + limits.result * 3;
}

function buildBootstrapScript({ descriptor, size }: OpenFile): string {
  return `{
    const code = Buffer.allocUnsafe(${size});
    require("node:fs").readSync(${descriptor}, code, 0, ${size}, 0);
    require("node:vm").compileFunction(code.toString(), ["require"], { filename: "sandbox" })(require);
  }`;
}

/** Opened once, so that the code matches the running server even if the package is regenerated. */
const openSandboxCode = createLazyValue(() => ({
  ...openDirectoryFiles(PACKAGE_ROOT, "runtime/worker"),
  ...openDirectoryFiles(PACKAGE_ROOT, "runtime/isolate"),
}));

export function createLaunchConfig(settings: Settings, data: OpenFiles = getPackageFiles()): LaunchConfig {
  const openFiles = Object.entries({ ...data, ...openSandboxCode() });
  const files: OpenFiles = {};
  for (const [index, [path, file]] of openFiles.entries())
    files[path] = { ...file, descriptor: MESSAGES_FD + 1 + index };

  const { apis = [UNNAMED_API] } = new PackageCatalog((file) => readOpenFile(data, `data/${file}`)).getManifest();
  const listHeaderNames = (api: string): string[] =>
    Object.keys(readConfiguredHeaders(settings.getApiSettings(api))).map(normalizeHeaderName);
  const options: WorkerOptions = {
    engine: settings.getEnum("SANDBOX", ENGINE_NAMES),
    addon: locateAddon(),
    files,
    suppliedHeaders: Object.fromEntries(apis.map((api) => [api, listHeaderNames(api)])),
    memoryMb: settings.limits.memory,
    maxFrameBytes: getMaxFrameBytes(settings),
    limitDescriptions: {
      memory: settings.describeLimit("memory"),
      time: settings.describeLimit("time"),
      response: settings.describeLimit("response"),
    },
  };
  const script = buildBootstrapScript(files["runtime/worker/main.js"] as OpenFile);
  return {
    args: [...NODE_FLAGS, "--eval", script, JSON.stringify(options)],
    env: { ...Object.fromEntries(INHERITED_ENV_NAMES.map((name) => [name, process.env[name]])), ...ALLOCATOR_ENV },
    descriptors: openFiles.map(([, file]) => file.descriptor),
  };
}
