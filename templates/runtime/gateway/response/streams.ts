// Detects and decodes bodies that are sequences of events, some of which never end.

import { createParser, type EventSourceMessage } from "eventsource-parser";
import { parseVerbatim, stringifyExact } from "../../core/utils/exact-json.ts";
import { hasJsonPrefix, isEventStream, isJsonMediaType, isStreamType } from "../../core/utils/media-type.ts";
import { tryParseJson } from "../../core/utils/parse-json.ts";
import type { HeaderRecord } from "../../http/headers.ts";
import type { ApiRequest } from "../request/build-request.ts";
import { isJsonText } from "../request/values.ts";
import { hasOnlySequenceResponses, listDeclaredTypes } from "./declared-types.ts";

/** Returns the first line of `text` if it looks like a complete JSON object, and otherwise `""`. */
function getFirstJsonLine(text: string): string {
  const line = text.startsWith("{") ? text.slice(0, text.indexOf("\n") + 1) : "";
  return line.trimEnd().endsWith("}") ? line : "";
}

/** Returns whether a body labeled as JSON has one value per line, as a watch or a progress report does. */
export function isJsonLinesBody(text: string): boolean {
  const { length } = getFirstJsonLine(text);
  return length > 0 && text[length] === "{";
}

/** Returns whether a parameter such as `follow` is true, in the query or by default. */
function hasFollowParameter({ query, operation }: ApiRequest): boolean {
  const values = new URLSearchParams(query);
  for (const { name, schema } of operation?.parameters ?? []) {
    if (schema.default !== undefined && !values.has(name)) values.append(name, String(schema.default));
  }
  return values.entries().some(([name, value]) => /^(watch|follow|stream)$/i.test(name) && /^(true|1)$/i.test(value));
}

/** Returns whether `request` selects its operation's declared stream. Otherwise one event would look like a document. */
export function isDeclaredStreamRequest(request: ApiRequest): boolean {
  if (!listDeclaredTypes(request).some(isStreamType)) return false;
  return hasFollowParameter(request) || /\/(watch|stream)(\/|$)/.test(request.operation?.path ?? "");
}

/** Returns the default of the option `follow`: whether `request` selects a stream, or accepts only server-sent events. */
export function shouldFollowStream(request: ApiRequest): boolean {
  if (hasFollowParameter(request) || isDeclaredStreamRequest(request)) return true;
  const types = request.hasCustomAccept ? [request.headers.accept ?? ""] : listDeclaredTypes(request);
  return types.length > 0 && types.every(isEventStream);
}

/** Returns whether an unfinished body is a stream, rather than a document or a file. */
export function isStreamingBody(headers: HeaderRecord, getPrefix: () => string, request: ApiRequest): boolean {
  const type = headers["content-type"] ?? "";
  if (isStreamType(type) || type === "" || /^text\/plain/i.test(type)) return true;
  if (!isJsonMediaType(type)) return false;
  // A watch is often labeled as plain JSON, like a document that is only slow to arrive.
  const prefix = getPrefix();
  return prefix === ""
    ? isDeclaredStreamRequest(request) || hasOnlySequenceResponses(request)
    : isJsonText(getFirstJsonLine(prefix));
}

export function convertEventsToJsonLines(text: string): string {
  const lines: string[] = [];
  const onEvent = ({ event, id, data }: EventSourceMessage): void => {
    const parsed = hasJsonPrefix(data) && tryParseJson(data, parseVerbatim);
    lines.push(stringifyExact({ event, id, data: parsed || data }));
  };
  createParser({ onEvent }).feed(text);
  return lines.join("\n");
}
