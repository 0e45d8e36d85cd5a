import { cpSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { $ } from "zx";
import { createTempDirectory, REPOSITORY_ROOT } from "./directories.ts";

/** Creates an empty directory from which nothing in this checkout can be imported. */
export function createIsolatedDirectory() {
  return createTempDirectory(tmpdir());
}

/** Returns `process.env` without the entries that `npm run` adds. */
export function getUserEnv() {
  const added = /^npm_(package_|lifecycle_|command$|config_local_prefix$)/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !added.test(name)));
  const path = env.PATH.split(":").filter((directory) => !directory.endsWith("node_modules/.bin"));
  return { ...env, PATH: path.join(":") };
}

export function createShell(cwd, env = getUserEnv()) {
  return $({ cwd, env, quiet: true });
}

/** A copy of the generator's source. Packing the checkout itself would rebuild dist/ under the other tests. */
export function copyGeneratorSource() {
  const copy = createIsolatedDirectory();
  const source = [
    "generator",
    "templates",
    "package.json",
    "package-lock.json",
    "tsconfig.json",
    "tsconfig.build.json",
    "LICENSE",
  ];
  for (const entry of source) cpSync(join(REPOSITORY_ROOT, entry), join(copy, entry), { recursive: true });
  return copy;
}

/** Returns the path of the tarball. */
export async function packDirectory(directory) {
  const destination = createIsolatedDirectory();
  const { stdout } = await createShell(directory)`npm pack --silent --pack-destination ${destination}`;
  return join(destination, stdout.trim().split("\n").at(-1));
}

/** Builds and packs the generator, as `npm publish` would. */
export function packGenerator() {
  const copy = copyGeneratorSource();
  symlinkSync(join(REPOSITORY_ROOT, "node_modules"), join(copy, "node_modules"));
  return packDirectory(copy);
}

export const PREFER_OFFLINE_ENV = {
  ...getUserEnv(),
  npm_config_prefer_offline: "true",
  npm_config_ignore_scripts: "true",
};

/** A new project outside the checkout, with a tarball installed in it. */
export async function createProjectWithTarball(tarball) {
  const directory = createIsolatedDirectory();
  writeFileSync(join(directory, "package.json"), '{ "type": "module" }');
  await createShell(directory, PREFER_OFFLINE_ENV)`npm install --engine-strict --no-audit ${tarball}`;
  return directory;
}
