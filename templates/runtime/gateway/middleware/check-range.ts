// A `Range` can split a secret into parts that redaction does not match, so the bytes at its boundaries are scanned too.

import { CallError } from "../../core/errors.ts";
import { getMediaTypeEssence } from "../../core/utils/media-type.ts";
import { getResendDelay } from "../../http/resend.ts";
import { getMaxSecretBytes, type Redactor } from "../../redaction/redactor.ts";
import { isWriteRequest } from "../policy/request-target.ts";
import type { ApiRequest } from "../request/build-request.ts";
import { getContentType } from "../response/decode.ts";
import { parseByteRange } from "../response/download.ts";
import type { HttpStage } from "./context.ts";

/** A range up to this size is refetched with a margin. For a larger one, only its two boundaries are. */
const MAX_REFETCH_BYTES = 64 * 1024;
const UNVERIFIABLE_RANGE_MESSAGE =
  "The bytes around its Range could not be scanned for secrets. Omit the Range header.";

function isSecretSplit(bytes: Buffer, offsets: number[], secrets: Redactor): boolean {
  if (!secrets.containsSecret(bytes)) return false;
  const text = bytes.toString("latin1");
  const redacted = secrets.redact(text);
  // Redaction cannot locate a secret in another encoding, so any such secret near an offset counts as split.
  if (secrets.containsSecret(Buffer.from(redacted, "latin1"))) return true;
  const redactSplit = (offset: number) => secrets.redact(text.slice(0, offset)) + secrets.redact(text.slice(offset));
  return offsets.some((offset) => redactSplit(offset) !== redacted);
}

/** Rejects a 206 response that begins or ends within a secret. */
export const checkRange: HttpStage<"secrets", ApiRequest> = async (request, { secrets }, next) => {
  const response = await next(request);
  const margin = response.status === 206 && !request.externalKind ? getMaxSecretBytes(secrets) : 0;
  if (margin === 0) return response;
  if (getMediaTypeEssence(getContentType(response)) === "multipart/byteranges") {
    throw new CallError("Its Range has several parts, which cannot be scanned for secrets. Request one at a time.");
  }
  const range = parseByteRange(response);
  if (!range) return response;
  const { start, total = Number.POSITIVE_INFINITY } = range;
  const boundaries = [start, start + response.bytes.length].filter((offset) => offset > 0 && offset < total);
  if (boundaries.length === 0) return response;
  // A write cannot be resent. Without a `Range` header, its 206 only reports the progress of an upload.
  if (getResendDelay({ type: "range" }, isWriteRequest(request)) === undefined) {
    if (request.headers.range) throw new CallError(UNVERIFIABLE_RANGE_MESSAGE);
    return response;
  }

  const groups = response.bytes.length <= MAX_REFETCH_BYTES ? [boundaries] : boundaries.map((offset) => [offset]);
  for (const group of groups) {
    const first = Math.max(Math.min(...group) - margin, 0);
    const last = Math.max(...group) + margin;
    const wider = await next({ ...request, headers: { ...request.headers, range: `bytes=${first}-${last}` } });
    const widerStart = wider.status === 200 ? 0 : parseByteRange(wider)?.start;
    if (widerStart === undefined || widerStart > first) throw new CallError(UNVERIFIABLE_RANGE_MESSAGE);
    const offsets = group.map((offset) => offset - widerStart);
    if (isSecretSplit(wider.bytes, offsets, secrets)) {
      throw new CallError("Its Range begins or ends within a secret. Request a wider range, or omit the header.");
    }
  }
  return response;
};
