import type { PageRequest, PaginationInfo, ParsedReply } from "../../../core/calls.ts";
import { getValuesByName, HAS_MORE } from "../../../core/pagination/conventions.ts";
import { stringifyExact } from "../../../core/utils/exact-json.ts";
import { getValueAtPath, toRecord } from "../../../core/utils/records.ts";
import { PageAccumulator } from "./accumulator.ts";
import { chooseNextStep, isPositionBased, type ParsedPage, type TraversalStep } from "./next-page.ts";
import { findPageItems, PaginationError } from "./page-items.ts";
import { readPageMetadata } from "./page-metadata.ts";

export type FetchPage = (request: PageRequest) => Promise<ParsedReply>;

/** What an earlier traversal revealed about how the API counts positions. */
export interface PositionCorrection {
  start?: number;
  isZeroBased?: boolean;
  offsetCountsPages?: boolean;
}

/** Some APIs respond with an error status to a request beyond the last page. */
const END_OF_LIST_STATUSES: Record<TraversalStep["likelihood"], unknown[]> = {
  promised: [],
  likely: [404],
  unlikely: [400, 404, 416, 422],
};

/** A page number that is assumed to be beyond the end of any list. */
const DISTANT_PAGE_NUMBER = 1_000_000;

export class PageTraversal {
  readonly accumulator = new PageAccumulator();
  operation = "request";
  firstPaging: PaginationInfo = {};
  lastPage: ParsedPage | undefined;
  hasFollowedPointer = false;
  hasComputedPosition = false;
  hasSkippedPageOne = false;
  stopReason: "end" | "unpaged" | "max" = "end";

  readonly #fetchPage: FetchPage;
  readonly #maxItemCount: number;
  readonly #correction: PositionCorrection;
  readonly #sentRequests = new Set<string>();
  #listPath: string[] | undefined;
  #hasEnd: boolean | undefined;

  constructor(fetchPage: FetchPage, max = Number.POSITIVE_INFINITY, correction: PositionCorrection = {}) {
    this.#fetchPage = fetchPage;
    this.#maxItemCount = max;
    this.#correction = correction;
  }

  /** If false, the API's total does not predict how many items the traversal will receive. */
  get isFromStart(): boolean {
    const { position, scheme } = this.firstPaging;
    return position === undefined || position === String(this.#correction.start ?? scheme?.first ?? 0);
  }

  async fetchPages(): Promise<void> {
    let step: TraversalStep | undefined = { request: { value: this.#correction.start }, likelihood: "likely" };
    while (step) {
      let reply: ParsedReply;
      try {
        reply = await this.#fetchPage(step.request);
      } catch (error) {
        if (this.lastPage && END_OF_LIST_STATUSES[step.likelihood].includes(toRecord(error).status)) return;
        throw error;
      }
      step = await this.#acceptPage(this.#parsePage(reply, step), step);
    }
  }

  #parsePage(reply: ParsedReply, step: TraversalStep): ParsedPage {
    const { paging = {} } = reply;
    if (!this.lastPage) {
      this.operation = reply.operation ?? "request";
      this.firstPaging = paging;
    }
    const { items, listPath } = findPageItems(reply, this.#listPath, step.likelihood === "promised");
    this.#listPath ??= listPath;
    const metadata = readPageMetadata(reply, this.#listPath ?? paging.scheme?.items);
    const total = this.isFromStart ? metadata.total : undefined;
    return { ...metadata, total, items: this.#dropEchoedItem(items, paging), paging };
  }

  /** Some APIs start a page with the item whose id was sent. Any other repeated item indicates a cycle. */
  #dropEchoedItem(items: unknown[], { scheme, position, size }: PaginationInfo): unknown[] {
    if (scheme?.style !== "last-id" || !this.lastPage) return items;
    // With a page size of 1, such an API would never advance.
    const isEchoed = size !== 1 && String(getValueAtPath(items[0], scheme.next ?? ["id"])) === position;
    const newItems = isEchoed ? items.slice(1) : items;
    const hasRepeatedItem = this.accumulator.hasIds && newItems.some((item) => this.accumulator.hasItem(item));
    if (hasRepeatedItem) throw new PaginationError("the API repeated an item");
    return newItems;
  }

  async #acceptPage(page: ParsedPage, step: TraversalStep): Promise<TraversalStep | undefined> {
    const { accumulator } = this;
    const { scheme } = page.paging;
    if (!this.lastPage) {
      accumulator.isPositionBased = isPositionBased(page);
      if (scheme?.style === "last-id") accumulator.declaredIdPath = scheme.next;
    }
    const isRepeat = accumulator.isPositionBased && accumulator.hasPage(page.items);
    if (isRepeat && this.#isFirstPageAgain(page, step)) {
      this.hasSkippedPageOne = true;
      return { ...step, request: { value: 2 } };
    }
    if (isRepeat && !(await this.#isRepeatAllowed(page, step))) {
      // Beyond the end, some APIs return the last or the first page again.
      if (step.likelihood === "unlikely") return;
      throw new PaginationError("the API repeated a page");
    }

    this.lastPage = page;
    accumulator.addPage(page.items, page.total);
    const { length } = accumulator.hasDuplicates ? accumulator.receivedItems : accumulator.distinctItems;
    const isFull = length >= this.#maxItemCount && !isRepeat;
    const next = isFull ? "max" : chooseNextStep(page, accumulator, step, this.#correction.offsetCountsPages === true);
    if (typeof next === "string") {
      this.stopReason = next;
      return;
    }
    if (next.isServerProvided) this.hasFollowedPointer = true;
    else this.hasComputedPosition = true;
    const request = stringifyExact(next.request);
    const isNewRequest = !this.#sentRequests.has(request);
    this.#sentRequests.add(request);
    if (isNewRequest) return next;
    // Some APIs end a list with an empty page that returns the same cursor.
    if (page.items.length === 0 && !getValuesByName(page.fields, HAS_MORE).includes(true)) return;
    throw new PaginationError("the API repeated a cursor or a link");
  }

  /** Page 1 is requested in case pages are numbered from 0, and repeats the first page if they are not. */
  #isFirstPageAgain({ items, paging: { scheme } }: ParsedPage, step: TraversalStep): boolean {
    if (scheme?.style !== "page" || step.request.value !== 1 || this.#correction.isZeroBased) return false;
    if (step.isServerProvided && !this.accumulator.hasIds) return false;
    // If all items are equal, the repeat is no evidence against a declared first page of 0.
    const isUniform = items.length > 1 && new Set(items.map((item) => stringifyExact(item))).size === 1;
    return !(isUniform && scheme.first === 0);
  }

  /** Requests a distant page. An API that ignores the position, or wraps around, returns items for it. */
  async #probeForEnd({ items, paging: { scheme } }: ParsedPage): Promise<boolean> {
    if (scheme?.style !== "page" && scheme?.style !== "offset") return false;
    const value = DISTANT_PAGE_NUMBER * (scheme.style === "offset" ? items.length : 1);
    return this.#fetchPage({ value }).then(
      (reply) => findPageItems(reply, this.#listPath).items.length === 0,
      (error) => END_OF_LIST_STATUSES.unlikely.includes(toRecord(error).status),
    );
  }

  /** Two pages can be identical if the list has grown by a page's length, or its items have no ids. */
  async #isRepeatAllowed(page: ParsedPage, step: TraversalStep): Promise<boolean> {
    const { items, total = 0 } = page;
    const { hasIds, hasDuplicates, pages, maxPageLength, receivedItems, total: firstTotal = total } = this.accumulator;
    const fitsTotal = total >= receivedItems.length + items.length;
    if (fitsTotal && total - firstTotal >= items.length) return true;
    if (hasIds) return false;
    if (step.isServerProvided || (fitsTotal && (hasDuplicates || items.length === 1))) return true;
    if (pages.at(-1)?.length !== maxPageLength) return false;
    this.#hasEnd ??= await this.#probeForEnd(page);
    return this.#hasEnd;
  }
}
