import type { Catalog, CatalogView } from "../../core/catalog/catalog.ts";
import type { PackageCatalog } from "../../core/catalog/package-catalog.ts";
import { qualifyName, unqualifyName } from "../../core/catalog/qualified-names.ts";
import { createFind } from "../../core/search/find.ts";
import { getTypeBuilder } from "../../core/types/client.ts";
import { describeNames } from "../../core/types/describe/describe.ts";
import { explainUnknownMember, getMemberKind, listMembers } from "../../core/types/describe/members.ts";
import { buildCallType } from "../../core/types/method-types.ts";
import { COMPACT_LAYOUT, printType } from "../../core/types/print.ts";
import { createLazyValue } from "../../core/utils/functions.ts";
import type { CatalogServices, OperationSummary } from "../protocol/services.ts";
import { explainFieldMismatch } from "./field-mismatch.ts";

function serializeOperationSummaries(api: string, catalog: Catalog): string {
  const paths: Record<string, Record<string, OperationSummary>> = Object.create(null);
  for (const { path, method, name, summary, tags, operationId, deprecated } of catalog.getRoutes().values()) {
    paths[path] ??= {};
    paths[path][method.toLowerCase()] = { name: qualifyName(api, name), summary, tags, operationId, deprecated };
  }
  return JSON.stringify(Object.fromEntries(Object.entries(paths).sort(([a], [b]) => (a < b ? -1 : 1))));
}

function hasDeclaredResultType(catalog: CatalogView, name: string): boolean {
  const operation = catalog.getOperations().get(name);
  if (!operation) return false;
  const types = getTypeBuilder(catalog);
  const { result } = buildCallType(operation, types);
  const type = result.kind === "ref" ? (types.getDeclaration(result.name)?.type ?? result) : result;
  return !/\bunknown\b|^(void|undefined)$/.test(printType(type, COMPACT_LAYOUT));
}

export function createCatalogServices(packageCatalog: PackageCatalog): CatalogServices {
  const catalog = packageCatalog.combinedView();
  const pathsByApi = new Map<string, string>();
  // An operation's responses usually have the same structure in every program.
  const lastFieldChecks = new Map<string, { sample: string; note: string | undefined }>();
  const loadFind = createLazyValue(() => createFind(catalog));

  function getCatalog(api: string): Catalog {
    const apiCatalog = packageCatalog.getApis().get(api);
    if (!apiCatalog) throw new TypeError(`There is no API named ${JSON.stringify(api)}.`);
    return apiCatalog;
  }

  return {
    getPaths: (api) => pathsByApi.getOrInsertComputed(api, () => serializeOperationSummaries(api, getCatalog(api))),
    getApiInfo: (api) => getCatalog(api).getInfo(),
    getOperation: (api, name) => getCatalog(api).getOpenApiOperations().getJson(unqualifyName(api, name)) ?? "null",
    getSchema: (api, name) => getCatalog(api).getSchemas().getJson(name) ?? "null",
    find: (query, options) => loadFind()(query, options),
    describe: (...names) => describeNames(catalog, names),
    listMembers: (group) => listMembers(catalog, group),
    getMemberKind: (name) => getMemberKind(catalog, name) ?? null,
    hasResultType: (name) => hasDeclaredResultType(catalog, name),
    explainFieldMismatch: (name, sample) => {
      if (lastFieldChecks.get(name)?.sample !== sample)
        lastFieldChecks.set(name, { sample, note: explainFieldMismatch(catalog, name, JSON.parse(sample)) });
      return lastFieldChecks.get(name)?.note ?? null;
    },
    explainUnknownMember: (name) => explainUnknownMember(catalog, name),
  };
}
