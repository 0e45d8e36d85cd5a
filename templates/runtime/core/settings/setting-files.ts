// Reads the settings that are stored in files: `ENV_FILE`, and each secret's `…_FILE`.
import { readFileSync } from "node:fs";
import { parse } from "dotenv";
import { decodeFile } from "../catalog/decode-file.ts";
import { canLoadFromFile } from "./definitions.ts";
import { createVariableResolver } from "./env-file-values.ts";
import { type Environment, SettingError, stripEnvPrefix } from "./settings.ts";
import { explainOpenError, parseUserPath, stripQuotes } from "./user-paths.ts";

function readSettingFile(variable: string, userPath: string): string {
  const path = parseUserPath(userPath);
  try {
    return decodeFile(readFileSync(path));
  } catch (error) {
    const isDecodeError = error instanceof TypeError;
    if (isDecodeError) throw new SettingError(`${variable} names a file that is not UTF-8. Save it as UTF-8.`);
    throw new SettingError(`${variable} ${explainOpenError(path, error as Error)}.`);
  }
}

/** Reads the file at `path`, the value of `variable`, without its trailing newlines. */
export function readSecretFile(variable: string, path: string): string {
  const secret = readSettingFile(variable, path).replace(/[\r\n]+$/, "");
  if (secret.trim() === "") throw new SettingError(`${variable} names a file that is empty.`);
  // Windows' `echo "abc" > file` keeps the quotes. They may be part of a password, but not of a token.
  return variable.endsWith("TOKEN_FILE") ? stripQuotes(secret) : secret;
}

/** dotenv skips a line such as `set ACME_MCP_READ_ONLY=1`, which would leave writes enabled. */
function assertNoSkippedLines(text: string, parsed: Record<string, string>, prefix: string, variable: string): void {
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    const [beforeValue = ""] = line.split(/[=#]/, 1);
    const name = beforeValue.split(/\W+/).find((word) => word.toUpperCase().startsWith(prefix));
    if (name === undefined || name in parsed) continue;
    throw new SettingError(`Line ${index + 1} of the file of ${variable} cannot be read. Write it as NAME=value.`);
  }
}

/** Returns the variables of `ENV_FILE` that start with `prefix` and are not set in `env`. */
export function readEnvFile(prefix: string, env: Environment): Environment {
  const variable = `${prefix}ENV_FILE`;
  const path = env[variable];
  if (!path?.trim()) return {};
  const text = readSettingFile(variable, path);
  const parsed = parse(text);
  assertNoSkippedLines(text, parsed, prefix, variable);
  const names = Object.keys(parsed).filter((name) => name.toUpperCase().startsWith(prefix));
  const hint = `Start each name with ${prefix}.`;
  if (!names.length) throw new SettingError(`${variable} names a file that sets nothing for this server. ${hint}`);
  const resolveVariable = createVariableResolver(text, parsed, env, variable);
  return Object.fromEntries(names.filter((name) => !env[name]?.trim()).map((name) => [name, resolveVariable(name)]));
}

export function resolveSettingFiles(prefix: string, baseEnv: Environment, apis: string[] = []): Environment {
  return resolveSecretFiles(prefix, { ...baseEnv, ...readEnvFile(prefix, baseEnv) }, apis);
}

export function resolveSecretFiles(prefix: string, baseEnv: Environment, apis: string[]): Environment {
  const env = { ...baseEnv };
  for (const [variable, path] of Object.entries(env)) {
    if (!variable.startsWith(prefix) || !variable.endsWith("_FILE") || !path?.trim()) continue;
    const secretVariable = variable.slice(0, -"_FILE".length);
    if (!canLoadFromFile(stripEnvPrefix(secretVariable, prefix, apis))) continue;
    if (env[secretVariable]?.trim()) throw new SettingError(`Set ${secretVariable} or ${variable}, but not both.`);
    env[secretVariable] = readSecretFile(variable, path);
  }
  return env;
}
