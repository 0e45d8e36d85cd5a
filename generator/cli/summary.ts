import { readFileSync } from "node:fs";
import nodePath from "node:path";
import type { ApiManifest } from "../../templates/runtime/core/catalog/format.ts";
import type { PackageCatalog } from "../../templates/runtime/core/catalog/package-catalog.ts";
import { UNNAMED_API } from "../../templates/runtime/core/catalog/qualified-names.ts";
import { formatCommandLine, HOST_NAMES, MCP_HOSTS } from "../../templates/runtime/core/utils/mcp-hosts.ts";
import { getApiConfigs } from "../config/apis.ts";
import type { GenerateOptions } from "../config/options.ts";
import { readPackageCatalog } from "../emit/catalog.ts";
import { buildExampleSearchCommand, buildPackageEntry } from "../emit/snippets.ts";
import { isHttpUrl } from "../load/source.ts";
import { formatChangesAsMarkdown, formatChangesAsText } from "../release/format.ts";
import type { ApiReport, Report } from "../report.ts";
import { escapeMarkdown, formatCount, formatMarkdownCode, toSingleLine } from "../shared/format-text.ts";
import { getApiReports, listAccessWarnings, listNotices } from "./notices.ts";

/** Returns `path` relative to `cwd` if it is inside it, and unchanged otherwise. */
export function shortenPath(path: string, cwd = ".", paths: typeof nodePath = nodePath): string {
  const relativePath = paths.relative(cwd, path);
  if (relativePath.split(paths.sep)[0] === ".." || paths.isAbsolute(relativePath)) return path;
  return relativePath || ".";
}

/** cmd.exe's `cd` cannot switch to another drive or a UNC share. `pushd` can, and PowerShell supports it too. */
export function formatChangeDirectoryCommand(directory: string, platform: string): string {
  const needsPushd = platform === "win32" && nodePath.win32.isAbsolute(directory);
  return formatCommandLine([needsPushd ? "pushd" : "cd", directory], platform) ?? `(go to the directory ${directory})`;
}

/** Explains how to configure a self-renewing credential, if the API supports one. */
function getTokenRenewalHint(api: string, { auth, envPrefix }: ApiManifest): string | undefined {
  const flows = auth.schemes.flatMap((scheme) => (scheme.type === "oauth2" ? Object.keys(scheme.flows) : []));
  const formatHint = (first: string, second: string): string =>
    `With ${envPrefix}${first} and ${envPrefix}${second}, the server gets a token and renews it by itself.`;
  if (auth.login || flows.includes("password")) return formatHint("USERNAME", "PASSWORD");
  if (flows.includes("client_credentials")) return formatHint("CLIENT_ID", "CLIENT_SECRET");
  if (!flows.includes("authorization_code")) return undefined;
  const login = api === UNNAMED_API ? "login" : `login ${api}`;
  return `With ${envPrefix}CLIENT_ID, "node runtime/bin.js ${login}" signs in once, and the server renews the token by itself.`;
}

function formatConnectCommand(catalog: PackageCatalog, out: string, confirm?: string): string | undefined {
  const manifest = catalog.getManifest();
  const apis = [...catalog.getApis().values()].map((api) => api.getManifest());
  const { key, settings } = buildPackageEntry(manifest.packageName, apis);
  const name = `${manifest.envPrefix}CONFIRM`;
  if (confirm) settings.push({ name, value: confirm, isPlaceholder: false, secret: false });
  const entry = { key, settings, command: "node", args: [nodePath.join(out, "runtime/bin.js")] };
  const { language, text } = MCP_HOSTS["claude-code"].createSnippet(entry, process.platform);
  return language === "sh" ? text : undefined;
}

/** `confirm` is the value of the setting `CONFIRM` to include in the host configuration. */
function formatNextSteps({ out }: Report, confirm?: string): string {
  const catalog = readPackageCatalog((path) => readFileSync(nodePath.join(out, path), "utf8"));
  const config = `node runtime/bin.js config <host>${confirm ? ` --confirm ${confirm}` : ""}`;
  const commands = [
    shortenPath(out) === "." ? undefined : formatChangeDirectoryCommand(shortenPath(out), process.platform),
    `node runtime/bin.js ${buildExampleSearchCommand(catalog)}`,
    formatConnectCommand(catalog, out, confirm),
  ];
  const hints = [
    ...[...catalog.getApis()].map(([name, api]) => getTokenRenewalHint(name, api.getManifest())),
    `"${config}" prints the configuration for ${HOST_NAMES.join(", ")}.`,
  ];
  const indented = commands.filter(Boolean).map((command) => `  ${command}`);
  return ["Next:", ...indented, "", ...hints.filter(Boolean)].join("\n");
}

/** There are at most seven sections, and GitHub limits a pull request body to 65,536 characters. */
const MAX_MARKDOWN_SECTION_LENGTH = 8_000;

const formatNumber = new Intl.NumberFormat("en-US").format;

function formatOperationCounts({ operations, writing, excluded }: ApiReport, readOnly = false): string {
  let kinds = `${formatNumber(writing)} writing`;
  if (excluded > 0) kinds += `; ${formatNumber(excluded)} excluded`;
  if (excluded > 0 && readOnly) kinds += ", read-only";
  return `${formatNumber(operations)} (${kinds})`;
}

function formatRows(rows: Record<string, string | undefined>): string {
  const displayed = Object.entries(rows).filter(([, value]) => value !== undefined);
  return displayed.map(([label, value]) => `  ${label.padEnd(12)}${value}`).join("\n");
}

function formatReportTable(report: Report): string {
  const { descriptions, spec } = report.tokens;
  const Tools = report.tools.join(", ");
  const Context = `about ${formatCount(descriptions, "token")} in the descriptions, against about ${formatNumber(spec)} in the ${report.apis ? "specs" : "spec"}`;
  const tables = getApiReports(report).map(([name, apiReport]) => {
    const { spec = "", readOnly } = getApiConfigs(report.config).get(name) ?? {};
    const title = toSingleLine(apiReport.title, 100);
    const Spec = isHttpUrl(spec) ? toSingleLine(spec) : undefined;
    const Operations = formatOperationCounts(apiReport, readOnly);
    const Settings = apiReport.settings.join(", ") || "none needed";
    if (report.apis) return formatRows({ API: `${name} (${title})`, Spec, Operations, Settings });
    return formatRows({ API: title, Spec, Operations, Tools, Settings, Context });
  });
  if (report.apis) tables.push(formatRows({ Tools, Context }));
  return tables.join("\n\n");
}

function formatVersion({ version, previousVersion = version }: Report): string {
  return version === previousVersion ? version : `${previousVersion} → ${version}`;
}

function formatHeadline(report: Report, check = false): string {
  const subject = `${report.name} ${formatVersion(report)} in ${shortenPath(report.out)}`;
  if (report.upToDate) return `${subject} is up to date.`;
  if (check) return `${subject} is out of date.`;
  return `${report.changes ? "Regenerated" : "Generated"} ${subject}`;
}

export function formatTextSummary(report: Report, options: GenerateOptions, confirm?: string): string {
  const { changes, level } = report;
  const notices = [...listNotices(report, options)];
  const paragraphs = [formatHeadline(report, options.check)];
  if (!options.check) paragraphs.push(formatReportTable(report));
  if (changes && level) paragraphs.push(formatChangesAsText(changes));
  if (notices.length > 0) paragraphs.push(notices.join("\n"));
  if (!changes && !options.check) paragraphs.push(formatNextSteps(report, confirm));
  return paragraphs.join("\n\n");
}

/** The `--watch` output after each regeneration. It omits the version notice, since watch mode never bumps. */
export function formatChangeSummary(report: Report): string {
  const changes = report.changes && report.level ? [formatChangesAsText(report.changes)] : [];
  return [formatHeadline(report), ...changes, ...listNotices({ ...report, level: undefined }, {})].join("\n");
}

export function formatMarkdownSummary(report: Report, options: GenerateOptions): string {
  const { changes, upToDate, operations, warnings } = report;
  const paragraphs = [`## ${formatMarkdownCode(report.name)} ${formatVersion(report)}`];
  for (const warning of listAccessWarnings(report, options.check)) {
    paragraphs.push(`**Warning:** ${escapeMarkdown(warning, 1_000)}`);
  }
  if (upToDate) paragraphs.push("Up to date.");
  else if (changes) paragraphs.push(formatChangesAsMarkdown(changes, MAX_MARKDOWN_SECTION_LENGTH));
  else paragraphs.push(`A new package with ${formatCount(operations, "operation")}.`);
  for (const notice of listNotices(report, options)) paragraphs.push(escapeMarkdown(notice, 1_000));
  if (warnings.length > 0)
    paragraphs.push(`The ${report.apis ? "specs" : "spec"} produced ${formatCount(warnings.length, "warning")}.`);
  return paragraphs.join("\n\n");
}
