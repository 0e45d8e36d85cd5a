import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { ENGINES } from "../../support/engines.ts";
import { extractResumeProgram, runUntilComplete, useNotesFixture } from "../../support/notes-api.ts";
import { killChildProcesses, listChildProcesses } from "../../support/processes.ts";

const notes = useNotesFixture(["--tools", "split"]);
/** For CPU-bound tests, whose programs would reach the default `TIMEOUT_MS` on a loaded machine. */
const LONG_TIMEOUT_MS = 150_000;
const waitUntil = (check) => vi.waitFor(check, { timeout: 120_000, interval: 10 });
const formatSleep = (ms) => `new Promise((resolve) => setTimeout(resolve, ${ms}))`;
const listCreatedNotes = () =>
  notes.api.requests.filter(({ method }) => method === "POST").map(({ body }) => JSON.parse(body));

/** A step is an expression whose value depends on randomness, the clock, or the order of replies and timers. */
const { step } = fc.letrec((tie) => {
  const steps = fc.array(tie("step"), { minLength: 2, maxLength: 3 });
  return {
    step: fc.oneof(
      { maxDepth: 2 },
      fc.constantFrom(
        "write(Math.random())",
        "write(Date.now())",
        "write(new Date().toISOString())",
        "write(crypto.randomUUID())",
        `api.notes.get({ id: "slow" }).then(({ id }) => write(id))`,
        `api.notes.get({ id: "missing" }).catch((error) => write(error.status))`,
        `${formatSleep("Math.random() * 150")}.then(() => write(Date.now()))`,
        `new Promise((resolve) => { const id = setInterval(() => Math.random() < 0.3 && resolve(clearInterval(id) ?? null), 9) })`,
      ),
      steps.map((expressions) => `Promise.all([${expressions}]).then(write)`),
      steps.map((expressions) => `Promise.race([${expressions}].map(track)).then(write)`),
    ),
  };
});

/** The program returns each of its writes, both as sent and as echoed by the API. */
const buildProgram = (name, steps) => `async () => {
  const sent = [], echoed = [], started = [];
  const track = (promise) => (started.push(promise), promise);
  const write = async (value) => {
    const body = { name: "${name}", n: sent.length, value: value ?? null, after: echoed.length };
    sent.push(body);
    echoed.push(await api.notes.create({ body }));
    return body.n;
  };
  ${steps.map((expression) => `await ${expression};`).join("\n")}
  await Promise.all(started);
  return { sent, echoed };
}`;

describe.each(ENGINES)("on %s", (SANDBOX) => {
  test("random programs whose process is killed at random times send each write exactly once", async () => {
    const server = await notes.start({ SANDBOX, TIMEOUT_MS: LONG_TIMEOUT_MS });
    const programs = await fc.sample(fc.array(step, { minLength: 3, maxLength: 6 }), { seed: 14, numRuns: 40 });
    const killDelays = await fc.sample(fc.integer({ min: 0, max: 12 }), { seed: 14, numRuns: 12 });
    let isRunning = true;
    const running = Promise.all(programs.map((steps, name) => server.evaluate(buildProgram(name, steps)))).finally(
      () => {
        isRunning = false;
      },
    );
    let killCount = 0;
    for (const ms of killDelays) {
      // Each kill waits for progress, because a program that crashes repeatedly at one position is stopped.
      const requestCount = notes.api.requests.length;
      await waitUntil(() => expect(!isRunning || notes.api.requests.length > requestCount + 10).toBe(true));
      await delay(ms);
      if (!isRunning) break;
      killChildProcesses(server.pid);
      killCount++;
    }
    const compareByNumber = (a, b) => a.n - b.n;
    for (const [name, { sent, echoed }] of (await running).entries()) {
      expect(
        listCreatedNotes()
          .filter((body) => body.name === `${name}`)
          .sort(compareByNumber),
      ).toEqual(sent);
      expect(echoed.sort(compareByNumber)).toEqual(sent);
    }
    expect(killCount).toBeGreaterThan(1);
  });

  test("a long computation and a large download each finish concurrently with waiting writers, with no request repeated", async () => {
    notes.api.files.set("large", Buffer.alloc(12e6, 7));
    const server = await notes.start({ SANDBOX, TIMEOUT_MS: LONG_TIMEOUT_MS });
    const wrapInWrites = (n, body) => `async () => { await api.notes.create({ body: { n: ${n} } }); console.log("once");
      const value = await (async () => { ${body} })(); await api.notes.create({ body: { n: -${n} } }); return value }`;
    const results = await Promise.all([
      server.execute(wrapInWrites(1, `await ${formatSleep(1500)}; return 1`)),
      server.execute(wrapInWrites(2, "const end = Date.now() + 700; while (Date.now() < end); return 2")),
      server.execute(wrapInWrites(3, `return (await api.files.download({ name: "large" })).length / 4e6`)),
      server.execute(wrapInWrites(4, `await ${formatSleep(1500)}; return 4`)),
    ]);
    expect(results.map(({ text, notes }) => [text, notes.slice(notes.indexOf("Logs:"))])).toEqual(
      ["1", "2", "3", "4"].map((n) => [n, "Logs:\nonce"]),
    );
    expect(
      listCreatedNotes()
        .map(({ n }) => n)
        .sort((a, b) => a - b),
    ).toEqual([-4, -3, -2, -1, 1, 2, 3, 4]);
    expect(notes.listRequestLines().filter((line) => line.includes("large"))).toHaveLength(1);
  });

  test("a program that read a large JSON response leaves its process reusable", async () => {
    const server = await notes.start({ SANDBOX, TIMEOUT_MS: LONG_TIMEOUT_MS });
    await server.execute("1");
    const processes = listChildProcesses(server.pid);
    for (const length of [1e5, 4e5]) {
      notes.api.documents.set("large", JSON.stringify({ rows: Array(length).fill({ a: "text" }) }));
      const read = `(await api.notes.get({ id: "large" })).rows.length`;
      expect(await server.evaluate(read)).toBe(length);
      expect(await server.evaluate(`await ${formatSleep(100)}; 1`)).toBe(1);
      if (length === 1e5) expect(listChildProcesses(server.pid)).toEqual(processes);
    }
  });

  test("a slow job is polled to completion across pauses, even if its process is killed between them", async () => {
    const server = await notes.start({ SANDBOX, TIMEOUT_MS: 700 });
    const code = `async () => {
      const { job } = await api.notes.create({ body: { job: crypto.randomUUID() } });
      for (let polls = 0; polls < 8; polls++) { console.log(polls); await ${formatSleep(250)}; await api.notes.get({ id: job }) }
      return job }`;
    const replies = await runUntilComplete(server, code, () => killChildProcesses(server.pid));
    expect(replies.length).toBeGreaterThan(2);
    expect(replies[0]).toMatchObject({
      isError: true,
      text: expect.stringMatching(/paused.*TIMEOUT_MS.*POST \/notes/s),
    });
    expect(replies.at(-1)).toMatchObject({ isError: false, text: listCreatedNotes()[0].job });
    expect(replies.flatMap(({ notes = "" }) => notes.match(/^\d$/gm) ?? []).join("")).toBe("01234567");
    expect(notes.listRequestLines()).toHaveLength(9);
  });

  test("a paused program sends nothing new, and keeps the replies to what was in flight", async () => {
    const server = await notes.start({ SANDBOX, TIMEOUT_MS: 500, MAX_CONCURRENT_REQUESTS: 1 });
    const code = `(await Promise.all([1, 2, 3, 4, 5].map(() => api.notes.delete({ id: "slow" })))).length`;
    const replies = await runUntilComplete(server, code, async () => {
      await delay(100);
      const sent = notes.listRequestLines().length;
      await delay(500);
      expect(notes.listRequestLines()).toHaveLength(sent);
    });
    expect([replies.length > 1, replies.at(-1).text, notes.listRequestLines().length, notes.api.aborted]).toEqual([
      true,
      "5",
      5,
      [],
    ]);
  });
});

test("a program that diverges on replay is stopped, with its writes", async () => {
  const recipePath = join(notes.directory, "recipes/getVersion.ts");
  mkdirSync(dirname(recipePath), { recursive: true });
  writeFileSync(recipePath, "export default async () => 1;");
  onTestFinished(() => rmSync(recipePath, { force: true }));
  const server = await notes.start();
  const call = server.execute(`const name = "getVersion"; const version = await recipes[name]().catch(() => 0);
    await api.notes.create({ body: { version } }); await api.notes.get({ id: "stuck" })`);
  await waitUntil(() => expect(notes.listRequestLines()).toHaveLength(2));
  // The recipe fails on replay, so the write has a different body.
  rmSync(recipePath);
  killChildProcesses(server.pid);
  expect((await call).text).toMatch(/did something else.*already made.*POST \/notes/s);
  expect(notes.listRequestLines()).toHaveLength(2);
});

test("a pause is resumed once, by a tool with as much access, and expires", async () => {
  const server = await notes.start({ TIMEOUT_MS: 400, PAUSE_MS: 1_500 });
  const [short, pending] = await Promise.all([
    server.execute(`await ${formatSleep(600)}; 1`),
    server.execute(`api.notes.get({ id: "stuck" })`),
  ]);
  const resume = extractResumeProgram(short.text);
  for (const tool of ["search", "read"]) expect((await server.call(tool, resume)).text).toMatch(/more than this tool/);
  expect((await server.execute(`async () => [await (${resume})()]`)).text).toMatch(/run this and nothing else/);
  expect((await runUntilComplete(server, `// go on\n${resume};`)).at(-1).text).toBe("1");
  expect((await server.execute(resume)).text).toMatch(/not among your paused programs/);
  await waitUntil(() => expect(notes.api.aborted).toEqual(["GET /notes/stuck"]));
  expect((await server.execute(extractResumeProgram(pending.text))).text).toMatch(/expired.*TEST_MCP_PAUSE_MS/);
});

test("beyond MAX_JOURNAL_MB programs still finish, and one that cannot pause reports the reason", async () => {
  notes.api.files.set("some", Buffer.alloc(1.5e6, 7));
  const download = `(await api.files.download({ name: "some" })).length`;
  const server = await notes.start({ MAX_JOURNAL_MB: 1, MAX_PROCESSES: 3, TIMEOUT_MS: 3_000 });
  const sizes = await Promise.all(Array.from({ length: 8 }, () => server.evaluate(`${download} + ${download}`)));
  expect([sizes, notes.listRequestLines().length]).toEqual([Array(8).fill(3e6), 16]);
  const { text } = await server.execute(`${download}; await ${formatSleep(60_000)}`);
  expect(text).toMatch(/stopped.*TIMEOUT_MS.*could not pause.*TEST_MCP_MAX_JOURNAL_MB/);
});
