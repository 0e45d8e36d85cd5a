import { createLazyValue } from "../utils/functions.ts";
import {
  Catalog,
  type CatalogView,
  groupMethodNames,
  JsonlTable,
  type ReadonlyTable,
  readPackageData,
} from "./catalog.ts";
import { DATA_FILES, type PackageManifest } from "./format.ts";
import type { Operation, Route } from "./operation.ts";
import { RECIPES_FILE } from "./package-files.ts";
import { getDataPrefix, qualifyRecord, qualifyRefs, splitApiName, UNNAMED_API } from "./qualified-names.ts";
import type { Schema } from "./schema.ts";

/** Merges the same table of each API. A lookup reads only the table of the API that the name starts with. */
function joinTables<Value>(
  apis: ReadonlyMap<string, Catalog>,
  getterName: "getRoutes" | "getOperations" | "getSchemas",
  qualify: (api: string, value: Value) => Value,
): () => ReadonlyTable<Value> {
  const cache = new Map<string, Value>();
  const getTable = (api: string) => apis.get(api)?.[getterName]() as ReadonlyTable<Value> | undefined;
  function has(name: string): boolean {
    const { api, rest } = splitApiName(name);
    return getTable(api)?.has(rest) ?? false;
  }
  function load(name: string): Value {
    const { api, rest } = splitApiName(name);
    return qualify(api, getTable(api)?.get(rest) as Value);
  }
  const get = (name: string): Value | undefined => (has(name) ? cache.getOrInsertComputed(name, load) : undefined);
  const listNames = (api: string): string[] => (getTable(api)?.keys() ?? []).map((name) => `${api}.${name}`);
  const keys = (): string[] => [...apis.keys()].flatMap(listNames);
  const table = { get, has, keys, values: () => keys().map((name) => get(name) as Value) };
  return () => table;
}

/** Merges several APIs into a view in which every operation and schema has its qualified name. */
export function createMultiApiView(read: CatalogView["read"], apis: ReadonlyMap<string, Catalog>): CatalogView {
  const emptyGroups = [...apis.keys()].map((api): [string, string[]] => [api, []]);
  const view: CatalogView = {
    read,
    apiViews: apis,
    getRoutes: joinTables<Route>(apis, "getRoutes", qualifyRecord),
    getOperations: joinTables<Operation>(apis, "getOperations", qualifyRecord),
    getSchemas: joinTables<Schema>(apis, "getSchemas", qualifyRefs),
    schema: (name) => view.getSchemas().get(name),
    getRecipes: createLazyValue(() => new JsonlTable(read(RECIPES_FILE))),
    getGroups: createLazyValue(() => new Map([...emptyGroups, ...groupMethodNames(view.getRoutes().keys())])),
  };
  return view;
}

export class PackageCatalog {
  readonly read: (file: string) => Buffer;
  /** The APIs by name, in configuration order. */
  readonly getApis: () => Map<string, Catalog>;

  /** `suppliedHeaders` lists, by API, the headers that settings supply. */
  constructor(read = readPackageData, suppliedHeaders: Record<string, string[]> = {}) {
    this.read = read;
    function openCatalog(api: string): [string, Catalog] {
      const headers = Object.hasOwn(suppliedHeaders, api) ? suppliedHeaders[api] : [];
      return [api, new Catalog((file) => read(getDataPrefix(api) + file), headers)];
    }
    this.getApis = createLazyValue(() => new Map((this.getManifest().apis ?? [UNNAMED_API]).map(openCatalog)));
  }

  readonly getManifest = createLazyValue((): PackageManifest => JSON.parse(this.read(DATA_FILES.manifest).toString()));
  readonly combinedView = createLazyValue(
    () => this.getApis().get(UNNAMED_API) ?? createMultiApiView(this.read, this.getApis()),
  );
}
