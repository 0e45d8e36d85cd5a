import { readFileSync } from "node:fs";
import { createLazyValue } from "../utils/functions.ts";
import {
  type ApiInfo,
  DATA_FILES,
  type ExcludedRoute,
  type Manifest,
  type OpenApiOperation,
  type RecipeRecord,
} from "./format.ts";
import { markSuppliedHeadersOptional } from "./headers.ts";
import type { Operation, Route } from "./operation.ts";
import { type OpenFiles, openDirectoryFiles, openRecipes, RECIPES_FILE, readOpenFile } from "./package-files.ts";
import type { Schema, SchemaLookup } from "./schema.ts";

const NEWLINE = 0x0a;
const QUOTE = 0x22;
const BACKSLASH = 0x5c;

/** Reads the output of `formatTable`. The constructor indexes the keys; each value is parsed on first access. */
export class JsonlTable<Value> {
  readonly #bytes: Buffer;
  readonly #offsets = new Map<string, number>();
  readonly #values = new Map<string, Value>();
  readonly #transform: (value: Value) => Value;

  constructor(bytes: Buffer, transform = (value: Value): Value => value) {
    this.#transform = transform;
    this.#bytes = bytes;
    for (let lineStart = 0; lineStart < bytes.length; lineStart = this.#findLineEnd(lineStart) + 1) {
      let end = lineStart + 2;
      while (end < bytes.length && bytes[end] !== QUOTE) end += bytes[end] === BACKSLASH ? 2 : 1;
      this.#offsets.set(JSON.parse(bytes.toString("utf8", lineStart + 1, end + 1)), end + 2);
    }
  }

  keys(): string[] {
    return [...this.#offsets.keys()];
  }

  has(key: string): boolean {
    return this.#offsets.has(key);
  }

  getJson(key: string): string | undefined {
    const start = this.#offsets.get(key);
    if (start === undefined) return undefined;
    return this.#bytes.toString("utf8", start, this.#bytes.lastIndexOf("]", this.#findLineEnd(start)));
  }

  get(key: string): Value | undefined {
    if (!this.has(key)) return undefined;
    return this.#values.getOrInsertComputed(key, () => this.#transform(JSON.parse(this.getJson(key) as string)));
  }

  values(): Value[] {
    return this.keys().map((key) => this.get(key) as Value);
  }

  #findLineEnd(offset: number): number {
    const end = this.#bytes.indexOf(NEWLINE, offset);
    return end < 0 ? this.#bytes.length : end;
  }
}

export type ReadonlyTable<Value> = Pick<JsonlTable<Value>, "keys" | "has" | "get" | "values">;

/** The catalog under the names that programs use: one API's `Catalog`, or a merged view of several. */
export interface CatalogView {
  /** Reads a file by its path within data/. */
  read(file: string): Buffer;
  getRoutes(): ReadonlyTable<Route>;
  getOperations(): ReadonlyTable<Operation>;
  getSchemas(): ReadonlyTable<Schema>;
  schema: SchemaLookup;
  getRecipes(): ReadonlyTable<RecipeRecord>;
  /** The method names by group. Ungrouped methods are under `""`, or under their API's name in a multi-API view. */
  getGroups(): Map<string, string[]>;
  /** The view of each API, with unqualified names. Absent in a single-API view. */
  apiViews?: ReadonlyMap<string, CatalogView & { getInfo(): { info: { title: string } } }>;
}

export const PACKAGE_ROOT: URL = new URL("../../", import.meta.url);

export function readPackageVersion(): string {
  return JSON.parse(readFileSync(new URL("package.json", PACKAGE_ROOT), "utf8")).version;
}

export function openPackageData(): OpenFiles {
  return { ...openDirectoryFiles(PACKAGE_ROOT, "data"), ...openRecipes(PACKAGE_ROOT) };
}

export const getPackageFiles: () => OpenFiles = createLazyValue(openPackageData);

export function readPackageData(file: string): Buffer {
  return readOpenFile(getPackageFiles(), `data/${file}`);
}

/** One API's data. Each file is read on first use. */
export class Catalog {
  readonly read: (file: string) => Buffer;
  readonly getOperations: () => JsonlTable<Operation>;

  /** `suppliedHeaders` are the normalized names of the headers that settings supply, which become optional parameters. */
  constructor(read = readPackageData, suppliedHeaders: string[] = []) {
    this.read = read;
    const headers = new Set(suppliedHeaders);
    const transform = (operation: Operation): Operation => markSuppliedHeadersOptional(operation, headers);
    this.getOperations = this.#createTableLoader(DATA_FILES.operations, transform);
  }

  readonly getManifest: () => Manifest = this.#createJsonLoader(DATA_FILES.manifest);
  readonly getInfo: () => ApiInfo = this.#createJsonLoader(DATA_FILES.info);
  /** Keyed by operation name, as are `getOperations` and `getOpenApiOperations`. */
  readonly getRoutes: () => JsonlTable<Route> = this.#createTableLoader(DATA_FILES.routes);
  readonly getOpenApiOperations: () => JsonlTable<OpenApiOperation> = this.#createTableLoader(DATA_FILES.openapi);
  readonly getExcludedRoutes: () => JsonlTable<ExcludedRoute> = this.#createTableLoader(DATA_FILES.excluded);
  readonly getSchemas: () => JsonlTable<Schema> = this.#createTableLoader(DATA_FILES.schemas);
  readonly getRecipes: () => JsonlTable<RecipeRecord> = this.#createTableLoader(RECIPES_FILE);
  readonly schema: SchemaLookup = (name) => this.getSchemas().get(name);
  readonly getGroups: () => Map<string, string[]> = createLazyValue(() => groupMethodNames(this.getRoutes().keys()));

  #createJsonLoader<Value>(file: string): () => Value {
    return createLazyValue(() => JSON.parse(this.read(file).toString()));
  }

  #createTableLoader<Value>(file: string, transform?: (value: Value) => Value): () => JsonlTable<Value> {
    return createLazyValue(() => new JsonlTable(this.read(file), transform));
  }
}

/** The group of a qualified name, such as `billing.invoices.list`, includes the API. */
export function splitOperationName(name: string): { group: string; method: string } {
  const dot = name.lastIndexOf(".");
  return { group: name.slice(0, Math.max(dot, 0)), method: name.slice(dot + 1) };
}

export function groupMethodNames(names: Iterable<string>): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const name of names) {
    const { group, method } = splitOperationName(name);
    groups.getOrInsert(group, []).push(method);
  }
  return groups;
}
