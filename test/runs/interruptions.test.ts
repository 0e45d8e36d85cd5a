// `PROPERTY_RUNS` sets the number of programs for each value of `CONFIRM`, and `PROPERTY_SEED` the seed.
import * as fc from "fast-check";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { generateTestPackage } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { runUntilComplete } from "../support/notes-api.ts";
import { killChildProcesses } from "../support/processes.ts";
import { connectWithTimeSkipping } from "../support/skip-time.ts";
import { LEDGER_SPEC, Ledger } from "./ledger-api.ts";
import { RETRY_TIMEOUT_MS, randomProgram } from "./random-programs.ts";

const numRuns = Number(process.env.PROPERTY_RUNS ?? 5);
const seed = Number(process.env.PROPERTY_SEED ?? 1);
const TIMEOUT_MS = 45_000;

const schedule = fc.record({
  /** Each occurs while the request with that index is in flight. */
  interruptions: fc.array(fc.tuple(fc.nat(14), fc.constantFrom("pause", "kill")), { minLength: 1, maxLength: 3 }),
  /** The indexes of the waits, for a resume or an approval, during which the sandbox is killed. */
  killedWaits: fc.subarray([0, 1, 2], { maxLength: 1 }),
});

let api;
let directory;
let plainServer;
let handleRequest;

beforeAll(async () => {
  api = await startMockApi((request, response) => handleRequest(request, response));
  directory = await generateTestPackage(LEDGER_SPEC);
  plainServer = await connectPackage(directory, { BASE_URL: api.url, TIMEOUT_MS });
});
afterAll(async () => {
  await plainServer.close();
  await api.close();
});

/** Returns the writes without their clock and random values, in an order that does not depend on concurrency. */
function listComparableWrites({ writes }) {
  return writes
    .map(({ method, account, target, fields: { key, at, ...fields } }) => [method, account, target, fields])
    .map((write) => JSON.stringify(write))
    .sort();
}

/** Removes and returns the line of `promptLines` that shows every value of `write`. */
function takePromptLine(promptLines, { method, fields, id }) {
  const pairs = Object.entries(fields).map(([name, value]) => `${name}: ${value}`);
  const path = new RegExp(`^ +${method} /entries/v\\d+${id ? `/(${id}|<id from write \\d+>)` : ""} `);
  const index = promptLines.findIndex((line) => {
    const shownPairs = /\{(.*?)\}/.exec(line)?.[1].replaceAll('"', "").split(", ") ?? [];
    return path.test(line) && pairs.every((pair) => shownPairs.includes(pair));
  });
  return index === -1 ? undefined : promptLines.splice(index, 1)[0];
}

async function runPlainly(code) {
  const ledger = new Ledger();
  handleRequest = (request, response) => ledger.handleRequest(request, response);
  return { ledger, result: await plainServer.evaluate(code) };
}

async function runWithInterruptions(server, code, { interruptions, killedWaits }, gatedMethods) {
  const ledger = new Ledger();
  const promptLines = [];
  const unapprovedWrites = [];
  let [requestCount, waitCount] = [0, 0];
  const waitPastTimeouts = async () => {
    if (killedWaits.includes(waitCount++)) killChildProcesses(server.pid);
    // The SDK abandons a form after 600 s.
    await server.skipTime(RETRY_TIMEOUT_MS * 2);
  };
  server.client.setRequestHandler("elicitation/create", async ({ params }) => {
    await waitPastTimeouts();
    promptLines.push(...params.message.split("\n"));
    return { action: "accept", content: { approve: true } };
  });
  handleRequest = async (request, response) => {
    const requestIndex = requestCount++;
    for (const [index, type] of interruptions) {
      if (index === requestIndex && type === "kill") killChildProcesses(server.pid);
      else if (index === requestIndex) await server.skipTime(TIMEOUT_MS);
    }
    const reply = ledger.handleRequest(request, response);
    const write = ledger.writes.at(-1);
    if (gatedMethods.includes(request.method) && !takePromptLine(promptLines, write)) unapprovedWrites.push(write);
    return reply;
  };
  const replies = await runUntilComplete(server, code, waitPastTimeouts);
  return { ledger, text: replies.at(-1).text, unapprovedWrites };
}

test.each([
  ["no approvals", {}, []],
  ["approval of deletes", { CONFIRM: "deletes" }, ["DELETE"]],
  ["approval of all writes", { CONFIRM: "writes" }, ["POST", "DELETE"]],
])(
  "with %s, pauses and sandbox kills do not change a random program's writes",
  { timeout: 180_000 + numRuns * 10_000 },
  async (_, settings, gatedMethods) => {
    const server = await connectWithTimeSkipping(directory, { BASE_URL: api.url, TIMEOUT_MS, ...settings });
    onTestFinished(server.close);
    const property = fc.asyncProperty(randomProgram, schedule, async (code, schedule) => {
      const expected = await runPlainly(code);
      const actual = await runWithInterruptions(server, code, schedule, gatedMethods);
      expect(actual.unapprovedWrites).toEqual([]);
      // Under load a step can block its process, and a kill at that moment stops the program by design.
      fc.pre(!actual.text.includes("killed externally"));
      expect(listComparableWrites(actual.ledger), actual.text).toEqual(listComparableWrites(expected.ledger));
      expect(actual.text).toBe(JSON.stringify(expected.result));
    });
    await fc.assert(property, { seed: seed + gatedMethods.length, numRuns, endOnFailure: true, maxSkipsPerRun: 1 });
  },
);
