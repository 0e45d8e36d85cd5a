import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createIsolatedDirectory, createShell } from "./npm.ts";

/** Installs the latest npm, pnpm and Yarn from their own npm packages. Returns the directory of their executables. */
export async function installPackageManagers() {
  const directory = createIsolatedDirectory();
  // pnpm's install script links its native executable.
  writeFileSync(join(directory, "package.json"), JSON.stringify({ allowScripts: { pnpm: true } }));
  await createShell(directory)`npm install --no-audit npm@latest pnpm@latest @yarnpkg/cli-dist@latest`;
  return join(directory, "node_modules/.bin");
}
