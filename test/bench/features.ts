// npm run bench:features -- <parent of corpus/>: dry runs, pauses, files, recipes, --watch and idle servers.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { load } from "js-yaml";
import { createTempDirectory } from "../support/directories.ts";
import { ENGINES } from "../support/engines.ts";
import { GENERATOR_BIN, generateTestPackage, getPackageBin, prefixSettings } from "../support/generate.ts";
import { connectHttp, createBearerHeaders, startHttpServer } from "../support/http.ts";
import { connectPackage } from "../support/mcp.ts";
import { listChildProcesses, measurePssMb } from "../support/processes.ts";
import { startBenchApi } from "./api.ts";
import { getCorpusSpecPath, getPercentile, measureDuration, measureMedians, printHeader, printRow } from "./measure.ts";

const FEW_RUNS = { runs: 5, warmUps: 1, pauseMs: 100 };
const REPO = 'owner: "o", repo: "r"';

const mock = await startBenchApi();
const FILES = createTempDirectory();
const settings = { BASE_URL: mock.url, TOKEN: "benchmark-token-0123456789", FILES, ALLOW_UNDECLARED: 1 };
const runNode = (args, options) => promisify(execFile)(process.execPath, args, options);
const github = await generateTestPackage(getCorpusSpecPath("github.json"));

/** Opens each interface that runs programs. Each executor returns the complete output text. */
async function openInterfaces(directory) {
  const servers = await Promise.all(ENGINES.map((SANDBOX) => connectPackage(directory, { ...settings, SANDBOX })));
  const http = await startHttpServer(directory, { ...settings, HTTP_TOKEN: "features" });
  servers.push(await connectHttp(http.url, createBearerHeaders("features"), { versionNegotiation: { mode: "auto" } }));
  const executors = servers.map((server) => async (args) => {
    const { content } = await server.callTool("execute", args);
    return content.map(({ text }) => text).join("\n");
  });
  executors.push(async ({ code, dryRun }) => {
    const args = [getPackageBin(directory), "execute", ...(dryRun ? ["--dry-run"] : []), code];
    const { stdout, stderr } = await runNode(args, { env: prefixSettings(settings) });
    return stdout + stderr;
  });
  return { executors, close: () => Promise.all(servers.map((server) => server.close())).then(http.stop) };
}

async function timeEachInterface({ executors }, title, args, expected, options = FEW_RUNS) {
  const tasks = executors.map((execute) => async () => assert.match(await execute(args), expected));
  printRow(title, ...(await measureMedians(tasks, options)));
}

function writeRecipes(directory, count) {
  mkdirSync(join(directory, "recipes"), { recursive: true });
  for (let index = 0; index < count; index++) {
    const source = `/** Give the title of issue ${index} of a repository. */
export default async function (args: { owner: string; repo: string }) {
  return (await api.issues.get({ ...args, issue_number: ${index} })).title;
}`;
    writeFileSync(join(directory, `recipes/title${index}.ts`), source);
  }
}

printHeader("Median on GitHub (ms)", ...ENGINES, "Over HTTP", "From a shell");
let interfaces = await openInterfaces(github);
for (const count of [10, 2_000]) {
  const code = `for (let n = 0; n < ${count}; n++) await api.issues.create({ ${REPO}, body: { title: "Issue " + n } })`;
  const title = `${count.toLocaleString("en-US")} writes`;
  await timeEachInterface(interfaces, title, { code }, new RegExp(`×${count} done`));
  await timeEachInterface(interfaces, `A dry run of ${title}`, { code, dryRun: true }, /would make/);
}
for (const mb of [1, 1_024]) {
  const options = mb > 1 ? { ...FEW_RUNS, runs: 3, warmUps: 0 } : FEW_RUNS;
  const downloadCode = `(await api.request({ method: "GET", path: "/blob${mb}" }, { saveTo: "a.bin", overwrite: true })).size`;
  const uploadCode = `(await api.request({ method: "PUT", path: "/upload", body: files.open("a.bin") })).title`;
  const size = `${mb.toLocaleString("en-US")} MB`;
  await timeEachInterface(
    interfaces,
    `Download ${size}`,
    { code: downloadCode },
    new RegExp(`^${mb * 2 ** 20}`),
    options,
  );
  await timeEachInterface(interfaces, `Upload ${size}`, { code: uploadCode }, /^Issue 1/, options);
}
await interfaces.close();
rmSync(FILES, { recursive: true });
mkdirSync(FILES);

const regenerationTimes = [];
for (const count of [1, 50]) {
  writeRecipes(github, count);
  regenerationTimes.push([count, await measureDuration(() => runNode([GENERATOR_BIN], { cwd: github }))]);
  interfaces = await openInterfaces(github);
  const code = `recipes.title0({ ${REPO} })`;
  await timeEachInterface(interfaces, `A recipe with one GET, among ${count}`, { code }, /^Issue 1/, { runs: 11 });
  await interfaces.close();
}

/** Times the `resume` of a program that was paused after `requestCount` GETs, optionally killing its process first. */
async function timeResume(SANDBOX, requestCount, killsProcess) {
  const TIMEOUT_MS = 2_000;
  const server = await connectPackage(github, { ...settings, SANDBOX, TIMEOUT_MS });
  const code = `const end = Date.now() + ${TIMEOUT_MS + 100};
    let total = 0;
    for (let n = 0; n < ${requestCount}; n++) total += (await api.issues.get({ ${REPO}, issue_number: n })).id;
    await new Promise((resolve) => setTimeout(resolve, end - Date.now()));
    return total;`;
  const times = [];
  for (let run = 0; run < 3; run++) {
    const [resume] = /resume\("\w+"\)/.exec((await server.execute(code)).text);
    if (killsProcess) for (const pid of listChildProcesses(server.pid)) process.kill(pid, "SIGKILL");
    await delay(200);
    times.push(await measureDuration(async () => assert.equal(await server.evaluate(resume), requestCount)));
  }
  await server.close();
  return getPercentile(times, 0.5);
}

printHeader("Median on GitHub (ms)", ...ENGINES);
for (const [requestCount, killsProcess] of [
  [1_000, false],
  [10, true],
  [1_000, true],
]) {
  const times = [];
  for (const engine of ENGINES) times.push(await timeResume(engine, requestCount, killsProcess));
  printRow(
    `\`resume\` after ${requestCount.toLocaleString("en-US")} requests${killsProcess ? ", in a new process" : ""}`,
    ...times,
  );
}

/** Measures the time from saving a spec until a connected client sees the new operation. */
async function timeWatch(source) {
  const spec = source.endsWith(".json") ? JSON.parse(readFileSync(source, "utf8")) : load(readFileSync(source, "utf8"));
  const directory = await generateTestPackage(spec);
  const watcher = spawn(process.execPath, [GENERATOR_BIN, "--watch"], { cwd: directory });
  let output = "";
  for (const stream of [watcher.stdout, watcher.stderr]) stream.on("data", (text) => (output += text));
  while (!output.includes("Watching")) await delay(50);
  const server = await connectPackage(directory, settings);
  const times = [];
  for (let run = 0; run < 5; run++) {
    await delay(1_000 + run * 70);
    spec.paths[`/added${run}`] = { get: { operationId: `added${run}`, responses: { 200: { description: "OK" } } } };
    writeFileSync(join(dirname(directory), "spec.json"), JSON.stringify(spec));
    const waitForOperation = async () => {
      while (!(await server.evaluate(`"/added${run}" in spec.paths`, "search"))) await delay(50);
    };
    times.push(await measureDuration(waitForOperation));
  }
  watcher.kill();
  await Promise.all([server.close(), once(watcher, "close")]);
  return getPercentile(times, 0.5);
}

printHeader("Generating", "ms");
for (const [count, ms] of regenerationTimes) printRow(`Regenerate GitHub with ${count} of those recipes (one run)`, ms);
printRow("`--watch`, from a saved spec to a client: Drive", await timeWatch("specs/drive.yaml"));
printRow("The same for GitHub", await timeWatch(getCorpusSpecPath("github.json")));

const IDLE_MS = 8_000;
const servers = [];
for (let index = 0; index < 10; index++) servers.push(await connectPackage(github, { ...settings, IDLE_MS }));
await Promise.all(servers.map((server) => server.evaluate(`api.issues.get({ ${REPO}, issue_number: 1 })`)));
const measureTotalMb = () => servers.reduce((sum, { pid }) => sum + measurePssMb(pid), 0);
printHeader("Ten servers for GitHub", "PSS (MB)");
printRow("After one GET each", measureTotalMb());
await delay(IDLE_MS + 4_000);
printRow("After `IDLE_MS`", measureTotalMb());
await Promise.all(servers.map((server) => server.close()));
mock.close();
process.exit();
