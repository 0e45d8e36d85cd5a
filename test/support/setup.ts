import { afterAll, vi } from "vitest";
import { removeTempDirectories } from "./directories.ts";

// Test files share a worker process, so each must leave its global state as it found it.
afterAll(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  removeTempDirectories();
});
