import { MAX_BODY_RETRY_COUNT } from "../core/calls.ts";
import type { HttpResponse } from "./response.ts";

const INITIAL_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 4000;
const MAX_RETRY_COUNT = 4;
/** Applies where the response specifies a delay. */
const MAX_REQUESTED_RETRY_COUNT = 8;
/** A retry starts only if this much time remains before the deadline. */
const MIN_REMAINING_MS = 250;

const RETRYABLE_ERROR_CODES = new Set([
  "ECONNRESET",
  "EPIPE",
  "EAI_AGAIN",
  "UND_ERR_SOCKET",
  "UND_ERR_RES_CONTENT_LENGTH_MISMATCH",
  // zlib's code for a truncated body.
  "Z_BUF_ERROR",
]);

const SECONDS_PATTERN = /^\d+(\.\d+)?$/;
/** One term of a duration such as `1m30s` or `5 seconds`. */
const DURATION_TERM_PATTERN = /(\d+(?:\.\d+)?) ?(ms|h|m|s)(?:our|inute|in|econd|ec)?s?/gy;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
/** The comma after the day of the week is part of a date, and any other comma joins repeated headers. */
const LIST_SEPARATOR_PATTERN = /(?<!^[a-z]+|, [a-z]+),\s*/i;
/** A value of at least this many seconds is a Unix time, not a delay. */
const MIN_UNIX_SECONDS = 1e9;
/** `Date` is truncated to seconds, so a smaller difference from the local clock is not evidence of skew. */
const MIN_CLOCK_SKEW_MS = 2000;

/** RFC 9110, section 10.2.3, allows seconds or a date. APIs also send durations, and Unix times in s or ms. */
function parseDelay(text: string, now: number): number {
  if (SECONDS_PATTERN.test(text)) {
    const value = Number(text);
    if (value < MIN_UNIX_SECONDS) return value * 1000;
    return (value < MIN_UNIX_SECONDS * 1000 ? value * 1000 : value) - now;
  }
  const terms = [...text.matchAll(DURATION_TERM_PATTERN)];
  if (terms.length === 0 || terms.map(([term]) => term).join("") !== text) return Date.parse(text) - now;
  return terms.reduce((sum, [, count, unit = ""]) => sum + Number(count) * Number(UNIT_MS[unit]), 0);
}

/** Quota headers are on every response, so a reset time applies only if its quota is exhausted. */
function listQuotaResets(headers: HttpResponse["headers"]): string[] {
  return Object.entries(headers).flatMap(([name, value]) => {
    // The IETF drafts use one header: `limit=9, remaining=0, reset=5`, or `"name";r=0;t=5`.
    if (name === "ratelimit") return /\b(?:r|remaining)=0[,;] ?(?:t|reset)=(\d+)/.exec(value)?.[1] ?? [];
    if (!/rate-?limit.*remaining/.test(name) || !(Number.parseFloat(value) <= 0)) return [];
    return headers[name.replace("remaining", "reset-after")] ?? headers[name.replace("remaining", "reset")] ?? [];
  });
}

export function getRequestedDelay({ status, headers }: HttpResponse): number | undefined {
  const serverTime = Date.parse(headers.date ?? "");
  const now = Math.abs(serverTime - Date.now()) > MIN_CLOCK_SKEW_MS ? serverTime : Date.now();
  const findLongestDelay = (values: string[]): number | undefined => {
    const delays = values.map((value) => parseDelay(value.trim(), now)).filter((delay) => !Number.isNaN(delay));
    return delays.length > 0 ? Math.max(...delays, 0) : undefined;
  };
  // Matches vendors' variants, such as `X-Retry-After` and `x-ms-retry-after-ms`. A proxy may repeat a header.
  const retryAfterValues = Object.entries(headers)
    .filter(([name]) => /(^|-)retry-after(-ms)?$/.test(name))
    .flatMap(([name, value]) => (name.endsWith("-ms") ? `${value}ms` : value.split(LIST_SEPARATOR_PATTERN)));
  const isRateLimit = status === 429 || status === 403;
  return findLongestDelay(retryAfterValues) ?? findLongestDelay(isRateLimit ? listQuotaResets(headers) : []);
}

function getBackoff(retryCount: number): number {
  return Math.min(INITIAL_BACKOFF_MS * 2 ** retryCount, MAX_BACKOFF_MS) * (1 + Math.random() / 2);
}

/** Why a request would be sent again. */
type ResendCause =
  | { type: "status" | "hook"; response: HttpResponse }
  | { type: "error"; error: unknown; wasSent: boolean }
  | { type: "credential"; isRejected: boolean }
  | { type: "body" | "range" };

/**
 * Returns the delay in milliseconds after which a request may be sent again, or `undefined` if it may not. A write is
 * resent only if the API cannot have applied it.
 */
export function getResendDelay(
  cause: ResendCause,
  writes: boolean,
  retryCount = 0,
  deadline = Number.POSITIVE_INFINITY,
): number | undefined {
  const allowIf = (isAllowed: boolean, delay = 0): number | undefined =>
    isAllowed && performance.now() + delay + MIN_REMAINING_MS < deadline ? delay : undefined;
  switch (cause.type) {
    case "status": {
      const { status } = cause.response;
      if (status !== 429 && status !== 503 && status !== 403) return;
      const requestedDelay = getRequestedDelay(cause.response);
      const isRetryable =
        requestedDelay === undefined
          ? status === 503 && retryCount < MAX_RETRY_COUNT
          : retryCount < MAX_REQUESTED_RETRY_COUNT;
      // A rate limit expires, so only the deadline ends its retries. The backoff applies even to `Retry-After: 0`.
      return allowIf(status === 429 || (!writes && isRetryable), Math.max(requestedDelay ?? 0, getBackoff(retryCount)));
    }
    case "error": {
      const { code = "" } = ((cause.error as Error).cause ?? {}) as NodeJS.ErrnoException;
      const isRetryable = retryCount < MAX_RETRY_COUNT && RETRYABLE_ERROR_CODES.has(code);
      // The first failure is usually a keep-alive connection that the server has just closed.
      return allowIf(isRetryable && !(writes && cause.wasSent), retryCount === 0 ? 0 : getBackoff(retryCount - 1));
    }
    case "hook":
      return allowIf(!writes || (cause.response.status >= 400 && cause.response.status < 500));
    case "credential":
      return allowIf(!writes || cause.isRejected);
    case "body":
      return allowIf(!writes && retryCount < MAX_BODY_RETRY_COUNT, getBackoff(retryCount));
    case "range":
      return allowIf(!writes);
  }
}
