// The formats of the files in a package's data/ directory. The generator writes them, and `Catalog` reads them.

import type { AuthConfig } from "./auth.ts";
import type { Route } from "./operation.ts";
import type { Schema } from "./schema.ts";

/** Each `.jsonl` file is a table: one `[key, value]` line for each entry, so a change to one entry changes one line. */
export const DATA_FILES = {
  manifest: "manifest.json",
  info: "about.json",
  routes: "routes.jsonl",
  excluded: "excluded.jsonl",
  operations: "operations.jsonl",
  openapi: "openapi.jsonl",
  schemas: "schemas.jsonl",
} as const;

export type ToolMode = "search-execute" | "code" | "split";
export type ToolName = "search" | "read" | "execute" | "code";

export interface ToolDescription {
  name: ToolName;
  title: string;
  description: string;
}

export interface ToolDescriptions {
  instructions: string;
  tools: ToolDescription[];
}

export interface ApiServer {
  /** An absolute URL, or only a path if the host is unknown. It may contain a `{variable}` that has no default. */
  url: string;
}

export interface ApiServers {
  main: ApiServer;
  /** Hosts that only some operations use, keyed by the setting that overrides each, such as `BASE_URL_UPLOADS`. */
  others: Record<string, ApiServer>;
}

/** The package-level fields of data/manifest.json, which suffice for `tools/list`. */
export interface PackageManifest {
  packageName: string;
  title: string;
  /** Such as `ACME_BILLING_MCP_`. */
  envPrefix: string;
  writes: boolean;
  presentation: ToolDescriptions;
  /** The API names of a multi-API package. Each API has its own data files and manifest in data/<name>/. */
  apis?: string[];
}

export interface ApiManifest extends Omit<PackageManifest, "presentation" | "apis"> {
  servers: ApiServers;
  auth: AuthConfig;
}

/** A single-API package has one manifest for both purposes. */
export type Manifest = PackageManifest & ApiManifest;

/** `spec.info` and `spec.tags`, as programs see them. */
export interface ApiInfo {
  info: { title: string; version: string; description?: string };
  tags: { name: string; description?: string }[];
}

/** An operation that the maintainer excluded. It is recorded so that no other route can reach it. */
export type ExcludedRoute = Pick<Route, "method" | "path" | "server">;

/** An OpenAPI Operation Object with path-level parameters merged in. Its only `$ref`s are to named schemas. */
export type OpenApiOperation = Record<string, unknown>;

export function formatTable(entries: Iterable<readonly [string, unknown]>): string {
  return Array.from(entries, (entry) => `${JSON.stringify(entry)}\n`).join("");
}

/**
 * In these schemas `{ not: {} }` stands for `undefined`, and `additionalProperties: true` marks a type of the API.
 * Every object and array is a reference to `schemas`.
 */
export interface RecipeParameters {
  /** The list of arguments. Its `items` is the type of a rest parameter. */
  tuple: Schema;
  schemas: Record<string, Schema>;
}

export interface RecipeRecord {
  digest: string;
  /** The file has no default export, and is only imported by recipes. */
  isHelper?: true;
  summary: string;
  /** The parameters and the result on one line, such as `(args: { id: string }): Promise<number>`. */
  signature: string;
  /** What `describe` shows. */
  declaration: string;
  /** Absent if the function is overloaded. */
  parameters?: RecipeParameters;
  errors: { line: number; message: string }[];
}

/** The timeout that the generator writes into descriptions: the default of `TIMEOUT_MS`. */
export const DESCRIBED_TIMEOUT_MS = 45_000;

/** Formats the description line that states the timeout. A server with another timeout replaces that line. */
export function formatTimeoutComment(timeoutMs: number): string {
  return `// After ${timeoutMs / 1000} s a waiting program pauses, and can be resumed`;
}
