export const URL_ENCODED = "application/x-www-form-urlencoded";
export const OCTET_STREAM = "application/octet-stream";

/** Matches types such as `text/x-json` and `application/x-amz-json-1.1`. */
const UNOFFICIAL_JSON = /\/x-(amz-)?json[\d.-]*$/;
/** Kubernetes marks a stream with a parameter, as in `;stream=watch`. Docker has two dedicated types. */
const VENDOR_STREAM = /;\s*stream=|[.-](raw|multiplexed)-stream/;
const TEXT_SUBTYPE = /[/+.-](xml|yaml|toml|csv|javascript|graphql|sql|jwt|diff|patch|urlencoded)$/;
const CHARSET_PARAMETER = /;\s*charset=(?!binary)/i;

export function getMediaTypeEssence(mediaType: string): string {
  return (mediaType.split(";", 1)[0] as string).trim().toLowerCase();
}

export function isJsonMediaType(mediaType: string): boolean {
  const type = getMediaTypeEssence(mediaType);
  return /[/+]json$/.test(type) || UNOFFICIAL_JSON.test(type);
}

export function hasJsonPrefix(text: string): boolean {
  return /^\s*[[{]/.test(text);
}

export function isJsonLines(mediaType: string): boolean {
  return /[/+-](ndjson|jsonl|jsonlines|json-seq)$/.test(getMediaTypeEssence(mediaType));
}

export function isEventStream(mediaType: string): boolean {
  return getMediaTypeEssence(mediaType) === "text/event-stream";
}

/** Returns whether a body of this type may be unbounded. */
export function isStreamType(mediaType: string): boolean {
  return isEventStream(mediaType) || isJsonLines(mediaType) || VENDOR_STREAM.test(mediaType);
}

export function isMultipart(mediaType: string): boolean {
  return getMediaTypeEssence(mediaType).startsWith("multipart/");
}

export function isFormMediaType(mediaType: string): boolean {
  return getMediaTypeEssence(mediaType) === URL_ENCODED || isMultipart(mediaType);
}

/** Returns whether a program receives a body of this type as text or parsed values, rather than as bytes. */
export function isTextMediaType(mediaType: string): boolean {
  const type = getMediaTypeEssence(mediaType);
  if (type.startsWith("image/") || type === OCTET_STREAM) return false;
  if (type.startsWith("text/") || isJsonMediaType(type) || isJsonLines(type)) return true;
  return TEXT_SUBTYPE.test(type) || CHARSET_PARAMETER.test(mediaType);
}
