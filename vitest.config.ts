import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { createTempDirectory } from "./test/support/directories.ts";
import { SlowFirstSequencer } from "./test/support/sequencer.ts";

// Workers and the commands that they spawn share compiled code until the run ends.
process.env.NODE_COMPILE_CACHE ??= createTempDirectory();

// A loaded machine can make the watchdog or a limit end a sandbox process that a test expects to survive.
const retry = process.env.CI ? 2 : 0;

const common = { setupFiles: ["test/support/setup.ts"], testTimeout: 180_000, hookTimeout: 180_000, retry };

export default defineConfig({
  test: {
    // Tests often wait for a timer or a child process, so one worker per core would leave cores idle.
    maxWorkers: availableParallelism() + 1,
    sequence: { sequencer: SlowFirstSequencer },
    projects: [
      {
        test: {
          name: "default",
          include: ["test/**/*.test.ts"],
          exclude: ["test/live/**"],
          // Node imports each module once per worker, with no Vite transform. `vi.mock` is therefore unavailable.
          isolate: false,
          experimental: { viteModuleRunner: false, nodeLoader: false },
          ...common,
        },
      },
      {
        test: {
          name: "live",
          include: ["test/live/**/*.test.ts"],
          fileParallelism: false,
          sequence: { groupOrder: 1 },
          ...common,
        },
      },
    ],
  },
});
