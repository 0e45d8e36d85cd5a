import { noCase } from "change-case";
import type { Catalog } from "../../templates/runtime/core/catalog/catalog.ts";
import type { ApiManifest } from "../../templates/runtime/core/catalog/format.ts";
import type { PackageCatalog } from "../../templates/runtime/core/catalog/package-catalog.ts";
import { qualifyName } from "../../templates/runtime/core/catalog/qualified-names.ts";
import { extractTerms } from "../../templates/runtime/core/search/terms.ts";
import {
  getNpxCommand,
  type HostName,
  MCP_HOSTS,
  type PackageEntry,
} from "../../templates/runtime/core/utils/mcp-hosts.ts";
import { stripScope } from "../config/names.ts";
import { getServerKey } from "./identifiers.ts";
import { describeSettings } from "./settings.ts";

/** The README shows each format once. Cursor and Gemini CLI share that of Claude Desktop. */
const HOSTS_IN_README: HostName[] = ["claude-code", "claude-desktop", "vscode", "codex"];

export function buildPackageEntry(packageName: string, apis: ApiManifest[]): PackageEntry {
  const starter = apis.flatMap((api) => describeSettings(api).starter);
  return {
    key: getServerKey(packageName),
    settings: starter.map(({ name, example, secret }) => ({ name, value: example, isPlaceholder: true, secret })),
  };
}

/** The snippets pass credentials, so they use npx only if the maintainer owns the npm name (`published`). */
export function buildReadmeSnippets(packageName: string, apis: ApiManifest[], published: boolean): object[] {
  const localLaunch = { command: "node", args: [`/path/to/${stripScope(packageName)}/runtime/bin.js`] };
  // The platform is fixed, so that the README is the same on every machine.
  const platform = "linux";
  const launch = published ? getNpxCommand(packageName, platform) : localLaunch;
  const entry = { ...buildPackageEntry(packageName, apis), ...launch };
  return HOSTS_IN_README.map((host) => ({
    title: MCP_HOSTS[host].title,
    ...MCP_HOSTS[host].createSnippet(entry, platform),
  }));
}

/** Builds a search for one of the API's operations. It is safe in a POSIX shell, PowerShell and cmd.exe. */
export function buildExampleSearchCommand(data: PackageCatalog): string {
  const [api, catalog] = [...data.getApis()][0] as [string, Catalog];
  const routes = [...catalog.getRoutes().keys()].flatMap((name) => catalog.getRoutes().get(name) ?? []);
  const reads = routes.filter(({ writes, deprecated }) => !writes && !deprecated);
  const lists = reads.filter(({ path }) => !path.includes("{"));
  const { name = "" } = lists.find((route) => /list/i.test(route.name)) ?? lists[0] ?? reads[0] ?? routes[0] ?? {};
  // The method comes before its group, so that `pets.list` reads "list pets".
  const words = noCase(name.split(".").reverse().join(" ")).split(" ");
  const phrase = [...new Set(words)].join(" ");
  // A search ignores stop words, but always matches an exact name.
  const query =
    extractTerms(phrase).length > 1 ? `${api} ${phrase}`.trim() : qualifyName(api, name).replaceAll("$", "");
  return `search "async () => find('${query}')"`;
}
