import type { CallReply, ParsedReply } from "../../core/calls.ts";
import { unmarkJson } from "../../core/utils/exact-json.ts";
import { numberLiteralRegistry } from "./number-literal-registry.ts";

/** The API responded with a status of 400 or more, an error body, or a malformed body. */
export class ApiError extends Error {
  override name = "ApiError";
  status: number;
  headers: Record<string, string>;
  body: unknown;

  constructor(message: string, response: { status?: number; headers?: Record<string, string>; body?: unknown } = {}) {
    super(message);
    this.status = response.status ?? 0;
    this.headers = response.headers ?? {};
    this.body = response.body;
  }
}

export function applyCallSiteStack(callSite: Error, error: Error): Error {
  const frames = (callSite.stack ?? "").replace(/^Error:? *\n/, "");
  // V8 starts a stack with the message; QuickJS has only the frames.
  error.stack = frames === callSite.stack ? frames : `${error.name}: ${error.message}\n${frames}`;
  return error;
}

function parseReplyBody({ body, format, marker, hasNonCanonical, longNumbers, incomplete }: CallReply): unknown {
  if (format === "none") return undefined;
  if (typeof body !== "string" || !format) return body;
  if (format === "json")
    return numberLiteralRegistry.parseMarkedJson({ text: body, marker, hasNonCanonical, longNumbers });
  const lines = body.split("\n").filter((line) => line.trim() !== "");
  const events = lines.map((text) => numberLiteralRegistry.parseMarkedJson({ text, marker, hasNonCanonical }));
  numberLiteralRegistry.addExactLiterals({ longNumbers });
  return incomplete ? Object.defineProperty(events, "incomplete", { value: true }) : events;
}

export function parseReply(reply: CallReply): ParsedReply {
  if (reply.failure !== undefined) throw new Error(reply.failure);
  let parsed: ParsedReply;
  try {
    parsed = { ...reply, body: parseReplyBody(reply) };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    // The server validates only the end of a large body, so an error in the middle is first detected here.
    const { operation, status, headers, marker } = reply;
    const body = unmarkJson({ text: reply.body as string, marker });
    const problem = `the body is JSON that is truncated or malformed (${error.message})`;
    throw new ApiError(`api.${operation} returned status ${status}, but ${problem}.`, { status, headers, body });
  }
  if (reply.error !== undefined) throw new ApiError(reply.error, parsed);
  return parsed;
}
