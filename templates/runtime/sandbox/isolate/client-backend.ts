import type { ClientBackend } from "../../client/api/client-globals.ts";
import type { CallReply } from "../../core/calls.ts";
import { toExactArrayBuffer } from "../../core/utils/bytes.ts";
import { createLazyValue } from "../../core/utils/functions.ts";
import { encodeCall } from "../protocol/call-codec.ts";
import type { ErrorTracker, IsolateData } from "../protocol/services.ts";
import { createFieldCheck } from "./field-check.ts";
import { callDataService, callService, loadBundle } from "./host-bridge.ts";
import { RecentResponses } from "./response-shapes.ts";
import type { ReplayClock } from "./time.ts";

export interface IsolateBackend extends ClientBackend {
  responses: RecentResponses;
  resolveCall(id: number, reply: Omit<CallReply, "body">, body: IsolateData): void;
  /** Adds a note for each successful call whose promise the program never awaited. */
  reportUnawaitedCalls(): void;
  /** Resolves on the `idle` event, when no call is pending. */
  waitUntilIdle(): Promise<void>;
  onIdle(): void;
}

/** `await` calls `then` only on a promise of a foreign class, so this subclass can detect it. */
class TrackedPromise<Value> extends Promise<Value> {
  static override get [Symbol.species](): PromiseConstructor {
    return Promise;
  }
  onAwaited?: () => void;

  // biome-ignore lint/suspicious/noThenProperty: this is a promise
  override then<A = Value, B = never>(
    onFulfilled?: ((value: Value) => A | PromiseLike<A>) | null,
    onRejected?: ((reason: unknown) => B | PromiseLike<B>) | null,
  ): Promise<A | B> {
    this.onAwaited?.();
    return super.then(onFulfilled, onRejected);
  }
}

export function createIsolateBackend(clock: ReplayClock, errors: ErrorTracker): IsolateBackend {
  const responses = new RecentResponses();
  const replyHandlers = new Map<number, (reply: CallReply) => void>();
  const unawaitedCalls = new Set<{ name: string }>();
  const loadCollectPages = createLazyValue(() => loadBundle<ClientBackend["collectPages"]>("pages"));
  let lastId = 0;
  let resolveIdle: (() => void) | undefined;

  function trackPromise<Value>(promise: Promise<Value>, name: string): Promise<Value> {
    const call = { name };
    unawaitedCalls.add(call);
    const tracked = new TrackedPromise<Value>((resolve, reject) => {
      const onResolved = (value: Value): void => {
        resolve(value);
        responses.recordResolvedValue(name, value);
      };
      promise.then(onResolved, (error) => {
        unawaitedCalls.delete(call);
        reject(errors.markUnhandled(error));
      });
    });
    tracked.onAwaited = () => unawaitedCalls.delete(call);
    return tracked;
  }

  return {
    listMembers: (group) => callService("listMembers", group),
    getMemberKind: (name) => callService("getMemberKind", name),
    explainUnknownMember: (name) => callService("explainUnknownMember", name),
    collectPages: (...args) => loadCollectPages()(...args),
    addNote: (text) => callService("addNote", text),
    inspectReply: createFieldCheck(),
    trackPromise,
    responses,
    sendCall: (call) => {
      const text = encodeCall(call, (bytes) => callDataService("attachBytes", toExactArrayBuffer(bytes)));
      const id = ++lastId;
      clock.reportReadings();
      callDataService("sendCall", text, id);
      return new Promise((resolve) => {
        replyHandlers.set(id, (reply) => {
          responses.recordReply(call, reply);
          resolve(reply);
        });
      });
    },
    resolveCall: (id, reply, body) => {
      replyHandlers.get(id)?.({ ...reply, body: typeof body === "string" ? body : new Uint8Array(body) });
      replyHandlers.delete(id);
    },
    reportUnawaitedCalls: () => {
      const names = new Set([...unawaitedCalls].map(({ name }) => name));
      for (const name of names) callService("addNote", `${name} was never awaited.`);
    },
    waitUntilIdle: () =>
      new Promise((resolve) => {
        resolveIdle = resolve;
        callService("awaitIdle");
      }),
    onIdle: () => resolveIdle?.(),
  };
}
