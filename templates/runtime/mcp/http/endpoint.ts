import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, type Server } from "@modelcontextprotocol/server";
import type { Settings } from "../../core/settings/settings.ts";
import { MB, readChunks } from "../../core/utils/bytes.ts";
import type { RunRegistry } from "../../runs/run-registry.ts";
import type { HttpCallContext } from "../tools.ts";
import type { CallerAuthenticator } from "./authentication.ts";
import { HttpError } from "./errors.ts";

/**
 * A 2025 client sends its name only in `initialize`, and cancels a call by a request id that is unique only within that
 * client. It therefore gets a session id, `<UUID>.<name in base64url>`, to send back. Any replica accepts any such id.
 */
const SESSION_HEADER = "mcp-session-id";

interface RpcMessage {
  id?: unknown;
  method?: unknown;
  params?: { requestId?: unknown; clientInfo?: { name?: unknown } };
}

export type RequestLogFields = { caller?: string; rpc?: string; error?: string };
type NodeHandler = ReturnType<typeof toNodeHandler>;

function createSessionId(clientName: unknown): string {
  const name = typeof clientName === "string" ? clientName.slice(0, 64) : "";
  return `${randomUUID()}.${Buffer.from(name).toString("base64url")}`;
}

/** `/mcp`: authenticates, applies the limits, and passes the message to the SDK. */
export class McpEndpoint {
  readonly notifyToolsChanged: () => void;
  /** The requests that a shutdown must wait for. A notification stream never ends, so it is not counted. */
  activeRequestCount = 0;
  /** Emits the key of each cancelled call. */
  readonly #cancellations = new EventEmitter().setMaxListeners(0);
  readonly #settings: Settings;
  readonly #authenticator: CallerAuthenticator;
  readonly #registry: RunRegistry;
  readonly #nodeHandler: NodeHandler;

  constructor(
    settings: Settings,
    authenticator: CallerAuthenticator,
    registry: RunRegistry,
    createServer: (context: HttpCallContext) => Server,
  ) {
    this.#settings = settings;
    this.#authenticator = authenticator;
    this.#registry = registry;
    const handler = createMcpHandler(({ authInfo }) => createServer(authInfo?.extra?.context as HttpCallContext));
    this.notifyToolsChanged = () => handler.notify.toolsChanged();
    this.#nodeHandler = toNodeHandler({
      fetch: async (request, options) => {
        const response = await handler.fetch(request, options);
        // The SDK sets `Connection: keep-alive` on streams, which would override `close` during a shutdown.
        response.headers.delete("connection");
        return response;
      },
    });
  }

  async handleRequest(request: IncomingMessage, response: ServerResponse, logFields: RequestLogFields): Promise<void> {
    const identity = await this.#trackActivity(this.#authenticator.authenticateCaller(request.headers));
    const { caller } = identity;
    logFields.caller = caller;
    if (request.method !== "POST") throw new HttpError(405, "This server is stateless: use POST.", { allow: "POST" });
    const body = await this.#trackActivity(this.#readBody(request));
    const messages: RpcMessage[] = [body].flat().map((message) => message ?? {});
    logFields.rpc = String(messages[0]?.method).slice(0, 64);
    const hasToolCall = messages.some(({ method }) => method === "tools/call");
    // Paused programs are excluded, because a call that resumes one must be admitted.
    const reached = hasToolCall && this.#registry.findReachedLimit(caller, { includePaused: false });
    if (reached) throw new HttpError(reached.limit === "caller" ? 429 : 503, reached.message, { "retry-after": "1" });

    const sessionId = String(request.headers[SESSION_HEADER]);
    const controller = new AbortController();
    const getCallKey = (id: unknown): string => JSON.stringify([caller, sessionId, id]);
    for (const { id, method, params } of messages) {
      if (method === "initialize") response.setHeader(SESSION_HEADER, createSessionId(params?.clientInfo?.name));
      if (method === "notifications/cancelled") this.#cancellations.emit(getCallKey(params?.requestId));
      if (method !== "tools/call") continue;
      const abort = (): void => controller.abort();
      this.#cancellations.on(getCallKey(id), abort);
      response.once("close", () => this.#cancellations.off(getCallKey(id), abort));
    }
    const clientName = Buffer.from(sessionId.split(".")[1] ?? "", "base64url").toString();
    const context: HttpCallContext = { ...identity, clientName, cancellationSignal: controller.signal };
    // The SDK never receives the token. Only token exchange retains it, and sends it only to the issuer.
    Object.assign(request, { auth: { token: "", clientId: caller, scopes: [], extra: { context } } });
    delete request.headers.authorization;
    delete request.headers[SESSION_HEADER];
    const handled = this.#nodeHandler(request as Parameters<NodeHandler>[0], response, body);
    await (hasToolCall ? this.#trackActivity(handled) : handled);
  }

  #trackActivity<Result>(activity: Promise<Result>): Promise<Result> {
    this.activeRequestCount++;
    return activity.finally(() => this.activeRequestCount--);
  }

  async #readBody(request: IncomingMessage): Promise<unknown> {
    const maxBytes = this.#settings.limits.httpBody * MB;
    const createSizeError = () =>
      new HttpError(413, `The request exceeds ${this.#settings.describeLimit("httpBody")}.`);
    if (Number(request.headers["content-length"]) > maxBytes) throw createSizeError();
    // The stream stays open on an error, so that the client can still read the response.
    const chunks = await readChunks(request.iterator({ destroyOnReturn: false }), maxBytes, createSizeError);
    try {
      return JSON.parse(Buffer.concat(chunks).toString());
    } catch {
      throw new HttpError(400, "The request's body is not JSON.");
    }
  }
}
