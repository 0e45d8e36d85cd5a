import { readCatalog } from "../../generator/emit/catalog.ts";
import { emitSearch } from "../../generator/emit/search.ts";
import { buildTestCatalog } from "./gateway.ts";

/** Builds the catalog and search index from a spec's path or document. */
export async function buildSearchableCatalog(spec) {
  const { model, files } = await buildTestCatalog(spec);
  const index = emitSearch(model, []);
  return readCatalog((path) => index.get(path) ?? files.get(path));
}
