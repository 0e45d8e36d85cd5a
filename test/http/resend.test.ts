import { expect, it } from "vitest";
import { getRequestedDelay } from "../../templates/runtime/http/resend.ts";

// The API's clock is years from the local one.
const date = "Tue, 01 Jan 2019 00:00:00 GMT";
const UNIX_SECONDS = Date.parse(date) / 1000;

it.each([
  [{ "retry-after": "Tue, 01 Jan 2019 00:00:03 GMT" }, 3000],
  [{ "retry-after": `${UNIX_SECONDS + 3}` }, 3000],
  [{ "retry-after": `${UNIX_SECONDS * 1000 + 250}` }, 250],
  [{ "retry-after": "2019-01-01T00:00:04Z" }, 4000],
  [{ "retry-after": "2 seconds" }, 2000],
  [{ "retry-after": "86400" }, 86_400_000],
  [{ "x-retry-after": "1.5" }, 1500],
  [{ "x-ms-retry-after-ms": "40" }, 40],
  [{ "x-ratelimit-remaining": "0.0", "x-ratelimit-reset": "6" }, 6000],
  [{ "x-ratelimit-remaining": "0", "x-ratelimit-reset": "99", "x-ratelimit-reset-after": "0.5" }, 500],
  [{ "x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "1m30s" }, 90_000],
  [{ "acme-ratelimit-calls-remaining": "0", "acme-ratelimit-calls-reset": "2019-01-01T00:00:02Z" }, 2000],
  [{ ratelimit: "limit=9, remaining=0, reset=5" }, 5000],
  [{ ratelimit: '"day";r=80;t=7000, "burst";r=0;t=2' }, 2000],
  [{ ratelimit: "limit=9, remaining=4, reset=5" }, undefined],
  [{ "x-ratelimit-remaining-tokens": "12", "x-ratelimit-reset-tokens": "5s" }, undefined],
  [{ "retry-after": "later" }, undefined],
])("reads the delay of %j as %s ms", (headers, expected) => {
  expect(getRequestedDelay({ status: 429, headers: { date, ...headers } })).toBe(expected);
});
