// Tracks unhandled rejections from where an error is thrown to where it is caught. QuickJS does not report them, and
// V8 also reports those that are handled later.
import type { ErrorTracker } from "../protocol/services.ts";

type PromiseHandler = (value: unknown) => unknown;

const { then } = Promise.prototype;
const nativeFunctionToString = Function.prototype.toString;

export class UnhandledErrorTracker implements ErrorTracker {
  readonly errors = new Set<unknown>();
  /** Whether a combinator such as `Promise.all` is subscribing to its inputs, which handles their errors. */
  #isInCombinator = false;

  readonly markUnhandled = (error: unknown): unknown => {
    this.errors.add(error);
    return error;
  };

  markHandled(error: unknown): unknown {
    this.errors.delete(error);
    return error;
  }

  trackPromise(promise: Promise<unknown>): Promise<unknown> {
    if (promise instanceof Promise) then.call(promise, undefined, this.markUnhandled);
    return promise;
  }

  patchPromise(): void {
    const tracker = this;
    // biome-ignore lint/suspicious/noThenProperty: this is the prototype of promises
    Promise.prototype.then = function (this: Promise<unknown>, onValue?: unknown, onError?: unknown) {
      return then.call(this, tracker.#wrapHandler(onValue), tracker.#wrapRejectionHandler(onError));
    } as typeof then;

    for (const name of ["all", "allSettled", "any", "race", "reject"] as const) {
      const original: (argument: never) => Promise<unknown> = Promise[name];
      Promise[name] = function (this: unknown, argument: never) {
        tracker.#isInCombinator = true;
        const combined = original.call(this, argument);
        tracker.#isInCombinator = false;
        return tracker.trackPromise(combined);
      } as never;
    }
  }

  /** Wraps a `then` callback so that an error that it throws is marked as unhandled. */
  #wrapHandler(handler: unknown): PromiseHandler | undefined {
    if (typeof handler !== "function") return undefined;
    return (value) => {
      try {
        return handler(value);
      } catch (error) {
        throw this.markUnhandled(error);
      }
    };
  }

  #wrapRejectionHandler(handler: unknown): PromiseHandler | undefined {
    const wrapped = this.#wrapHandler(handler);
    if (!wrapped) return undefined;
    const isInCombinator = this.#isInCombinator;
    return (error) => {
      // A promise's native `reject` function forwards an error without handling it.
      if (isInCombinator || !nativeFunctionToString.call(handler).includes("[native code]")) this.markHandled(error);
      return wrapped(error);
    };
  }
}
