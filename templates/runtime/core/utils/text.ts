/** Returns at most `length` leading characters, without splitting a surrogate pair. */
export function takePrefix(text: string, length: number): string {
  if (text.length <= length) return text;
  return text.slice(0, Math.max(length, 0)).replace(/[\uD800-\uDBFF]$/, "");
}

/** The result, including its `…`, has at most `length` characters. */
export function truncateText(text: string, length: number): string {
  return text.length <= length ? text : takePrefix(`${takePrefix(text, length - 1)}…`, length);
}

export function formatTruncatedList(items: string[], maxCount: number): string {
  const omittedCount = items.length - maxCount;
  return items.slice(0, maxCount).join(", ") + (omittedCount > 0 ? ` and ${omittedCount} more` : "");
}

export function toUnicodeEscape(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

export function createWordSet(list: string): ReadonlySet<string> {
  return new Set(list.split(/\s+/));
}
