// Builds dist/. The generator is compiled file by file. The runtime is bundled with its libraries into dist/runtime/,
// which the generator copies into every package, so that a package runs with nothing installed.
import { cp, mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { build, type Metafile } from "esbuild";
import { $, glob } from "zx";
import { ADDON_MANIFEST_FILE, type AddonManifest, hashFile } from "./runtime/core/addons.ts";

const RUNTIME_SOURCE = "templates/runtime";
const RUNTIME_OUTPUT = "dist/runtime";
const ISOLATED_VM = "node_modules/isolated-vm";
/** The addon ABI of Node 26, the oldest supported version. */
const MINIMUM_ABI = 147;

/** The generator and the runtime each have their entry point in cli/, a sibling of this script. */
const BIN_SCRIPT = '#!/usr/bin/env node\nimport "./cli/bin.js";\n';

/** Bundled CommonJS libraries load Node's own modules with `require`, which an ES module lacks. */
const DEFINE_REQUIRE =
  'import { createRequire as createBundleRequire } from "node:module";\nconst require = createBundleRequire(import.meta.url);';

/** Every output file is one directory deep, as in the source, so relative paths are valid in both. */
async function bundleServer(): Promise<Metafile> {
  const entries = ["cli/bin.ts", "client/index.ts", "addons/restore.ts"];
  const { metafile } = await build({
    entryPoints: entries.map((entry) => join(RUNTIME_SOURCE, entry)),
    outbase: RUNTIME_SOURCE,
    outdir: RUNTIME_OUTPUT,
    chunkNames: "chunks/[name]-[hash]",
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node26",
    mainFields: ["module", "main"],
    banner: { js: DEFINE_REQUIRE },
    legalComments: "none",
    metafile: true,
    logLevel: "warning",
  });
  return metafile;
}

/** Bundles a sandbox process's code as standalone scripts, which it evaluates from inherited file descriptors. */
async function bundleWorker(): Promise<Metafile> {
  const entries = ["main.ts", "watchdog-thread.ts", "engines/quickjs.ts", "source/strip-types.ts"];
  const { metafile } = await build({
    entryPoints: entries.map((entry) => join(RUNTIME_SOURCE, "sandbox/worker", entry)),
    entryNames: "[name]",
    outdir: `${RUNTIME_OUTPUT}/worker`,
    bundle: true,
    format: "cjs",
    platform: "node",
    target: "node26",
    mainFields: ["module", "main"],
    supported: { "dynamic-import": false },
    loader: { ".wasm": "binary" },
    // These scripts have no path on disk, and never use the paths that shared modules derive from this URL.
    define: { "import.meta.url": '"file:///"' },
    legalComments: "none",
    metafile: true,
    logLevel: "warning",
  });
  return metafile;
}

/** Bundles the code that an isolate evaluates as plain scripts. */
async function bundleForIsolate(): Promise<Metafile> {
  const { metafile } = await build({
    entryPoints: await glob(`${RUNTIME_SOURCE}/sandbox/isolate/*.entry.ts`),
    outdir: `${RUNTIME_OUTPUT}/isolate`,
    bundle: true,
    format: "esm",
    platform: "neutral",
    target: "es2022",
    minifyWhitespace: true,
    mainFields: ["module", "main"],
    metafile: true,
    logLevel: "warning",
  });
  return metafile;
}

/** Copies isolated-vm's prebuilt addons for every platform to dist/addons/, and lists them in the runtime's manifest. */
async function copyAddons(): Promise<void> {
  const { version } = JSON.parse(await readFile(join(ISOLATED_VM, "package.json"), "utf8"));
  const manifest: AddonManifest = { version, addons: {} };
  for (const source of (await glob("prebuilds/*/*.node", { cwd: ISOLATED_VM })).sort()) {
    const [, platform, abi, libc = ""] = /([^/]+)\/isolated-vm\.abi(\d+)(\.\w+)?\.node$/.exec(source) ?? [];
    if (Number(abi) < MINIMUM_ABI) continue;
    const target = `${platform}.abi${abi}${libc}`;
    const file = `isolated-vm-${version}.${target}.node`;
    manifest.addons[target] = { file, source, sha256: hashFile(join(ISOLATED_VM, source)) };
    await cp(join(ISOLATED_VM, source), join("dist/addons", file));
  }
  await mkdir(`${RUNTIME_OUTPUT}/addons`, { recursive: true });
  await writeFile(`${RUNTIME_OUTPUT}/addons/${ADDON_MANIFEST_FILE}`, `${JSON.stringify(manifest, null, 2)}\n`);
}

async function readLicence(directory: string): Promise<string> {
  const { name, version, license } = JSON.parse(await readFile(join(directory, "package.json"), "utf8"));
  const files = (await readdir(directory)).filter((file) => /^(licen[cs]e|copying|notice)/i.test(file)).sort();
  if (files.length === 0) throw new Error(`${name} has no licence file, so it cannot be bundled.`);
  const texts = await Promise.all(files.map((file) => readFile(join(directory, file), "utf8")));
  return `${name} ${version} (${license})\n\n${texts.join("\n").replaceAll("\r\n", "\n").trim()}\n`;
}

async function writeLicences(bundles: Metafile[]): Promise<void> {
  const inputs = bundles.flatMap((bundle) => Object.keys(bundle.inputs));
  const directories = inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []);
  const licences = await Promise.all([...new Set([...directories, ISOLATED_VM])].sort().map(readLicence));
  await writeFile(`${RUNTIME_OUTPUT}/THIRD-PARTY-LICENSES`, licences.join(`\n${"-".repeat(80)}\n\n`));
}

await rm("dist", { recursive: true, force: true });
const compilation = $({ preferLocal: true, stdio: "inherit" })`tsc --project tsconfig.build.json`;
await writeLicences(await Promise.all([bundleServer(), bundleWorker(), bundleForIsolate()]));
await copyAddons();
await compilation;
for (const directory of [RUNTIME_OUTPUT, "dist/generator"])
  await writeFile(`${directory}/bin.js`, BIN_SCRIPT, { mode: 0o755 });
