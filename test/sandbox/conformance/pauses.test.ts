import { setTimeout as delay } from "node:timers/promises";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { ENGINES } from "../../support/engines.ts";
import { generateTestPackage } from "../../support/generate.ts";
import { extractResumeProgram, runUntilComplete } from "../../support/notes-api.ts";
import { killChildProcesses, listChildProcesses } from "../../support/processes.ts";
import { connectWithTimeSkipping } from "../../support/skip-time.ts";
import { startMockApiForTest } from "../../support/test-client.ts";

const TIMEOUT_MS = 60_000;
const RETRY_TIMEOUT_MS = 250_000;
const CREATE_WITH_RETRY = `const createWithRetry = async (title) => {
  const timeout = new Promise((resolve) => setTimeout(resolve, ${RETRY_TIMEOUT_MS}));
  return (await Promise.race([api.notes.create({ body: { title } }), timeout])) ?? createWithRetry(title);
};`;

let directory;
beforeAll(async () => {
  directory = await generateTestPackage("specs/notes.yaml");
});

async function startServer(settings, respond) {
  const api = await startMockApiForTest(respond);
  const server = await connectWithTimeSkipping(directory, { BASE_URL: api.url, TOKEN: "t", TIMEOUT_MS, ...settings });
  onTestFinished(server.close);
  return { server, requests: api.requests };
}

/** Resolves when the server has started another sandbox process. */
async function replaceSandbox(serverPid) {
  const oldPids = listChildProcesses(serverPid);
  killChildProcesses(serverPid);
  await vi.waitUntil(() => listChildProcesses(serverPid).some((pid) => !oldPids.includes(pid)), 120_000);
}

describe.each(ENGINES)("on %s", (SANDBOX) => {
  describe.each([
    ["in the same process", () => {}],
    ["by replay in another process", replaceSandbox],
  ])("a program that continues %s", (_, interruptSandbox) => {
    const waitPastTimeouts = async (server) => {
      await interruptSandbox(server.pid);
      await server.skipTime(RETRY_TIMEOUT_MS * 2);
    };

    test("after a long pause does not retry its queued writes", async () => {
      const { server, requests } = await startServer({ SANDBOX, MAX_CONCURRENT_REQUESTS: 1 }, async () => {
        if (requests.length === 9) await server.skipTime(TIMEOUT_MS);
        return {};
      });
      const code = `${CREATE_WITH_RETRY}
        return (await Promise.all(Array.from({ length: 25 }, (_, n) => createWithRetry("n" + n)))).length`;
      const replies = await runUntilComplete(server, code, () => waitPastTimeouts(server));
      expect(replies.map(({ text }) => text)).toEqual([expect.stringContaining("is paused"), "25"]);
      expect(requests).toHaveLength(25);
    });

    test("after a slow approval does not retry the approved write", async () => {
      const { server, requests } = await startServer({ SANDBOX, CONFIRM: "writes" });
      server.client.setRequestHandler("elicitation/create", async () => {
        await waitPastTimeouts(server);
        return { action: "accept", content: { approve: true } };
      });
      const replies = await runUntilComplete(server, `${CREATE_WITH_RETRY} await createWithRetry("refund"); return 1`);
      expect(replies.at(-1).text).toBe("1");
      expect(requests).toHaveLength(1);
    });

    test("gets a response that exceeded MAX_JOURNAL_MB during its pause", async () => {
      const { server, requests } = await startServer({ SANDBOX, MAX_JOURNAL_MB: 1 }, async () => {
        await server.skipTime(TIMEOUT_MS);
        await pausedCall;
        return { title: "x".repeat(1_300_000) };
      });
      const pausedCall = server.execute('(await api.notes.get({ id: "1" })).title.length');
      const resumeProgram = extractResumeProgram((await pausedCall).text);
      await delay(300);
      await interruptSandbox(server.pid);
      expect((await server.execute(resumeProgram)).text).toBe("1300000");
      expect(requests).toHaveLength(1);
    });
  });
});

test("a write is approved while a long poll for that write is in flight", async () => {
  const write = Promise.withResolvers();
  const { server } = await startServer({ CONFIRM: "writes" }, ({ method }) => {
    if (method === "POST") write.resolve({ title: "created" });
    return write.promise;
  });
  server.client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { approve: true } }));
  const { text } = await server.execute(`const poll = api.notes.get({ id: "next" });
    await api.notes.create({ body: { title: "a" } }); return (await poll).title`);
  expect(text).toBe("created");
});
