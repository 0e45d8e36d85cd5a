import { ProtocolError, ProtocolErrorCode, Server, type Tool } from "@modelcontextprotocol/server";
import { readPackageVersion } from "../core/catalog/catalog.ts";
import { DESCRIBED_TIMEOUT_MS, formatTimeoutComment, type ToolDescription } from "../core/catalog/format.ts";
import type { UnknownRecord } from "../core/utils/records.ts";
import { formatFilesDeclaration } from "../files/allowed-directories.ts";
import type { PackageGateway } from "../gateway/package-gateway.ts";
import type { AccessLevel } from "../runs/run-registry.ts";
import type { Caller, CallOptions, ProgramRunner, RunReply } from "../runs/runner.ts";
import { QUICKJS_LIMITATIONS } from "../sandbox/protocol/messages.ts";
import {
  APPROVE_TOOL,
  createApprovalForm,
  isMultiRoundTripRequest,
  type McpRequest,
  readApprovalResponse,
  selectApprovalChannel,
} from "./elicitation.ts";

export interface HttpCallContext extends Caller {
  /** Aborts when another request cancels the call. */
  cancellationSignal: AbortSignal;
  /** Decoded from the session id. Empty for a client that has none. */
  clientName: string;
}

const ACCESS_BY_TOOL = { search: "none", read: "read", execute: "write", code: "write" } as const;

/**
 * If a result has no `structuredContent`, Gemini CLI parses the first text block into it and rejects any JSON value but
 * an object. No other client gets the field, because some show it to the model instead of `content`.
 */
const GEMINI_CLIENT_NAME = "gemini-cli-mcp-client";

/** Describes the writes that the package declares and its settings forbid, if there are any. */
function formatReadOnlyNotice({ apiGateways, canWrite }: PackageGateway): string | undefined {
  const restricted = apiGateways.filter(({ catalog, readOnly }) => readOnly && catalog.getManifest().writes);
  if (restricted.length === 0) return undefined;
  if (!canWrite) return "This server is read-only: writes are refused.";
  return `Writes to ${restricted.map(({ settings }) => `api.${settings.api}`).join(", ")} are refused.`;
}

/** Completes a generated description with what depends on the settings and the engine. */
function buildToolDefinition(tool: ToolDescription, gateway: PackageGateway, engine: string): Tool {
  const { settings, directories } = gateway;
  const access = ACCESS_BY_TOOL[tool.name];
  const canWrite = access === "write" && gateway.canWrite;
  const notice = access === "write" && formatReadOnlyNotice(gateway);
  const openWorldHint = access !== "none";

  const timeoutComment = formatTimeoutComment(settings.limits.time);
  let description = tool.description.replace(formatTimeoutComment(DESCRIBED_TIMEOUT_MS), timeoutComment);
  if (directories && access !== "none") {
    // `files` is declared before the typed client, which a host may truncate.
    const declaration = formatFilesDeclaration(directories, access === "write");
    description = description.replace(/(?=\ndeclare const api)|$/, () => `\n${declaration}`);
  }
  if (notice) description = `// ${notice}\n${description}`;
  if (engine === "quickjs") description = `// ${QUICKJS_LIMITATIONS}\n${description}`;
  const properties = { code: { type: "string" }, ...(canWrite && { dryRun: { type: "boolean" } }) };
  const annotations =
    canWrite || (directories && access === "write")
      ? { readOnlyHint: false, destructiveHint: true, openWorldHint }
      : { readOnlyHint: true, openWorldHint };
  return { ...tool, description, inputSchema: { type: "object", properties, required: ["code"] }, annotations };
}

function createErrorReply(text: string): RunReply {
  return { content: [{ type: "text", text }], isError: true };
}

function createCallOptions(request: McpRequest, context: HttpCallContext | undefined): CallOptions {
  const progressToken = request._meta?.progressToken;
  const onProgress = (progress: number, message: string): void => {
    request.notify({ method: "notifications/progress", params: { progressToken, progress, message } }).catch(() => {});
  };
  return {
    caller: context?.caller,
    credentials: context?.credentials,
    signal: context ? AbortSignal.any([request.signal, context.cancellationSignal]) : request.signal,
    onProgress: progressToken === undefined ? undefined : onProgress,
  };
}

async function callTool(runner: ProgramRunner, name: string, args: UnknownRecord, options: CallOptions) {
  const { id, summary, code, dryRun } = args;
  if (name === APPROVE_TOOL.name) {
    return typeof id === "string" && typeof summary === "string"
      ? runner.handleApproval({ requestId: id, summary, channel: { type: "tool" }, decision: "approved" }, options)
      : createErrorReply("Pass id and summary, as strings.");
  }
  if (typeof code !== "string" || code.trim() === "") {
    return createErrorReply('Pass { "code": "async () => { … }" }: the program, as a string.');
  }
  // A misspelled `dryRun` must not start a real run.
  const isMisspelled = Object.keys(args).some((key) => key !== "dryRun" && /dry/i.test(key));
  if (isMisspelled || typeof (dryRun ?? false) !== "boolean") {
    return createErrorReply('For a dry run, pass "dryRun": true. Nothing was run.');
  }
  const access: AccessLevel = ACCESS_BY_TOOL[name as ToolDescription["name"]];
  return runner.runProgram({ ...options, code, access, dryRun: dryRun === true });
}

/**
 * Returns a function that creates the MCP server for one connection or one HTTP request. Pass `onBeforeListTools` only
 * if the tools can change.
 */
export function createServerFactory(runner: ProgramRunner, onBeforeListTools?: () => void) {
  const version = readPackageVersion();
  const capabilities = { tools: onBeforeListTools ? { listChanged: true } : {} };
  const isToolOnly = runner.gateway.settings.getEnum("CONFIRM_BY", ["form", "tool"]) === "tool";
  const listApprovalTools = (): Tool[] => (runner.requiresApproval && runner.gateway.canWrite ? [APPROVE_TOOL] : []);

  // The low-level Server accepts JSON Schema directly. McpServer would build and convert a schema for each HTTP request.
  return (context?: HttpCallContext): Server => {
    const { presentation, packageName: name, title } = runner.gateway.catalog.getManifest();
    const instructions = [formatReadOnlyNotice(runner.gateway), presentation.instructions].filter(Boolean).join(" ");
    // A 2025 client's form stays open for as long as its program is retained.
    const inputRequired = { roundTimeoutMs: runner.gateway.settings.limits.pause };
    const server = new Server({ name, title, version }, { capabilities, instructions, inputRequired });
    server.setRequestHandler("tools/list", async () => {
      const engine = await runner.services.pool.ready;
      onBeforeListTools?.();
      const { gateway } = runner;
      const tools = gateway.catalog.getManifest().presentation.tools;
      return { tools: [...tools.map((tool) => buildToolDefinition(tool, gateway, engine)), ...listApprovalTools()] };
    });
    server.setRequestHandler("tools/call", async ({ params: { name, arguments: args = {} } }, { mcpReq: request }) => {
      const { catalog, settings } = runner.gateway;
      const names = [...catalog.getManifest().presentation.tools, ...listApprovalTools()].map((tool) => tool.name);
      if (!names.includes(name)) {
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, `There is no tool ${name}. Use: ${names.join(", ")}.`);
      }
      const options = createCallOptions(request, context);
      if (runner.requiresApproval) {
        options.approvalChannel = isToolOnly
          ? { type: "tool" }
          : selectApprovalChannel(request, { name, args }, server.getClientCapabilities());
      }
      const response = readApprovalResponse(request, { name, args }, settings);
      const reply = await (response ? runner.handleApproval(response, options) : callTool(runner, name, args, options));
      const { content, isError, approvalRequest } = reply;
      if (approvalRequest?.channel.type !== "form") {
        const isGemini = (server.getClientVersion()?.name ?? context?.clientName) === GEMINI_CLIENT_NAME;
        return { content, ...(isError && { isError }), ...(isGemini && { structuredContent: {} }) };
      }
      // A 2025 client's call stays open while the form is displayed, and the client may cancel it meanwhile.
      const abandoned = {
        requestId: approvalRequest.id,
        channel: approvalRequest.channel,
        decision: "abandoned",
      } as const;
      const onAbort = (): void => void runner.handleApproval(abandoned, { caller: options.caller });
      if (!isMultiRoundTripRequest(request)) request.signal.addEventListener("abort", onAbort);
      return createApprovalForm(approvalRequest, request);
    });
    return server;
  };
}
