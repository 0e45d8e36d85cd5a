import { setTimeout as delay } from "node:timers/promises";
import { expect, test } from "vitest";
import { generateTestPackage } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { extractResumeProgram } from "../support/notes-api.ts";

const JOB_MS = 70_000;

test("with default limits and a client's default timeout, a 70 s job and a 70 s request both complete", {
  timeout: 120_000,
}, async () => {
  const doneAt = Date.now() + JOB_MS;
  const api = await startMockApi(async ({ url }) => {
    if (url === "/notes/long") await delay(JOB_MS, undefined, { ref: false });
    return { id: "job", text: Date.now() > doneAt ? "done" : "running" };
  });
  const server = await connectPackage(await generateTestPackage("specs/notes.yaml"), { BASE_URL: api.url });
  const executeAndResume = async (code) =>
    (await server.execute(extractResumeProgram((await server.execute(code)).text))).text;
  const texts = await Promise.all([
    executeAndResume(`async () => { const { id } = await api.notes.create({ body: {} });
      while ((await api.notes.get({ id })).text !== "done") await new Promise((resolve) => setTimeout(resolve, 2000));
      return "polled" }`),
    executeAndResume(`async () => (await api.notes.get({ id: "long" })).text`),
  ]);
  await Promise.all([server.close(), api.close()]);
  expect(texts).toEqual(["polled", "done"]);
  expect(
    api.requests
      .map(({ url }) => url)
      .filter((url) => url !== "/notes/job")
      .sort(),
  ).toEqual(["/notes", "/notes/long"]);
});
