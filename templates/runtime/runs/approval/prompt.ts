// Formats the approval prompt. Every unindented line is the server's own text. Text from a program or an API is on an
// indented line, quoted or percent-encoded, and contains no line break.

import { truncateText } from "../../core/utils/text.ts";
import type { WriteRecord } from "../../gateway/session/write-record.ts";
import type { PlanStep, WarningsByOperation } from "./dry-run.ts";
import {
  createArgumentSelector,
  escapeUnprintable,
  formatWriteCount,
  formatWriteLine,
  getOperationLabel,
} from "./format-writes.ts";
import type { RecordLabelCache } from "./record-labels.ts";

interface PromptInput {
  title: string;
  steps: PlanStep[];
  needsApproval(step: PlanStep): boolean;
  isComplete: boolean;
  recordLabels: RecordLabelCache;
  /** The validation warnings of all calls in the run, including reads. */
  warnings: WarningsByOperation;
  replaceMockTokens(text: string): string;
}

/** Further operations are left to a later prompt. */
const MAX_OPERATION_COUNT = 10;
/** The approximate number of examples across all operations. */
const TARGET_EXAMPLE_COUNT = 6;
const MAX_WARNING_COUNT = 20;
const MAX_ARGUMENT_COUNT = 6;
const MAX_SUMMARY_LENGTH = 80;
const MAX_FIELD_LENGTH = 40;
const MAX_PATH_LENGTH = 160;

function getStepWrite({ call }: PlanStep): WriteRecord {
  return call.write as WriteRecord;
}

function formatOperationLines(label: string, steps: PlanStep[], exampleCount: number, input: PromptInput): string[] {
  const { operation, url } = (steps[0] as PlanStep).call;
  const summary = operation
    ? truncateText(operation.summary, MAX_SUMMARY_LENGTH)
    : `Not in the spec, at ${new URL(url).host}`;
  const selectArguments = createArgumentSelector(steps.map(getStepWrite));
  const lines = steps.slice(0, exampleCount).map((step) => {
    const write = getStepWrite(step);
    // The user must also see the arguments that all the writes share, such as `role: "admin"`.
    const names = [...new Set([...selectArguments(write), ...Object.keys(write.arguments)])];
    const path = truncateText(write.path, MAX_PATH_LENGTH);
    let line = formatWriteLine({ ...write, path }, names.slice(0, MAX_ARGUMENT_COUNT));
    if (names.length > MAX_ARGUMENT_COUNT) line += " and more fields";
    const fields = input.recordLabels
      .findLabelFields(step.call)
      .map(([name, text]) => `${name}: ${JSON.stringify(truncateText(text, MAX_FIELD_LENGTH))}`);
    if (fields.length > 0) line += escapeUnprintable(`, which has ${fields.join(", ")}`);
    if (step.call.originalWrite) line += " (the API redirected a call to this)";
    return `  ${input.replaceMockTokens(line)}`;
  });
  if (steps.length > exampleCount) lines.push(`  and ${steps.length - exampleCount} more`);
  return [`${steps.length} x ${escapeUnprintable(summary ? `${summary} (${label})` : label)}`, ...lines];
}

/** Returns the prompt, and the steps that its approval covers. */
export function formatApprovalPrompt(input: PromptInput): { summary: string; coveredSteps: PlanStep[] } {
  const { steps, isComplete } = input;
  const gated = new Set(steps.filter(input.needsApproval));
  const groups = [...Map.groupBy(gated, (step) => getOperationLabel(getStepWrite(step)))].slice(0, MAX_OPERATION_COUNT);
  const displayed = new Set(groups.flatMap(([, group]) => group));
  const deferred = gated.difference(displayed);
  const exampleCount = Math.max(Math.floor(TARGET_EXAMPLE_COUNT / Math.max(groups.length, 2)), 1);

  const title = escapeUnprintable(truncateText(input.title, MAX_SUMMARY_LENGTH));
  const lines = [`A program wants to make ${formatWriteCount(displayed.size)} to ${title}:`];
  for (const [label, group] of groups) lines.push(...formatOperationLines(label, group, exampleCount, input));
  const warnings = [...input.warnings.values()];
  if (warnings.length > 0) lines.push("Warning: these arguments do not match the API's spec:");
  for (const warning of warnings.slice(0, MAX_WARNING_COUNT))
    lines.push(`  ${escapeUnprintable(JSON.stringify(input.replaceMockTokens(warning)))}`);
  if (warnings.length > MAX_WARNING_COUNT) lines.push(`  and ${warnings.length - MAX_WARNING_COUNT} more`);
  const exemptCount = steps.filter((step) => step.call.write && !gated.has(step)).length;
  if (exemptCount > 0) lines.push(`It also makes ${formatWriteCount(exemptCount)} for which no approval is needed.`);
  if (!isComplete || deferred.size > 0) lines.push("It may make further writes. You will be asked about those.");
  return { summary: lines.join("\n"), coveredSteps: steps.filter((step) => !deferred.has(step)) };
}
