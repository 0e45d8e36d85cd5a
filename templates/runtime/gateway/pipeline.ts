// The stages of a request, outermost first. A request passes down each list, and its response passes back up.

import { compose, dispatchRequest, logRequest, runHooks, wrapNetworkError } from "../http/middleware.ts";
import { attachCookies, authenticate } from "./middleware/authenticate.ts";
import { buildReply } from "./middleware/build-reply.ts";
import { checkRange } from "./middleware/check-range.ts";
import { followRedirects } from "./middleware/follow-redirects.ts";
import { interceptCall } from "./middleware/intercept-call.ts";
import { applyTimeout, enforceQuotas, limitConcurrency } from "./middleware/limits.ts";
import { recordWrite } from "./middleware/record-write.ts";
import { reportFailure } from "./middleware/report-failure.ts";
import { retryMalformedBody, retryRequest } from "./middleware/retry.ts";
import { serializeRequest } from "./middleware/serialize-request.ts";
import { validateCall } from "./middleware/validate-call.ts";

/** Sends the HTTP requests of one call. The stages below a retry or a redirect run again for each request. */
const sendRequest = compose(
  retryMalformedBody,
  followRedirects,
  checkRange,
  authenticate,
  attachCookies,
  retryRequest,
  serializeRequest,
  runHooks,
  wrapNetworkError,
  logRequest,
  dispatchRequest,
);

/** Turns an untrusted call into its reply. It never rejects. */
export const handleCall = compose(
  reportFailure,
  enforceQuotas,
  validateCall,
  recordWrite,
  interceptCall,
  limitConcurrency,
  applyTimeout,
  buildReply,
  sendRequest,
);

/** A login request contains a password, so it is neither redirected nor retried. */
export const sendLoginRequest = compose(runHooks, wrapNetworkError, logRequest, dispatchRequest);

/** Sends an OAuth token request or the connectivity check of `doctor`, which hooks and the audit log do not see. */
export const sendDirectRequest = compose(wrapNetworkError, dispatchRequest);
