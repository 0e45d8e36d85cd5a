// Reports a program's writes to the model.

import { formatTruncatedList, truncateText } from "../core/utils/text.ts";
import {
  DRY_RUN_REASON,
  FILE_WRITE_OPERATION,
  type WriteOutcome,
  type WriteRecord,
} from "../gateway/session/write-record.ts";
import type { DryRunInterceptor } from "./approval/dry-run.ts";
import {
  createArgumentSelector,
  escapeUnprintable,
  formatWriteCount,
  formatWriteLine,
  groupByOperation,
} from "./approval/format-writes.ts";
import type { RunOutcome } from "./outcome.ts";

/** Saves `json`, and returns a sentence that tells the model how to read it, or why it cannot. */
export type SaveOverflow = (json: string | undefined) => string;

/** Reserved for the line that describes what a truncated list omits. */
const OMISSION_NOTE_LENGTH = 220;
const MAX_LISTED_FILE_COUNT = 5;
const MIN_QUOTE_LENGTH = 30;

const OUTCOME_HEADINGS: Record<WriteOutcome, string> = {
  unknown: "Writes whose outcome is unknown; check before repeating them",
  partial: "Writes that partly failed; repeat only the failed items",
  failed: "Writes that failed",
  unsent: "Writes that were never sent",
  done: "Writes already made; do not repeat them",
};

export function isWithinLineBudget(lines: string[], maxLength: number): boolean {
  return lines.reduce((length, line) => length + line.length + 1, 0) <= maxLength;
}

/** Returns the first `lines` that fit `maxLength` together with an omission note. Only the first may be truncated. */
export function takeLinesWithinBudget(lines: string[], maxLength: number): string[] {
  const taken: string[] = [];
  let remaining = maxLength - OMISSION_NOTE_LENGTH;
  for (const line of lines) {
    if (line.length >= remaining && taken.length > 0) break;
    taken.push(truncateText(line, remaining - 1));
    remaining -= line.length + 1;
  }
  return taken;
}

function formatWriteRecord(write: WriteRecord, argumentNames: string[]): string {
  let line = formatWriteLine(write, argumentNames);
  // Two APIs may have the same paths.
  if (write.api !== undefined) line = `${write.api}: ${line}`;
  if (write.status !== undefined) line += ` → ${write.status}`;
  if (write.id !== undefined) line += `, id ${write.id}`;
  if (write.reason && write.reason !== DRY_RUN_REASON) line += `: ${write.reason}`;
  if (write.evidence) line += `; the response has ${write.evidence}`;
  return escapeUnprintable(line);
}

/** Returns the `lines` that fit `maxLength`, and saves `writes` if any are omitted. */
function truncateAndSaveLines(lines: string[], writes: WriteRecord[], maxLength: number, save: SaveOverflow): string[] {
  if (isWithinLineBudget(lines, maxLength)) return lines;
  const taken = takeLinesWithinBudget(lines, maxLength);
  return [...taken, `… and ${lines.length - taken.length} more. ${save(JSON.stringify(writes))}`];
}

/** Lists `writes` under one heading per outcome. A write that is done, with no sign of failure, needs `includeDone`. */
export function reportWrites(writes: WriteRecord[], maxLength: number, save: SaveOverflow, includeDone = false) {
  const listed = writes.filter(({ outcome, evidence }) => includeDone || outcome !== "done" || evidence);
  const groups = Map.groupBy(listed, (write): string => write.outcome);
  if (groups.size === 0) return [];
  const selectArguments = createArgumentSelector(writes);
  const sections = Object.entries(OUTCOME_HEADINGS).filter(([outcome]) => groups.has(outcome));
  let remaining = maxLength;
  return sections.flatMap(([outcome, heading], index) => {
    const group = groups.get(outcome) as WriteRecord[];
    const title = `${heading} (${group.length} of ${writes.length}):`;
    const sectionLength = Math.floor(remaining / (sections.length - index)) - title.length;
    const lines = group.map((write) => formatWriteRecord(write, selectArguments(write)));
    const section = [title, ...truncateAndSaveLines(lines, group, sectionLength, save)];
    remaining -= section.join("\n").length + 1;
    return section;
  });
}

/** Lists the approved `writes` that a program did not attempt. They are the records of its preview. */
export function reportUnusedApprovals(writes: WriteRecord[], maxLength: number, save: SaveOverflow): string[] {
  if (writes.length === 0) return [];
  const count = writes.length === 1 ? "1 approved write was" : `${writes.length} approved writes were`;
  const title = `${count} not made, because the program ran differently from its preview:`;
  const selectArguments = createArgumentSelector(writes);
  const lines = writes.map((write) => formatWriteRecord(write, selectArguments(write)));
  return [title, ...truncateAndSaveLines(lines, writes, maxLength - title.length, save)];
}

/** Returns `2 done (201), 1 failed (422)`. The count is omitted if all writes have the same outcome and status. */
function formatOutcomeCounts(writes: WriteRecord[], quoteLength: number): string {
  const groups = Map.groupBy(writes, ({ outcome, status, evidence }) => {
    const label = (outcome === "unsent" ? "not sent" : outcome) + (status === undefined ? "" : ` (${status})`);
    return evidence ? `${label} with` : label;
  });
  const entries = [...groups].map(([label, group]) => {
    const quotes = new Set(group.flatMap(({ evidence }) => evidence ?? []));
    const [quote] = quotes;
    const suffix = quote
      ? ` ${escapeUnprintable(truncateText(quote, quoteLength))}${quotes.size > 1 ? " and others" : ""}`
      : "";
    return (groups.size > 1 ? `${group.length} ${label}` : label) + suffix;
  });
  return entries.join(", ");
}

function formatWrittenFiles(writes: WriteRecord[]): string {
  const paths = new Set(writes.filter(({ outcome }) => outcome === "done").map(({ path }) => JSON.stringify(path)));
  return paths.size > 0 ? escapeUnprintable(`: ${formatTruncatedList([...paths], MAX_LISTED_FILE_COUNT)}`) : "";
}

/** Returns the last line of a reply: each operation with its count and outcomes. Empty if no write was sent. */
export function formatReceipt(writes: WriteRecord[], maxLength: number): string {
  if (writes.every(({ outcome }) => outcome === "unsent")) return "";
  const operations = groupByOperation(writes);
  // Quotations share half of the receipt, so that they do not displace later operations.
  const quoteLength = Math.max(Math.floor(maxLength / 2 / operations.length), MIN_QUOTE_LENGTH);
  const entries = operations.map(([name, group]) => {
    const files = name === FILE_WRITE_OPERATION ? formatWrittenFiles(group) : "";
    return `${name} ×${group.length} ${formatOutcomeCounts(group, quoteLength)}${files}`;
  });
  return truncateText(`Receipt: ${entries.join("; ")}.`, maxLength);
}

/** Lists a dry run's planned writes in order, and then those that validation or policy rejected. */
export function reportDryRun(
  writes: WriteRecord[],
  dryRun: DryRunInterceptor,
  outcome: RunOutcome,
  maxLength: number,
  save: SaveOverflow,
): string[] {
  const planned = writes.filter(({ reason }) => reason === DRY_RUN_REASON);
  const rejected = writes.filter(({ reason }) => reason !== DRY_RUN_REASON);
  // File writes come last, because "write 2" in a label counts only API writes.
  planned.sort((a, b) => Number(a.operation === FILE_WRITE_OPERATION) - Number(b.operation === FILE_WRITE_OPERATION));
  const counts = groupByOperation(planned).map(([name, group]) => `${name} ×${group.length}`);
  const title = `Dry run: nothing was written. The program would make ${formatWriteCount(planned.length)}`;
  const selectArguments = createArgumentSelector(planned);
  const lines = planned.map((write) => dryRun.replaceMockTokens(formatWriteRecord(write, selectArguments(write))));
  return [
    truncateText(planned.length > 0 ? `${title} (${counts.join(", ")}):` : `${title}.`, maxLength / 4),
    ...truncateAndSaveLines(lines, planned, maxLength / 2, save),
    dryRun.formatMockValueWarning([outcome.text, ...outcome.logs].join("\n")),
    dryRun.formatIncompletePlanWarning(outcome),
    ...reportWrites(rejected, maxLength / 8, save),
  ].filter((line) => line !== undefined);
}
