import { CommanderError } from "commander";
import { hasNamedApiOptions } from "../config/apis.ts";
import { CONFIG_FILE, findPackages, isPackageDirectory, pickPersistedOptions } from "../config/config.ts";
import { CONFIG_KEYS, type GenerateOptions, PERSISTED_OPTIONS, type Stage } from "../config/options.ts";
import { generate } from "../generate.ts";
import { loadSpecsOnly } from "../job.ts";
import type { Report } from "../report.ts";
import { InputError, InstallError } from "../shared/errors.ts";
import { formatPrintableJson, stripControlCharacters } from "../shared/format-text.ts";
import { prefixWithApiName, runForEachApi, tagWithApiName } from "../shared/per-api.ts";
import { type CliArguments, parseArguments } from "./arguments.ts";
import { formatViolations, formatWarnings, listAccessWarnings } from "./notices.ts";
import { formatChangeSummary, formatMarkdownSummary, formatTextSummary } from "./summary.ts";

const STAGE_LABELS: Record<Stage, string> = {
  load: "Reading the spec",
  model: "Building the operation model",
  emit: "Generating the types and the search index",
  write: "Writing the package",
  install: "Compiling the types, installing, and calling each tool",
};

/** Generates a package, and shows the current stage on a TTY. A spinner would freeze, since the work never yields. */
async function generateWithProgress(options: GenerateOptions): Promise<Report> {
  const { stderr, env } = process;
  const showStatus = (text: string): void => {
    if (!stderr.isTTY || env.TERM === "dumb") return;
    stderr.cursorTo(0);
    stderr.clearLine(0);
    stderr.write(text);
  };
  try {
    return await generate({ ...options, onStage: (stage) => showStatus(`${STAGE_LABELS[stage]}…`) });
  } catch (error) {
    throw addOptionOrigin(error, options);
  } finally {
    showStatus("");
  }
}

const EXIT_CODES = { success: 0, checkFailed: 1, invalidInput: 2, failure: 3, cancelled: 130 } as const;

const BAD_PATH_ERROR_CODES = ["EACCES", "EEXIST", "ELOOP", "ENAMETOOLONG", "ENOTDIR", "EPERM", "EROFS"];

/** `confirm` is the wizard's value for the setting `CONFIRM`, which is not persisted. */
type CliTask = CliArguments & { confirm?: string };

interface CommandResult {
  exitCode: number;
  /** The `--json` output. */
  result: unknown;
}

function printError(text: string): void {
  console.error(stripControlCharacters(text));
}

function reportFailure(error: unknown, out?: string): CommandResult {
  const { message, stack, syscall, code = "" } = error as NodeJS.ErrnoException;
  const isExpected = error instanceof InputError || error instanceof InstallError || syscall !== undefined;
  printError(`error: ${out ? `${out}: ` : ""}${isExpected ? message : (stack ?? error)}`);
  const isInputError = error instanceof InputError || BAD_PATH_ERROR_CODES.includes(code);
  return { exitCode: isInputError ? EXIT_CODES.invalidInput : EXIT_CODES.failure, result: { out, error: message } };
}

/** If `error` names a flag whose value came from codemode.json, adds its key in that file to the message. */
function addOptionOrigin(error: unknown, options: GenerateOptions): unknown {
  if (!(error instanceof InputError)) return error;
  const [, api, firstWord] = /^(?:API (\w+): )?(\S*)/.exec(error.message) ?? [];
  const key = CONFIG_KEYS.find((candidate) => PERSISTED_OPTIONS[candidate].flag.startsWith(`${firstWord} `));
  const provided: GenerateOptions | undefined = api ? options.apis?.[api] : options;
  if (key === undefined || provided?.[key] !== undefined) return error;
  const keyPath = api ? `apis.${api}.${key}` : key;
  return new InputError(`${error.message} The option is saved as "${keyPath}" in ${CONFIG_FILE}.`);
}

/** Prints to standard error in every output format, so that a script's log includes the warnings. */
function printAccessWarnings(report: Report, check?: boolean): void {
  for (const warning of listAccessWarnings(report, check)) printError(`warning: ${warning}`);
}

async function generatePackage({ options, format, confirm }: CliTask): Promise<CommandResult & { result: Report }> {
  const report = await generateWithProgress(options);
  if (format !== "json" && report.warnings.length > 0) printError(`${formatWarnings(report.warnings)}\n`);
  if (format === "text") console.log(stripControlCharacters(formatTextSummary(report, options, confirm)));
  if (format === "markdown") console.log(stripControlCharacters(formatMarkdownSummary(report, options)));
  printAccessWarnings(report, options.check);
  const failsCheck = !report.upToDate || report.recipes.some(({ errors }) => errors.length > 0);
  return { exitCode: options.check && failsCheck ? EXIT_CODES.checkFailed : EXIT_CODES.success, result: report };
}

/** One package's failure does not stop the others. */
async function regeneratePackages(task: CliTask): Promise<CommandResult> {
  const { directories, options, format } = task;
  const changesOptions = hasNamedApiOptions(options) || Object.keys(pickPersistedOptions(options)).length > 0;
  // A header that is meant for one API's host must not reach another's.
  if (changesOptions || options.out !== undefined || options.specHeaders || options.clearExclude) {
    throw new InputError(
      `"${directories[0]}" was read as a directory of packages to regenerate, which takes only --check, --bump, --install, ` +
        "--json and --markdown. Name one package's directory with --out, and repeat an option to pass several values.",
    );
  }
  const packages = [...new Set(directories.flatMap((directory) => findPackages(directory)))];
  if (packages.length === 0) throw new InputError(`There is no ${CONFIG_FILE} in or below ${directories.join(", ")}.`);
  const results: CommandResult[] = [];
  for (const out of packages) {
    if (results.length > 0 && format !== "json") console.log();
    const packageTask = { ...task, options: { ...options, out } };
    results.push(await generatePackage(packageTask).catch((error) => reportFailure(error, out)));
  }
  const exitCode = Math.max(...results.map((result) => result.exitCode));
  return { exitCode, result: results.map(({ result }) => result) };
}

async function runValidation({ options, format }: CliArguments): Promise<CommandResult> {
  const { findViolations } = await import("../load/validate.ts");
  const specs = await loadSpecsOnly(options);
  const apis = await runForEachApi(specs, async ({ name, spec }) => [name, await findViolations(spec)] as const);
  const summary = apis.map(([name, violations]) => prefixWithApiName(name, formatViolations(violations)));
  if (format !== "json") console.log(summary.join("\n"));
  const violations = apis.flatMap(([name, apiViolations]) => tagWithApiName(name, apiViolations));
  return { exitCode: violations.length > 0 ? EXIT_CODES.checkFailed : EXIT_CODES.success, result: { violations } };
}

/** Only a failure of the first run ends the command. */
async function runWatchMode(task: CliTask): Promise<never> {
  const { options, format } = task;
  const { watchPackage } = await import("./watch.ts");
  const { result: firstReport } = await generatePackage(task);
  if (format === "json") console.log(formatPrintableJson(firstReport));
  let knownWarnings = formatWarnings(firstReport.warnings);
  return watchPackage(options, firstReport, {
    onStarted: () => (format === "json" ? console.error : console.log)("\nWatching for changes. Press Ctrl+C to stop."),
    onRegenerated: (report) => {
      const warnings = formatWarnings(report.warnings);
      if (warnings !== knownWarnings && format !== "json") printError(warnings);
      knownWarnings = warnings;
      if (format === "json") console.log(formatPrintableJson(report));
      else console.log(stripControlCharacters(`\n${formatChangeSummary(report)}`));
      printAccessWarnings(report);
    },
    onFailed: (error) => {
      reportFailure(error);
      console.error("The package is unchanged. Still watching.");
    },
  });
}

function runTask(task: CliTask): Promise<CommandResult> {
  if (task.watch) return runWatchMode(task);
  if (task.validate) return runValidation(task);
  return task.directories.length > 0 ? regeneratePackages(task) : generatePackage(task);
}

export async function runGeneratorCli(argv: string[]): Promise<number> {
  let task: CliTask;
  try {
    task = parseArguments(argv);
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    return error.exitCode === 0 ? EXIT_CODES.success : EXIT_CODES.invalidInput;
  }
  const isTerminal = process.stdin.isTTY && process.stdout.isTTY;
  if (argv.length === 0 && isTerminal && !isPackageDirectory(".")) {
    const { askOptions } = await import("./prompts.ts");
    const answers = await askOptions();
    if (!answers) return EXIT_CODES.cancelled;
    task = { ...task, ...answers };
  }
  const { exitCode, result } = await runTask(task).catch(reportFailure);
  if (task.format === "json") console.log(formatPrintableJson(result));
  return exitCode;
}
