import { Command, Option } from "commander";
import { UNNAMED_API } from "../../templates/runtime/core/catalog/qualified-names.ts";
import { expandHome } from "../../templates/runtime/core/settings/user-paths.ts";
import { mapLocations, pickPackageOptions } from "../config/config.ts";
import {
  API_OPTION_KEYS,
  type ApiOptions,
  CONFIG_KEYS,
  type GenerateOptions,
  getFlagName,
  type OptionKey,
  PERSISTED_OPTIONS,
} from "../config/options.ts";
import { GENERATOR_PACKAGE } from "../shared/generator-package.ts";

type FlagValues = Record<string, string | string[] | boolean>;

function rejectEmptyFlag(command: Command, flag: string): never {
  return command.error(`error: ${flag} is empty. If its value is a shell variable, check that it is set.`);
}

/** Assigns each API flag to the preceding `--api`. Commander does not retain flag order, so this uses its events. */
class ApiFlags {
  currentApi = UNNAMED_API;
  readonly #command: Command;
  #values: FlagValues = {};
  readonly #valuesByApi = new Map([[UNNAMED_API, this.#values]]);

  constructor(command: Command) {
    this.#command = command;
    command.on("option:api", (value: string) => this.#startApi(value));
    command.on("option:no-exclude", () => this.#setValue("clearExclude", true));
    this.#collectFlag("spec-header", "specHeaders", "array");
    for (const key of API_OPTION_KEYS) this.#collectFlag(getFlagName(key).slice(2), key, PERSISTED_OPTIONS[key].type);
  }

  /** Flags that precede every `--api` are returned at the top level. */
  getOptions(): ApiOptions & Pick<GenerateOptions, "apis"> {
    // A shell does not expand the `~` in `--spec=~/api.json`.
    for (const values of this.#valuesByApi.values()) Object.assign(values, mapLocations(values, expandHome));
    const [topLevel, ...apis] = this.#valuesByApi;
    const previous = apis.slice(0, -1);
    // A trailing `--read-only` may be meant for all APIs, and guessing wrong would leave the others writable.
    if (this.#values.readOnly && previous.length > 0 && previous.every(([, { readOnly }]) => readOnly === undefined)) {
      const names = previous.map(([name]) => name).join(", ");
      this.#command.error(
        `error: --read-only at the end could mean ${this.currentApi} alone, or ${names} too. ` +
          "Put it after each API that must not write, and --no-read-only after the others.",
      );
    }
    return { ...topLevel?.[1], apis: apis.length > 0 ? Object.fromEntries(apis) : undefined };
  }

  #startApi(value: string): void {
    // The error omits `value`, which may be a URL that contains a secret.
    const [, name, spec] = /^([^=/\\.:]+)(?:=(.*))?$/s.exec(value) ?? [];
    if (name === undefined) this.#command.error("error: --api takes a name first, as in --api billing=./billing.yaml.");
    if (spec === "") rejectEmptyFlag(this.#command, `--api ${name}=`);
    if (this.#valuesByApi.has(name)) {
      this.#command.error(`error: --api ${name} is repeated. Pass it once, with all of its options after it.`);
    }
    this.currentApi = name;
    this.#values = this.#valuesByApi.getOrInsert(name, spec === undefined ? {} : { spec });
  }

  #setValue(key: string, value: FlagValues[string]): void {
    if (key === "spec" && key in this.#values && this.currentApi !== UNNAMED_API) {
      this.#command.error(`error: the API ${this.currentApi} has two specs. Pass the second as --api <name>=<spec>.`);
    }
    this.#values[key] = value;
  }

  #collectFlag(flag: string, key: string, type: string): void {
    if (type === "boolean") this.#command.on(`option:no-${flag}`, () => this.#setValue(key, false));
    this.#command.on(`option:${flag}`, (value: string) => {
      if (value === "") rejectEmptyFlag(this.#command, `--${flag}`);
      if (type === "array") this.#setValue(key, appendValue(value, this.#values[key] as string[] | undefined));
      else this.#setValue(key, type === "boolean" || value);
    });
  }
}

export interface CliArguments {
  options: GenerateOptions;
  directories: string[];
  format: "text" | "markdown" | "json";
  validate: boolean;
  watch: boolean;
}

const HELP_EPILOG = `
A selector is tag:NAME, a glob of names (issues.*) or "METHOD /path/**", with * for any method.
Selectors, --embed, --overlay, --allow-ref and --spec-header may be repeated.
With --api, an API's own options follow it: --api billing=b.yaml --read-only --api helpdesk=h.yaml
A package saves its options in codemode.json. Run with none in its directory to regenerate it.

Exit codes: 0 done, 1 --check found a difference or --validate a violation, 2 bad input, 3 another failure.`;

function appendValue(value: string, previous?: string[] | false): string[] {
  // After `--no-exclude`, Commander passes false as `previous`.
  return [...(previous || []), value];
}

function addPersistedOption(command: Command, key: OptionKey): void {
  const { flag, type, description, choices } = PERSISTED_OPTIONS[key];
  const option = new Option(flag, description);
  if (choices) option.choices(choices);
  if (type === "array") option.argParser(appendValue);
  command.addOption(option);
  if (type === "boolean") command.addOption(new Option(flag.replace("--", "--no-")).hideHelp());
}

/** By default, Commander silently keeps only the last value of a repeated option. */
function rejectRepeatedOptions(command: Command, apiFlags: ApiFlags): void {
  const seen = new Set<string>();
  for (const { long } of command.options.filter(({ required, parseArg }) => required && parseArg !== appendValue)) {
    const isApiOption = API_OPTION_KEYS.some((key) => getFlagName(key) === long);
    const hint = long === "--spec" ? " To combine several APIs in one package, pass each as --api <name>=<spec>." : "";
    command.on(`option:${long?.slice(2)}`, () => {
      const key = `${long} ${isApiOption ? apiFlags.currentApi : ""}`;
      if (seen.has(key)) command.error(`error: ${long} is repeated, but takes one value.${hint}`);
      seen.add(key);
    });
  }
}

/** Throws a `CommanderError` after printing the help, the version or a usage error. */
export function parseArguments(argv: string[]): CliArguments {
  const command = new Command("create-codemode-mcp")
    .description("Turns an OpenAPI document into a standalone Code Mode MCP server.")
    .argument("[directories...]", "Regenerate every package in these directories")
    .addHelpText("after", HELP_EPILOG)
    .showHelpAfterError("Run with --help for the options.")
    .exitOverride();
  for (const key of CONFIG_KEYS) addPersistedOption(command, key);
  const validate = new Option("--validate", "List the spec's violations of OpenAPI, and write nothing");
  const watch = new Option("--watch", "Keep regenerating as the spec changes; a running server follows");
  command
    .option("--no-exclude", "Clear the saved list that --exclude adds to")
    .option("--api <name[=spec]>", "Add or change one of several APIs; its options follow it", appendValue)
    .option("--remove-api <name>", "Remove an API from a multi-API package", appendValue)
    .option("--join-as <name>", "Name a package's only API, so that others can join it")
    .option("--out <dir>", "The package's directory (default: its name)")
    .option("--spec-header <header>", 'A header for downloading the spec, as "Name: value"; never saved', appendValue)
    .addOption(new Option("--check", "Compare without writing").conflicts("install"))
    .addOption(validate.conflicts(["check", "bump", "install", "markdown"]))
    .addOption(watch.conflicts(["check", "validate", "bump", "markdown"]))
    .option("--bump", "Raise the version by what changed, and add to the changelog")
    .option("--install", "Compile the package's types, install its hooks' dependencies and call its tools")
    .addOption(new Option("--json", "Report as JSON, with every warning").conflicts("markdown"))
    .option("--markdown", "Report as Markdown, for a pull request")
    .version(GENERATOR_PACKAGE.version, "--version", "Show the generator's version")
    .helpOption("-h, --help", "Show this help");
  const apiFlags = new ApiFlags(command);
  rejectRepeatedOptions(command, apiFlags);
  command.parse(argv, { from: "user" });

  const values = command.opts();
  // An empty --out would resolve to the working directory.
  const empty = command.options.find((option) => [values[option.attributeName()]].flat().includes(""));
  if (empty) rejectEmptyFlag(command, `${empty.long}`);
  for (const flag of ["validate", "watch"].filter((name) => values[name] && command.args.length > 0)) {
    command.error(`error: --${flag} takes one package. Name its directory with --out, or its spec with --spec.`);
  }
  const apiOptions = apiFlags.getOptions();
  const readsStdin = [apiOptions, ...Object.values(apiOptions.apis ?? {})].some(({ spec }) => spec === "-");
  if (values.watch && readsStdin)
    command.error("error: --watch cannot read standard input twice. Pass a file to --spec.");
  const out = values.out && expandHome(values.out);
  const { removeApi: removeApis, joinAs, check, bump, install } = values;
  return {
    options: { ...pickPackageOptions(values), ...apiOptions, out, removeApis, joinAs, check, bump, install },
    directories: command.args,
    format: (["json", "markdown"] as const).find((format) => values[format]) ?? "text",
    validate: values.validate === true,
    watch: values.watch === true,
  };
}
