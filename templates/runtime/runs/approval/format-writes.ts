// Formats individual writes, for both the model's report and the user's approval prompt.

import { qualifyName, UNNAMED_API } from "../../core/catalog/qualified-names.ts";
import { toUnicodeEscape } from "../../core/utils/text.ts";
import type { WriteRecord } from "../../gateway/session/write-record.ts";

const MAX_DISTINGUISHING_ARGUMENT_COUNT = 3;

/** Escapes the characters that could break a line, hide text or reverse it. */
export function escapeUnprintable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, toUnicodeEscape);
}

export function formatWriteCount(count: number): string {
  return count === 1 ? "1 write" : `${count} writes`;
}

/** Returns a function that selects the arguments that distinguish a write from the other `writes` of its operation. */
export function createArgumentSelector(writes: readonly WriteRecord[]): (write: WriteRecord) => string[] {
  const varyingNames = new Map<string, string[]>();
  for (const [operation, group] of Map.groupBy(writes, (write) => write.operation)) {
    const valuesByName = new Map<string, Set<string>>();
    for (const [name, value] of group.flatMap((write) => Object.entries(write.arguments))) {
      valuesByName.getOrInsert(name, new Set()).add(value);
    }
    const ranked = [...valuesByName].filter(([, values]) => values.size > 1).sort(([, a], [, b]) => b.size - a.size);
    varyingNames.set(operation, [...new Map(ranked).keys()]);
  }
  return (write) => {
    const names = varyingNames.get(write.operation)?.filter((name) => Object.hasOwn(write.arguments, name)) ?? [];
    return (names.length > 0 ? names : Object.keys(write.arguments)).slice(0, MAX_DISTINGUISHING_ARGUMENT_COUNT);
  };
}

/** Returns `POST /notes {title: "a"}`, with the arguments in `names`. */
export function formatWriteLine(write: WriteRecord, names: string[]): string {
  // A program chooses its argument names, so an unusual one is quoted, as every string value is.
  const quoteName = (name: string): string => (/^[\w.[\]-]+$/.test(name) ? name : JSON.stringify(name));
  const pairs = names.map((name) => `${quoteName(name)}: ${write.arguments[name]}`);
  return escapeUnprintable(`${write.method} ${write.path}${pairs.length > 0 ? ` {${pairs.join(", ")}}` : ""}`);
}

/** Undeclared paths have no operation name, so they are distinguished by method. */
export function getOperationLabel({ api = UNNAMED_API, operation, method }: WriteRecord): string {
  return operation === qualifyName(api, "request") ? `${escapeUnprintable(method)} ${operation}` : operation;
}

export function groupByOperation(writes: readonly WriteRecord[]): [label: string, writes: WriteRecord[]][] {
  return [...Map.groupBy(writes, getOperationLabel)];
}
