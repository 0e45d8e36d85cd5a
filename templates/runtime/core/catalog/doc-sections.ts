import { type CatalogView, JsonlTable } from "./catalog.ts";
import { splitApiName } from "./qualified-names.ts";

export const SECTIONS_FILE = "docs.jsonl";

/** The text under one heading of the maintainer's Markdown. */
export interface DocSection {
  /** Such as `billing/refunds.md#partial-refunds`. The `#` distinguishes it from operation, group and type names. */
  name: string;
  /** Relative to the docs directory. */
  file: string;
  /** The heading, preceded by its ancestors: `Refunds > Partial refunds`. */
  title: string;
  text: string;
}

export type SectionRecord = Omit<DocSection, "name">;

const sectionTables = new WeakMap<CatalogView, JsonlTable<SectionRecord>>();

export function findSection(catalog: CatalogView, name: string): SectionRecord | undefined {
  if (!name.includes("#")) return undefined;
  if (catalog.apiViews) {
    const { api, rest } = splitApiName(name);
    const apiCatalog = catalog.apiViews.get(api);
    return apiCatalog && findSection(apiCatalog, rest);
  }
  const loadTable = (): JsonlTable<SectionRecord> => new JsonlTable(catalog.read(SECTIONS_FILE));
  return sectionTables.getOrInsertComputed(catalog, loadTable).get(name);
}

export function getSectionText(catalog: CatalogView, name: string): string | undefined {
  const section = findSection(catalog, name);
  return section && `# ${section.title}\n\n${section.text}`;
}
