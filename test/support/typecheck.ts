import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "zx";
import { createTempDirectory, REPOSITORY_ROOT } from "./directories.ts";

/** Runs `tsc --strict` without DOM or Node types. Returns its output, which is empty if the files compile. */
export async function getTypeErrors(...files) {
  const config = join(createTempDirectory(), "tsconfig.json");
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", lib: ["esnext"], types: [] };
  writeFileSync(config, JSON.stringify({ compilerOptions, files }));
  const run = await $({ nothrow: true, quiet: true })`${join(REPOSITORY_ROOT, "node_modules/.bin/tsc")} -p ${config}`;
  return run.exitCode === 0 ? "" : run.stdall || `tsc ended with ${run.exitCode ?? run.signal}`;
}
