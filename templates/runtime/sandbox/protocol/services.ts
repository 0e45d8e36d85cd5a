// The services that an isolate calls in its sandbox process. A program can reach the isolate's side, so an
// implementation must not trust the types of its arguments.

import type { ApiInfo, RecipeParameters } from "../../core/catalog/format.ts";
import type { Route } from "../../core/catalog/operation.ts";
import type { ClockReading, ProgramEvent, ProgramOptions } from "./messages.ts";

export const URL_PARTS = [
  "href",
  "origin",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
] as const;
export type UrlPart = (typeof URL_PARTS)[number];

/** Both types are copied across the isolate boundary, so neither side references an object of the other. */
export type IsolateData = string | ArrayBuffer;

/** The only function that an isolate can call in its host. It never throws. */
export type HostCallback = (service: string, json: string, data?: IsolateData) => IsolateData;

/** Precedes an error's name and message in a service's result. JSON never starts with it. */
export const SERVICE_ERROR_PREFIX = "!";

/** The bundles of isolate code that are compiled on first use. */
export type LazyBundleName = "web" | "pages" | "recipes";

export type ProgramFailure = Record<"name" | "message" | "stack", string>;

/** The fields that `spec.paths` has without loading the operation's record. */
export type OperationSummary = Pick<Route, "name" | "summary" | "tags" | "operationId" | "deprecated">;

export type QueryPair = [name: string, value: string];

export interface CatalogServices {
  getApiInfo(api: string): ApiInfo;
  /** Returns the JSON of `spec.paths`, with an `OperationSummary` for each operation. */
  getPaths(api: string): string;
  getOperation(api: string, qualifiedName: string): string;
  getSchema(api: string, name: string): string;
  find(query: unknown, options: unknown): unknown;
  describe(...names: unknown[]): string;
  listMembers(group: string): Record<string, "group" | "method">;
  getMemberKind(name: string): "group" | "method" | null;
  explainUnknownMember(name: string): string;
  /** Whether the spec declares the complete type of the operation's result. */
  hasResultType(name: string): boolean;
  /** `sample` is JSON with the structure of a response of the operation. */
  explainFieldMismatch(name: string, sample: string): string | null;
}

export interface WebServices {
  atob(text: string): string;
  btoa(text: string): string;
  randomUUID(): string;
  encodeText(text: string, encoding: string): ArrayBuffer;
  decodeText(bytes: ArrayBuffer, encoding: string): string;
  /** Returns the name of the decoder's encoding. */
  createDecoder(id: number, label: string, options: object): string;
  runDecoder(bytes: ArrayBuffer, id: number, options: object): string;
  parseQuery(text: string): QueryPair[];
  formatQuery(pairs: QueryPair[]): string;
  /** Also sets `part` to `value`, if provided. */
  parseUrl(input: string, base: string | null, part?: UrlPart, value?: string): Record<UrlPart, string>;
  callLocaleMethod(typeName: string, method: string, value: string, other?: string): unknown;
  throwUnavailable(name: "fetch" | "require"): never;
}

export interface WorkerServices extends CatalogServices, WebServices {
  getBundleSource(name: LazyBundleName): string;
  getSavedResult(id: string): string;
  addLogLine(text: string): void;
  addNote(text: string): void;
  /** Returns the placeholder for `bytes` in the result. */
  emitBytes(bytes: ArrayBuffer): string;
  attachBytes(bytes: ArrayBuffer): void;
  sendCall(encodedCall: string, id: number): void;
  recordClockReadings(readings: ClockReading[]): void;
  setTimer(id: number, delay: number): void;
  clearTimer(id: number): void;
  /** Requests the `idle` event, which is dispatched when no call is pending. */
  awaitIdle(): void;
  /** `result` is JSON, bytes, or "" for undefined. */
  reportResult(result: IsolateData): void;
  reportFailure(failure: ProgramFailure): void;
}

/** Arguments and results are JSON-encoded, except for the results of these services. */
export const RAW_SERVICES = ["getPaths", "getOperation", "getSchema", "getSavedResult", "encodeText"] as const;
export type RawServiceName = (typeof RAW_SERVICES)[number];
/** The first argument of these services is passed as `IsolateData`, without JSON encoding. */
export type DataServiceName = "decodeText" | "runDecoder" | "emitBytes" | "attachBytes" | "sendCall" | "reportResult";

/** The server adds this to `start` and to each event on delivery, so it is not part of the journal. */
export interface ClockOffset {
  /** The total duration of the run's pauses. */
  pausedMs?: number;
}

export interface StartEvent extends Pick<ProgramOptions, "api" | "rawBytes" | "seed"> {
  type: "start";
  clock: ClockReading[];
  apiNames?: string[];
}

/** The data of `start` is the program's function, and the data of `reply` is the reply's body. */
export type IsolateEvent = (ClockOffset & (StartEvent | ProgramEvent)) | { type: "idle" };

/** An instrumented program reports to this, so that unhandled errors are detected. Methods return their argument. */
export interface ErrorTracker {
  /** `error` has propagated out of an async function. */
  markUnhandled(error: unknown): unknown;
  markHandled(error: unknown): unknown;
  /** The program constructed `promise` itself. */
  trackPromise(promise: Promise<unknown>): Promise<unknown>;
}

export const ERROR_TRACKER_VARIABLE = "$errors";

/** A file of recipes/, as passed to an isolate. It has either `evaluate` or `loadError`. */
export interface RecipeModule {
  name: string;
  /** False for a helper module, which can only be imported. */
  isCallable: boolean;
  loadError?: string;
  /** Whether the file is unchanged since the generator type-checked it. */
  isChecked?: boolean;
  signature?: string;
  parameters?: RecipeParameters;
  evaluate?(exports: object, require: (path: string) => unknown, errors: ErrorTracker): void;
}

export function parseRecipeImport(path: string): string | undefined {
  return /^\.\/([^/]+?)(?:\.[jt]s)?$/.exec(path)?.[1];
}
