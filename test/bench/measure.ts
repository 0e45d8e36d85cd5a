import { cpus } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { measurePssMb } from "../support/processes.ts";

export function getPercentile(values, fraction) {
  return values.toSorted((a, b) => a - b)[Math.min(Math.floor(values.length * fraction), values.length - 1)];
}

export async function measureDuration(task) {
  const start = performance.now();
  await task();
  return performance.now() - start;
}

/** Returns the median duration of each of `tasks`. Runs are interleaved, so that load changes affect all equally. */
export async function measureMedians(tasks, { runs, warmUps = 3, pauseMs = 25 }) {
  const times = tasks.map(() => []);
  for (let run = 0; run < warmUps + runs; run++) {
    for (const [index, task] of tasks.entries()) {
      if (pauseMs > 0) await delay(pauseMs);
      const ms = await measureDuration(() => task(run));
      if (run >= warmUps) times[index].push(ms);
    }
  }
  return times.map((samples) => getPercentile(samples, 0.5));
}

/** Returns the peak PSS, in MB, of process `pid` and its descendants while `task` runs. */
export async function measurePeakMemory(pid, task, intervalMs = 150) {
  let peakMb = 0;
  const sampler = setInterval(() => {
    peakMb = Math.max(peakMb, measurePssMb(pid));
  }, intervalMs);
  await task().finally(() => clearInterval(sampler));
  return peakMb;
}

export function formatNumber(value) {
  return value >= 100 ? Math.round(value).toLocaleString("en-US") : value.toFixed(value >= 10 ? 0 : 1);
}

export function printRow(...cells) {
  console.log(`| ${cells.map((cell) => (typeof cell === "number" ? formatNumber(cell) : cell)).join(" | ")} |`);
}

export function printHeader(...titles) {
  console.log(`\nNode ${process.versions.node}, ${cpus().length} × ${cpus()[0].model}\n`);
  printRow(...titles);
  printRow(...titles.map(() => "---"));
}

/** Returns the path of a corpus spec. The script's first argument is the parent directory of corpus/. */
export function getCorpusSpecPath(file) {
  if (!process.argv[2]) throw new Error("Missing argument: the directory that contains corpus/.");
  return join(resolve(process.argv[2]), "corpus/specs", file);
}
