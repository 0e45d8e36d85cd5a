import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { decodeFile } from "../../templates/runtime/core/catalog/decode-file.ts";
import { Settings } from "../../templates/runtime/core/settings/settings.ts";
import { explainNetworkError, HttpAgents } from "../../templates/runtime/http/agents.ts";
import { InputError } from "../shared/errors.ts";
import type { ReadListener } from "../shared/types.ts";
import { createSpecSizeError, DOWNLOAD_TIMEOUT_SECONDS, MAX_SPEC_BYTES } from "./limits.ts";
import { tryDecodeUriComponent } from "./references.ts";

const MAX_REDIRECTS = 10;
const NOT_FOUND_CODES = ["ENOENT", "ENOTDIR", "ENAMETOOLONG"];
/** The generator reads the same network settings as a server, with its own prefix. */
const GENERATOR_ENV_PREFIX = "CREATE_CODEMODE_MCP_";

type RedirectHandler = (url: URL) => void;

export class SourceNotFoundError extends InputError {}

/** The content is not text, or the status is an error other than 404. */
export class DownloadError extends InputError {
  readonly needsCredentials: boolean;

  constructor(message: string, needsCredentials = false) {
    super(message);
    this.needsCredentials = needsCredentials;
  }
}

export interface DownloadedText {
  text: string;
  /** The URL after redirects. */
  url: URL;
}

export function isHttpUrl(source: string): boolean {
  return /^https?:\/\//i.test(source);
}

/** Returns `url` without the credentials and query, which may contain a secret. */
export function toPublicUrl(url: URL): string {
  return url.origin + url.pathname;
}

function parseHeaders(lines: string[]): Headers {
  const headers = new Headers();
  for (const [index, line] of lines.entries()) {
    try {
      const [, name = "", value = ""] = /^([^:]*):(.*)$/.exec(line) ?? [];
      headers.append(name.trim(), value);
    } catch {
      // The message omits `line`, which probably contains a secret.
      throw new InputError(`--spec-header number ${index + 1} is not a header. Write it as "Name: value".`);
    }
  }
  return headers;
}

/** Reads files and URLs within one total size limit. Every failure is an `InputError`. */
export class SourceLoader {
  readonly #headers: Headers;
  /** The origins that receive `#headers`: the spec's, and its HTTPS equivalent, to which servers redirect. */
  readonly #specOrigins: string[];
  readonly #onRead: ReadListener | undefined;
  /** Creates a loader with the same headers and a byte count of zero. */
  readonly #createFreshLoader: () => SourceLoader;
  #bytes = 0;

  constructor(headers: string[], specUrl?: URL, onRead?: ReadListener) {
    this.#onRead = onRead;
    this.#createFreshLoader = () => new SourceLoader(headers, specUrl);
    this.#headers = parseHeaders(headers);
    this.#specOrigins = specUrl ? [specUrl.origin, `https://${specUrl.host}`] : [];
    if (specUrl?.username && !this.#headers.has("authorization")) {
      const credentials = tryDecodeUriComponent(`${specUrl.username}:${specUrl.password}`);
      this.#headers.set("authorization", `Basic ${Buffer.from(credentials).toString("base64")}`);
    }
  }

  isSpecOrigin(url: URL): boolean {
    return this.#specOrigins.includes(url.origin);
  }

  async readStream(chunks: AsyncIterable<Uint8Array> | Uint8Array[], label: string): Promise<string> {
    const buffers: Uint8Array[] = [];
    for await (const chunk of chunks) {
      this.#countBytes(chunk.length, label);
      buffers.push(chunk);
    }
    try {
      return decodeFile(Buffer.concat(buffers));
    } catch {
      throw new DownloadError(`${label} is not UTF-8 text, or UTF-16 with a byte order mark. Save it as UTF-8.`);
    }
  }

  async readFile(path: string, label: string): Promise<string> {
    this.#onRead?.file(path);
    try {
      const { size } = await stat(path);
      if (size > MAX_SPEC_BYTES) this.#countBytes(size, label);
      return await this.readStream(createReadStream(path, { highWaterMark: Math.max(size, 4096) }), label);
    } catch (error) {
      if (error instanceof InputError) throw error;
      const { code = "" } = error as NodeJS.ErrnoException;
      if (NOT_FOUND_CODES.includes(code)) throw new SourceNotFoundError(`There is no file ${label}.`);
      throw new InputError(`Cannot read ${label}: ${(error as Error).message}.`);
    }
  }

  /** `onRedirect` may reject a redirect by throwing. */
  async download(url: URL, onRedirect?: RedirectHandler): Promise<DownloadedText> {
    const signal = AbortSignal.timeout(DOWNLOAD_TIMEOUT_SECONDS * 1000);
    const settings = new Settings(GENERATOR_ENV_PREFIX);
    let agents: HttpAgents | undefined;
    let result: DownloadedText | undefined;
    try {
      agents = new HttpAgents(settings);
      result = await this.#fetchText(agents, url, signal, onRedirect);
      return result;
    } catch (error) {
      if (error instanceof InputError) throw error;
      const timeoutMessage = `it exceeded the timeout of ${DOWNLOAD_TIMEOUT_SECONDS} seconds`;
      const cause = signal.aborted ? timeoutMessage : explainNetworkError(error, settings);
      throw new InputError(`Cannot download ${toPublicUrl(url)}: ${cause.replace(/\.$/, "")}.`);
    } finally {
      await agents?.close();
      this.#onRead?.download(url.hostname, async () => {
        const latest = this.#createFreshLoader().download(url, onRedirect);
        return (await latest.catch(() => undefined))?.text !== result?.text;
      });
    }
  }

  async #fetchText(agents: HttpAgents, startUrl: URL, signal: AbortSignal, onRedirect?: RedirectHandler) {
    const label = toPublicUrl(startUrl);
    let url = new URL(label + startUrl.search);
    for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
      const headers = new Headers(this.isSpecOrigin(url) ? this.#headers : {});
      if (!headers.has("accept")) headers.set("accept", "application/json, application/yaml;q=0.9, */*;q=0.8");
      const response = await agents.fetchUrl(url, headers, signal);
      const isTooLarge = Number(response.headers.get("content-length")) > MAX_SPEC_BYTES;
      if (response.ok && !isTooLarge) return { text: await this.readStream(response.body ?? [], label), url };
      await response.body?.cancel();
      if (isTooLarge) throw createSpecSizeError(label);

      const location = response.headers.get("location");
      if (response.status >= 400 || !location) {
        const needsCredentials = response.status === 401 || response.status === 403;
        const hint = needsCredentials ? '; send credentials with --spec-header "Name: value"' : "";
        const message = `Cannot download ${label}: the server returned ${response.status}${hint}.`;
        throw response.status === 404 ? new SourceNotFoundError(message) : new DownloadError(message, needsCredentials);
      }
      url = new URL(location, url);
      if (!isHttpUrl(url.href) || url.username)
        throw new Error("it redirects to a non-HTTP URL or one with credentials");
      onRedirect?.(url);
    }
    throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
  }

  #countBytes(bytes: number, label: string): void {
    this.#bytes += bytes;
    if (this.#bytes > MAX_SPEC_BYTES) throw createSpecSizeError(label);
  }
}
