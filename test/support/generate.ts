import { Console } from "node:console";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import pLimit from "p-limit";
import { $ } from "zx";
import { parseArguments } from "../../dist/generator/cli/arguments.js";
import { runGeneratorCli } from "../../dist/generator/cli/run.js";
import { generate } from "../../dist/generator/index.js";
import { createTempDirectory, REPOSITORY_ROOT } from "./directories.ts";

export const GENERATOR_BIN = join(REPOSITORY_ROOT, "dist/generator/bin.js");

/** Runs the generator's command in a child process. Resolves to `{ exitCode, stdout, stderr }` for any exit code. */
export function spawnGenerator(args, options = {}) {
  return $({ nothrow: true, quiet: true, ...options })`${process.execPath} ${GENERATOR_BIN} ${args}`;
}

/** The working directory and the console belong to the process, so one command runs at a time. */
const runExclusively = pLimit(1);

/** Like `spawnGenerator`, but without the start-up time of a process, unless `processOptions` need one. */
export function runGenerator(args, { cwd = ".", ...processOptions } = {}) {
  if (Object.keys(processOptions).length > 0) return spawnGenerator(args, { cwd, ...processOptions });
  return runExclusively(async () => {
    const output = { stdout: "", stderr: "", stdall: "" };
    const original = { cwd: process.cwd(), console, writers: [process.stdout.write, process.stderr.write] };
    const createWriter = (name) => (text) => {
      output[name] += text;
      output.stdall += text;
      return true;
    };
    process.chdir(cwd);
    [process.stdout.write, process.stderr.write] = [createWriter("stdout"), createWriter("stderr")];
    globalThis.console = new Console({ stdout: process.stdout, stderr: process.stderr, colorMode: false });
    try {
      const exitCode = await runGeneratorCli(args.map(String));
      return { exitCode, ...output };
    } finally {
      process.chdir(original.cwd);
      [process.stdout.write, process.stderr.write] = original.writers;
      globalThis.console = original.console;
    }
  });
}

/** An OpenAPI 3.1 document with these paths. */
export function createTestSpec(paths, rest = {}) {
  return { openapi: "3.1.0", info: { title: "Test", version: "1" }, paths, ...rest };
}

/** Applies the command's arguments in this process, which saves the generator's start-up time. */
export function generateInProcess(args) {
  return generate({ ...parseArguments(args).options, cwd: REPOSITORY_ROOT });
}

/** Spawns the command, for benchmarks that include its start-up time. Rejects on a non-zero exit code. */
export function generateInChildProcess(args) {
  return spawnGenerator(args, { cwd: REPOSITORY_ROOT, nothrow: false });
}

/** Generates `test-mcp` (settings prefix `TEST_MCP_`) from a path, a URL or a document, and returns its directory. */
export async function generateTestPackage(spec, args = [], generateFromArguments = generateInProcess) {
  const directory = createTempDirectory();
  const source = typeof spec === "string" ? spec : join(directory, "spec.json");
  if (source !== spec) writeFileSync(source, JSON.stringify(spec));
  const out = join(directory, "package");
  await generateFromArguments(["--spec", source, "--out", out, "--name", "test-mcp", ...args]);
  return out;
}

export function getPackageBin(packageDirectory) {
  return join(packageDirectory, "runtime/bin.js");
}

/** `{ TOKEN: "x" }` as the environment of `test-mcp`. */
export function prefixSettings(settings) {
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [`TEST_MCP_${name}`, String(value)]));
}
