import { normalizeFieldName } from "../../../core/pagination/conventions.ts";
import { stringifyExact } from "../../../core/utils/exact-json.ts";
import { getValueAtPath, toRecord } from "../../../core/utils/records.ts";

interface ItemIdentity {
  /** If false, two distinct items may have the same key. */
  isId: boolean;
  getKey(item: unknown): unknown;
}

/** Normalized names, in order of preference. */
const ID_FIELD_NAMES = ["id", "uuid", "guid", "gid", "uid", "sid", "pk", "arn", "sha"];
/** An id may be nested, as in a GraphQL edge or a Kubernetes object. */
const ID_PARENT_PATHS = [[], ["node"], ["metadata"]];
const ID_LIKE_NAME_PATTERN = /(id|key|slug|hash|name|number|code|email)$/;

function createKeyGetter(path: string[]): ItemIdentity["getKey"] {
  return (item) => {
    const value = getValueAtPath(item, path) ?? item;
    return typeof value === "object" ? stringifyExact(value) : value;
  };
}

function findIdPath(item: unknown): string[] | undefined {
  for (const parentPath of ID_PARENT_PATHS) {
    const keys = Object.keys(toRecord(getValueAtPath(item, parentPath)));
    const normalizedKeys = keys.map(normalizeFieldName);
    const name = ID_FIELD_NAMES.find((candidate) => normalizedKeys.includes(candidate));
    if (name) return [...parentPath, keys[normalizedKeys.indexOf(name)] as string];
  }
}

/** Identifies items by their id, else by a unique id-like field, else by their entire content. */
function inferItemIdentity(firstPage: unknown[], declaredId: string[] | undefined): ItemIdentity {
  const path = declaredId ?? findIdPath(firstPage[0]);
  if (path) return { isId: true, getKey: createKeyGetter(path) };

  const getKey = Object.keys(toRecord(firstPage[0]))
    .filter((key) => ID_LIKE_NAME_PATTERN.test(normalizeFieldName(key)))
    .map((key) => createKeyGetter([key]))
    .find((candidate) => new Set(firstPage.map(candidate)).size === firstPage.length);
  return { isId: false, getKey: getKey ?? createKeyGetter([]) };
}

/** Collects the items of one traversal, and the evidence that the list changed during it. */
export class PageAccumulator {
  readonly pages: unknown[][] = [];
  readonly receivedItems: unknown[] = [];
  /** `receivedItems` without the items that also occurred on an earlier page, whose keys are `repeatedKeys`. */
  readonly distinctItems: unknown[] = [];
  readonly repeatedKeys: unknown[] = [];
  maxPageLength = 0;
  /** One page contained the same key twice, so the list legitimately contains equal items. */
  hasDuplicates = false;
  /** The first total that the API reported. */
  total: number | undefined;
  totalIncrease = 0;
  hasTotalDecreased = false;
  /** Pages are selected by page number or offset, so a change to the list shifts them. */
  isPositionBased = false;
  declaredIdPath: string[] | undefined;

  #identity: ItemIdentity | undefined;
  #lastTotal = 0;
  readonly #pageNumberByKey = new Map<unknown, number>();

  get hasIds(): boolean {
    return this.#identity?.isId === true && !this.hasDuplicates;
  }

  addPage(items: unknown[], total: number | undefined): void {
    const previousLength = this.pages.at(-1)?.length ?? 0;
    if (items.length > 0) this.#addItems(items);
    // A total below the number of received items is capped, or counts only one page.
    if (total === undefined || total < this.receivedItems.length) return;
    const change = this.total === undefined ? 0 : total - this.#lastTotal;
    if (change > 0) this.totalIncrease += change;
    // A total that decreases by exactly the previous page's length counts the remaining items.
    if (change < 0 && change !== -previousLength) this.hasTotalDecreased = true;
    this.total ??= total;
    this.#lastTotal = total;
  }

  #addItems(items: unknown[]): void {
    this.#identity ??= inferItemIdentity(items, this.declaredIdPath);
    const { isId, getKey } = this.#identity;
    const page = this.pages.push(items);
    this.maxPageLength = Math.max(this.maxPageLength, items.length);
    // Items without ids are not compared under a cursor, which avoids serializing each one.
    const comparesItems = isId || this.isPositionBased;
    for (const item of items) {
      this.receivedItems.push(item);
      const key = comparesItems ? getKey(item) : this.receivedItems.length;
      const previousPage = this.#pageNumberByKey.get(key);
      this.#pageNumberByKey.set(key, page);
      if (previousPage === page) this.hasDuplicates = true;
      if (previousPage === undefined || previousPage === page) this.distinctItems.push(item);
      else this.repeatedKeys.push(key);
    }
  }

  /** Whether no two received items are equal in content, even if they share a key. */
  get hasUniqueContents(): boolean {
    return new Set(this.receivedItems.map((item) => stringifyExact(item))).size === this.receivedItems.length;
  }

  hasItem(item: unknown): boolean {
    return this.#identity !== undefined && this.#pageNumberByKey.has(this.#identity.getKey(item));
  }

  startsWith(items: unknown[], prefix: unknown[]): boolean {
    const getKey = this.#identity && this.hasIds ? this.#identity.getKey : stringifyExact;
    return items.length >= prefix.length && prefix.every((item, index) => getKey(item) === getKey(items[index]));
  }

  hasPage(items: unknown[]): boolean {
    if (items.length === 0 || !items.every((item) => this.hasItem(item))) return false;
    return this.pages.some((page) => page.length === items.length && this.startsWith(page, items));
  }
}
