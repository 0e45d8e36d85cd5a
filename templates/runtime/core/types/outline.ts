import { binarySearchMax } from "../utils/functions.ts";
import { type CollapsedType, type OutlineLocation, type PendingFieldDoc, TypeCollapser } from "./collapse.ts";
import { type DocSummaryOptions, extractUnitDoc, summarizeDoc } from "./docs.ts";
import type { TypeBuilder } from "./from-schema.ts";
import { COMPACT_LAYOUT, formatDocLine, printType, type TypeLayout } from "./print.ts";
import { getTypeMembers, type TypeDoc, type TypeField, type TypeNode } from "./type-node.ts";
import { countMembers, unwrapType } from "./type-paths.ts";

/** A pass applies to the nodes on `side` down to `depth`, and only to those of `operationName` if that is set. */
export interface OutlinePass extends Pick<OutlineLocation, "side" | "depth" | "operationName"> {
  /** The maximum size of the outline. */
  limit: number;
  /** Expands the first members of a type that does not fit entirely. */
  allowPartial?: boolean;
}

/** A tentative change. `size` is its increase of the outline's size. */
type ExpansionDraft = { type: TypeNode; collapser: TypeCollapser; size: number };
type DocDraft = { field: TypeField; doc?: TypeDoc; size: number };

const FALLBACK_DOC_LENGTHS = [160, 100];
const MAX_UNIT_DOC_LENGTH = 100;

function getDocKey({ field, doc }: PendingFieldDoc): string {
  return `${field.name} ${doc.text} ${doc.notes} ${doc.deprecated}`;
}

function hasNumberType(type: TypeNode): boolean {
  if (type.kind === "array") return hasNumberType(type.item);
  return getTypeMembers(type, "union").some((node) => node.kind === "atom" && /^(number|bigint)\b/.test(node.text));
}

/** Returns the words that are printed next to a field, which its documentation need not repeat. */
function getContextWords({ field, context = "" }: PendingFieldDoc): string {
  const literals = getTypeMembers(field.type, "union").map((node) =>
    node.kind === "atom" && node.literal ? node.text : "",
  );
  return `${field.name} ${literals} ${context}`;
}

/**
 * A set of types that is truncated to a size limit. Each starts as a `Describe<"path">` placeholder. Passes then expand
 * placeholders and add documentation, in order of usefulness, while the result fits.
 */
export class TypeOutline {
  size = 0;
  /** The named types that have been expanded. */
  readonly declarations = new Map<string, TypeNode>();
  readonly #types: TypeBuilder;
  readonly #measure: (text: string) => number;
  readonly #layout: TypeLayout;
  readonly #countedTexts = new Set<string>();
  readonly #pendingDocs: PendingFieldDoc[] = [];
  #collapsedTypes: CollapsedType[] = [];

  constructor(types: TypeBuilder, measure: (text: string) => number, layout: TypeLayout = COMPACT_LAYOUT) {
    this.#types = types;
    this.#measure = measure;
    this.#layout = layout;
  }

  /** Returns a collapsed copy of `type`, which later passes mutate as they expand it. */
  addType(type: TypeNode, location: OutlineLocation, method: "collapse" | "collapseIfLarge" = "collapse"): TypeNode {
    const collapser = new TypeCollapser(this.#types);
    const copy = collapser[method](type, location);
    this.#applyDraft({ type: copy, collapser, size: this.#measureType(copy) });
    return copy;
  }

  /** Counts text that the caller prints around the types. */
  countText(text: string): void {
    this.size += this.#measure(text);
  }

  countTextOnce(text: string): void {
    if (!this.#countedTexts.has(text)) this.countText(text);
    this.#countedTexts.add(text);
  }

  isExpanded(side: OutlineLocation["side"], depth: number): boolean {
    return !this.#collapsedTypes.some((node) => node.side === side && node.depth <= depth);
  }

  /** Expands placeholders in ascending order of `optionalDepth`. */
  expandTypes(pass: OutlinePass): void {
    const { side, depth, limit, operationName } = pass;
    const isSelected = (node: CollapsedType): boolean =>
      node.side === side && node.depth <= depth && (!operationName || node.operationName === operationName);
    const visited = new Set<CollapsedType>();
    while (this.size < limit) {
      const pending = this.#collapsedTypes.filter((node) => isSelected(node) && !visited.has(node));
      if (pending.length === 0) return;
      const minDepth = pending.reduce((min, { optionalDepth = 0 }) => Math.min(min, optionalDepth), Infinity);
      const batch = pending.filter(({ optionalDepth = 0 }) => optionalDepth === minDepth);
      for (const node of batch) visited.add(node);
      const expanded = this.#expandBatch(batch, pass);
      this.#collapsedTypes = this.#collapsedTypes.filter((node) => !this.#linkDeclaration(node) && !expanded.has(node));
    }
  }

  /** Documents fields at the greatest length at which all fit. If there is none, required fields have priority. */
  documentFields(pass: OutlinePass, options: DocSummaryOptions): void {
    if (this.size >= pass.limit) return;
    const pendingDocs = this.#getDistinctDocs(pass);
    let drafts: DocDraft[] = [];
    for (const length of [options.length, ...FALLBACK_DOC_LENGTHS.filter((length) => length < options.length)]) {
      drafts = pendingDocs.map((pending) =>
        this.#createDocDraft(pending, summarizeDoc(pending.doc, getContextWords(pending), { ...options, length })),
      );
      if (drafts.reduce((sum, { size }) => sum + Math.max(size, 0), this.size) <= pass.limit) break;
    }
    this.#addDocs(drafts, pass.limit);
  }

  /** Documents the unit of each undocumented number, even if another type repeats it: a reader may see only one. */
  documentUnits(limit: number): void {
    const numbers = this.#pendingDocs.filter(({ field }) => !field.doc && hasNumberType(field.type));
    const drafts = numbers.map((pending) =>
      this.#createDocDraft(pending, extractUnitDoc(pending.doc, getContextWords(pending), MAX_UNIT_DOC_LENGTH)),
    );
    this.#addDocs(drafts, limit);
  }

  #createDocDraft({ field }: PendingFieldDoc, doc: TypeDoc | undefined): DocDraft {
    const measureDoc = (doc?: TypeDoc): number => (doc ? this.#measure(`; // ${formatDocLine(doc)}\n\n`) : 0);
    return { field, doc, size: measureDoc(doc) - measureDoc(field.doc) };
  }

  #addDocs(drafts: DocDraft[], limit: number): void {
    drafts.sort((a, b) => Number(!b.field.optional) - Number(!a.field.optional) || a.size - b.size);
    for (const { field, doc, size } of drafts) {
      if (size <= 0 || this.size + size > limit) continue;
      this.size += size;
      field.doc = doc;
    }
  }

  /** A field is documented once, although the variants of a type repeat it, as does a result that echoes arguments. */
  #getDistinctDocs({ side, depth }: OutlinePass): PendingFieldDoc[] {
    const documented = this.#pendingDocs.filter(
      (other) => side === "result" && other.side === "args" && other.field.doc,
    );
    const keys = new Set(documented.map(getDocKey));
    const selected = this.#pendingDocs.filter((pending) => pending.side === side && pending.depth <= depth);
    return selected.filter((pending) => !keys.has(getDocKey(pending)) && keys.add(getDocKey(pending)));
  }

  /** Expands the smallest nodes first, so that a large one does not displace many. Returns those that it expanded. */
  #expandBatch(batch: CollapsedType[], { limit, allowPartial }: OutlinePass): Set<CollapsedType> {
    const expanded = new Set<CollapsedType>();
    const candidates = batch.map((node) => ({ node, fullDraft: this.#createDraft(node) }));
    for (const { node, fullDraft } of candidates.sort((a, b) => a.fullDraft.size - b.fullDraft.size)) {
      if (node.type.kind === "ref" && this.declarations.has(node.type.name)) continue;
      const maxSize = limit - this.size;
      const draft = fullDraft.size <= maxSize ? fullDraft : allowPartial && this.#findLargestDraft(node, maxSize);
      if (!draft) continue;
      if (node.type.kind === "ref") this.declarations.set(node.type.name, draft.type);
      else Object.assign(node.placeholder, draft.type);
      expanded.add(node);
      this.#applyDraft(draft);
    }
    return expanded;
  }

  #applyDraft({ collapser, size }: ExpansionDraft): void {
    this.size += size;
    for (const node of collapser.collapsedTypes) this.#collapsedTypes.push(node);
    for (const pending of collapser.pendingDocs) this.#pendingDocs.push(pending);
  }

  /** Replaces the placeholder of a declared type with its name. Returns whether it did. */
  #linkDeclaration({ type, placeholder }: CollapsedType): boolean {
    if (type.kind !== "ref" || !this.declarations.has(type.name)) return false;
    this.size -= this.#measureType(placeholder) - this.#measureType(type);
    Object.assign(placeholder, type);
    return true;
  }

  #measureType(type: TypeNode): number {
    return this.#measure(printType(type, this.#layout));
  }

  #createDraft(node: CollapsedType, memberCount = Infinity): ExpansionDraft {
    const collapser = new TypeCollapser(this.#types);
    const name = node.type.kind === "ref" ? node.type.name : undefined;
    const type = collapser.expandType(
      this.#types.resolveRef(node.type),
      { ...node, path: name ?? node.path },
      memberCount,
    );
    // A named type adds a declaration, and any other type replaces its placeholder.
    const overhead = name ? this.#measure(`type ${name} = ;\n`) : -this.#measureType(node.placeholder);
    return { type, collapser, size: this.#measureType(type) + overhead };
  }

  #findLargestDraft(node: CollapsedType, maxSize: number): ExpansionDraft | undefined {
    return binarySearchMax(1, countMembers(unwrapType(this.#types.resolveRef(node.type))) - 1, (memberCount) => {
      const draft = this.#createDraft(node, memberCount);
      return draft.size <= maxSize ? draft : undefined;
    });
  }
}
