import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import Handlebars from "handlebars";
import type { ApiManifest } from "../../templates/runtime/core/catalog/format.ts";
import { HOST_NAMES } from "../../templates/runtime/core/utils/mcp-hosts.ts";
import { buildConfigSchema, CONFIG_FILE, CONFIG_SCHEMA_FILE, getFormatVersion } from "../config/config.ts";
import { stripScope } from "../config/names.ts";
import type { Config } from "../config/options.ts";
import { escapeMarkdown, formatCount, formatMarkdownCode, toSingleLine } from "../shared/format-text.ts";
import { GENERATOR_PACKAGE, GENERATOR_ROOT } from "../shared/generator-package.ts";
import { formatJson } from "../shared/json-file.ts";
import { readPackageCatalog } from "./catalog.ts";
import type { ServerContent } from "./content.ts";
import { BACKUP_DIRECTORY, CHANGELOG_FILE, type FileMap, type PackageFiles, STAGING_DIRECTORY } from "./files.ts";
import { getRegistryName, getSecretPrefix, getSkillName, getWorkflowPaths, toSlug } from "./identifiers.ts";
import { describePackageSettings, describeSettings } from "./settings.ts";
import { buildExampleSearchCommand, buildReadmeSnippets } from "./snippets.ts";

/** Text from a spec must be escaped with `json`, `text` or `code`. Only validated names are interpolated directly. */
const TEMPLATE_HELPERS = {
  json: (value: unknown): string => JSON.stringify(value),
  text: (text: string): string => escapeMarkdown(text),
  code: formatMarkdownCode,
  secret: (name: string): string => `\${{ secrets.${name} }}`,
  expression: (source: string): string => `\${{ ${source} }}`,
};

function renderTemplate(template: string, values: object): string {
  const source = readFileSync(join(GENERATOR_ROOT, "templates/package", `${template}.hbs`), "utf8");
  return Handlebars.compile(source, { noEscape: true, strict: true })(values, { helpers: TEMPLATE_HELPERS });
}

/** The MCP registry's limit on a title and on a description. */
const MAX_REGISTRY_TEXT_LENGTH = 100;

/** The semver range compatible with this release: `@2` for 2.3.1, and `@0.4` for 0.4.1. */
const GENERATOR_SPECIFIER = `create-codemode-mcp@${/^(0\.)?\d+/.exec(GENERATOR_PACKAGE.version)?.[0]}`;

export interface UserEdits {
  /** The name in the MCP registry, from package.json or server.json. */
  mcpName?: string;
  repository?: string;
  /** Whether package.json indicates that the package is published. Otherwise anyone may own its name on npm. */
  published: boolean;
  /** The text of codemode.json, without any comments. */
  configText?: string;
}

/** Agents use the front matter of SKILL.md to decide whether to read the rest. */
function buildSkillFrontMatter(name: string, title: string): object {
  // Some agents wrap the description in XML tags, and some end the front matter at any `---`.
  const plainTitle = title.replace(/[<>]|-{3,}/g, " ");
  return {
    name: getSkillName(name),
    description: `Searches and calls ${plainTitle} from a shell, with short JavaScript programs. Use it when a task needs data from ${plainTitle}, or an action there.`,
    compatibility: "Needs a shell, Node.js 26 or later, and network access to the API.",
  };
}

/** The template values of one API, including the secrets and variables through which the workflow downloads its spec. */
function buildApiValues(name: string, api: ApiManifest, packagePrefix: string): object {
  const { envPrefix } = api;
  const title = toSingleLine(api.title, MAX_REGISTRY_TEXT_LENGTH);
  const [header, url] = ["SPEC_HEADER", "SPEC_URL"].map((suffix) => ({
    secret: getSecretPrefix(envPrefix) + suffix,
    variable: envPrefix.slice(packagePrefix.length) + suffix,
  }));
  return { name, title, envPrefix, starter: describeSettings(api).starter, header, url };
}

function buildTemplateValues(content: ServerContent, version: string, edits: UserEdits): object {
  const { manifest, operationCount, files } = content;
  const { packageName: name, envPrefix } = manifest;
  const title = toSingleLine(manifest.title, MAX_REGISTRY_TEXT_LENGTH) || name;
  const apis = [...content.apis].map(([apiName, api]) => buildApiValues(apiName, api, envPrefix));
  return {
    name,
    version,
    title,
    envPrefix,
    mcpName: getRegistryName(name, edits.mcpName, edits.repository),
    published: edits.published,
    bin: edits.published ? `npx -y ${name}` : "node runtime/bin.js",
    hostNames: HOST_NAMES,
    hosts: buildReadmeSnippets(name, [...content.apis.values()], edits.published),
    exampleSearch: buildExampleSearchCommand(readPackageCatalog((path) => files.get(path))),
    skill: buildSkillFrontMatter(name, title),
    writes: manifest.writes,
    description: toSingleLine(`Code Mode MCP server for ${title}`, MAX_REGISTRY_TEXT_LENGTH),
    command: stripScope(name),
    slug: toSlug(name),
    nodeRange: GENERATOR_PACKAGE.engines.node,
    operations: formatCount(operationCount, "operation"),
    tools: manifest.presentation.tools.map((tool) => tool.name),
    settings: describePackageSettings(manifest, content.apis),
    apis: manifest.apis ? apis : [],
    specSources: apis,
    generator: GENERATOR_SPECIFIER,
  };
}

/** Returns the new text of codemode.json, or `undefined` if `currentText` already has these options. */
function formatUpdatedConfig(config: Config, currentText: string | undefined): string | undefined {
  const $schema = `./${CONFIG_SCHEMA_FILE}`;
  const expected = { $schema, formatVersion: getFormatVersion(config), ...config };
  const current = { ...JSON.parse(currentText ?? "{}"), $schema };
  return isDeepStrictEqual(current, expected) ? undefined : formatJson(expected, currentText);
}

export function emitPackage(
  content: ServerContent,
  config: Config,
  release: { version: string; changelog?: string },
  edits: UserEdits,
): PackageFiles {
  const values = buildTemplateValues(content, release.version, edits);

  const editable: FileMap = new Map([
    ["README.md", renderTemplate("README.md", values)],
    [`skills/${getSkillName(content.manifest.packageName)}/SKILL.md`, renderTemplate("SKILL.md", values)],
    [".gitignore", renderTemplate("gitignore", { staging: STAGING_DIRECTORY, backups: BACKUP_DIRECTORY })],
  ]);
  if (config.workflow) {
    const { publish, update } = getWorkflowPaths(content.manifest.packageName);
    const workflowValues = { ...values, locateJob: renderTemplate("locate-job.yml", values) };
    editable.set(publish, renderTemplate("publish.yml", workflowValues));
    editable.set(update, renderTemplate("update.yml", workflowValues));
  }

  const amended: FileMap = new Map();
  const configText = formatUpdatedConfig(config, edits.configText);
  if (configText !== undefined) amended.set(CONFIG_FILE, configText);
  if (release.changelog !== undefined) amended.set(CHANGELOG_FILE, release.changelog);

  return {
    generated: new Map([...content.files, [CONFIG_SCHEMA_FILE, formatJson(buildConfigSchema(config))]]),
    editable,
    merged: new Map(["package.json", "server.json"].map((file) => [file, renderTemplate(file, values)])),
    amended,
  };
}
