import { expect, it } from "vitest";
import { getRequestedDelay, getResendDelay } from "../../../templates/runtime/http/resend.ts";

const createRateLimitResponse = (headers = {}, status = 429) => ({ status, headers });
const getStatusDelay = (response, isWrite, retryCount) =>
  getResendDelay({ type: "status", response }, isWrite, retryCount);

it.each(["0", "-3", "soon", new Date(0).toUTCString()])("backs off after a Retry-After of %s", (value) => {
  const response = createRateLimitResponse({ "retry-after": value });
  expect(getStatusDelay(response, false, 0)).toBeGreaterThanOrEqual(100);
  expect(getStatusDelay(response, false, 3)).toBeGreaterThanOrEqual(800);
});

it("uses the longest of several Retry-After values", () => {
  const futureDate = new Date(Date.now() + 3_600_000).toUTCString();
  expect(getRequestedDelay(createRateLimitResponse({ "retry-after": "2, 7" }))).toBe(7000);
  expect(getRequestedDelay(createRateLimitResponse({ "retry-after": `${futureDate}, ${futureDate}` }))).toBeGreaterThan(
    3_000_000,
  );
});

it("retries a rate limit without Retry-After every few seconds", () => {
  const delay = getStatusDelay(createRateLimitResponse(), true, 30);
  expect([delay >= 4000, delay <= 6000]).toEqual([true, true]);
});

it("waits for a quota reset only if the quota is exhausted", () => {
  const createQuotaResponse = (remaining, reset) =>
    createRateLimitResponse({ "x-ratelimit-remaining": remaining, "x-ratelimit-reset": reset }, 403);
  expect(getRequestedDelay(createQuotaResponse("0", "9"))).toBe(9000);
  expect(getRequestedDelay(createQuotaResponse("0", `${Math.round(Date.now() / 1000) + 3600}`))).toBeGreaterThan(
    3_000_000,
  );
  expect(getStatusDelay(createQuotaResponse("41", "9"), false, 0)).toBeUndefined();
});
