// `paginate` returns every item of a list exactly once, or throws. It traverses the pages a second time if the first
// traversal shows that the list changed or that its positions were computed incorrectly.

import { stringifyExact } from "../../../core/utils/exact-json.ts";
import { findPageItems, PaginationError } from "./page-items.ts";
import { type FetchPage, PageTraversal, type PositionCorrection } from "./traversal.ts";

function verifyPageNumbering(traversal: PageTraversal): PositionCorrection | undefined {
  const { accumulator, firstPaging, hasSkippedPageOne } = traversal;
  const { pages, repeatedKeys, distinctItems, receivedItems, total, hasDuplicates } = accumulator;
  const [first = [], second = []] = pages;
  // Page 1 was taken for the first page again. If the total lacks exactly that page, it was a second page of equal items.
  if (hasSkippedPageOne) {
    const lacksOnePage =
      hasDuplicates && traversal.stopReason === "end" && total === receivedItems.length + first.length;
    return lacksOnePage ? { isZeroBased: true } : undefined;
  }
  // Some APIs return the entire list if no page is requested, so that the later pages only repeat it.
  const hadAllItems = repeatedKeys.length > 0 && distinctItems.length === first.length && second.length < first.length;
  if (hadAllItems && firstPaging.position === undefined) return { start: firstPaging.scheme?.first ?? 0 };
}

/** Returns whether the item count equals the API's total and the last page was short, which rules out a capped total. */
function matchesTotal({ accumulator, firstPaging }: PageTraversal): boolean {
  const { total, hasTotalDecreased, hasIds, distinctItems, repeatedKeys, pages, maxPageLength } = accumulator;
  if (hasTotalDecreased || total !== distinctItems.length || (repeatedKeys.length > 0 && !hasIds)) return false;
  return (pages.at(-1)?.length ?? 0) < (pages.length > 1 ? maxPageLength : (firstPaging.size ?? 0));
}

/** Requests the first offset plus one. That starts at the second item, unless offsets count pages or start at 1. */
async function verifyOffsets(traversal: PageTraversal, fetchPage: FetchPage): Promise<PositionCorrection | undefined> {
  const { accumulator } = traversal;
  const { scheme, position } = traversal.firstPaging;
  const { hasIds, totalIncrease, repeatedKeys, receivedItems } = accumulator;
  const firstPageLength = accumulator.pages[0]?.length ?? 0;
  const mayBeOneBased = position === undefined && scheme?.first === undefined && repeatedKeys.length > 0;
  const mayCountPages = /offset/i.test(String(scheme?.parameter)) && firstPageLength > 1;
  const areRepeatsFromGrowth = hasIds && totalIncrease > 0 && repeatedKeys.length === totalIncrease;
  if (matchesTotal(traversal) || areRepeatsFromGrowth || !(mayBeOneBased || mayCountPages)) return;

  const request = { value: Number(position ?? scheme?.first ?? 0) + 1 };
  const reply = await fetchPage(request).catch((error) => {
    // Some APIs reject an offset that is not a multiple of the page size.
    if (![400, 404, 422].includes(error?.status)) throw error;
  });
  const items = reply ? findPageItems(reply).items : [];
  if (items.length === 0) return;
  const expected = receivedItems.slice(1, firstPageLength + 1);
  if (repeatedKeys.length === 0 && items.length === expected.length && accumulator.startsWith(items, expected)) return;
  // The list may have changed since its first page was read.
  const current = findPageItems(await fetchPage({})).items;
  if (accumulator.startsWith(items, current.slice(1))) return;
  if (accumulator.startsWith(items, current)) return mayBeOneBased ? { start: 1 } : undefined;
  if (mayCountPages) return { offsetCountsPages: true };
  throw new PaginationError("the list changed while it was read", "Try again.");
}

/** Returns the items, or `undefined` if the list changed in a way that could hide one. */
function getConsistentItems({ accumulator, stopReason, isFromStart }: PageTraversal): unknown[] | undefined {
  const { receivedItems, distinctItems, repeatedKeys, total, totalIncrease, hasIds } = accumulator;
  if (!accumulator.isPositionBased) {
    // A cursor from the program may be single-use, so its list cannot be read again.
    if (repeatedKeys.length === 0 || !isFromStart) return receivedItems;
    return hasIds && totalIncrease === 0 && distinctItems.length === total ? distinctItems : undefined;
  }

  const finalTotal = (total ?? 0) + totalIncrease;
  const hasMissedNewItems = totalIncrease > 0 && stopReason !== "max" && receivedItems.length < finalTotal;
  if (accumulator.hasTotalDecreased || hasMissedNewItems) return;
  if (repeatedKeys.length === 0) return receivedItems;
  // Each prepended item shifts an existing one to the next page. The total confirms that none is missing.
  if (hasIds && (repeatedKeys.length <= totalIncrease || distinctItems.length === finalTotal)) return distinctItems;
}

/** Returns whether two traversals show that the repeated items are duplicates in the list itself. */
function hasGenuineDuplicates({ accumulator: first }: PageTraversal, { accumulator: second }: PageTraversal): boolean {
  if (second.totalIncrease > 0 || second.hasTotalDecreased) return false;
  // An unstable sort order repeats the same items in every position-based traversal, and hides as many others.
  // Items that only share an id differ in another field.
  if (second.isPositionBased && second.hasIds)
    return second.hasUniqueContents && stringifyExact(first.receivedItems) === stringifyExact(second.receivedItems);
  if (first.repeatedKeys.length !== second.repeatedKeys.length) return false;
  return first.repeatedKeys.every((key, index) => key === second.repeatedKeys[index]);
}

/** Compares `itemCount` with the API's total. Returns a note for the model, or throws if items are missing. */
function verifyTotalCount(traversal: PageTraversal, itemCount: number): string | undefined {
  const { accumulator, stopReason, operation, lastPage, hasFollowedPointer } = traversal;
  const { total = 0 } = accumulator;
  if (stopReason === "max") return;
  if (total <= itemCount) {
    if (stopReason !== "unpaged") return;
    return `${operation} has no known paging scheme, so paginate returned the items of its one response.`;
  }
  // A total next to a cursor is often an estimate, so the end of the cursor takes precedence.
  if (!accumulator.isPositionBased && (hasFollowedPointer || lastPage?.more === false))
    return `${operation} counts ${total} items, but ended its list after the ${itemCount} that paginate returned.`;
  const hint = `Narrow the query, or pass { max: ${itemCount} } to accept the returned items.`;
  throw new PaginationError(`the API counts ${total} but returns no more`, hint);
}

export async function collectPages(
  fetchPage: FetchPage,
  max: number | undefined,
  addNote: (text: string) => void,
): Promise<unknown[]> {
  if (max === 0) return [];
  const fetchLimitedPage: FetchPage = (request) => fetchPage({ ...request, max });
  const first = new PageTraversal(fetchLimitedPage, max);
  let traversal = first;
  try {
    await first.fetchPages();
    const computedStyle = first.hasComputedPosition && first.firstPaging.scheme?.style;
    let correction = computedStyle === "page" ? verifyPageNumbering(first) : undefined;
    if (computedStyle === "offset") correction = await verifyOffsets(first, fetchLimitedPage);
    let items = correction ? undefined : getConsistentItems(first);
    // Only traversals that request the same positions can be compared, so a correction allows one more.
    let previous = first;
    for (let retryCount = correction ? 2 : 1; !items && retryCount > 0; retryCount--) {
      previous = traversal;
      traversal = new PageTraversal(fetchLimitedPage, max, correction);
      await traversal.fetchPages();
      items = getConsistentItems(traversal);
    }
    if (!items && hasGenuineDuplicates(previous, traversal)) items = traversal.accumulator.receivedItems;
    if (!items) {
      const problem = "the list changed or repeated items in both traversals, so some may be missing";
      throw new PaginationError(problem, "Ask for an order that does not change, such as by id, or narrow the query.");
    }
    const note = verifyTotalCount(traversal, items.length);
    if (note) addNote(note);
    return items.slice(0, max);
  } catch (error) {
    if (!(error instanceof PaginationError)) throw error;
    const summary = `paginate(api.${traversal.operation}) stopped after ${traversal.accumulator.receivedItems.length} items`;
    throw new Error(`${summary}: ${error.message}. ${error.hint}`);
  }
}
