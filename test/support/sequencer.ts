import { BaseSequencer } from "vitest/node";

const SLOW_DIRECTORIES = /\/test\/(sandbox\/conformance|e2e)\//;

/** Starts the slowest files first, also in a fresh clone, where Vitest has no cached durations to sort by. */
export class SlowFirstSequencer extends BaseSequencer {
  async sort(files) {
    const isSlow = ({ moduleId }) => SLOW_DIRECTORIES.test(moduleId);
    return (await super.sort(files)).toSorted((a, b) => isSlow(b) - isSlow(a));
  }
}
