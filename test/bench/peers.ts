// npm run bench -- <parent of corpus/> [chart.svg]: compares our server with its peers in one run. Linux x64 only.
import assert from "node:assert/strict";
import { cpSync, existsSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { request } from "undici";
import { $ } from "zx";
import { createTempDirectory } from "../support/directories.ts";
import { generateInChildProcess, generateTestPackage } from "../support/generate.ts";
import { connectCommand, connectPackage } from "../support/mcp.ts";
import { listChildProcesses, measurePssMb } from "../support/processes.ts";
import { SLOW_MS, startBenchApi } from "./api.ts";
import { renderChart } from "./chart.ts";
import {
  formatNumber,
  getCorpusSpecPath,
  getPercentile,
  measureDuration,
  measureMedians,
  measurePeakMemory,
  printHeader,
  printRow,
} from "./measure.ts";

const SPEC = getCorpusSpecPath("github.json");
const PEERS_DIRECTORY = join(tmpdir(), "codemode-peers");
const TOKEN = "benchmark-token-0123456789";
const TAGS = ["issues", "pulls", "actions", "repos", "teams", "gists"];
const VERBS = ["list", "create", "delete", "update", "get", "find", "remove"];
const NOUNS = ["issue comments", "a release", "team members", "workflow runs", "a webhook", "branch protection"];

cpSync(join(import.meta.dirname, "launchers"), PEERS_DIRECTORY, { recursive: true });
if (!existsSync(join(PEERS_DIRECTORY, "node_modules"))) await $({ cwd: PEERS_DIRECTORY })`npm install`;

const api = await startBenchApi();
const directory = await generateTestPackage(SPEC);
const startOwnServer = () => connectPackage(directory, { BASE_URL: api.url, TOKEN, SANDBOX: "isolated-vm" });
const startPeer = (name) =>
  connectCommand({
    command: process.execPath,
    args: [join(PEERS_DIRECTORY, `${name}.mjs`), SPEC, api.url],
    stderr: "ignore",
  });

const rows = [];
function reportRatio(workload, peer, [peerValue, ownValue], goal, unit = "ms") {
  const ratio = peerValue / ownValue;
  rows.push({ workload, peer, ratio, goal });
  const formatRatio = (value) => `${value < 10 ? value.toFixed(2) : formatNumber(value)}×`;
  printRow(
    workload,
    peer,
    `${formatNumber(peerValue)} ${unit}`,
    `${formatNumber(ownValue)} ${unit}`,
    formatRatio(ratio),
    formatRatio(goal),
    ratio >= goal ? "yes" : "no",
  );
}

/** Creates a task that runs a different program in each run, and checks its result. */
const createCallTask = (server, tool, buildCode, expected) => async (run) => {
  const { text, isError } = await server.call(tool, buildCode(run));
  assert(!isError && expected.test(text), text);
};

const buildQuery = (run) => `${VERBS[run % VERBS.length]} ${NOUNS[run % NOUNS.length]}`;
const buildPeerSearch = (run) => `async () => tools.search({ query: "${buildQuery(run)}", limit: 8 })`;
const buildOwnSearch = (run) => `async () => find("${buildQuery(run)}", { limit: 8 })`;
const buildPeerCall = (method, args) => `(await tools.api.org.main.issues.${method}(${args})).data`;
const buildOwnCall = (method, args) => `(await api.issues.${method}(${args}))`;

/** Sends concurrent programs to a new server, followed by a search. Each program makes two sequential slow GETs. */
async function measureBurst(start, buildCall, searchTool, buildSearch, programCount) {
  const server = await start();
  const buildSlowGet = (run) => buildCall("get", `{ owner: "slow", repo: "r", issue_number: ${run} }`);
  const runProgram = createCallTask(
    server,
    "execute",
    (run) => `async () => ${buildSlowGet(run)}.id + ${buildSlowGet(run + 1)}.id`,
    /^2$/,
  );
  const search = createCallTask(server, searchTool, buildSearch, /"path"/);
  const sendAll = () => Promise.all(Array.from({ length: programCount }, (_, run) => runProgram(run)));
  await search(0);
  await runProgram(0);
  const [allMs, searchMs] = await Promise.all([
    measureDuration(sendAll),
    delay(300).then(() => measureDuration(() => search(1))),
  ]);
  // Sampling affects timing, so memory is measured in a second burst.
  const peakMb = await measurePeakMemory(server.pid, sendAll);
  await server.close();
  return { aboveFloorMs: allMs - 2 * SLOW_MS, searchMs, peakMb };
}

printHeader("Workload", "Peer", "Theirs", "Ours", "Ratio", "Goal", "Met");
for (const programCount of [200, 1000]) {
  const runs = [[], []];
  for (let round = 0; round < 3; round++) {
    runs[0].push(
      await measureBurst(() => startPeer("executor"), buildPeerCall, "execute", buildPeerSearch, programCount),
    );
    runs[1].push(await measureBurst(startOwnServer, buildOwnCall, "search", buildOwnSearch, programCount));
  }
  const getMedians = (key) =>
    runs.map((list) =>
      getPercentile(
        list.map((run) => run[key]),
        0.5,
      ),
    );
  reportRatio(
    `${formatNumber(programCount)} waiting programs at once: time above the floor`,
    "Executor",
    getMedians("aboveFloorMs"),
    2,
  );
  reportRatio("Their peak memory (PSS)", "Executor", getMedians("peakMb"), 1, "MB");
  if (programCount === 200)
    reportRatio("A ranked search sent 300 ms into that burst", "Executor", getMedians("searchMs"), 10);
}

const ownServer = await startOwnServer();

const cloudflare = await startPeer("cloudflare");
const createScanBuilder = (spec) => (run) =>
  `async () => { const found = []; // ${run}
  for (const [path, item] of Object.entries((${spec}).paths)) for (const [method, op] of Object.entries(item))
    if (op.tags?.includes("${TAGS[run % TAGS.length]}")) found.push(method + " " + path);
  return found.length }`;
const scanners = [
  createCallTask(cloudflare, "search", createScanBuilder("await codemode.spec()"), /^\d\d+$/),
  createCallTask(ownServer, "search", createScanBuilder("spec"), /^\d\d+$/),
];
// workerd continues garbage collection after it responds, so these two are not interleaved.
const scans = [];
for (const scanner of scanners) {
  scans.push(...(await measureMedians([scanner], { runs: 21 })));
  await cloudflare.close();
}
reportRatio("Scan `spec.paths` for a tag", "Cloudflare", scans, 200);

const executor = await startPeer("executor");
async function compareWithExecutor(workload, goal, runs, buildPeerCode, buildOwnCode, expected, tool = "execute") {
  const tasks = [
    createCallTask(executor, "execute", buildPeerCode, expected),
    createCallTask(ownServer, tool, buildOwnCode, expected),
  ];
  reportRatio(workload, "Executor", await measureMedians(tasks, { runs }), goal);
}
const createGetBuilder = (buildCall) => (run) =>
  `async () => ${buildCall("get", `{ owner: "o", repo: "r", issue_number: ${run} }`)}.title`;
const createSequenceBuilder = (buildCall) => (run) =>
  `async () => { let sum = 0;
  for (let i = 0; i < 40; i++) sum += ${buildCall("get", `{ owner: "o", repo: "r${run}", issue_number: i }`)}.id; return sum }`;
const createReduceBuilder = (buildCall) => (run) =>
  `async () => ${buildCall("listForRepo", `{ owner: "o${run}", repo: "mb1" }`)}.filter((issue) => issue.state === "open").length`;
const buildEmptyProgram = (run) => `async () => 1 + 0 * ${run}`;

await compareWithExecutor("Ranked search", 20, 39, buildPeerSearch, buildOwnSearch, /"path"/, "search");
await compareWithExecutor("`async () => 1`", 2, 101, buildEmptyProgram, buildEmptyProgram, /^1$/);
await compareWithExecutor(
  "One GET",
  4,
  101,
  createGetBuilder(buildPeerCall),
  createGetBuilder(buildOwnCall),
  /Issue 1/,
);
const backToBack = [];
for (const task of [
  createCallTask(executor, "execute", createGetBuilder(buildPeerCall), /Issue 1/),
  createCallTask(ownServer, "execute", createGetBuilder(buildOwnCall), /Issue 1/),
]) {
  backToBack.push(...(await measureMedians([task], { runs: 201, pauseMs: 0 })));
}
reportRatio("One GET, with no pause between calls", "Executor", backToBack, 2);
await compareWithExecutor(
  "Forty GETs in a row",
  6,
  21,
  createSequenceBuilder(buildPeerCall),
  createSequenceBuilder(buildOwnCall),
  /^40$/,
);
await compareWithExecutor(
  "Reduce a 1 MB response",
  3,
  21,
  createReduceBuilder(buildPeerCall),
  createReduceBuilder(buildOwnCall),
  /^1\d\d\d$/,
);
reportRatio("Memory of all processes (PSS)", "Executor", [executor.pid, ownServer.pid].map(measurePssMb), 3, "MB");
// Executor's launcher retains a copy of the spec, which a real installation would not.
const executorMb = measurePssMb(listChildProcesses(executor.pid)[0]);
reportRatio("The same, less the peer's launcher", "Executor", [executorMb, measurePssMb(ownServer.pid)], 2, "MB");
await Promise.all([executor.close(), ownServer.close()]);

// Lower bounds for any server. They are measured separately, so that they do not affect the rows above.
const emptyServer = await startPeer("empty");
const requestDirectly = async () => (await request(api.url)).body.text();
const baselines = await measureMedians(
  [createCallTask(emptyServer, "search", buildEmptyProgram, /^1$/), requestDirectly],
  { runs: 101 },
);
await emptyServer.close();

const launches = [[], []];
for (let run = 0; run < 15; run++) {
  for (const [index, start] of [() => startPeer("empty"), startOwnServer].entries()) {
    let server;
    launches[index].push(
      await measureDuration(async () => {
        server = await start();
        await createCallTask(server, "search", () => `async () => find("${buildQuery(run)}").length`, /^\d$/)();
      }),
    );
    await server.close();
  }
}
reportRatio(
  "Launch to first search result",
  "An empty server",
  launches.map((times) => getPercentile(times, 0.5)),
  1 / 1.5,
);

const generateTypesOnly = () =>
  $({
    quiet: true,
  })`${process.execPath} ${join(PEERS_DIRECTORY, "node_modules/.bin/openapi-typescript")} ${SPEC} -o ${join(createTempDirectory(), "api.d.ts")}`;
reportRatio(
  "Generate the entire package",
  "openapi-typescript",
  await measureMedians([generateTypesOnly, () => generateTestPackage(SPEC, [], generateInChildProcess)], {
    runs: 5,
    warmUps: 1,
  }),
  3,
);

console.log(
  `\nFloors: a call to the empty server ${formatNumber(baselines[0])} ms; a GET with no server ${formatNumber(baselines[1])} ms.`,
);
api.close();
if (process.argv[3]) writeFileSync(process.argv[3], renderChart(rows));
