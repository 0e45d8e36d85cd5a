// The cost of five large APIs in one package: npm run bench:joined -- <parent of corpus/> [--no-time]
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { PackageCatalog } from "../../templates/runtime/core/catalog/package-catalog.ts";
import { createFind } from "../../templates/runtime/core/search/find.ts";
import { generateTestPackage } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { generateMultiApiPackage } from "../support/multi-api.ts";
import { getCorpusSpecPath, measureMedians, printHeader, printRow } from "./measure.ts";
import { computeRecall, readQueries } from "./search-queries.ts";

const SPECS = { github: "github.json", stripe: "stripe.yaml", slack: "slack.json", jira: "jira.json", box: "box.json" };
/** The corpus contains Slack twice, and these queries were written for the other copy. */
const SPEC_ALIASES = { "wapiibench/slack.yaml": "slack.json" };
const DEPTHS = [1, 5];

async function countToolListTokens(directory) {
  const server = await connectPackage(directory);
  const tools = await server.client.listTools().finally(server.close);
  return countTokens(JSON.stringify(tools), { disallowedSpecial: new Set() });
}

/** Returns each query's routes in a single-API package, and in a multi-API one without and with the API's name. */
function runQueries(directory) {
  const catalog = new PackageCatalog((file) => readFileSync(join(directory, "data", file)));
  const findInAll = createFind(catalog.combinedView());
  const formatRoute = ({ method, path }) => `${method} ${path}`;
  const queries = readQueries();
  return Object.entries(SPECS).flatMap(([api, spec]) => {
    // An API's data directory is identical to that of a single-API package.
    const findAlone = createFind(catalog.getApis().get(api));
    const findJoined = (text) => findInAll(text).map((hit) => (hit.name.startsWith(`${api}.`) ? formatRoute(hit) : ""));
    return queries
      .filter((query) => (SPEC_ALIASES[query.spec] ?? query.spec) === spec)
      .map((query) => ({
        ...query,
        api,
        alone: findAlone(query.query).map(formatRoute),
        asWritten: findJoined(query.query),
        named: findJoined(`${query.query} in ${api}`),
      }));
  });
}

function printScores(label, results) {
  const cells = ["alone", "asWritten", "named"].map((variant) => {
    const sums = DEPTHS.map((depth) =>
      results.reduce((sum, result) => sum + computeRecall({ ...result, routes: result[variant] }, depth), 0),
    );
    return sums.map((sum) => (sum / results.length).toFixed(3)).join(" / ");
  });
  printRow(`${label} (${results.length})`, ...cells);
}

/** Returns the median time from launching each server until `request` resolves. */
async function measureLaunchTimes(directories, request) {
  const closePromises = [];
  const tasks = directories.map((directory) => async () => {
    const server = await connectPackage(directory);
    await request(server);
    // The server closes during the pause before the next run.
    closePromises.push(server.close());
  });
  const times = await measureMedians(tasks, { runs: 15, pauseMs: 500 });
  await Promise.all(closePromises);
  return times;
}

const joined = await generateMultiApiPackage(
  Object.fromEntries(Object.entries(SPECS).map(([api, spec]) => [api, getCorpusSpecPath(spec)])),
);

const results = runQueries(joined);
printHeader("Queries: recall at 1 / 5", "Own package", "Joined, as written", "Joined, with the API's name");
printScores(
  "The corpus's queries",
  results.filter(({ fromCorpus }) => fromCorpus),
);
printScores(
  "Our own queries",
  results.filter(({ fromCorpus }) => !fromCorpus),
);
for (const field of ["api", "set"]) {
  for (const value of new Set(results.map((result) => result[field]))) {
    printScores(
      value,
      results.filter((result) => result[field] === value),
    );
  }
}

printHeader("Measure", "Measured", "Goal");
printRow("tools/list, tokens", await countToolListTokens(joined), 1200);
if (!process.argv.includes("--no-time")) {
  const directories = [joined, await generateTestPackage(getCorpusSpecPath(SPECS.github))];
  const scenarios = [
    ["Launch to tools/list", (server) => server.client.listTools(), "1.25"],
    ["Launch to a first program", (server) => server.evaluate("async () => 1"), "1.25"],
    ["Launch to a first find", (server) => server.evaluate('async () => find("create a label")', "search"), ""],
  ];
  for (const [label, request, goal] of scenarios) {
    const [joinedMs, singleMs] = await measureLaunchTimes(directories, request);
    const times = `${Math.round(joinedMs)} ms against ${Math.round(singleMs)} ms`;
    printRow(`${label}, as a multiple of GitHub's alone`, `${(joinedMs / singleMs).toFixed(2)} (${times})`, goal);
  }
}
