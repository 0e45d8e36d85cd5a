import { addAbortListener } from "node:events";
import type { PackageGateway } from "../gateway/package-gateway.ts";
import type { ApprovalInterceptor } from "./approval/approval-interceptor.ts";
import { computeCallSignature } from "./approval/call-signature.ts";
import { DryRunInterceptor, type PlanStep } from "./approval/dry-run.ts";
import { groupByOperation } from "./approval/format-writes.ts";
import { formatApprovalPrompt } from "./approval/prompt.ts";
import type { PreviewSchedule } from "./journal.ts";
import type { ProgramRun } from "./program-run.ts";

/** `callHash` identifies the tool call that a form's response must come back with. */
export type ApprovalChannel = { type: "form" | "terminal" | "tool"; callHash?: string };

export interface ApprovalRequest {
  /** Unguessable, and valid for one response. */
  id: string;
  channel: ApprovalChannel;
  /** The prompt for the user. */
  summary: string;
  steps: PlanStep[];
  /** Makes the run repeat the preview, up to the last of `steps` that needs approval. */
  schedule: PreviewSchedule | undefined;
  /** The program's output up to this request. */
  logs: string[];
  notes: string[];
}

/** A request is `dismissed` if its form was closed or came back empty, and `abandoned` if its call was cancelled. */
export type ApprovalDecision = "approved" | "declined" | "dismissed" | "abandoned" | "expired";

export interface ApprovalResponse {
  requestId: string;
  channel: ApprovalChannel;
  decision: ApprovalDecision;
  /** The `approve` tool must repeat the summary, so that the host's prompt displays it. */
  summary?: string;
  /** How long the host will still wait for this call, if that is less than the time limit. */
  remainingTimeMs?: number;
}

export interface ApprovableRun {
  run: ProgramRun;
  gateway: PackageGateway;
  approvalRequest?: ApprovalRequest;
}

/** A preview gets the program's remaining time, and at least this. */
const MIN_PREVIEW_TIMEOUT_MS = 5_000;
export const CANCELLED_MESSAGE = "The call was cancelled.";
const DO_NOT_RETRY_HINT =
  "The program has ended. Do not try these writes again, by this or any other route, unless the person asks.";
const REJECTION_MESSAGES = {
  declined: `A person declined these writes. ${DO_NOT_RETRY_HINT}`,
  dismissed: `A person was asked about these writes, and declined to approve them. ${DO_NOT_RETRY_HINT}`,
  abandoned: CANCELLED_MESSAGE,
  expired: "The pause expired.",
};

/** Previews the rest of a paused program as a dry run, so that one approval can cover all its writes. */
export async function proposeWrites({ run, gateway }: ApprovableRun, signal?: AbortSignal) {
  const approvals = run.program.approvals as ApprovalInterceptor;
  const { recordLabels } = approvals;
  const dryRun = new DryRunInterceptor(recordLabels);
  const preview = approvals.hasPendingRedirect ? undefined : run.cloneAsDryRun(dryRun);
  using _listener = signal && addAbortListener(signal, () => preview?.stop(CANCELLED_MESSAGE));
  const outcome = await preview?.startOrResume(Math.max(run.remainingTimeAtPauseMs, MIN_PREVIEW_TIMEOUT_MS));

  const needsApproval = ({ call }: PlanStep): boolean => approvals.needsApproval(call);
  const hasPreview = outcome !== undefined && dryRun.steps.some(needsApproval);
  const { summary, coveredSteps } = formatApprovalPrompt({
    title: gateway.catalog.getManifest().title,
    steps: hasPreview
      ? dryRun.steps
      : approvals.pendingWrites.map(({ call }) => ({ call, signature: computeCallSignature(call), usedTokens: [] })),
    needsApproval,
    isComplete: hasPreview && dryRun.formatIncompletePlanWarning(outcome) === undefined,
    recordLabels,
    warnings: new Map([...dryRun.warnings, ...approvals.warnings]),
    replaceMockTokens: (text) => dryRun.replaceMockTokens(text),
  });
  const position = coveredSteps.findLast(needsApproval)?.journalPosition;
  return { summary, steps: coveredSteps, schedule: position && preview?.getSchedule(position) };
}

export function formatApprovalRequiredMessage({ id, summary }: ApprovalRequest): string {
  return [
    "The program is paused, because its next writes need a person's approval.",
    "To ask for it, call the approve tool with exactly these arguments:",
    JSON.stringify({ id, summary }),
  ].join("\n");
}

/** Writes `decision` to the audit log, and then releases the run's writes or stops it. */
export function applyApprovalDecision(entry: ApprovableRun, decision: ApprovalDecision): void {
  const { run, gateway, approvalRequest: request } = entry;
  const { approvals } = run.program;
  if (!request || !approvals) return;
  entry.approvalRequest = undefined;

  const writes = request.steps.flatMap(({ call }) => (approvals.needsApproval(call) && call.write) || []);
  const operations = Object.fromEntries(groupByOperation(writes).map(([name, group]) => [name, group.length]));
  gateway.auditLog?.write({ caller: run.caller, approval: decision, by: request.channel.type, operations });

  // The output has reached the model only if it was part of the error that refers to the `approve` tool.
  if (request.channel.type !== "tool") run.output.requeueOutput(request);
  if (decision === "approved") {
    if (request.schedule) run.applySchedule(request.schedule);
    approvals.approvePlan(request.steps, Date.now() + gateway.settings.limits.pause);
  } else run.stop(`${REJECTION_MESSAGES[decision]}\n${request.summary}`);
}
