import { CallError } from "../core/errors.ts";

/** A token is refreshed this long before it expires, or after 90% of a short lifetime. */
const REFRESH_MARGIN_MS = 30_000;

export function computeRefreshTime(expiresInSeconds: unknown): number | undefined {
  const lifetime = Number(expiresInSeconds) * 1000;
  return lifetime > 0 ? Date.now() + lifetime - Math.min(REFRESH_MARGIN_MS, lifetime / 10) : undefined;
}

export function isFresh({ renewAt = Number.POSITIVE_INFINITY }: { renewAt?: number }): boolean {
  return Date.now() < renewAt;
}

export type Refresher<Value> = (previous: Value | undefined) => Promise<Value>;

/** A login or token request that the server may have counted as a wrong password, as opposed to an outage. */
export class LoginFailureError extends CallError {
  /** False for a response that says nothing about the credentials, such as a maintenance page. */
  readonly isRejection: boolean;

  /** `hint` names the credentials to check, so it is appended only if `isRejection`. */
  constructor(message: string, hint: string, isRejection: boolean) {
    super(`${message} ${isRejection ? hint : "The response is not that of a login, so the API may be unavailable."}`);
    this.isRejection = isRejection;
  }
}

const OUTAGE_BACKOFF_MS = 15_000;
const REJECTION_BACKOFF_MS = 5 * 60_000;
const MAX_BACKOFF_FACTOR = 32;

/**
 * Keeps a wrong password from locking the account. One that is rejected before it has ever worked is not sent again.
 * After any other failure it is retried by the next call, and then with exponential backoff.
 */
export function limitPasswordAttempts<Value>(refresh: Refresher<Value>): Refresher<Value> {
  let failure = { count: 0, retryAt: 0, message: "" };
  function createBlockedError(): CallError {
    const delaySeconds = Math.ceil((failure.retryAt - Date.now()) / 1000);
    const period = Number.isFinite(delaySeconds) ? `for ${delaySeconds} s` : "until the server restarts";
    const rule = `The password is not tried again ${period}, so that the account is not locked.`;
    return new CallError(`${failure.message} ${delaySeconds > 0 ? rule : "The next call signs in again."}`);
  }

  return async (previous) => {
    if (Date.now() < failure.retryAt) throw createBlockedError();
    try {
      const value = await refresh(previous);
      failure.count = 0;
      return value;
    } catch (error) {
      if (!(error instanceof LoginFailureError)) throw error;
      const baseDelay = previous && !error.isRejection ? OUTAGE_BACKOFF_MS : REJECTION_BACKOFF_MS;
      const delay = failure.count === 0 ? 0 : baseDelay * Math.min(2 ** (failure.count - 1), MAX_BACKOFF_FACTOR);
      const retryAt = !previous && error.isRejection ? Number.POSITIVE_INFINITY : Date.now() + delay;
      const message = previous ? `${error.message} The same password worked earlier.` : error.message;
      failure = { count: failure.count + 1, retryAt, message };
      throw createBlockedError();
    }
  };
}

/** Caches a value that expires, such as a token. Concurrent callers share one refresh. */
export class RefreshableValue<Value extends { renewAt?: number }> {
  /** The most recent value, which may have expired. */
  latest: Value | undefined;
  readonly #refresh: Refresher<Value>;
  #pendingRefresh: Promise<Value> | undefined;

  constructor(refresh: Refresher<Value>) {
    this.#refresh = refresh;
  }

  /** `rejected` is a value that the API has just rejected. */
  async getValue(rejected?: Value): Promise<Value> {
    if (this.#pendingRefresh) return this.#pendingRefresh;
    if (this.latest && isFresh(this.latest) && this.latest !== rejected) return this.latest;
    try {
      this.#pendingRefresh = this.#refresh(this.latest);
      this.latest = await this.#pendingRefresh;
      return this.latest;
    } finally {
      this.#pendingRefresh = undefined;
    }
  }
}
