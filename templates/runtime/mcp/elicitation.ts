// Requests a user's approval through MCP: in a form if the client supports one, and otherwise through the `approve` tool.
import { hash } from "node:crypto";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type InputRequiredResult,
  inputRequired,
  type ServerContext,
  type Tool,
} from "@modelcontextprotocol/server";
import type { Settings } from "../core/settings/settings.ts";
import { getValueAtPath, toRecord } from "../core/utils/records.ts";
import type { ApprovalChannel, ApprovalRequest, ApprovalResponse } from "../runs/approval-requests.ts";

export type McpRequest = ServerContext["mcpReq"];

export const APPROVE_TOOL: Tool = {
  name: "approve",
  title: "Approve writes",
  description:
    "Asks a person to approve the writes of a paused program, and then continues it. Pass id and summary exactly as the program's error gave them.",
  inputSchema: {
    type: "object",
    properties: { id: { type: "string" }, summary: { type: "string" } },
    required: ["id", "summary"],
  },
  annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  // Claude Code prompts for a tool with this flag even if its user has allowed every tool.
  _meta: { "anthropic/requiresUserInteraction": true },
};

/** A 2026 client aborts a call after ten rounds, so a program's later approval requests use the tool. */
const MAX_ELICITATION_ROUND_COUNT = 8;
/** A 2025 client's timeout, commonly 60 s, covers the entire call, including its forms. */
const CLIENT_TIMEOUT_MS = 55_000;
/** With less remaining time than this, a program is not resumed within the same call. */
const MIN_REMAINING_TIME_MS = 10_000;

/** When each call of a 2025 client began. The SDK keeps one signal for all the rounds of such a call. */
const callStartTimes = new WeakMap<AbortSignal, number>();

/** The 2026 protocol sends the client's capabilities with each request, and ends the request at each form. */
export function isMultiRoundTripRequest(request: McpRequest): boolean {
  return getValueAtPath(request.envelope, [CLIENT_CAPABILITIES_META_KEY]) !== undefined;
}

function supportsFormElicitation(request: McpRequest, initialCapabilities: ClientCapabilities | undefined): boolean {
  const capabilities = getValueAtPath(request.envelope, [CLIENT_CAPABILITIES_META_KEY]) ?? initialCapabilities;
  const { elicitation } = toRecord(capabilities);
  // A client that declares neither mode supports forms.
  const { form, url } = toRecord(elicitation);
  return elicitation !== undefined && (form !== undefined || url === undefined);
}

/** The state that is sent with a form is `<requestId>.<formCount>`. */
function parseRequestState(request: McpRequest): { requestId: string; formCount: number } {
  const [, requestId = "", formCount = "0"] = /^(\w+)\.(\d+)$/.exec(String(request.requestState())) ?? [];
  return { requestId, formCount: Number(formCount) };
}

function createFormChannel(call: unknown, formCount: number): ApprovalChannel {
  return { type: "form", callHash: hash("sha256", JSON.stringify([call, formCount])) };
}

/** `call` is the tool's name and arguments. */
export function selectApprovalChannel(
  request: McpRequest,
  call: unknown,
  initialCapabilities: ClientCapabilities | undefined,
): ApprovalChannel {
  callStartTimes.getOrInsert(request.signal, performance.now());
  const { formCount } = parseRequestState(request);
  const canUseForm = supportsFormElicitation(request, initialCapabilities) && formCount < MAX_ELICITATION_ROUND_COUNT;
  return canUseForm ? createFormChannel(call, formCount + 1) : { type: "tool" };
}

export function createApprovalForm({ id, summary }: ApprovalRequest, request: McpRequest): InputRequiredResult {
  // Some hosts accept a form that has no field without showing it.
  const approve = { type: "boolean", title: "Approve these writes" } as const;
  const requestedSchema = { type: "object" as const, properties: { approve }, required: ["approve"] };
  return inputRequired({
    inputRequests: { approval: inputRequired.elicit({ message: summary, requestedSchema }) },
    requestState: `${id}.${parseRequestState(request).formCount + 1}`,
  });
}

function parseApprovalDecision(response: unknown): ApprovalResponse["decision"] {
  const { action, content } = toRecord(response);
  const approve = action === "accept" ? toRecord(content).approve : undefined;
  if (approve === true) return "approved";
  return approve === false || action === "decline" ? "declined" : "dismissed";
}

function getRemainingTimeMs(request: McpRequest, { limits }: Settings): number | undefined {
  if (isMultiRoundTripRequest(request)) return undefined;
  const elapsedMs = performance.now() - (callStartTimes.get(request.signal) ?? 0);
  const remainingMs = Math.max(CLIENT_TIMEOUT_MS, limits.time + MIN_REMAINING_TIME_MS) - elapsedMs;
  return remainingMs < MIN_REMAINING_TIME_MS ? 0 : Math.min(remainingMs, limits.time);
}

/** Returns the form response in `request`, if it is a later round of a call. */
export function readApprovalResponse(
  request: McpRequest,
  call: unknown,
  settings: Settings,
): ApprovalResponse | undefined {
  if (request.requestState() === undefined) return undefined;
  const { requestId, formCount } = parseRequestState(request);
  return {
    requestId,
    channel: createFormChannel(call, formCount),
    decision: request.signal.aborted ? "abandoned" : parseApprovalDecision(request.inputResponses?.approval),
    remainingTimeMs: getRemainingTimeMs(request, settings),
  };
}
