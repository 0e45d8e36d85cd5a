import { UNNAMED_API } from "../../templates/runtime/core/catalog/qualified-names.ts";
import { InputError } from "../shared/errors.ts";
import { CONFIG_FILE, pickApiOptions } from "./config.ts";
import { STDIN } from "./locations.ts";
import { assertValidApiNames } from "./names.ts";
import { type ApiConfig, type ApiOptions, type Config, type GenerateOptions, getFlagName } from "./options.ts";

export interface ApiSelection {
  name: string;
  provided: ApiConfig;
  saved: ApiConfig;
  specHeaders?: string[];
  clearExclude?: boolean;
}

export function getApiConfigs(config: Config): Map<string, ApiConfig> {
  return new Map(config.apis ? Object.entries(config.apis) : [[UNNAMED_API, pickApiOptions(config)]]);
}

export function hasNamedApiOptions({ apis, removeApis, joinAs }: GenerateOptions): boolean {
  return apis !== undefined || removeApis !== undefined || joinAs !== undefined;
}

function createApiSelection(name: string, options: ApiOptions = {}, saved: ApiConfig = {}): ApiSelection {
  const { specHeaders, clearExclude } = options;
  return { name, provided: pickApiOptions(options), saved: pickApiOptions(saved), specHeaders, clearExclude };
}

/** Rejects API options that precede every `--api`: their target is ambiguous, and headers must not leak across APIs. */
function assertNoUnscopedApiOptions(options: GenerateOptions, names: string[]): void {
  const flags = Object.keys(pickApiOptions(options)).map((key) => getFlagName(key as keyof ApiConfig));
  if (options.specHeaders) flags.push("--spec-header");
  if (options.clearExclude) flags.push("--no-exclude");
  const [flag] = flags;
  if (flag === undefined) return;
  throw new InputError(
    `In a package of several APIs, ${flag} belongs to one of them. ` +
      `Put it after the --api that it is for, as in: --api ${names[0] ?? "billing"} ${flag} …`,
  );
}

/** An unnamed API is named only by `joinAs`, because that breaks existing programs. */
function getSavedApis(saved: Config, joinAs: string | undefined): Map<string, ApiConfig> {
  if (saved.apis) return getApiConfigs(saved);
  if (Object.keys(pickApiOptions(saved)).length === 0) {
    if (joinAs === undefined) return new Map();
    throw new InputError("--join-as names the API of a package that exists. For a new package, pass each with --api.");
  }
  if (joinAs !== undefined) return new Map([[joinAs, saved]]);
  throw new InputError(
    "This package has one API, which has no name. Joining it with others changes its programs (api.x becomes " +
      "api.<name>.x) and the names of its settings. To do that, add --join-as <name>. Or choose another directory with --out.",
  );
}

/** Returns the package's APIs after `options` are applied to `saved`, the current codemode.json. */
export function selectApis(options: GenerateOptions, saved: Config): ApiSelection[] {
  if (!saved.apis && !hasNamedApiOptions(options)) return [createApiSelection(UNNAMED_API, options, saved)];
  const savedApis = getSavedApis(saved, options.joinAs);
  const providedApis = new Map(Object.entries(options.apis ?? {}));
  const removed = options.removeApis ?? [];
  const allNames = [...new Set([...savedApis.keys(), ...providedApis.keys()])];
  assertNoUnscopedApiOptions(options, allNames);

  const hint = savedApis.size > 0 ? ` It has ${[...savedApis.keys()].join(", ")}.` : "";
  for (const name of removed) {
    if (providedApis.has(name)) throw new InputError(`${name} is passed to both --api and --remove-api. Remove one.`);
    if (!savedApis.has(name)) throw new InputError(`--remove-api: the package has no API named ${name}.${hint}`);
  }
  const names = allNames.filter((name) => !removed.includes(name));
  if (names.length === 0) throw new InputError("The package would have no API. Add one with --api <name>=<spec>.");
  assertValidApiNames(names);

  const selections = names.map((name) => createApiSelection(name, providedApis.get(name), savedApis.get(name)));
  for (const { name, provided, saved } of selections) {
    if (provided.spec !== undefined || saved.spec !== undefined) continue;
    const addHint = `To add one, write --api ${name}=<spec>.`;
    if (savedApis.has(name)) throw new InputError(`${CONFIG_FILE} has no "spec" for ${name}. ${addHint}`);
    throw new InputError(`The package has no API named ${name}.${hint} ${addHint}`);
  }
  if (selections.filter(({ provided }) => provided.spec === STDIN).length > 1) {
    throw new InputError("Only one API's spec can come from standard input. Pass the others as files or URLs.");
  }
  return selections;
}
