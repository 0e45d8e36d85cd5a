import pLimit from "p-limit";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ENGINES } from "../../support/engines.ts";
import { useNotesFixture } from "../../support/notes-api.ts";
import { getProcessTree, measurePssMb } from "../../support/processes.ts";
import { RESOURCE_EXHAUSTION_CASES } from "./resource-exhaustion.ts";

const notes = useNotesFixture();

function measureMemoryMb(pid) {
  return process.platform === "linux" ? measurePssMb(pid) : getProcessTree(pid).reduce((sum, { mb }) => sum + mb, 0);
}

/** Runs `action` while small programs run concurrently. Returns its result, their results and the peak memory. */
async function runWithConcurrentPrograms(server, action) {
  let isRunning = true;
  let peakMb = 0;
  const concurrentResults = new Set();
  const sampler = setInterval(() => {
    peakMb = Math.max(peakMb, measureMemoryMb(server.pid));
  }, 100);
  const concurrentLoop = (async () => {
    do concurrentResults.add((await server.execute(`async () => (await api.notes.get({ id: "slow" })).id`)).text);
    while (isRunning);
  })();
  const result = await action();
  isRunning = false;
  await concurrentLoop;
  clearInterval(sampler);
  return { result, concurrentResults: [...concurrentResults], peakMb };
}

describe.each(ENGINES)("on %s", (SANDBOX) => {
  test("resource exhaustion fails with the limit's name, in bounded memory, without affecting other programs", async () => {
    const server = await notes.start({ SANDBOX, TIMEOUT_MS: 3_000, MAX_REQUESTS: 300 });
    // A concurrency of 5 leaves one process for the concurrent programs.
    const runAllCases = () => pLimit(5).map(RESOURCE_EXHAUSTION_CASES, ([code]) => server.execute(code));
    const { result, concurrentResults, peakMb } = await runWithConcurrentPrograms(server, runAllCases);
    for (const [index, [code, expectedPattern]] of RESOURCE_EXHAUSTION_CASES.entries()) {
      expect(result[index], code).toMatchObject({ isError: true, text: expect.stringMatching(expectedPattern) });
    }
    expect(concurrentResults).toEqual(["slow"]);
    expect(peakMb).toBeLessThan(1024);
    expect(await server.evaluate("async () => 1 + 1")).toBe(2);
  });

  describe("with MEMORY_MB=64", () => {
    let server;
    beforeAll(async () => {
      server = await notes.start({ SANDBOX, MEMORY_MB: 64 });
    });
    afterAll(() => server.close());

    test.each([
      "new Array(2e8).fill(1)",
      "const m = new Map(); for (let i = 0; ; i++) m.set(i, { i })",
      "const all = []; for (;;) all.push(new Uint8Array(3e6).fill(1))",
      "const all = []; for (;;) try { all.push(Buffer.from('x'.repeat(1e6)), [{}]) } catch (error) { all.length = 0; throw error }",
    ])("running out of memory names the memory limit: %s", async (body) => {
      expect(await server.execute(`async () => { ${body} }`)).toMatchObject({
        isError: true,
        text: expect.stringContaining("64 MB; TEST_MCP_MEMORY_MB"),
      });
      expect(await server.evaluate("async () => 1 + 1")).toBe(2);
    });
  });

  test("a program that times out keeps its logs, and its writes are listed by outcome", async () => {
    const server = await notes.start({ SANDBOX, TIMEOUT_MS: 2_000 });
    const { text, notes: logs } = await server.execute(`async () => {
      await api.notes.create({ body: {} }); console.log("half way"); api.notes.delete({ id: "stuck" }); while (1) {} }`);
    expect(text).toMatch(
      /stopped.*TEST_MCP_TIMEOUT_MS.*unknown.*DELETE \/notes\/stuck.*already made.*POST \/notes → 201/s,
    );
    expect(logs).toBe("Logs:\nhalf way");
  });

  test("the default limits allow 500 requests and a 50 MB download", async () => {
    notes.api.files.set("large", Buffer.alloc(50e6, 7));
    const server = await notes.start({ SANDBOX });
    const code = `async () => {
      const all = await Promise.all(Array.from({ length: 500 }, (_, id) => api.notes.get({ id: "n" + id })));
      const bytes = await api.files.download({ name: "large" });
      return [all.every(({ id }, n) => id === "n" + n), bytes.length, bytes.at(-1)] }`;
    expect(await server.evaluate(code)).toEqual([true, 50e6, 7]);
  });
});
