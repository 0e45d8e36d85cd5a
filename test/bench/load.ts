// npm run bench:load: one HTTP server under 1 to 1,000 callers, whose programs each wait for a slow GET. Linux only.
import assert from "node:assert/strict";
import { request } from "undici";
import { generateTestPackage } from "../support/generate.ts";
import { buildExecuteRequest, createBearerHeaders, startHttpServer } from "../support/http.ts";
import { startBenchApi } from "./api.ts";
import { getPercentile, measureDuration, measurePeakMemory, printHeader, printRow } from "./measure.ts";

const DURATION_SECONDS = 10;

const api = await startBenchApi();
const server = await startHttpServer(await generateTestPackage("specs/notes.yaml"), {
  BASE_URL: api.url,
  TOKEN: "t",
  HTTP_TOKEN: "load",
});

let nextId = 0;
async function callServer() {
  const id = nextId++;
  const code = `async () => (await api.notes.get({ id: "slow${id}" })).title + "/${id}/"`;
  const text = await (await request(server.url, buildExecuteRequest(code, createBearerHeaders("load")))).body.text();
  assert(text.includes(`Issue 1/${id}/`), text);
}

printHeader("Callers", "Programs per second", "p50 (ms)", "p99 (ms)", "Peak memory (PSS, MB)");
await Promise.all(Array.from({ length: 50 }, callServer));
for (const callerCount of [1, 50, 200, 1_000]) {
  const times = [];
  const deadline = performance.now() + DURATION_SECONDS * 1_000;
  const runCaller = async () => {
    while (performance.now() < deadline) times.push(await measureDuration(callServer));
  };
  let durationMs;
  const runCallers = async () => {
    durationMs = await measureDuration(() => Promise.all(Array.from({ length: callerCount }, runCaller)));
  };
  const peakMb = await measurePeakMemory(server.pid, runCallers, 2_000);
  printRow(
    `${callerCount}`,
    (times.length / durationMs) * 1_000,
    getPercentile(times, 0.5),
    getPercentile(times, 0.99),
    peakMb,
  );
}
await server.stop();
api.close();
