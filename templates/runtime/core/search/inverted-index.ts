import { splitOperationName } from "../catalog/catalog.ts";
import { createLazyValue } from "../utils/functions.ts";
import { INDEX_FIELDS, type IndexEntry, type IndexField, isReadKind, parseIndexEntry } from "./format.ts";
import { extractTerms } from "./terms.ts";

/** A posting is one integer: the entry's id in the high bits, and a low bit for each field that contains the term. */
export const FIELD_BIT_COUNT: number = INDEX_FIELDS.length;
export const FIELD_BITS = Object.fromEntries(INDEX_FIELDS.map((field, index) => [field, 1 << index])) as FieldBits;
type FieldBits = Record<IndexField, number>;
/** The fields that identify an entry, as opposed to those that describe it. */
export const NAMING_FIELDS_MASK: number = FIELD_BITS.title | FIELD_BITS.name | FIELD_BITS.path;

/** "Get orders" and "List orders" name the same operation, so a CRUD verb adds little to a field's length. */
const CRUD_VERBS = new Set(extractTerms("list get retrieve fetch create add post update edit patch put delete remove"));
const CRUD_VERB_FACTOR = 0.3;

export interface IndexTerm {
  postings: number[];
  /** BM25's inverse document frequency. */
  idf: number;
  /** The term's contribution to the length of a naming field. */
  length: number;
}

interface Partition {
  id: number;
  size: number;
}

export interface IndexedEntry extends IndexEntry {
  /** The entry's line number in the index file, and its index in `entries`. */
  id: number;
  requiredIds: string[];
  /** The operations in the same client group, such as `issues`. */
  group: Partition;
  /** The operations whose paths have the same terms. */
  resource: Partition;
  lengths: { title: number; name: number; path: number };
}

function addToPartition(partitions: Map<string, Partition>, key: string): Partition {
  const partition = partitions.getOrInsert(key, { id: partitions.size, size: 0 });
  partition.size++;
  return partition;
}

export class InvertedIndex {
  readonly entries: IndexedEntry[] = [];
  readonly terms = new Map<string, IndexTerm>();
  readonly groups = new Map<string, Partition>();
  readonly resources = new Map<string, Partition>();
  /** The API's own verbs: the first terms of the summaries of its write operations. */
  readonly verbs = new Set<string>();
  readonly getTermsByInitial: () => Map<string, string[]> = createLazyValue(() =>
    Map.groupBy(this.terms.keys(), (text) => text.charAt(0)),
  );

  constructor(fileText: string) {
    for (const line of fileText.split(/\r?\n/)) if (line !== "") this.#addEntry(line);
    for (const [text, term] of this.terms) {
      term.idf = Math.log(1 + (this.entries.length - term.postings.length + 0.5) / (term.postings.length + 0.5));
      term.length = CRUD_VERBS.has(text) ? term.idf * CRUD_VERB_FACTOR : term.idf;
      for (const posting of term.postings) addTermLength(this.getEntry(posting).lengths, posting, term);
    }
  }

  getEntry(posting: number): IndexedEntry {
    return this.entries[posting >> FIELD_BIT_COUNT] as IndexedEntry;
  }

  #addEntry(line: string): void {
    const { name, kind, minor, fields } = parseIndexEntry(line);
    const getTerms = (field: IndexField): string[] => fields[INDEX_FIELDS.indexOf(field)] ?? [];
    const id = this.entries.length;
    const isOperation = kind !== "section" && kind !== "recipe";
    const group = addToPartition(this.groups, (isOperation && splitOperationName(name).group) || name);
    const resource = addToPartition(this.resources, isOperation ? getTerms("path").join() : name);
    const lengths = { title: 0, name: 0, path: 0 };
    this.entries.push({ id, name, kind, minor, requiredIds: getTerms("requiredIds"), group, resource, lengths });
    const [verb] = getTerms("title");
    if (verb && isOperation && !isReadKind(kind)) this.verbs.add(verb);
    for (let field = 0; field < fields.length; field++) {
      for (const text of fields[field] as string[]) this.#addPosting(text, id, 1 << field);
    }
  }

  #addPosting(text: string, id: number, fieldBit: number): void {
    const { postings } = this.terms.get(text) ?? this.terms.getOrInsert(text, { postings: [], idf: 0, length: 0 });
    // Entries are added in order, so only the last posting can belong to this entry.
    const last = postings.at(-1) ?? -1;
    if (last >> FIELD_BIT_COUNT === id) postings[postings.length - 1] = last | fieldBit;
    else postings.push((id << FIELD_BIT_COUNT) | fieldBit);
  }
}

export function addTermLength(lengths: IndexedEntry["lengths"], posting: number, term: IndexTerm): void {
  if (posting & FIELD_BITS.title) lengths.title += term.length;
  if (posting & FIELD_BITS.name) lengths.name += term.length;
  if (posting & FIELD_BITS.path) lengths.path += term.length;
}
