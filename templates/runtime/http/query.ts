export type NameValuePair = [name: string, value: string];

/** Encodes everything except RFC 3986's unreserved characters. */
export const percentEncode = (text: string): string =>
  encodeURIComponent(text).replace(/[!'()*]/g, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);

export function joinPairs(pairs: NameValuePair[], separator = "&"): string {
  return pairs.map((pair) => pair.join("=")).join(separator);
}

/** The remaining pairs keep their original encoding. */
export function omitQueryParameters(query: string, isOmitted: (name: string) => boolean): string {
  return query
    .split("&")
    .filter((pair) => !isOmitted([...new URLSearchParams(pair).keys()][0] ?? ""))
    .join("&");
}
