import { lookup } from "node:dns";
import { Readable } from "node:stream";
import type { Dispatcher } from "undici";
import type { Settings } from "../core/settings/settings.ts";
import { createLazyValue } from "../core/utils/functions.ts";
import { HttpAgents } from "./agents.ts";
import type { HeaderRecord } from "./headers.ts";
import type { HttpResponse, ReadOptions } from "./response.ts";
import { ResponseHandler } from "./response-handler.ts";

export interface OutgoingRequest {
  method: string;
  origin: string;
  /** Includes the query, and is sent without normalization. */
  path: string;
  headers: HeaderRecord;
  body?: Uint8Array;
  /** Replaces `body` if that is too large to buffer. It can be read once. */
  stream?: { length: number; chunks: AsyncIterable<Uint8Array> };
}

/** Outside the API, a `download` may reach only a public address. The other kinds reach only the origins in a setting. */
export type ExternalKind = "download" | "storeDownload" | "upload" | undefined;

function toDispatchOptions({ stream, ...outgoing }: OutgoingRequest): Dispatcher.DispatchOptions {
  if (!stream) return { ...outgoing, idempotent: false };
  // Many servers and object stores reject a body without `Content-Length`.
  const headers = { ...outgoing.headers, "content-length": String(stream.length) };
  return { ...outgoing, headers, body: Readable.from(stream.chunks, { objectMode: false }), idempotent: false };
}

/** Sends requests unmodified, and collects each response in bounded memory. */
export class HttpTransport {
  readonly agents: HttpAgents;

  constructor(settings: Settings) {
    this.agents = new HttpAgents(settings);
  }

  readonly #getStoreAgent = createLazyValue(() => this.agents.createExternalAgent(lookup));
  readonly #agentGetters = {
    api: () => this.agents.getAgent(),
    upload: this.#getStoreAgent,
    storeDownload: this.#getStoreAgent,
    download: createLazyValue(async () => {
      const { createPublicOnlyLookup } = await import("./public-address.ts");
      return this.agents.createExternalAgent(createPublicOnlyLookup());
    }),
  };

  async preload(): Promise<void> {
    await this.agents.getAgent();
  }

  async sendRequest(
    outgoing: OutgoingRequest,
    options: ReadOptions,
    externalKind?: ExternalKind,
  ): Promise<HttpResponse> {
    const agent = await this.#agentGetters[externalKind ?? "api"]();
    options.signal.throwIfAborted();
    const handler = new ResponseHandler(outgoing.method, options);
    try {
      agent.dispatch(toDispatchOptions(outgoing), handler);
    } catch (error) {
      handler.onResponseError(undefined, error as Error);
    }
    return handler.response;
  }

  close(): Promise<void> {
    return this.agents.close();
  }
}
