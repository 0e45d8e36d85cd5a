import { expect, test, vi } from "vitest";
import { useNotesFixture } from "../support/notes-api.ts";

const notes = useNotesFixture();
/** These programs would reach the default `TIMEOUT_MS` on a loaded machine. */
const LONG_TIMEOUT_MS = 150_000;
const waitUntil = (check) => vi.waitFor(check, { timeout: 120_000, interval: 10 });

test("programs that wait share one process, and a search does not queue behind them", async () => {
  const server = await notes.start({ MAX_PROCESSES: 2, TIMEOUT_MS: LONG_TIMEOUT_MS });
  const controller = new AbortController();
  // A process throttles starts at 500 programs, and must still start all of them.
  const pendingCalls = Array.from({ length: 520 }, () =>
    server.call("execute", `api.notes.get({ id: "stuck" })`, { signal: controller.signal }).catch(() => {}),
  );
  await waitUntil(() => expect(notes.listRequestLines()).toHaveLength(520));
  expect(await server.evaluate("find('delete a note')[0].name.length", "search")).toBe("notes.delete".length);
  controller.abort();
  await Promise.all(pendingCalls);
  await waitUntil(() => expect(notes.api.aborted).toHaveLength(520));
});

test("preallocated isolates do not count towards a running program's memory", async () => {
  const server = await notes.start({ MEMORY_MB: 64, TIMEOUT_MS: LONG_TIMEOUT_MS });
  const busyProgram = server.evaluate(`async () => { for (let n = 0; n < 30; n++) {
      const end = Date.now() + 20; while (Date.now() < end); await new Promise((resolve) => setTimeout(resolve, 1)) } return 1 }`);
  const queue = Array.from({ length: 400 }, (_, n) =>
    server.evaluate(`async () => (await new Promise((resolve) => setTimeout(resolve, 300)), ${n})`),
  );
  expect(await Promise.all([busyProgram, ...queue])).toEqual([1, ...queue.keys()]);
});
