import type { ToolMode } from "../../templates/runtime/core/catalog/format.ts";
import type { ModelOptions } from "../model/model.ts";
import type { ReadListener } from "../shared/types.ts";

export interface ApiConfig extends Omit<ModelOptions, "names"> {
  /** A file, a directory, a URL, or `-` for standard input. */
  spec?: string;
  embed?: string[];
  docs?: string;
  overlays?: string[];
  allowRefs?: string[];
}

export interface PackageConfig {
  /** The npm name. By default, `<title>-mcp`. */
  name?: string;
  tools?: ToolMode;
  workflow?: boolean;
}

/** The options that are persisted in codemode.json. */
export interface Config extends PackageConfig, ApiConfig {
  /** Options by API name, in a multi-API package, which has no API options at the top level. */
  apis?: Record<string, ApiConfig>;
}

export interface ApiOptions extends ApiConfig {
  /** `Name: value` lines for downloading the spec. They are never saved. */
  specHeaders?: string[];
  /** Discards the saved `exclude` list before this run's `exclude` is added to it. */
  clearExclude?: boolean;
}

export type Stage = "load" | "model" | "emit" | "write" | "install";

/** Each option overrides the saved one, except `exclude`, which is appended to it. */
export interface GenerateOptions extends PackageConfig, ApiOptions {
  /** The APIs to add or change. Other saved APIs are retained. */
  apis?: Record<string, ApiOptions>;
  removeApis?: string[];
  /** The name to assign to a package's only API, so that others can be added. */
  joinAs?: string;
  /** The output directory. By default `cwd` if that is a package, else `name`. */
  out?: string;
  /** The base of relative paths. By default, the working directory. */
  cwd?: string;
  /** Compare with the existing package, without writing. */
  check?: boolean;
  /** Increment the version by the changes' semver level, and update the changelog. */
  bump?: boolean;
  /** Compile the package's types, install its hooks' dependencies and call its tools. */
  install?: boolean;
  onStage?: (stage: Stage) => void;
  onRead?: ReadListener;
}

interface PersistedOption {
  flag: string;
  type: "string" | "array" | "boolean";
  description: string;
  choices?: string[];
}

export type OptionKey = keyof PackageConfig | keyof ApiConfig;

/** The source of both the CLI flags and the schema of codemode.json. */
export const PERSISTED_OPTIONS: Record<OptionKey, PersistedOption> = {
  spec: {
    flag: "--spec <source>",
    type: "string",
    description: "The OpenAPI document (a file, a directory, a URL, or - for stdin), or the URL of a service or docs",
  },
  name: { flag: "--name <name>", type: "string", description: "The npm name (default: <title>-mcp)" },
  baseUrl: { flag: "--base-url <url>", type: "string", description: "The API's default base URL" },
  include: { flag: "--include <selector>", type: "array", description: "Keep only these operations" },
  exclude: { flag: "--exclude <selector>", type: "array", description: "Exclude these operations" },
  readOnly: { flag: "--read-only", type: "boolean", description: "Exclude every operation that writes" },
  reads: {
    flag: "--reads <selector>",
    type: "array",
    description: "Count these operations as reading; auto accepts the POSTs that the summary proposes",
  },
  writes: { flag: "--writes <selector>", type: "array", description: "Count these operations as writing" },
  login: { flag: "--login <operation>", type: "string", description: "The operation that takes USERNAME and PASSWORD" },
  embed: {
    flag: "--embed <what>",
    type: "array",
    description: "The operations whose types the tool description includes: auto (default), all, or a selector",
  },
  tools: {
    flag: "--tools <mode>",
    type: "string",
    description: "Which tools the server has",
    choices: ["search-execute", "code", "split"] satisfies ToolMode[],
  },
  docs: { flag: "--docs <dir>", type: "string", description: "A directory of Markdown to index with the spec" },
  overlays: { flag: "--overlay <file>", type: "array", description: "An OpenAPI Overlay that corrects the spec" },
  allowRefs: { flag: "--allow-ref <location>", type: "array", description: "An origin or directory $ref may read" },
  workflow: { flag: "--workflow", type: "boolean", description: "Add GitHub workflows that regenerate and publish" },
};

export const CONFIG_KEYS = Object.keys(PERSISTED_OPTIONS) as OptionKey[];
export const PACKAGE_OPTION_KEYS: OptionKey[] = ["name", "tools", "workflow"] satisfies (keyof PackageConfig)[];
export const API_OPTION_KEYS = CONFIG_KEYS.filter((key) => !PACKAGE_OPTION_KEYS.includes(key));

export function getFlagName(key: OptionKey): string {
  return PERSISTED_OPTIONS[key].flag.replace(/ .*/, "");
}
