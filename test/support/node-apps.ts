import { createHash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { $ } from "zx";
import { createTempDirectory, REPOSITORY_ROOT } from "./directories.ts";
import { findFreePort } from "./mock-api.ts";
import { ACCOUNT } from "./python-apps.ts";
import { startService } from "./services.ts";

const APPS = join(REPOSITORY_ROOT, "test/live/apps/node");
const CACHE = "/var/tmp/live-node-apps";

/** Installs the apps' frameworks once for each version of their lock file, and returns their node_modules. */
async function installFrameworks() {
  const lock = readFileSync(join(APPS, "package-lock.json"));
  const directory = join(CACHE, createHash("sha256").update(lock).digest("hex").slice(0, 16));
  if (!existsSync(directory)) {
    mkdirSync(CACHE, { recursive: true });
    const stagingDirectory = mkdtempSync(`${directory}-`);
    cpSync(APPS, stagingDirectory, { recursive: true });
    await $({ quiet: true, cwd: stagingDirectory })`npm ci --ignore-scripts --no-audit --no-fund`;
    // Another test file may have finished the same install meanwhile.
    if (existsSync(directory)) rmSync(stagingDirectory, { recursive: true });
    else renameSync(stagingDirectory, directory);
  }
  return join(directory, "node_modules");
}

async function startApp(file) {
  const directory = createTempDirectory();
  cpSync(APPS, directory, { recursive: true });
  symlinkSync(await installFrameworks(), join(directory, "node_modules"));
  const port = await findFreePort();
  return startService(process.execPath, [file, `${port}`, ACCOUNT.username, ACCOUNT.password], port, directory);
}

/** A real NestJS service, whose spec is at `/api-json` and whose documentation is at `/api`. */
export function startNest() {
  return startApp("nest-shop.js");
}

/** A real Fastify service, whose spec is at `/documentation/json` and whose documentation is at `/documentation`. */
export function startFastify() {
  return startApp("fastify-shop.js");
}
