import { once } from "node:events";
import type { Transform } from "node:stream";
import { constants, createBrotliDecompress, createInflateRaw, createUnzip, createZstdDecompress } from "node:zlib";
import type { Dispatcher } from "undici";
import { CallError, formatExcerpt } from "../core/errors.ts";
import { MB } from "../core/utils/bytes.ts";
import type { BodySink, HttpResponse, ReadOptions } from "./response.ts";

/** Each coding multiplies the maximum expansion of a body, and legitimate servers use no more than this. */
const MAX_CODING_COUNT = 3;
/** Values that servers send for an uncompressed body. */
const IDENTITY_CODING_PATTERN = /^(|identity|none|binary|[78]bit|chunked|aws-chunked|utf-?8)$/;

/** RFC 9659 limits the window to 8 MB in HTTP. By default, a frame header could make the decoder allocate 128 MB. */
const ZSTD_OPTIONS = { params: { [constants.ZSTD_d_windowLogMax]: 23 } };

const DECOMPRESSORS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
  ["zstd", () => createZstdDecompress(ZSTD_OPTIONS)],
]);

/** Returns the decompressors for the `Content-Encoding` `header`, in decoding order (RFC 9110, 8.4). */
function createDecompressors(header: string, firstChunk: Buffer): Transform[] {
  const codings = header
    .split(",")
    .map((coding) => coding.trim().toLowerCase())
    .filter((coding) => !IDENTITY_CODING_PATTERN.test(coding))
    .reverse();
  if (codings.length > MAX_CODING_COUNT || !codings.every((coding) => DECOMPRESSORS.has(coding))) {
    const problem = `Its response has the Content-Encoding "${formatExcerpt(header, 60)}", which this server cannot decode.`;
    throw new CallError(`${problem} It reads gzip, deflate, br and zstd.`);
  }
  // Some servers send `deflate` without a zlib header (compression method 8) or a gzip header (0x1f).
  const [firstByte = 0] = firstChunk;
  const isRawDeflate = (firstByte & 0x0f) !== 8 && firstByte !== 0x1f;
  return codings.map((coding, index) => {
    if (index === 0 && coding === "deflate" && isRawDeflate) return createInflateRaw();
    return (DECOMPRESSORS.get(coding) as () => Transform)();
  });
}

/** A stream's first event is expected within this many bytes. */
const STREAM_PREFIX_BYTES = 4 * 1024 * 1024;

/** A body up to this size bypasses the sink, so that it is validated like any other response. */
const SINK_THRESHOLD_BYTES = MB;

type RawHeaders = Record<string, string | string[] | undefined>;

/** Collects a response in bounded memory. A handler is cheaper than undici's streams, and reports when a request is sent. */
export class ResponseHandler implements Dispatcher.DispatchHandler {
  readonly #result = Promise.withResolvers<HttpResponse>();
  readonly response = this.#result.promise;
  readonly #options: ReadOptions;
  readonly #isHeadRequest: boolean;
  readonly #chunks: Buffer[] = [];
  #decodedBytes = 0;
  #wireBytes = 0;
  #head: Omit<HttpResponse, "bytes"> = { status: 0, statusText: "", headers: {} };
  #controller: Dispatcher.DispatchController | undefined;
  #decompressors: Transform[] = [];
  #streamTimer: NodeJS.Timeout | undefined;
  #sink: BodySink | undefined;
  #isWritingToSink = false;
  #socketPauseCount = 0;
  #outputPauseCount = 0;
  #isSettled = false;
  #hasSocketEnded = false;
  readonly #onAbort = (): void => this.#fail(this.#options.signal.reason);

  constructor(method: string, options: ReadOptions) {
    this.#options = options;
    this.#isHeadRequest = method === "HEAD";
    options.signal.addEventListener("abort", this.#onAbort);
  }

  get #limit(): Pick<ReadOptions, "maxBytes" | "createSizeError"> {
    return this.#sink ?? this.#options;
  }

  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.#controller = controller;
    if (this.#isSettled) controller.abort(new Error("The request was aborted."));
    else this.#options.onSent?.();
  }

  onResponseStart(_: unknown, status: number, raw: RawHeaders, statusText = ""): void {
    if (status < 200) return;
    const headers = Object.fromEntries(Object.entries(raw).map(([name, value]) => [name, [value].flat().join(", ")]));
    this.#head = { status, statusText, headers, setCookies: [raw["set-cookie"] ?? []].flat() };
    if (status < 300) this.#sink = this.#options.sink;
    const { stream, onStatus } = this.#options;
    onStatus?.(status, headers);
    if (this.#isHeadRequest || status === 304) return;
    const length = headers["content-length"];
    if (Number(length) > this.#limit.maxBytes) {
      this.#fail(this.#limit.createSizeError(status));
    } else if (length === undefined && stream) {
      this.#streamTimer = setTimeout(() => {
        if (this.#isFollowedStream()) this.#finish("time");
        // The first event may not have arrived yet, so the check is repeated.
        else this.#streamTimer?.refresh();
      }, stream.timeoutMs);
    }
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    if (this.#wireBytes === 0 && !this.#isSettled) this.#openDecompressors(chunk);
    if (this.#isSettled) return;
    this.#wireBytes += chunk.length;
    const [first] = this.#decompressors;
    if (!first) this.#collectChunk(chunk);
    else if (this.#wireBytes > this.#limit.maxBytes) this.#onTooLarge();
    else if (!first.write(chunk) && this.#sink) void this.#pauseSocketUntil(once(first, "drain").catch(() => {}));
    // If undici is paused on the last byte and the server then closes, it reports the response as truncated.
    const isLastChunk = this.#wireBytes === Number(this.#head.headers["content-length"]);
    if (isLastChunk && this.#socketPauseCount > 0 && !this.#isSettled) this.#controller?.resume();
  }

  onResponseEnd(): void {
    this.#hasSocketEnded = true;
    const [first] = this.#decompressors;
    if (first) first.end();
    else this.#finish();
  }

  onResponseError(_: unknown, error: Error): void {
    this.#hasSocketEnded = true;
    this.#fail(error);
  }

  #openDecompressors(firstChunk: Buffer): void {
    const encoding = this.#head.headers["content-encoding"];
    if (encoding === undefined) return;
    try {
      this.#decompressors = createDecompressors(encoding, firstChunk);
    } catch (error) {
      this.#fail(error);
    }
    for (const [index, decompressor] of this.#decompressors.entries()) {
      decompressor.on("error", (error) => this.#fail(error));
      const next = this.#decompressors[index + 1];
      if (next) decompressor.pipe(next);
      else decompressor.on("data", (chunk) => this.#collectChunk(chunk)).on("end", () => this.#finish());
    }
  }

  #collectChunk(chunk: Buffer): void {
    if (this.#decodedBytes + chunk.length > this.#limit.maxBytes) {
      this.#onTooLarge();
      return;
    }
    if (!this.#isWritingToSink) this.#chunks.push(chunk);
    this.#decodedBytes += chunk.length;
    try {
      for (const resumption of [this.#options.onBytes?.(chunk.length), this.#writeToSink(chunk)]) {
        if (resumption) void this.#pauseUntil(resumption);
      }
    } catch (error) {
      this.#fail(error);
    }
  }

  #writeToSink(chunk: Buffer): Promise<void> | undefined {
    if (!this.#sink || this.#decodedBytes <= (this.#sink.thresholdBytes ?? SINK_THRESHOLD_BYTES)) return;
    const bytes = this.#isWritingToSink ? chunk : Buffer.concat(this.#chunks);
    this.#isWritingToSink = true;
    return this.#sink.write(bytes);
  }

  async #pauseSocketUntil(resumption: Promise<unknown>): Promise<void> {
    this.#socketPauseCount++;
    if (!this.#hasSocketEnded) this.#controller?.pause();
    await resumption;
    if (--this.#socketPauseCount === 0 && !this.#isSettled && !this.#hasSocketEnded) this.#controller?.resume();
  }

  /** Also pauses the decompressor, because its buffered input may expand greatly. */
  async #pauseUntil(resumption: Promise<void>): Promise<void> {
    const last = this.#decompressors.at(-1);
    this.#outputPauseCount++;
    last?.pause();
    await this.#pauseSocketUntil(resumption);
    if (--this.#outputPauseCount === 0 && !this.#isSettled) last?.resume();
  }

  #isFollowedStream(): boolean {
    const readPrefix = (): string =>
      Buffer.concat(this.#chunks, Math.min(this.#decodedBytes, STREAM_PREFIX_BYTES)).toString();
    return this.#options.stream?.isFollowed(this.#head.headers, readPrefix) ?? false;
  }

  #onTooLarge(): void {
    if (this.#isFollowedStream()) this.#finish("size");
    else this.#fail(this.#limit.createSizeError(this.#head.status));
  }

  /** Releases all resources. Returns false if the response was already settled. */
  #settle(): boolean {
    if (this.#isSettled) return false;
    this.#isSettled = true;
    clearTimeout(this.#streamTimer);
    this.#options.signal.removeEventListener("abort", this.#onAbort);
    for (const decompressor of this.#decompressors) decompressor.destroy();
    if (!this.#hasSocketEnded) this.#controller?.abort(new Error("The response was abandoned."));
    return true;
  }

  #finish(truncatedBy?: HttpResponse["truncatedBy"]): void {
    if (!this.#settle()) return;
    const sinkByteCount = this.#isWritingToSink ? this.#decodedBytes : undefined;
    this.#result.resolve({ ...this.#head, bytes: Buffer.concat(this.#chunks), sinkByteCount, truncatedBy });
  }

  #fail(error: unknown): void {
    if (this.#settle()) this.#result.reject(error);
  }
}
