import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import type { PackageManifest } from "../../templates/runtime/core/catalog/format.ts";
import type { ServerContent } from "../emit/content.ts";
import { findCompileErrors } from "../shared/compile.ts";
import { InstallError } from "../shared/errors.ts";
import { GENERATOR_PACKAGE } from "../shared/generator-package.ts";

const EXAMPLE_COMMENT = /^\/\/ (async \(\) =>.*)$/gm;
const MAX_DISPLAYED_ERROR_COUNT = 10;

/** Throws unless api.d.ts, the tool descriptions and their examples all compile. */
async function compileDescriptions(directory: string, { files, manifest }: ServerContent): Promise<void> {
  const sources = new Map([["api.d.ts", files.get("api.d.ts") ?? ""]]);
  for (const { name, description } of manifest.presentation.tools) {
    const examples = [...description.matchAll(EXAMPLE_COMMENT)].map(([, code]) => `void (${code});`).join("\n");
    // The examples use the full `Api` type, because a description may omit methods.
    sources.set(`${name}-description.ts`, `${description}\n(api: import("./api.js").Api) => {\n${examples}\n};`);
  }
  const errors = await findCompileErrors(sources);
  if (errors.length === 0) return;
  const lines = errors
    .slice(0, MAX_DISPLAYED_ERROR_COUNT)
    .map(({ path, line, message }) => `  ${path}, line ${line}: ${message}`);
  throw new InstallError(
    `${directory} was written, but its types do not compile. This is a bug in the generator.\n${lines.join("\n")}`,
  );
}

/** Every command skips install scripts, which the maintainer has not approved. */
const NPM_INSTALL_COMMAND = ["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"];
const INSTALL_COMMANDS: Record<string, string[]> = {
  pnpm: ["pnpm", "install", "--ignore-scripts", "--no-frozen-lockfile"],
  yarn: ["yarn", "install", "--ignore-scripts"],
  "yarn@berry": ["yarn", "install", "--mode=skip-build"],
  bun: ["bun", "install", "--ignore-scripts"],
};

/** On Windows, package managers run as batch files through cmd.exe: PowerShell's default policy blocks their .ps1. */
export function getInstallSpawnOptions(
  commandLine: string[],
  directory: string,
  platform: string,
): { file: string; args: string[]; shell: boolean } {
  const [file = "", ...args] = commandLine;
  if (platform !== "win32") return { file, args, shell: false };
  if (directory.startsWith("\\\\")) {
    // cmd.exe does not support a UNC working directory, and falls back to the Windows directory.
    throw new InstallError(`${directory} was written, but ${file} cannot install in a share that has no drive letter.`);
  }
  return { file: commandLine.join(" "), args: [], shell: true };
}

/** Uses the enclosing project's package manager, because npm would corrupt another manager's workspace. */
async function installDependencies(directory: string): Promise<void> {
  const { detect } = await import("package-manager-detector/detect");
  const { agent = "", name = "" } = (await detect({ cwd: directory })) ?? {};
  const commandLine = INSTALL_COMMANDS[agent] ?? INSTALL_COMMANDS[name] ?? NPM_INSTALL_COMMAND;
  const [command] = commandLine;
  const createError = (reason: string): InstallError =>
    new InstallError(`${directory} was written, but ${command} install failed there:\n${reason.trim()}`);

  const { file, args, shell } = getInstallSpawnOptions(commandLine, directory, process.platform);
  const child = spawn(file, args, { shell, cwd: directory, stdio: ["ignore", "pipe", "pipe"] });
  // pnpm and Yarn write their errors to standard output.
  const outputs = [text(child.stdout), text(child.stderr)];
  const [[exitCode], ...outputTexts] = await Promise.all([once(child, "close"), ...outputs]).catch((error) => {
    throw createError(`${command} could not be started (${error.code}).`);
  });
  if (exitCode !== 0) throw createError(outputTexts.join(""));
}

/** Calls each tool through an MCP client, with a program that reads every API's catalog and sends no request. */
async function runSmokeTest(directory: string, { presentation, apis }: PackageManifest): Promise<void> {
  const specs = apis?.map((api) => `spec.${api}`) ?? ["spec"];
  const code = `async () => [${specs.join(", ")}].every(({ paths }) => Object.keys(paths).length > 0)`;
  const { Client } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client({ name: "create-codemode-mcp", version: GENERATOR_PACKAGE.version });
  try {
    const args = [join(directory, "runtime/bin.js")];
    await client.connect(new StdioClientTransport({ command: process.execPath, args }));
    const { tools } = await client.listTools();
    for (const { name } of presentation.tools) {
      if (!tools.some((tool) => tool.name === name)) throw new Error(`it has no tool named ${name}`);
      const [block] = (await client.callTool({ name, arguments: { code } })).content;
      const result = block?.type === "text" ? block.text : "nothing";
      if (result !== "true") throw new Error(`${name} returned: ${result}`);
    }
  } catch (cause) {
    const { message } = cause as Error;
    throw new InstallError(`${directory} was written and installed, but its server failed: ${message}`, { cause });
  } finally {
    await client.close();
  }
}

export async function verifyPackage(directory: string, content: ServerContent): Promise<void> {
  await compileDescriptions(directory, content);
  await installDependencies(directory);
  await runSmokeTest(directory, content.manifest);
}
