// Each command imports its modules lazily, after the sandbox process has been spawned, so both load concurrently.

import { PACKAGE_ROOT, readPackageVersion } from "../core/catalog/catalog.ts";
import { readLockText } from "../core/catalog/lock-file.ts";
import { PackageCatalog } from "../core/catalog/package-catalog.ts";
import { loadSettings } from "../core/settings/load.ts";
import { SettingError } from "../core/settings/settings.ts";
import type { PackageGateway } from "../gateway/package-gateway.ts";
import type { ServerServices } from "../runs/runner.ts";
import { WorkerPool } from "../sandbox/pool/worker-pool.ts";
import { formatRuntimeUsage, parseRuntimeCommand, type RuntimeCommand } from "./arguments.ts";

/** Delays loading the HTTP libraries, so that they do not slow the first response. */
const PRELOAD_DELAY_MS = 400;
/** Maximum wait at exit for a host that has stopped reading standard output. */
const FLUSH_TIMEOUT_MS = 2_000;

function printOutput(text: string): number {
  console.log(text);
  return 0;
}

function isServerCommand({ name }: RuntimeCommand): boolean {
  return name === "stdio" || name === "http";
}

async function runWithServices(command: RuntimeCommand, services: ServerServices, lockText?: string): Promise<number> {
  const { pool, gateway } = services;
  if (command.name === "doctor") return (await import("./doctor.ts")).runDoctorCommand(services, command.api);
  if (command.name === "program") {
    if (command.access !== "none") void gateway.preload();
    const [{ runProgramCommand }] = await Promise.all([import("./program.ts"), pool.ready]);
    return runProgramCommand(command, services);
  }
  setTimeout(() => gateway.preload(), PRELOAD_DELAY_MS).unref();
  const serving =
    command.name === "http"
      ? import("../mcp/http/server.ts").then(({ serveOverHttp }) => serveOverHttp(services, command, lockText))
      : import("../mcp/stdio.ts").then(({ serveOverStdio }) => serveOverStdio(services, lockText));
  // If the sandbox fails to start, `pool.ready` rejects and the server exits.
  await Promise.race([serving, pool.ready.then(() => serving)]);
  return 0;
}

async function runCommand(command: RuntimeCommand): Promise<number> {
  // Read before the data files are opened, so that a regeneration in between is detected.
  const lockText = isServerCommand(command) ? readLockText(PACKAGE_ROOT) : undefined;
  const catalog = new PackageCatalog();
  const manifest = catalog.getManifest();
  if (command.name === "help") return printOutput(formatRuntimeUsage(manifest));
  if (command.name === "version") return printOutput(readPackageVersion());
  if (command.name === "tools") {
    const { instructions, tools } = manifest.presentation;
    const sections = tools.map(({ name, description }) => `# ${name}\n${description}`);
    return printOutput([instructions, ...sections].join("\n\n"));
  }
  if (command.name === "config")
    return (await import("./config.ts")).printHostConfig(catalog, command.host, command.confirm);
  const settings = await loadSettings(manifest.envPrefix, manifest.apis);
  if (command.name === "login") return (await import("./login.ts")).runLoginCommand(catalog, settings, command.api);

  const pool = new WorkerPool(settings);
  if (isServerCommand(command)) pool.preloadSearchIndex();
  let gateway: PackageGateway | undefined;
  try {
    gateway = new (await import("../gateway/package-gateway.ts")).PackageGateway(catalog, settings);
    return await runWithServices(command, { settings, pool, gateway }, lockText);
  } finally {
    // Stop the programs first, then wait for a token refresh in progress to be saved.
    pool.close();
    await gateway?.close();
  }
}

// A closed output stream must not abort a program between its writes.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

let isServer = false;
try {
  const command = parseRuntimeCommand(process.argv.slice(2));
  isServer = isServerCommand(command);
  process.exitCode = await runCommand(command);
} catch (error) {
  console.error(error instanceof SettingError ? error.message : error);
  process.exitCode = error instanceof SettingError ? 2 : 1;
}
// Standard input or a hook's timer could keep the process alive. The callback runs once earlier writes are flushed.
process.stdout.write("", () => process.exit());
if (isServer) setTimeout(() => process.exit(), FLUSH_TIMEOUT_MS);
