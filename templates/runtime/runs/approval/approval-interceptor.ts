// An approval covers only the writes that the preview found, each of them once. They must match exactly, except that a
// mock token becomes the value that the API returned at that path.

import type { CallReply } from "../../core/calls.ts";
import { CallError } from "../../core/errors.ts";
import { parseVerbatim, unmarkJson } from "../../core/utils/exact-json.ts";
import { getValueAtPath } from "../../core/utils/records.ts";
import type { CallInterceptor, PlannedCall } from "../../gateway/session/options.ts";
import type { WriteRecord } from "../../gateway/session/write-record.ts";
import { type CallSignature, computeCallSignature, isNumericValue, substituteMockToken } from "./call-signature.ts";
import type { ConfirmRule } from "./confirm-rule.ts";
import { collectValidationWarnings, type PlanStep, type WarningsByOperation } from "./dry-run.ts";
import { RecordLabelCache } from "./record-labels.ts";
import { getUnusedWrite, omitSupersededSteps } from "./unused-approvals.ts";

interface ApprovedStep extends PlanStep {
  /** The tokens in `signature` whose real values are not known yet. */
  unresolvedTokens: Set<string>;
}

function parseReplyJson({ body, format, marker }: CallReply): unknown {
  if (format !== "json" || typeof body !== "string") return undefined;
  try {
    return parseVerbatim(unmarkJson({ text: body, marker }));
  } catch {
    return undefined;
  }
}

/** A file that the program had not written yet has no version in the plan, so any version of it is covered. */
function hasSameFiles({ initialFileVersions }: PlannedCall, call: PlannedCall): boolean {
  if (initialFileVersions.size === 0) return true;
  const currentVersions = call.getFileVersions();
  return initialFileVersions.entries().every(([path, version]) => currentVersions.get(path) === version);
}

function getSignatureKey({ line, content }: CallSignature): string {
  return `${line} ${content}`;
}

class ApprovedPlan {
  readonly unconsumedSteps = new Set<ApprovedStep>();
  readonly #expiresAt: number;
  /** The steps that can be matched. */
  readonly #stepsBySignature = new Map<string, ApprovedStep[]>();
  readonly #stepsByUnresolvedToken = new Map<string, ApprovedStep[]>();
  readonly #consumedSteps = new WeakMap<PlannedCall, ApprovedStep>();

  constructor(steps: PlanStep[], expiresAt: number) {
    this.#expiresAt = expiresAt;
    for (const planned of steps) {
      const { usedTokens } = planned;
      const step = { ...planned, unresolvedTokens: new Set(usedTokens) };
      this.unconsumedSteps.add(step);
      for (const token of usedTokens) this.#stepsByUnresolvedToken.getOrInsert(token, []).push(step);
      if (usedTokens.length === 0) this.#indexStep(step);
    }
  }

  /** Consumes the step that covers `call`, and returns whether there was one. */
  consumeStep(call: PlannedCall): boolean {
    if (Date.now() > this.#expiresAt) return false;
    const steps = this.#stepsBySignature.get(getSignatureKey(computeCallSignature(call))) ?? [];
    const step = steps.find((candidate) => hasSameFiles(candidate.call, call));
    if (!step) return false;
    steps.splice(steps.indexOf(step), 1);
    this.#consumedSteps.set(call, step);
    return this.unconsumedSteps.delete(step);
  }

  /** Substitutes the values in `reply` for the tokens of the mock response that `call` got in the preview. */
  resolveTokens(call: PlannedCall, reply: CallReply): void {
    const provided = this.#consumedSteps.get(call)?.providedTokens ?? [];
    const needed = [...provided].filter(([token]) => this.#stepsByUnresolvedToken.has(token));
    if (needed.length === 0 || reply.error !== undefined) return;
    const body = parseReplyJson(reply);
    for (const [token, keys] of needed) {
      const value = getValueAtPath(body, keys);
      if (typeof value !== "string" && !isNumericValue(value)) continue;
      for (const step of this.#stepsByUnresolvedToken.get(token) ?? []) {
        step.signature = substituteMockToken(step.signature, token, String(value));
        if (step.unresolvedTokens.delete(token) && step.unresolvedTokens.size === 0) this.#indexStep(step);
      }
    }
  }

  #indexStep(step: ApprovedStep): void {
    this.#stepsBySignature.getOrInsert(getSignatureKey(step.signature), []).push(step);
  }
}

type PendingWrite = PromiseWithResolvers<void> & { call: PlannedCall; isRedirect: boolean };

/** Omits the scheme and the trailing slash, which a redirect may change without making it a different write. */
function getWriteKey({ method, url }: PlannedCall): string {
  return `${method} ${url.replace(/^https?:/, "").replace(/\/(?=\?|$)/, "")}`;
}

/** Blocks each write of one program that needs approval and does not have it. */
export class ApprovalInterceptor implements CallInterceptor {
  readonly isDryRun = false;
  readonly recordLabels = new RecordLabelCache();
  readonly warnings: WarningsByOperation = new Map();
  readonly needsApproval: ConfirmRule;
  readonly pendingWrites: PendingWrite[] = [];
  onWritePending: (() => void) | undefined;

  /** Each preview runs to the program's end, so a new approval replaces the remainder of the previous one. */
  #approvedPlan: ApprovedPlan | undefined;
  /** The unconsumed steps of earlier approvals, except those whose target a later approval covers. */
  #abandonedSteps: PlanStep[] = [];
  /** Maps each approved write's record to its `getWriteKey`. */
  readonly #approvedWriteKeys = new WeakMap<object, string>();

  constructor(rule: ConfirmRule) {
    this.needsApproval = rule;
  }

  /** A redirect occurs in the middle of a call, so the program cannot be previewed from there. */
  get hasPendingRedirect(): boolean {
    return this.pendingWrites.some(({ isRedirect }) => isRedirect);
  }

  interceptCall(call: PlannedCall): Promise<void> | undefined {
    collectValidationWarnings(this.warnings, call);
    return this.#tryAuthorizeCall(call) ? undefined : this.#waitForApproval(call, false);
  }

  interceptRedirect(call: PlannedCall): Promise<void> | undefined {
    const isSameWrite = call.originalWrite && this.#approvedWriteKeys.get(call.originalWrite) === getWriteKey(call);
    return isSameWrite || !this.needsApproval(call) ? undefined : this.#waitForApproval(call, true);
  }

  onReply(call: PlannedCall, reply: CallReply): void {
    this.recordLabels.addResponse(call, reply);
    this.#approvedPlan?.resolveTokens(call, reply);
  }

  /** Returns the approved writes that the program has not attempted. */
  listUnusedApprovals(): WriteRecord[] {
    return this.#listUnconsumedSteps()
      .filter(({ call }) => this.needsApproval(call))
      .map(getUnusedWrite);
  }

  /** Releases the pending writes that `steps` cover, and allows the later ones until `expiresAt`. */
  approvePlan(steps: PlanStep[], expiresAt: number): void {
    this.#abandonedSteps = omitSupersededSteps(this.#listUnconsumedSteps(), steps);
    this.#approvedPlan = new ApprovedPlan(steps, expiresAt);
    for (const write of this.pendingWrites.splice(0)) {
      if (this.#tryAuthorizeCall(write.call)) write.resolve();
      else this.pendingWrites.push(write);
    }
  }

  rejectPendingWrites(): void {
    for (const { reject } of this.pendingWrites.splice(0)) reject(new CallError("It was not approved."));
  }

  #listUnconsumedSteps(): PlanStep[] {
    return [...this.#abandonedSteps, ...(this.#approvedPlan?.unconsumedSteps ?? [])];
  }

  #tryAuthorizeCall(call: PlannedCall): boolean {
    // A call that needs no approval is matched too, because a later write may use its reply.
    const isCovered = this.#approvedPlan?.consumeStep(call) ?? false;
    if (!isCovered && this.needsApproval(call)) return false;
    const record = call.originalWrite ?? call.write;
    if (record && isCovered) this.#approvedWriteKeys.set(record, getWriteKey(call));
    return true;
  }

  #waitForApproval(call: PlannedCall, isRedirect: boolean): Promise<void> {
    const write = { call, isRedirect, ...Promise.withResolvers<void>() };
    this.pendingWrites.push(write);
    this.onWritePending?.();
    return write.promise;
  }
}
