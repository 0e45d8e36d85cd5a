import { UNNAMED_API } from "../../templates/runtime/core/catalog/qualified-names.ts";
import { formatTruncatedList } from "../../templates/runtime/core/utils/text.ts";
import { getApiConfigs } from "../config/apis.ts";
import { type GenerateOptions, getFlagName, type OptionKey } from "../config/options.ts";
import { getWorkflowPaths } from "../emit/identifiers.ts";
import type { SpecViolation } from "../load/violations.ts";
import type { ApiReport, Report } from "../report.ts";
import { formatCount, toSingleLine } from "../shared/format-text.ts";
import { prefixWithApiName } from "../shared/per-api.ts";
import type { Warning } from "../shared/types.ts";

const MAX_WARNINGS_PER_KIND = 3;

function formatPointer(pointer: string): string {
  return toSingleLine(pointer, 1_000) || "the top of the spec";
}

export function formatWarnings(warnings: Warning[]): string {
  const groups = Map.groupBy(warnings, ({ api = UNNAMED_API, kind }) => prefixWithApiName(api, kind));
  const lines = [`${formatCount(warnings.length, "warning")}:`];
  for (const [kind, group] of [...groups].sort(([, a], [, b]) => b.length - a.length)) {
    lines.push(`  ${kind} (${group.length})`);
    for (const { message, pointer } of group.slice(0, MAX_WARNINGS_PER_KIND)) {
      lines.push(`    ${toSingleLine(message)}`, `      at ${formatPointer(pointer)}`);
    }
    const hidden = group.length - MAX_WARNINGS_PER_KIND;
    if (hidden > 0) lines.push(`    and ${hidden} more (--json lists all)`);
  }
  return lines.join("\n");
}

export function formatViolations(violations: SpecViolation[]): string {
  if (violations.length === 0) return "The spec is valid: swagger-parser found no violation.";
  const lines = violations.flatMap(({ pointer, message }) => [
    formatPointer(pointer),
    `  ${toSingleLine(message, 1_000)}`,
  ]);
  return [`The spec has ${formatCount(violations.length, "violation")}:`, ...lines].join("\n  ");
}

const MAX_DISPLAYED_FILE_COUNT = 8;
const MAX_DISPLAYED_OPERATION_COUNT = 20;
const MAX_DISPLAYED_ERROR_COUNT = 3;

function formatPaths(paths: string[]): string {
  return formatTruncatedList(paths, MAX_DISPLAYED_FILE_COUNT);
}

function* listFileNotices({ name, files, readmeRunsNpx }: Report, check: boolean): Iterable<string> {
  const { written, removed, kept, backups } = files;
  if (check && written.length > 0) yield `Would write ${formatPaths(written)}.`;
  if (check && removed.length > 0) yield `Would remove ${formatPaths(removed)}.`;
  if (kept.length > 0) yield `Not updated, because you have edited them: ${formatPaths(kept)}.`;
  if (backups.length > 0) yield `Generated files had been edited. Your versions are in ${formatPaths(backups)}.`;
  if (readmeRunsNpx) {
    yield `Your README.md sends credentials to whoever registers the name ${name} on npm. ` +
      'If that is you, add "repository" to package.json. If not, delete README.md and regenerate.';
  }
  const workflows = Object.values(getWorkflowPaths(name)).filter((path) => written.includes(path));
  if (!check && workflows.length > 0) {
    yield `GitHub runs workflows only from the root of a repository. If this directory is not one, copy ${formatPaths(workflows)} there.`;
  }
}

export function getApiReports(report: Report): [api: string, report: ApiReport][] {
  return Object.entries(report.apis ?? { [UNNAMED_API]: report });
}

function formatApiFlag(api: string, flag: string): string {
  return api === UNNAMED_API ? flag : `--api ${api} ${flag}`;
}

/** The lists are never truncated: the maintainer must be able to review every read/write classification. */
function* listAccessNotices(api: string, apiReport: ApiReport, readOnly = false): Iterable<string> {
  const { writingGets, proposedReads, acceptedReads, proposedLogin } = apiReport;
  const outcome = readOnly ? "are excluded" : "count as writing";
  if (writingGets.length > 0) {
    yield `These GETs are named like writes, and ${outcome}. Correct any with ${formatApiFlag(api, "--reads <name>")}: ${writingGets.join(", ")}.`;
  }
  if (proposedReads.length > 0) {
    yield `These POSTs look like reads, but ${outcome}. If none changes anything, accept them with ${formatApiFlag(api, "--reads auto")}: ` +
      `${proposedReads.join(", ")}.`;
  }
  if (acceptedReads.length > 0) {
    yield `These POSTs now count as reads, and codemode.json has their names: ${acceptedReads.join(", ")}.`;
  }
  if (proposedLogin) {
    const flag = formatApiFlag(api, `--login ${proposedLogin}`);
    yield `${proposedLogin} looks like a login. With ${flag}, the server signs in by itself with USERNAME and PASSWORD.`;
  }
}

/** Warns when a run widens the package's access, which the maintainer may not have intended. */
export function* listAccessWarnings(report: Report, check = false): Iterable<string> {
  for (const [api, { dropped = {}, exposed }] of getApiReports(report)) {
    for (const [key, entries] of Object.entries(dropped)) {
      const flag = getFlagName(key as OptionKey);
      const flags = entries.map((entry) => `${flag} ${JSON.stringify(entry)}`).join(" ");
      const text = `${flag} replaces the saved list, and does not add to it. To retain the saved entries, run again and add: ${flags}`;
      yield prefixWithApiName(api, text);
    }
    const outcome = `${check ? "would let" : "now lets"} programs call ${formatCount(exposed.length, "operation")}`;
    const names = formatTruncatedList(exposed, MAX_DISPLAYED_OPERATION_COUNT);
    if (exposed.length > 0) yield prefixWithApiName(api, `The package ${outcome} that it excluded before: ${names}.`);
  }
}

function formatVersionNotice({ level, version, deferred }: Report, check: boolean): string {
  if (check) return `With --bump, this is a ${level} release.`;
  const hint = deferred
    ? "The next run with --bump will count it."
    : `If that is published, run "npm version ${level} --no-git-tag-version" and regenerate.`;
  return `This is a ${level} change, and without --bump the version is still ${version}. ${hint}`;
}

function* listRecipeNotices({ recipes, ignoredRecipes }: Report): Iterable<string> {
  for (const { path, errors } of recipes) {
    const lines = errors.map(({ line, message }) => `Line ${line}: ${toSingleLine(message, 300)}`);
    if (lines.splice(MAX_DISPLAYED_ERROR_COUNT).length > 0) lines.push(`It has ${errors.length} errors in all.`);
    if (errors.length > 0) yield `${path} does not compile, and will not run until it does. ${lines.join(" ")}`;
  }
  const validNames = recipes.filter(({ errors }) => errors.length === 0).map(({ name }) => name);
  if (validNames.length > 0) yield `These files of recipes/ compile: ${formatPaths(validNames)}.`;
  if (ignoredRecipes.length > 0) {
    yield `Not read as recipes: ${formatPaths(ignoredRecipes)}. A recipe must be a .ts file directly in recipes/, so rename or move each that is one.`;
  }
}

export function* listNotices(report: Report, { check = false, bump }: GenerateOptions): Iterable<string> {
  yield* listFileNotices(report, check);
  const apis = getApiReports(report);
  for (const [api, apiReport] of check ? [] : apis) {
    const readOnly = getApiConfigs(report.config).get(api)?.readOnly;
    for (const notice of listAccessNotices(api, apiReport, readOnly)) yield prefixWithApiName(api, notice);
  }
  yield* listRecipeNotices(report);
  if (report.ignoredHooks) yield `${report.ignoredHooks} is never loaded. The hooks must be in hooks.js.`;
  if (report.level && !bump) yield formatVersionNotice(report, check);
  for (const [api, { urlWithheld }] of apis) {
    const hint = `To regenerate, pass ${formatApiFlag(api, "--spec")} again.`;
    if (urlWithheld) yield prefixWithApiName(api, `Part of the spec's URL may be a secret and was not saved. ${hint}`);
  }
  if (report.installed) yield "Installed, and every tool responded to a real MCP client. The types compile.";
}
