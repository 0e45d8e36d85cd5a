// npm run soak [-- <calls> <engine>]: mixed calls and waiting writers, alongside resource exhaustion, large responses
// and killed sandbox processes. Linux only.
import assert from "node:assert/strict";
import { setTimeout as delay } from "node:timers/promises";
import { RESOURCE_EXHAUSTION_CASES } from "../sandbox/conformance/resource-exhaustion.ts";
import { generateTestPackage } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { extractResumeProgram, NOTES_API_TOKEN, startNotesApi } from "../support/notes-api.ts";
import { filterRunningPids, listChildProcesses, measurePssMb } from "../support/processes.ts";
import { getPercentile, printHeader, printRow } from "./measure.ts";

const CALL_COUNT = Number(process.argv[2] ?? 20_000);
const CALLER_COUNT = 8;
const WRITER_COUNT = 30;
const WAIT_MS = 300;
const LARGE_MB = [5, 20, 50];
const REPORT_COUNT = 10;

const api = await startNotesApi();
const ROW = { title: "A row of a large response", tags: ["a", "b"], text: "x".repeat(120) };
const getRowCount = (mb) => Math.round((mb * 1e6) / JSON.stringify(ROW).length);
for (const mb of LARGE_MB)
  api.documents.set(`large${mb}`, Buffer.from(JSON.stringify(Array(getRowCount(mb)).fill(ROW))));
const limits = { SANDBOX: process.argv[3] ?? "", TIMEOUT_MS: 4_000, MAX_REQUESTS: 200, MAX_SAVED_MB: 8 };
const server = await connectPackage(await generateTestPackage("specs/notes.yaml"), {
  BASE_URL: api.url,
  TOKEN: NOTES_API_TOKEN,
  ...limits,
});

/** Each returns a tool name, a program, and a predicate for its result. */
const NORMAL_CALLS = [
  (index) => ["execute", `async () => ${index} * 2`, (text) => text === `${index * 2}`],
  (index) => ["execute", `async () => (await api.notes.get({ id: "n${index}" })).id`, (text) => text === `n${index}`],
  (index) => [
    "execute",
    `async () => (await api.notes.create({ body: { n: ${index} } })).n`,
    (text) => text === `${index}`,
  ],
  (index) => [
    "search",
    `async () => find("delete a note")[0].name + ${index}`,
    (text) => text === `notes.delete${index}`,
  ],
  (index) => ["search", `async () => Object.keys(spec.paths).length + ${index}`, (text) => text === `${3 + index}`],
  (index) => [
    "execute",
    `async () => { throw new Error("e${index}") }`,
    (text) => text.startsWith(`Error: e${index}\n`),
  ],
  (index) => ["execute", `async () => Array(6000).fill(${index + 1e6})`, (text) => JSON.parse(text)[0] === index + 1e6],
];

const seenPids = new Set();
const failures = [];
/** The duration of each waiting writer, minus its own waits. */
const delays = [];
const seenWrites = new Set();
const counts = { exhaustionCases: 0, large: 0, kills: 0, repeatedWrites: 0 };
let writerCount = 0;

/** Runs a program to completion, resuming it after each pause. */
async function runToCompletion(tool, code) {
  let response = await server.call(tool, code);
  while (extractResumeProgram(response.text)) response = await server.call(tool, extractResumeProgram(response.text));
  return response;
}

async function checkResult(tool, code, isExpected) {
  const { text } = await runToCompletion(tool, code);
  if (!isExpected(text)) failures.push({ code, text });
}

async function runExhaustionCase(index) {
  const [code, errorPattern] = RESOURCE_EXHAUSTION_CASES[index % RESOURCE_EXHAUSTION_CASES.length];
  const { text, isError } = await server.execute(code);
  if (!isError || !errorPattern.test(text)) failures.push({ code, text });
}

function readLargeResponse(index) {
  const mb = LARGE_MB[counts.large++ % LARGE_MB.length];
  const code = `async () => (await api.notes.get({ id: "large${mb}" })).length + ${index}`;
  return checkResult("execute", code, (text) => text === `${getRowCount(mb) + index}`);
}

/** Writes, waits for a slow read and a timer, and writes again. */
async function runWaitingWriter() {
  const index = writerCount++;
  const startTime = performance.now();
  const code = `async () => { const first = await api.notes.create({ body: { key: crypto.randomUUID(), n: ${index} } });
    await api.notes.get({ id: "slow" }); await new Promise((resolve) => setTimeout(resolve, ${WAIT_MS}));
    return (await api.notes.create({ body: { after: first.key, n: first.n } })).n }`;
  await checkResult("execute", code, (text) => text === `${index}`);
  delays.push(performance.now() - startTime - 2 * WAIT_MS);
}

function killSandboxProcesses() {
  for (const pid of listChildProcesses(server.pid)) {
    seenPids.add(pid);
    if (filterRunningPids([pid]).length > 0) process.kill(pid, "SIGKILL");
  }
  counts.kills++;
}

function countRepeatedWrites() {
  for (const { method, body } of api.requests.splice(0)) {
    if (method !== "POST") continue;
    const { n: callId, key, after } = JSON.parse(body);
    const write = `${callId} ${key ? "first" : after ? "second" : "only"}`;
    if (seenWrites.has(write)) counts.repeatedWrites++;
    seenWrites.add(write);
  }
}

/** Of 400 calls, seven exhaust a resource and one reads a large response. Then all processes are killed mid-write. */
async function runRound(firstIndex) {
  let nextIndex = firstIndex;
  let isBusy = true;
  const runCaller = async () => {
    for (let index = nextIndex++; index < firstIndex + 400; index = nextIndex++) {
      if (index % 400 === 0) await readLargeResponse(index);
      else if (index % 50 === 0) await runExhaustionCase(counts.exhaustionCases++);
      else await checkResult(...NORMAL_CALLS[index % NORMAL_CALLS.length](index));
    }
  };
  const runWriter = async () => {
    while (isBusy) await runWaitingWriter();
  };
  const writerPromises = Array.from({ length: WRITER_COUNT }, runWriter);
  await Promise.all(Array.from({ length: CALLER_COUNT }, runCaller));
  isBusy = false;
  killSandboxProcesses();
  await Promise.all(writerPromises);
  countRepeatedWrites();
}

printHeader("Calls", "Incorrect results", "Sandbox processes", "Server (PSS, MB)", "All (PSS, MB)");
for (let completedCount = 400; completedCount <= CALL_COUNT; completedCount += 400) {
  await runRound(completedCount - 400);
  if (completedCount % (CALL_COUNT / REPORT_COUNT) !== 0) continue;
  const children = listChildProcesses(server.pid);
  const totalMb = measurePssMb(server.pid);
  const serverMb = totalMb - children.reduce((sum, pid) => sum + measurePssMb(pid), 0);
  printRow(completedCount, `${failures.length}`, `${children.length}`, serverMb, totalMb);
}

for (const pid of listChildProcesses(server.pid)) seenPids.add(pid);
await Promise.all([server.close(), api.close()]);
await delay(1_000);
const orphans = filterRunningPids([...seenPids]);
const [median, p99, max] = [0.5, 0.99, 1].map((fraction) => Math.round(getPercentile(delays, fraction)));
console.log(`\n${CALL_COUNT} calls and ${writerCount} waiting writers: ${JSON.stringify(counts)}.`);
console.log(`${failures.length} incorrect results, ${orphans.length} orphans.`);
console.log(`A writer was delayed by ${median} ms at the median, ${p99} ms at p99 and ${max} ms at most.`);
assert.deepEqual({ failures, orphans, repeated: counts.repeatedWrites }, { failures: [], orphans: [], repeated: 0 });
