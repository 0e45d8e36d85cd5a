// A misspelled or wrongly prefixed setting would be ignored, and `READONLY=1` would leave writes enabled. These checks
// fail the startup instead.

import { distance } from "fastest-levenshtein";
import { canLoadFromFile, getSettingScope, SETTING_NAMES } from "./definitions.ts";
import { getApiEnvPrefix, SettingError, Settings } from "./settings.ts";

/** Words that are often added to or omitted from a name, as in `TIMEOUT` for `TIMEOUT_MS`. */
const OPTIONAL_WORDS = new Set(["MAX", "MS", "S", "SECONDS", "MB", "GB", "BYTES", "CHARS", "MODE"]);
const MIN_TWO_EDIT_NAME_LENGTH = 8;

/** These names suggest a restriction, so an operator who set one would wrongly assume protection. */
const UNSUPPORTED_SETTING_HINTS = new Map([
  ["EXCLUDE", "Regenerate the package with --exclude"],
  ["INCLUDE", "Regenerate the package with --include"],
  ["DRYRUN", "A dry run is an option of one call. To stop all writes, use READ_ONLY"],
]);

/** Returns `READONLY` for both `read-only` and `READ_ONLY_MODE`. */
function normalizeSettingName(name: string): string {
  const words = name.toUpperCase().split(/[^A-Z\d]+/);
  return words.filter((word) => !OPTIONAL_WORDS.has(word)).join("");
}

function isTypo(actual: string, expected: string): boolean {
  const sortLetters = (letters: string): string => [...letters].sort().join("");
  if (sortLetters(actual) === sortLetters(expected)) return true;
  const maxDistance = Math.min(actual.length, expected.length) >= MIN_TWO_EDIT_NAME_LENGTH ? 2 : 1;
  return distance(actual, expected) <= maxDistance;
}

function isMentioned(names: string[], text: string): boolean {
  return text.split(/\W+/).some((word) => names.includes(word));
}

function findIntendedSetting(name: string, known: string[], isSet: (name: string) => boolean): string | undefined {
  const letters = normalizeSettingName(name);
  const equivalent = known.find((setting) => normalizeSettingName(setting) === letters);
  if (equivalent) return equivalent;

  // `ACME_MCP_V2_TOKEN` is a setting of the package acme-mcp-v2.
  if (known.some((setting) => name.endsWith(`_${setting}`))) return undefined;

  // `TOKEN2` next to `TOKEN` is a spare value, so only an unset setting is a candidate.
  const candidates = known.filter((setting) => !isSet(setting) && isTypo(letters, normalizeSettingName(setting)));
  return candidates.sort((a, b) => distance(name, a) - distance(name, b))[0];
}

/** `specNames` are the settings that the spec adds. A variable that hooks.js mentions belongs to the hooks. */
export function assertNoMisspelledSettings(settings: Settings, specNames: string[], readHooks: () => string): void {
  const { env, prefix } = settings;
  const names = [...SETTING_NAMES, ...specNames];
  const known = [...names, ...names.filter(canLoadFromFile).map((name) => `${name}_FILE`)];
  const isSet = (name: string): boolean => Boolean(env[prefix + name]?.trim());

  for (const variable of Object.keys(env)) {
    if (!variable.toUpperCase().startsWith(prefix) || !env[variable]?.trim()) continue;
    const name = variable.slice(prefix.length);
    if (variable.startsWith(prefix) && known.includes(name)) continue;

    const hint = UNSUPPORTED_SETTING_HINTS.get(normalizeSettingName(name));
    const intended = findIntendedSetting(name, known, isSet);
    // Variable names are case-insensitive on Windows, so the intended name may already have this value.
    const isMisspelled = intended !== undefined && env[prefix + intended] !== env[variable];
    if (!(hint || isMisspelled) || isMentioned([variable, name], readHooks())) continue;
    if (hint) throw new SettingError(`${variable} is not a setting, so remove it. ${hint}.`);
    throw new SettingError(`${variable} is not a setting. Rename it to ${prefix}${intended}, or remove it.`);
  }
}

/** Returns the setting that `name` configures. For a secret's `…_FILE`, that is the secret. */
export function resolveSettingName(name: string): string | undefined {
  const secret = name.replace(/_FILE$/, "");
  if (canLoadFromFile(secret)) return secret;
  const isKnown = (SETTING_NAMES as string[]).includes(name) || name.startsWith("BASE_URL_");
  return isKnown ? name : undefined;
}

function hasScope(name: string, scope: string): boolean {
  const setting = resolveSettingName(name);
  return setting !== undefined && getSettingScope(setting) === scope;
}

/** Recognizes `BILING_TOKEN` and `TOKEN_BILLING`, and returns the intended setting of `api`. */
function findIntendedApiSetting(api: string, name: string): string | undefined {
  const words = name.toUpperCase().split("_");
  const apiName = api.toUpperCase();
  const isApi = (text: string): boolean => text === apiName || isTypo(normalizeSettingName(text), apiName);
  for (let count = 1; count < words.length; count++) {
    const [head, tail] = [words.slice(0, count), words.slice(count)];
    if (isApi(head.join("")) && resolveSettingName(tail.join("_"))) return tail.join("_");
    if (isApi(tail.join("")) && resolveSettingName(head.join("_"))) return head.join("_");
  }
}

/** `name` follows the package's prefix, and does not start with the name of an API. */
function validatePackageVariable(name: string, prefix: string, apis: string[], readHooks: () => string): void {
  const isTableName = (SETTING_NAMES as string[]).includes(name);
  for (const api of isTableName ? [] : apis) {
    const intended = findIntendedApiSetting(api, name);
    if (intended === undefined || isMentioned([name, prefix + name], readHooks())) continue;
    const expected = getApiEnvPrefix(prefix, api) + intended;
    throw new SettingError(`${prefix}${name} is not a setting. Rename it to ${expected}, or remove it.`);
  }
  if (!hasScope(name, "api")) return;
  const choices = apis.map((api) => getApiEnvPrefix(prefix, api) + name).join(" or ");
  throw new SettingError(`${prefix}${name} does not specify which API it is for. Rename it to ${choices}.`);
}

/** Throws for a wrong or misspelled prefix. Each API's gateway validates the names after its own prefix. */
export function assertSettingScopes({ env, prefix }: Settings, apis: string[], readHooks: () => string): void {
  const packageEnv: Settings["env"] = {};
  const apiPrefixes = apis.map((api) => getApiEnvPrefix(prefix, api));
  for (const [variable, value] of Object.entries(env)) {
    if (!variable.toUpperCase().startsWith(prefix) || !value?.trim()) continue;
    const apiPrefix = apiPrefixes.find((candidate) => variable.toUpperCase().startsWith(candidate));
    const name = variable.slice((apiPrefix ?? prefix).length);
    if (apiPrefix === undefined) {
      validatePackageVariable(name, prefix, apis, readHooks);
      packageEnv[variable] = value;
    } else if (hasScope(name, "server")) {
      throw new SettingError(`${variable} cannot be set for one API. Rename it to ${prefix}${name}, for all of them.`);
    }
  }
  assertNoMisspelledSettings(new Settings(prefix, packageEnv), [], readHooks);
}
