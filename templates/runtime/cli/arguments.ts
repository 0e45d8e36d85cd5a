import { parseArgs } from "node:util";
import type { PackageManifest } from "../core/catalog/format.ts";
import { SettingError } from "../core/settings/settings.ts";
import { HOST_NAMES, type HostName } from "../core/utils/mcp-hosts.ts";
import type { AccessLevel } from "../runs/run-registry.ts";

const RUN_COMMAND_USAGE = `run takes a recipe's name and its argument as JSON in quotes: run <name> '{"id": 1}'`;

function buildRecipeProgram([name, json, ...extraArgs]: string[]): string {
  if (!name || extraArgs.length > 0) throw new SettingError(RUN_COMMAND_USAGE);
  const recipe = `recipes[${JSON.stringify(name)}]`;
  if (json === undefined) return `async () => ${recipe}()`;
  try {
    JSON.parse(json);
  } catch (error) {
    throw new SettingError(`The argument is not JSON (${(error as Error).message}). ${RUN_COMMAND_USAGE}`);
  }
  // The sandbox's own JSON.parse keeps every digit of a long integer.
  return `async () => ${recipe}(JSON.parse(${JSON.stringify(json)}))`;
}

export interface ProgramCommand {
  name: "program";
  access: AccessLevel;
  code: string;
  dryRun: boolean;
  allowsFailedWrites: boolean;
}

export type RuntimeCommand =
  | { name: "stdio" | "tools" | "help" | "version" }
  | { name: "login" | "doctor"; api?: string }
  | { name: "config"; host: HostName; confirm?: string }
  | { name: "http"; port?: string; host?: string }
  | ProgramCommand;

const WRITE_FLAGS = ["--dry-run", "--allow-failed-writes"];
const ACCESS_BY_COMMAND = new Map<string, AccessLevel>([
  ["search", "none"],
  ["read", "read"],
  ["execute", "write"],
]);

export function formatRuntimeUsage({ packageName, envPrefix, apis }: PackageManifest): string {
  const login = apis ? "login <api>" : "login";
  const doctor = apis ? "doctor [api]" : "doctor";
  const apiList = apis ? `The APIs are ${apis.join(", ")}.\n` : "";
  return `Usage: ${packageName} [command]

  (no command)                   Serve MCP on standard input and output
  --http [--port N] [--host H]   Serve MCP at /mcp, by default on 127.0.0.1:3000
  search '<code>'                Run a program against the spec
  execute '<code>'               Run a program against the API
  execute --dry-run '<code>'     The same, with writes listed and not sent
  read '<code>'                  The same, with writes refused
  run <name> '<json>'            Run one of the package's recipes; takes --dry-run too
  tools                          Print the tool descriptions
  config <host> [--confirm W]    Print a host's configuration for this copy; W is a value of CONFIRM
  ${login.padEnd(31)}Sign in with OAuth in a browser
  ${doctor.padEnd(31)}Check the settings and the connection to the API

${apiList}The hosts are ${HOST_NAMES.join(", ")}.
execute and run exit with 3 if a write was not confirmed as done, unless --allow-failed-writes is given.
Instead of the code, pass the path of a file, or - for standard input.
Settings are environment variables that start with ${envPrefix}; README.md lists them.`;
}

function parseHostName(positionals: string[]): HostName {
  const name = positionals.join("-").toLowerCase().replace("vs-code", "vscode").replace(/-cli$/, "");
  const host = HOST_NAMES.find((hostName) => hostName === name);
  if (host) return host;
  throw new SettingError(`config takes the name of a host: ${HOST_NAMES.join(", ")}.`);
}

function parseFlags(args: string[]) {
  const [flag, text] = [{ type: "boolean" }, { type: "string" }] as const;
  const options = { http: flag, port: text, host: text, confirm: text, help: { ...flag, short: "h" }, version: flag };
  try {
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw new SettingError(`${(error as Error).message.split(". ")[0]}. See --help.`);
  }
}

export function parseRuntimeCommand(args: string[]): RuntimeCommand {
  const [command = "", ...rest] = args.filter((argument) => !WRITE_FLAGS.includes(argument));
  const writeFlag = WRITE_FLAGS.find((flag) => args.includes(flag));
  if (writeFlag && !["execute", "run"].includes(command))
    throw new SettingError(`${writeFlag} goes with execute and run.`);
  const flags = { dryRun: args.includes("--dry-run"), allowsFailedWrites: args.includes("--allow-failed-writes") };
  if (command === "run") return { name: "program", access: "write", code: buildRecipeProgram(rest), ...flags };
  const [code, ...extraArgs] = rest;
  const access = ACCESS_BY_COMMAND.get(command);
  if (access) {
    if (code && extraArgs.length === 0) return { name: "program", access, code, ...flags };
    throw new SettingError(`${command} takes one argument, a file or a quoted program: ${command} 'async () => 1'`);
  }
  const { values, positionals } = parseFlags(args);
  const [name, ...operands] = positionals;
  const commandText = positionals.join(" ");
  if (values.help || commandText === "help") return { name: "help" };
  if (values.version) return { name: "version" };
  if (name === "config") return { name, host: parseHostName(operands), confirm: values.confirm };
  if (values.confirm !== undefined) throw new SettingError("--confirm applies only to config. A server reads CONFIRM.");
  if ((name === "login" || name === "doctor") && operands.length <= 1) return { name, api: operands[0] };
  if (commandText === "tools") return { name: commandText };
  if (commandText) throw new SettingError(`There is no command "${commandText}". See --help.`);
  if (values.http) return { name: "http", port: values.port, host: values.host };
  if (values.port ?? values.host) throw new SettingError("--port and --host go with --http.");
  return { name: "stdio" };
}
