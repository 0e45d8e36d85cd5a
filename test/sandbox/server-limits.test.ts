import { expect, test } from "vitest";
import { createTestSpec, generateTestPackage } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { useNotesFixture } from "../support/notes-api.ts";

const notes = useNotesFixture();

test.each([
  [{ MAX_CODE_CHARS: 100 }, `async () => "${"x".repeat(100)}"`],
  [{ MAX_RESPONSE_MB: 1 }, `async () => api.files.upload({ name: "a", body: new Uint8Array(2e6) })`],
  [{ MAX_TRANSFER_MB: 1 }, `async () => { for (;;) api.files.upload({ name: "a", body: new Uint8Array(3e5) }) }`],
])("the error at %j names the setting", async (settings, code) => {
  const server = await notes.start(settings);
  const text = expect.stringContaining(`TEST_MCP_${Object.keys(settings)[0]}`);
  expect(await server.execute(code)).toMatchObject({ isError: true, text });
});

test("code that far exceeds its limit is rejected, and the connection stays open", async () => {
  const server = await notes.start();
  expect((await server.execute(`"${"x".repeat(12e6)}"`)).text).toMatch(/TEST_MCP_MAX_CODE_CHARS/);
  expect(await server.evaluate("1")).toBe(1);
});

test("the first program is not charged for the memory of a large search index", async () => {
  const generateWord = (n) => `q${n.toString(26).replace(/\d/g, (digit) => "qrstuvwxyz"[digit])}`;
  const generateSummary = (n) => Array.from({ length: 15 }, (_, index) => generateWord(n * 15 + index)).join(" ");
  const paths = Array.from({ length: 10_000 }, (_, n) => [
    `/g${n % 50}/${generateWord(n)}`,
    { get: { summary: generateSummary(n) } },
  ]);
  const server = await connectPackage(await generateTestPackage(createTestSpec(Object.fromEntries(paths))), {
    MEMORY_MB: 48,
  });
  const { text } = await server.search(
    "async () => { await new Promise((resolve) => setTimeout(resolve, 200)); return 1 }",
  );
  await server.close();
  expect(text).toBe("1");
});

test("a call beyond MAX_PROGRAMS is rejected immediately, and the others run", async () => {
  const server = await notes.start({ MAX_PROGRAMS: 3 });
  const results = await Promise.all([1, 2, 3, 4].map(() => server.execute(`api.notes.get({ id: "slow" })`)));
  expect(results.map(({ isError }) => isError)).toEqual([false, false, false, true]);
  expect(results[3].text).toMatch(/TEST_MCP_MAX_PROGRAMS.*Nothing was run/);
});

test("a program that needs a dedicated process is rejected when the queue is full", async () => {
  const server = await notes.start({ MAX_PROCESSES: 2, MAX_QUEUE: 1, TIMEOUT_MS: 2_000 });
  const results = await Promise.all([1, 2, 3].map(() => server.execute("while (1) {}")));
  const limits = results.map(({ text }) => /TEST_MCP_(\w+)/.exec(text)[1]);
  expect(limits.sort()).toEqual(["MAX_QUEUE", "TIMEOUT_MS", "TIMEOUT_MS"]);
});
