import { isUtf8 } from "node:buffer";
import type { FileInfo } from "../../core/calls.ts";
import { CallError } from "../../core/errors.ts";
import { AtomicFileWriter, type FileTarget } from "../../files/atomic-file-writer.ts";
import type { HttpResponse } from "../../http/response.ts";
import { REDACTION_PLACEHOLDER, type Redactor, redactFileText, SecretScanner } from "../../redaction/redactor.ts";
import type { ApiRequest } from "../request/build-request.ts";

const SECRET_IN_DOWNLOAD_MESSAGE =
  "Its response was not saved: it contains a secret of this server, which cannot be redacted.";

/** Parses `Content-Range` (RFC 9110, section 14.4). Other units than bytes, such as `items`, are ignored. */
export function parseByteRange({ headers }: HttpResponse): { start: number; end: number; total?: number } | undefined {
  const [, start, end, total] = /^bytes[ =](\d+)-(\d+)\/?(\d*)/i.exec(headers["content-range"] ?? "") ?? [];
  return start ? { start: Number(start), end: Number(end), total: total ? Number(total) : undefined } : undefined;
}

/** Saves the response of a call with `saveTo`. Disposal deletes the file, unless `commit` has succeeded. */
export class DownloadWriter {
  readonly #target: FileTarget;
  readonly #redactor: Redactor;
  #writer: AtomicFileWriter;
  #scanner: SecretScanner;
  #hasWritten = false;

  /** Opens the file immediately, so that no request is sent whose response could not be saved. */
  constructor(target: FileTarget, secrets: Redactor) {
    this.#target = target;
    this.#redactor = secrets;
    this.#writer = new AtomicFileWriter(target);
    this.#scanner = new SecretScanner(secrets);
  }

  /** Discards the output of an earlier attempt. */
  reset(): void {
    if (!this.#hasWritten) return;
    this[Symbol.dispose]();
    this.#writer = new AtomicFileWriter(this.#target);
    this.#scanner = new SecretScanner(this.#redactor);
  }

  /** A returned promise applies backpressure. */
  write(chunk: Buffer): Promise<void> | undefined {
    this.#hasWritten = true;
    if (this.#scanner.scanChunk(chunk)) throw new CallError(SECRET_IN_DOWNLOAD_MESSAGE);
    return this.#writer.write(chunk);
  }

  /** Saves a successful `response`. `note` is set if the file differs from it. */
  async commit(
    { request, response }: { request: ApiRequest; response: HttpResponse },
    signal: AbortSignal,
  ): Promise<{ info: FileInfo; note?: string }> {
    const { status, bytes } = response;
    const hasNoContent = status >= 300 || status === 204 || status === 205 || request.method === "HEAD";
    if (hasNoContent) throw new CallError(`The API returned ${status}, so there was nothing to save.`);
    const range = status === 206 && !request.headers.range ? parseByteRange(response) : undefined;
    if (range?.total !== undefined && (range.start > 0 || range.end + 1 < range.total)) {
      throw new CallError("The API sent only a part of the file. Nothing was saved.");
    }
    if (response.sinkByteCount !== undefined) return { info: await this.#writer.commit(signal) };

    // A small text body is redacted. Any other body is saved unchanged, or rejected if it contains a secret.
    const text = isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : "";
    const redacted = redactFileText(text, this.#redactor);
    const content = redacted === text ? bytes : Buffer.from(redacted);
    if (this.#redactor.containsSecret(content)) throw new CallError(SECRET_IN_DOWNLOAD_MESSAGE);
    this.reset();
    void this.#writer.write(content);
    const note = content === bytes ? undefined : `The saved file has ${REDACTION_PLACEHOLDER} where a secret was.`;
    return { info: await this.#writer.commit(signal), note };
  }

  [Symbol.dispose](): void {
    // An attempt that is still in flight must not open another file.
    this.#hasWritten = false;
    this.#writer[Symbol.dispose]();
  }
}
