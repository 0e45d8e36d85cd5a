// Formats a program's outcome as MCP content, within the result length limit.

import { MOCK_ACCESS_NOTE_PREFIX } from "../core/calls.ts";
import { takePrefix, truncateText } from "../core/utils/text.ts";
import type { WriteRecord } from "../gateway/session/write-record.ts";
import { detectImageType } from "../sandbox/protocol/images.ts";
import type { DryRunInterceptor } from "./approval/dry-run.ts";
import type { RunOutcome } from "./outcome.ts";
import {
  formatReceipt,
  isWithinLineBudget,
  reportDryRun,
  reportUnusedApprovals,
  reportWrites,
  type SaveOverflow,
  takeLinesWithinBudget,
} from "./write-report.ts";

type ContentBlock = { type: "text"; text: string } | { type: "image"; data: string; mimeType: string };
export type ToolResult = { content: ContentBlock[]; isError?: true };

export interface ResultFormatOptions {
  /** The maximum total length of the text blocks. */
  maxLength: number;
  saveOverflow: SaveOverflow;
  dryRun?: DryRunInterceptor;
  /** The approved writes that the program ended without attempting. */
  unusedApprovals?: WriteRecord[];
}

/** A receipt may be this long even if `maxLength` is small. */
const MIN_RECEIPT_LENGTH = 120;

/** The model will retry after an error, so the error lists every write. */
function formatErrorText(text: string, writes: WriteRecord[], options: ResultFormatOptions): string {
  const { maxLength, saveOverflow, dryRun } = options;
  // If the only write was rejected, nothing has changed and the error already identifies it.
  const isListOmitted = dryRun || (writes.length === 1 && writes[0]?.outcome === "unsent");
  const report = isListOmitted ? [] : reportWrites(writes, maxLength / 3, saveOverflow, true);
  return [truncateText(text, maxLength / 2), ...report].join("\n");
}

function formatLogLines({ logs, droppedLogs }: RunOutcome, maxLength: number, save: SaveOverflow): string[] {
  if (droppedLogs === 0 && isWithinLineBudget(logs, maxLength)) return logs;
  const lines = takeLinesWithinBudget(logs, maxLength);
  const sentences = [`Note: the logs were truncated to ${lines.length} of ${logs.length + droppedLogs} lines.`];
  if (droppedLogs > 0) sentences.push(`The first ${logs.length} were retained.`);
  return [...lines, [...sentences, save(JSON.stringify(logs))].join(" ")];
}

function formatNotesAndLogs(outcome: RunOutcome, maxLength: number, save: SaveOverflow): string {
  const notes = outcome.notes.filter((note) => !note.startsWith(MOCK_ACCESS_NOTE_PREFIX));
  const lines = notes.map((note) => `Note: ${note}`);
  if (outcome.truncationNote) {
    const hint = save(outcome.fullJson);
    lines.unshift(`${truncateText(`Note: ${outcome.truncationNote}.`, maxLength - hint.length - 2)} ${hint}`);
  }
  if (outcome.logs.length > 0) {
    lines.push("Logs:");
    lines.push(...formatLogLines(outcome, maxLength - lines.join("\n").length - 1, save));
  }
  return truncateText(lines.join("\n"), maxLength);
}

function formatWritesNote(outcome: RunOutcome, writes: WriteRecord[], options: ResultFormatOptions): string {
  const { maxLength, saveOverflow, dryRun, unusedApprovals = [] } = options;
  if (dryRun) return reportDryRun(writes, dryRun, outcome, maxLength, saveOverflow).join("\n");
  // A successful program may have ignored an error, so every write that is not known to be done is reported.
  const unused = reportUnusedApprovals(unusedApprovals, maxLength / 2, saveOverflow).join("\n");
  const unfinished = outcome.ok ? reportWrites(writes, maxLength - unused.length, saveOverflow).join("\n") : "";
  return [unfinished, unused].flatMap((text) => (text ? `Note: ${text}` : [])).join("\n");
}

export function formatToolResult(outcome: RunOutcome, writes: WriteRecord[], options: ResultFormatOptions): ToolResult {
  const { maxLength, saveOverflow } = options;
  const mainText = takePrefix(outcome.ok ? outcome.text : formatErrorText(outcome.text, writes, options), maxLength);
  const remaining = maxLength - mainText.length;

  // The sandbox truncated the result without knowing about the writes. A result that fills `maxLength` must not hide
  // one, so their report may exceed `maxLength` by slightly more than a tenth.
  const writesNoteLength = Math.min(Math.max(remaining / 2, maxLength / 10), maxLength / 3);
  const writesNote = formatWritesNote(outcome, writes, { ...options, maxLength: writesNoteLength });
  const receipt = formatReceipt(writes, Math.max(maxLength / 24, MIN_RECEIPT_LENGTH));
  const used = [writesNote, receipt].reduce((sum, text) => sum + (text ? text.length + 1 : 0), 0);
  const notes = formatNotesAndLogs(outcome, used > remaining / 2 ? remaining : remaining - used, saveOverflow);
  const detailText = [writesNote, notes, receipt].filter(Boolean).join("\n");

  const content: ContentBlock[] = [{ type: "text", text: mainText }];
  if (detailText) content.push({ type: "text", text: detailText });
  for (const image of outcome.images) {
    content.push({ type: "image", data: image.toBase64(), mimeType: detectImageType(image) as string });
  }
  return outcome.ok ? { content } : { content, isError: true };
}
