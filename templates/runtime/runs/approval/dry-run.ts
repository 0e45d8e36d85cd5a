import { type CallReply, MOCK_ACCESS_NOTE_PREFIX } from "../../core/calls.ts";
import { CallError, formatExcerpt } from "../../core/errors.ts";
import { formatTruncatedList } from "../../core/utils/text.ts";
import type { CallInterceptor, PlannedCall } from "../../gateway/session/options.ts";
import { updateWrite, type WriteRecord } from "../../gateway/session/write-record.ts";
import { type CallSignature, computeCallSignature } from "./call-signature.ts";
import { getMockTokenIndex, MockResponseFactory, type TokenPaths } from "./mock-responses.ts";
import type { RecordLabelCache } from "./record-labels.ts";

/** A position in a preview's journal. */
export type JournalPosition = { eventCount: number; readingCount: number };

/** Maps an operation and a field to its first validation warning, so that a loop reports each field once. */
export type WarningsByOperation = Map<string, string>;

export function collectValidationWarnings(warnings: WarningsByOperation, call: PlannedCall): void {
  const { api, operation } = call;
  for (const warning of call.warnings) {
    const summary = warning.replace(/(?:, not| is) ["\d[{-].*/s, "");
    // The value of a credential field must not appear in an approval prompt.
    const text = /passw|secret|token/i.test(summary) && summary !== warning ? `${summary} (invalid value)` : warning;
    warnings.getOrInsert(`${api} ${operation?.name} ${summary.replace(/\[\d+\]/g, "")}`, `${operation?.name}: ${text}`);
  }
}

/** A call that got a mock response: a write, or a read of a resource that a write would have created. */
export interface PlanStep {
  call: PlannedCall;
  signature: CallSignature;
  /** The tokens of earlier mock responses that the call contains. */
  usedTokens: string[];
  /** The tokens of its own mock response. */
  providedTokens?: TokenPaths;
  /** Includes every event and clock reading that the call depends on. */
  journalPosition?: JournalPosition;
}

/** A call that is repeated this often is polling for a change that a dry run never makes. */
const MAX_REPEAT_COUNT = 3;
const MAX_LISTED_TOKEN_COUNT = 3;

function getCallPath({ url }: PlannedCall): string {
  return new URL(url).pathname.replace(/\/$/, "");
}

function formatCallLine(call: PlannedCall): string {
  return `${call.method} ${formatExcerpt(getCallPath(call), 100)}`;
}

/** Passes reads through, and returns a mock response for each write. */
export class DryRunInterceptor implements CallInterceptor {
  readonly isDryRun = true;
  readonly steps: PlanStep[] = [];
  readonly warnings: WarningsByOperation = new Map();
  isLastReplyMocked = false;
  onLoopDetected: ((reason: string) => void) | undefined;
  getJournalPosition: (() => JournalPosition) | undefined;

  readonly #mockFactory = new MockResponseFactory();
  readonly #recordLabels: RecordLabelCache | undefined;
  /** By token index: the tokens of the same mock response, and the 1-based number of its write. */
  readonly #tokenSources: { write: number; tokens: TokenPaths }[] = [];
  readonly #repeatCounts = new Map<string, number>();
  /** The paths whose responses the writes so far would have changed. */
  readonly #changedPaths = new Set<string>();
  #writeCount = 0;
  #hasMockBody = false;
  /** The first reason that the plan may differ from a real run, and the number of writes before it. */
  #firstDivergence: { after: number; reason: string } | undefined;

  constructor(recordLabels?: RecordLabelCache) {
    this.#recordLabels = recordLabels;
  }

  interceptCall(call: PlannedCall): CallReply | undefined {
    collectValidationWarnings(this.warnings, call);
    const signature = computeCallSignature(call);
    const usedTokens = this.#findMockTokens(`${signature.line} ${signature.content}`);
    this.isLastReplyMocked = call.write !== undefined || usedTokens.length > 0;
    if (!this.isLastReplyMocked) {
      if (this.#changedPaths.has(call.api + getCallPath(call)))
        this.#recordDivergence(`${formatCallLine(call)} read what the writes would change`);
      return undefined;
    }
    if (call.write && call.isPage) return { body: "", failure: this.#rejectPageRequest(call, call.write) };
    if (this.#detectLoop(call, signature)) return { body: "", failure: "The dry run was stopped." };

    if (call.write) this.#recordWrite(call);
    else
      this.#recordDivergence(`${this.replaceMockTokens(formatCallLine(call))} reads something that does not exist yet`);
    const { reply, tokens } = this.#mockFactory.createResponse(call);
    if (reply.format === "json") this.#hasMockBody = true;
    const source = { write: this.#writeCount, tokens };
    for (const token of tokens.keys()) this.#tokenSources[getMockTokenIndex(token)] = source;
    this.steps.push({
      call,
      signature,
      usedTokens,
      providedTokens: tokens,
      journalPosition: this.getJournalPosition?.(),
    });
    if (call.warnings.length > 0)
      reply.notes = [this.replaceMockTokens(`api.${reply.operation}: By the spec, ${call.warnings.join("; ")}.`)];
    return reply;
  }

  interceptRedirect(): Promise<void> {
    return Promise.reject(new CallError("It was redirected to a write, which a dry run does not send."));
  }

  onReply(call: PlannedCall, reply: CallReply): void {
    this.#recordLabels?.addResponse(call, reply);
    if (reply.error !== undefined && this.#writeCount > 0) {
      this.#recordDivergence(
        `${formatCallLine(call)} returned ${reply.status}, possibly because the writes were not made`,
      );
    }
  }

  /** Replaces each token in `text` with a placeholder such as `<id from write 1>`. */
  replaceMockTokens(text: string): string {
    return text.replace(this.#mockFactory.tokenPattern, (token) => {
      const source = this.#findTokenSource(token);
      return source ? `<${source.keys.at(-1) ?? "result"} from write ${source.write}>` : token;
    });
  }

  /** Warns that mock values are not real, and names the tokens in `output`, the program's result and logs. */
  formatMockValueWarning(output: string): string | undefined {
    if (!this.#hasMockBody) return undefined;
    const examples = this.#findMockTokens(output).map((token) => `${token} is ${this.replaceMockTokens(token)}`);
    const suffix = examples.length > 0 ? `: ${formatTruncatedList(examples, MAX_LISTED_TOKEN_COUNT)}` : "";
    return `Any value that the program took from a write's reply is a mock value, so do not use or report it${suffix}.`;
  }

  /** Explains where the plan becomes incomplete, if it does. `outcome.notes` report any access to a mock field. */
  formatIncompletePlanWarning(outcome: { ok: boolean; notes: string[] }): string | undefined {
    if (this.#firstDivergence)
      return `The list is incomplete after write ${this.#firstDivergence.after}: ${this.#firstDivergence.reason}.`;
    const accessNote = outcome.notes.find((note) => note.startsWith(MOCK_ACCESS_NOTE_PREFIX));
    if (accessNote) return `The list may be incomplete. ${JSON.stringify(formatExcerpt(accessNote, 160))}`;
    if (!outcome.ok)
      return `The list is incomplete: the program did not reach its end after write ${this.#writeCount}.`;
    return undefined;
  }

  #findMockTokens(text: string): string[] {
    return [...new Set(text.match(this.#mockFactory.tokenPattern))].filter((token) => this.#findTokenSource(token));
  }

  #findTokenSource(token: string): { write: number; keys: string[] } | undefined {
    const source = this.#tokenSources[getMockTokenIndex(token)];
    const keys = source?.tokens.get(token);
    return source && keys && { write: source.write, keys };
  }

  /** A mock page would be an empty list, so the program would appear to have nothing to do. */
  #rejectPageRequest(call: PlannedCall, { operation }: WriteRecord): string {
    this.#recordDivergence(`the pages of ${this.replaceMockTokens(formatCallLine(call))} were not read`);
    return (
      `A dry run cannot paginate api.${operation}: it counts as a write, so it is not sent. If it only reads, ` +
      "get its items in a program of their own without dryRun, and put them into the dry run. " +
      "The package's maintainer can make it count as a read with the generator's --reads."
    );
  }

  #recordDivergence(reason: string): void {
    this.#firstDivergence ??= { after: this.#writeCount, reason };
  }

  #recordWrite(call: PlannedCall): void {
    updateWrite(call.write, { type: "dryRun" });
    this.#writeCount++;
    // A write changes its own record and the collection that contains it.
    const path = call.api + getCallPath(call);
    this.#changedPaths.add(path).add(path.slice(0, path.lastIndexOf("/")));
  }

  /** A loop such as "delete the first page until it is empty" or "poll the new job" never ends in a dry run. */
  #detectLoop(call: PlannedCall, { line, content }: CallSignature): boolean {
    const expectsChange = call.write ? call.method === "DELETE" && this.#firstDivergence !== undefined : true;
    const count = (this.#repeatCounts.get(line + content) ?? 0) + 1;
    this.#repeatCounts.set(line + content, count);
    if (!expectsChange || count <= (call.write ? 1 : MAX_REPEAT_COUNT)) return false;
    const request = this.replaceMockTokens(formatCallLine(call));
    this.onLoopDetected?.(`The dry run was stopped, because the program repeats ${request}.`);
    return true;
  }
}
