import { readFileSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { PACKAGE_ROOT } from "../core/catalog/catalog.ts";
import type { PackageCatalog } from "../core/catalog/package-catalog.ts";
import { canLoadFromFile } from "../core/settings/definitions.ts";
import { type Environment, stripEnvPrefix } from "../core/settings/settings.ts";
import { parseUserPath, parseUserPaths } from "../core/settings/user-paths.ts";
import { resolveSettingName } from "../core/settings/validate-names.ts";
import {
  getNpxCommand,
  HOST_ENTRY_FILE,
  type HostEntry,
  type HostName,
  type HostSetting,
  MCP_HOSTS,
  type PackageEntry,
} from "../core/utils/mcp-hosts.ts";

const CREDENTIAL_SETTING_PATTERN = /^(TOKEN|USERNAME|PASSWORD|CLIENT_ID|CLIENT_SECRET)(_FILE|_COMMAND|_FOR_.*)?$/;

/** Returns whether `value` is known not to be a secret. A command, or a URL's userinfo or query, may contain one. */
function isPrintable(name: string, value: string): boolean {
  if (name.endsWith("_FILE")) return true;
  // Of the credentials, only the client id is printable: some APIs take their key as the user name.
  const isSensitive = name === "TOKEN_COMMAND" || (canLoadFromFile(name) && name !== "CLIENT_ID");
  if (isSensitive || !resolveSettingName(name)) return false;
  return !(value.includes("://") && /[@?#]/.test(value));
}

/** Makes paths absolute, because the host chooses the server's working directory. */
function resolveSettingPaths(name: string, value: string): string {
  const toAbsolute = (path: string): string => resolve(path);
  if (name === "FILES") return parseUserPaths(value).map(toAbsolute).join(delimiter);
  const isPath = name.endsWith("_FILE") || (name === "AUDIT_LOG" && value !== "stderr");
  return isPath ? resolve(parseUserPath(value)) : value;
}

function readEnvironmentSettings(prefix: string, apis: string[], env: Environment): HostSetting[] {
  const settings: HostSetting[] = [];
  for (const [name, value] of Object.entries(env).sort()) {
    if (!name.startsWith(prefix) || !/^\w+$/.test(name) || !value?.trim()) continue;
    const shortName = stripEnvPrefix(name, prefix, apis);
    const secret = !isPrintable(shortName, value);
    const placeholder = `your-${name.slice(prefix.length).toLowerCase().replaceAll("_", "-")}`;
    const displayedValue = secret ? placeholder : resolveSettingPaths(shortName, value.trim());
    settings.push({ name, value: displayedValue, isPlaceholder: secret, secret });
  }
  return settings;
}

/** Adds the `required` settings that `env` lacks. A placeholder must not shadow a value from another source. */
function collectHostSettings(prefix: string, apis: string[], required: HostSetting[], env: Environment): HostSetting[] {
  const provided = readEnvironmentSettings(prefix, apis, env);
  const names = provided.map(({ name }) => name);
  if (names.includes(`${prefix}ENV_FILE`)) return provided;
  const isCredential = (name: string): boolean => CREDENTIAL_SETTING_PATTERN.test(stripEnvPrefix(name, prefix, apis));
  const getApiPrefix = (name: string): string => name.slice(0, -stripEnvPrefix(name, prefix, apis).length);
  const isProvided = (name: string): boolean => names.includes(name) || names.includes(`${name}_FILE`);
  const isRequired = (name: string): boolean =>
    required.some((setting) => [setting.name, `${setting.name}_FILE`].includes(name));
  const overriddenPrefixes = names.filter((name) => isCredential(name) && !isRequired(name)).map(getApiPrefix);
  const isReplaced = (name: string): boolean => isCredential(name) && overriddenPrefixes.includes(getApiPrefix(name));
  const missing = required.filter(({ name }) => !isProvided(name) && !isReplaced(name));
  return [...missing, ...provided];
}

/** Returns whether npx, pnpm dlx or yarn dlx started this process from a cache directory. */
function isTemporaryInstall(): boolean {
  // pnpm links to its store, so only the unresolved path of the script shows its dlx cache.
  return /[\\/](_npx|pnpm(-cache)?[\\/]dlx|dlx-\d+)[\\/]/.test(process.argv[1] ?? "");
}

/** Uses the absolute path of Node, because a host does not have the shell's PATH. */
function getLaunchCommand(bin: string): Pick<HostEntry, "command" | "args"> {
  const packageJson = JSON.parse(readFileSync(new URL("package.json", PACKAGE_ROOT), "utf8"));
  // Anyone can register the npm name of an unpublished package.
  const isPublished = packageJson.repository && !packageJson.private;
  if (isTemporaryInstall() && isPublished) return getNpxCommand(packageJson.name, process.platform);
  return { command: process.execPath, args: [bin] };
}

/** Prints the configuration to standard output, and the instructions to standard error. */
export function printHostConfig(catalog: PackageCatalog, host: HostName, confirm: string | undefined): number {
  const { envPrefix, apis = [] } = catalog.getManifest();
  const { key, settings: required }: PackageEntry = JSON.parse(catalog.read(HOST_ENTRY_FILE).toString());
  const env = confirm === undefined ? process.env : { ...process.env, [`${envPrefix}CONFIRM`]: confirm };
  const settings = collectHostSettings(envPrefix, apis, required, env);
  const bin = fileURLToPath(new URL("runtime/bin.js", PACKAGE_ROOT));
  const launch = getLaunchCommand(bin);
  const { instruction, text } = MCP_HOSTS[host].createSnippet({ key, ...launch, settings }, process.platform);

  console.error(instruction.replaceAll("`", ""));
  console.log(text);
  const names = settings.filter(({ isPlaceholder }) => isPlaceholder).map(({ name }) => name);
  // VS Code prompts for these values.
  if (names.length > 0 && host !== "vscode") console.error(`Write your own value for ${names.join(", ")}.`);
  if (launch.args.includes(bin) && isTemporaryInstall()) {
    console.error("This copy is in a package manager's cache. Install it to get a permanent path.");
  }
  return 0;
}
