import { Catalog } from "../../templates/runtime/core/catalog/catalog.ts";
import { type ApiManifest, DATA_FILES, formatTable } from "../../templates/runtime/core/catalog/format.ts";
import { formatRoute, type Operation, type Route } from "../../templates/runtime/core/catalog/operation.ts";
import { PackageCatalog } from "../../templates/runtime/core/catalog/package-catalog.ts";
import { RECIPES_FILE } from "../../templates/runtime/core/catalog/package-files.ts";
import type { Model } from "../model/model.ts";
import { formatJson } from "../shared/json-file.ts";
import type { FileMap } from "./files.ts";

function toRoute({ name, method, path, summary, tags, writes, operationId, deprecated, server }: Operation): Route {
  return { name, method, path, summary, tags, writes, operationId, deprecated, server };
}

export function emitCatalog(model: Model, manifest: ApiManifest): FileMap {
  const { operations } = model;
  const files = {
    [DATA_FILES.manifest]: formatJson(manifest),
    [DATA_FILES.info]: formatJson(model.about),
    [DATA_FILES.routes]: formatTable(operations.map(({ operation }) => [operation.name, toRoute(operation)])),
    [DATA_FILES.operations]: formatTable(operations.map(({ operation }) => [operation.name, operation])),
    [DATA_FILES.openapi]: formatTable(operations.map(({ operation, openapi }) => [operation.name, openapi])),
    [DATA_FILES.excluded]: formatTable(model.excluded.map((route) => [formatRoute(route), route])),
    [DATA_FILES.schemas]: formatTable(model.schemas),
    [RECIPES_FILE]: "",
  };
  return new Map(Object.entries(files).map(([file, text]) => [`data/${file}`, text]));
}

export type PackageFileReader = (path: string) => string | undefined;

export function readCatalog(read: PackageFileReader): Catalog {
  return new Catalog((file) => Buffer.from(read(`data/${file}`) ?? ""));
}

export function readPackageCatalog(read: PackageFileReader): PackageCatalog {
  return new PackageCatalog((file) => Buffer.from(read(`data/${file}`) ?? ""));
}
