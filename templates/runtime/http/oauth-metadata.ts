// Fetches the JSON documents in which an authorization server publishes its endpoints and keys.

import { MB, readChunks } from "../core/utils/bytes.ts";
import { parseHttpUrl } from "../core/utils/http-url.ts";
import { isRecord, type UnknownRecord } from "../core/utils/records.ts";
import type { HttpAgents } from "./agents.ts";
import { parseJsonOrText } from "./response.ts";

const MAX_REDIRECT_COUNT = 5;
const MAX_METADATA_BYTES = 1 * MB;
export const OAUTH_REQUEST_HEADERS = { accept: "application/json", "user-agent": "codemode-mcp" };

/** The server responded, but has no such document at that URL. */
export class MetadataNotFoundError extends Error {}

/** Follows redirects, except from HTTPS to HTTP, where an intermediary could forge the document. */
export async function fetchOAuthMetadata(agents: HttpAgents, start: URL, signal: AbortSignal): Promise<UnknownRecord> {
  let url = start;
  for (let redirectCount = 0; redirectCount <= MAX_REDIRECT_COUNT; redirectCount++) {
    const label = url.origin + url.pathname;
    const response = await agents.fetchUrl(url, new Headers(OAUTH_REQUEST_HEADERS), signal);
    if (response.ok) {
      const createSizeError = () => new MetadataNotFoundError(`${label} is larger than ${MAX_METADATA_BYTES / MB} MB`);
      const chunks = await readChunks(response.body ?? [], MAX_METADATA_BYTES, createSizeError);
      const document = parseJsonOrText(Buffer.concat(chunks));
      if (isRecord(document)) return document;
      throw new MetadataNotFoundError(`${label} is not a JSON object`);
    }
    await response.body?.cancel();

    const { status } = response;
    if (status >= 500 || status === 429) throw new Error(`${label} returned ${status}`);
    const location = response.headers.get("location");
    if (status >= 400 || !location) throw new MetadataNotFoundError(`${label} returned ${status}`);
    const next = parseHttpUrl(location, url.href);
    if (!next || (url.protocol === "https:" && next.protocol !== "https:")) {
      throw new MetadataNotFoundError(`${label} redirects to a URL that is not https`);
    }
    url = next;
  }
  throw new MetadataNotFoundError(`${start.origin}${start.pathname} redirects more than ${MAX_REDIRECT_COUNT} times`);
}
