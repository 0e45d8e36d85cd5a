// The search index file. Each line depends only on its own operation or section, with no document ids or corpus
// statistics, so a change to one operation changes one line.

export const SEARCH_INDEX_FILE = "search.tsv";

/** The columns after an entry's name, kind and status. Each contains distinct terms, separated by spaces. */
export const INDEX_FIELDS = [
  "title",
  "name",
  "path",
  "head", // The head noun of the path's last resource.
  "lead", // The description's first sentence.
  "inputs",
  "prose", // The rest of the documentation.
  "outputs",
  "about", // The descriptions of the operation's tags and schemas.
  "requiredIds", // A noun for each id that a call requires, outermost first.
  "providedIds", // The nouns whose ids the call returns.
] as const;

export type IndexField = (typeof INDEX_FIELDS)[number];
type FieldTerms = Partial<Record<IndexField, string[]>>;

/** `search` lists by a query string, `put` may create or update, and `act` is any other write, such as a merge. */
export type OperationAction = "list" | "search" | "get" | "create" | "update" | "put" | "delete" | "act";
export type EntryKind = OperationAction | "section" | "recipe";

/** Marks an operation on, or a query about, the caller's own account. No word has this stem. */
export const SELF_TERM = "@me";

export interface IndexEntry {
  name: string;
  kind: EntryKind;
  /** Whether the operation is deprecated, or its method is HEAD, OPTIONS or TRACE. */
  minor: boolean;
}

export function isReadKind(kind: EntryKind): boolean {
  return kind === "list" || kind === "search" || kind === "get";
}

export function formatIndexEntry({ name, kind, minor }: IndexEntry, terms: FieldTerms): string {
  const fields = INDEX_FIELDS.map((field) => [...new Set(terms[field])].join(" "));
  return `${[name, kind, minor ? "minor" : "", ...fields].join("\t")}\n`;
}

/** `fields` has the terms of each field, in the order of `INDEX_FIELDS`. */
export function parseIndexEntry(line: string): IndexEntry & { fields: string[][] } {
  const [name = "", kind, status, ...columns] = line.split("\t");
  const fields = columns.map((column) => (column === "" ? [] : column.split(" ")));
  return { name, kind: kind as EntryKind, minor: status !== "", fields };
}
