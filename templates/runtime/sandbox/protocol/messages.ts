// The messages between the server and a sandbox process. "Body" refers to the message's frame (see frames.ts).

import type { CallReply } from "../../core/calls.ts";

export const ENGINE_NAMES = ["isolated-vm", "quickjs"] as const;
export const QUICKJS_LIMITATIONS =
  "Programs have no Intl, Temporal, Array.fromAsync or Uint8Array.fromBase64, and toLocaleString takes no arguments.";
export type EngineName = (typeof ENGINE_NAMES)[number];

/** The clock returned `time` from the program's `count`th reading onwards. */
export type ClockReading = [count: number, time: number];

export interface ProgramOptions {
  /** Whether the program may use `api`. */
  api: boolean;
  /** The maximum number of characters in the result and the logs. */
  maxOutputLength: number;
  maxSavedBytes: number;
  /** Whether a binary result is sent unencoded, as in a shell. */
  rawBytes: boolean;
  /** Random hex digits that seed all of the program's random values. */
  seed: string;
  /** Whether the server needs `waiting` messages. */
  reportsWaiting: boolean;
}

type TimerEvent = { type: "timer"; id: number; delay: number };

/** The server journals these in order, for replay. A `reply` has the reply's body as its body. */
export type ProgramEvent = ({ type: "reply"; id: number; reply: Omit<CallReply, "body"> } | TimerEvent) & {
  /** The virtual time at which the event was journaled. */
  arrivedAt?: number;
};

export type EventReference = { type: "reply"; id: number } | TimerEvent;

/** The `events` of a preview. The program receives the first `enforcedCount` in this order. It is journaled too. */
export type EventOrder = { type: "order"; events: EventReference[]; enforcedCount: number };

export type MessageToProgram =
  /** The body is a saved result that the program references. */
  | { type: "savedResult"; id: string }
  | { type: "savedResultError"; id: string; reason: string }
  /** The body is the code. `clock` contains the readings to replay. */
  | { type: "start"; options: ProgramOptions; clock: ClockReading[] }
  | ProgramEvent
  | EventOrder
  | { type: "drop" };

/** `clock` contains the readings since the previous action. */
export type ProgramAction =
  /** The body is the output of `encodeCall`. */
  | { type: "call"; id: number; clock: ClockReading[] }
  | { type: "timers"; set: [id: number, delay: number][]; cleared: number[]; clock: ClockReading[] };

export type MessageFromProgram =
  | ProgramAction
  /** The body is an attachment of the next call, an image in the result, or the JSON of a truncated result. */
  | { type: "bytes" | "image" | "fullResult" }
  | { type: "log" | "note" }
  /** The program has handled the `messageCount` messages from `start` onwards, and can do nothing without another. */
  | { type: "waiting"; messageCount: number }
  /** The body is the result or the error. */
  | { type: "done"; ok: boolean; truncationNote?: string; droppedLogs: number };

/** `assignmentId` identifies a program in one process. A program that is moved gets a new one. */
export type MessageToWorker = { type: "preloadIndex" } | (MessageToProgram & { assignmentId: number });

export type MessageFromWorker =
  | { type: "ready"; engine: EngineName }
  /** The body is the engine's load error. */
  | { type: "startupFailed" }
  /** The process has grown and should be replaced when empty, or `immediately` if its engine has failed. */
  | { type: "recycle"; immediately: boolean }
  /** The program exceeded the step timeout of a shared process, and was removed. */
  | { type: "interrupted"; assignmentId: number }
  | { type: "memory"; assignmentId: number; mb: number }
  | (MessageFromProgram & { assignmentId: number });

/** Messages from the process use a separate pipe, because Node makes standard output non-blocking. */
export const MESSAGES_FD = 3;

/** Describes the program that is executing on the main thread. `assignmentId` is 0 if there is none. */
export interface WatchdogStatus {
  assignmentId: number;
  /** Whether its step has run for so long that other programs must be moved. */
  isBlocked: boolean;
  mb: number;
}

/** The watchdog writes each status to standard error as a JSON line with this prefix. */
export const WATCHDOG_STATUS_PREFIX = "codemode-status ";

/** A program's log lines beyond this total length are only counted. */
export const MAX_LOG_LENGTH = 1_000_000;
export const MAX_NOTE_COUNT = 12;
export const MAX_TIMER_COUNT = 20_000;

export function formatLimitExceeded(limit: string): string {
  return `The program was stopped at ${limit}.`;
}

// A sandbox process is untrusted. These validators throw, which terminates it.

export function assertValidMessage(condition: boolean): asserts condition {
  if (!condition) throw new TypeError("The protocol does not allow this message.");
}

export function requireTextBody(value: unknown): string {
  assertValidMessage(typeof value === "string");
  return value;
}

export function requireBinaryBody(value: unknown): Uint8Array {
  assertValidMessage(value instanceof Uint8Array);
  return value;
}

export function requireNumberPairs(value: unknown): ClockReading[] {
  const isPair = (pair: unknown): boolean => Array.isArray(pair) && pair.length === 2 && pair.every(Number.isFinite);
  assertValidMessage(Array.isArray(value) && value.every(isPair));
  return value;
}
