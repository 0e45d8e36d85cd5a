// Measures the generator's CPU time and memory on Microsoft Graph, and on up to ten copies of GitHub's spec.
// Usage: node test/corpus/growth.ts <parent of corpus/>
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getCorpusSpecPath, printHeader, printRow } from "../bench/measure.ts";
import { createTempDirectory } from "../support/directories.ts";
import { runGenerator } from "../support/generate.ts";

const REPORT_USAGE = 'process.on("exit", () => console.error(JSON.stringify(process.resourceUsage())))';

/** Each copy has its own paths, groups and components, so that the copies share nothing. */
function replicateSpec(text, copyCount) {
  const combined = { ...JSON.parse(text), paths: {}, components: {}, "x-webhooks": {} };
  for (let index = 0; index < copyCount; index++) {
    const copy = JSON.parse(
      text.replace(/"#\/components\/\w+\//g, `$&c${index}-`).replace(/"tags": \[\s*"/g, `$&c${index}-`),
    );
    const addEntries = (target, entries, prefix) => {
      for (const [key, value] of Object.entries(entries ?? {})) target[prefix + key] = value;
    };
    addEntries(combined.paths, copy.paths, `/c${index}`);
    addEntries(combined["x-webhooks"], copy["x-webhooks"], `c${index}-`);
    for (const [kind, entries] of Object.entries(copy.components)) {
      combined.components[kind] ??= {};
      addEntries(combined.components[kind], entries, `c${index}-`);
    }
  }
  return JSON.stringify(combined, null, 2);
}

async function measureGeneration(title, spec) {
  const env = { ...process.env, NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(REPORT_USAGE)}` };
  const run = await runGenerator(["--spec", spec, "--out", join(createTempDirectory(), "out"), "--json"], { env });
  if (run.exitCode !== 0) throw new Error(run.stderr);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(run.stderr.trim().split("\n").at(-1));
  const { operations } = JSON.parse(run.stdout);
  printRow(title, statSync(spec).size / 1e6, operations, (userCPUTime + systemCPUTime) / 1e6, maxRSS / 1024);
}

printHeader("Spec", "MB", "Operations", "CPU seconds", "Peak memory, MB");
await measureGeneration("Microsoft Graph", getCorpusSpecPath("msgraph.json"));
for (const copyCount of [1, 2, 5, 10]) {
  const spec = join(createTempDirectory(), "spec.json");
  writeFileSync(spec, replicateSpec(readFileSync(getCorpusSpecPath("github.json"), "utf8"), copyCount));
  await measureGeneration(`GitHub × ${copyCount}`, spec);
}
