import type { OpenFiles } from "../../core/catalog/package-files.ts";
import type { EngineName } from "./messages.ts";

export type AddonLocation = { path: string } | { error: string };

/** The command-line argument of a sandbox process. It contains no secret. */
export interface WorkerOptions {
  engine?: EngineName;
  addon: AddonLocation;
  /** The package's data and the process's code, as inherited file descriptors. */
  files: OpenFiles;
  /** For each API, the names of the headers that the settings supply, so that calls may omit them. */
  suppliedHeaders: Record<string, string[]>;
  memoryMb: number;
  maxFrameBytes: number;
  limitDescriptions: Record<"memory" | "time" | "response", string>;
}
