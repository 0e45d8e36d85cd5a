import type { EngineName } from "../../protocol/messages.ts";
import type { HostCallback, IsolateData } from "../../protocol/services.ts";

/** An interrupted isolate can only be disposed of. */
export type StepResult = "finished" | "interrupted";

/** Each method returns when no promise job remains, or after `timeoutMs`. Some built-ins cannot be interrupted. */
export interface Isolate {
  /** Evaluates `source` to a function, and dispatches `event` with that function as its data. */
  startProgram(host: HostCallback, source: string, event: string, timeoutMs: number | undefined): StepResult;
  dispatchEvent(event: string, data: IsolateData, timeoutMs: number | undefined): StepResult;
  dispose(): void;
}

/** Creates isolates mostly on another thread. */
export interface IsolateFactory {
  createIsolate(): Promise<Isolate>;
  close(): void;
}

/** An engine is loaded with a `bootstrapSource`: a function that takes a host and returns the event dispatcher. */
export interface SandboxEngine {
  name: EngineName;
  createIsolate(): Isolate;
  openFactory?(): IsolateFactory;
  /** For an engine that may throw any value, even null, when it runs out of memory. */
  isOutOfMemory?(): boolean;
}

/** The file name under which a program's frames appear in a stack trace. */
export const PROGRAM_FILENAME = "program";
