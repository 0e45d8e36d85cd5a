import { spawn } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { $ } from "zx";
import { createTempDirectory, REPOSITORY_ROOT } from "../support/directories.ts";
import { GENERATOR_BIN } from "../support/generate.ts";
import { connectCommand } from "../support/mcp.ts";
import { findFreePort } from "../support/mock-api.ts";

const waitUntil = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });

test("the getting-started page works as written", async () => {
  const port = await findFreePort();
  // The README's test runs the packed generator through npx. This one substitutes the built generator.
  const page = readFileSync(join(REPOSITORY_ROOT, "docs/getting-started.md"), "utf8")
    .replaceAll("8000", port)
    .replaceAll("npx create-codemode-mcp", `node "${GENERATOR_BIN}"`);
  const blocks = [...page.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, code]) => code);
  const [service, start, generate, search, execute, result, config, watch, edit, ...extraBlocks] = blocks;
  expect(extraBlocks).toEqual([]);

  const cwd = createTempDirectory();
  const runScript = async (command) => (await $({ cwd, quiet: true })`bash -ec ${command}`).stdout;
  const startInBackground = (command) => {
    const child = spawn("bash", ["-c", `exec ${command}`], { cwd });
    onTestFinished(() => child.kill());
    const output = { text: "" };
    child.stdout.on("data", (text) => {
      output.text += text;
    });
    return output;
  };

  writeFileSync(join(cwd, "service.mjs"), service);
  startInBackground(start);
  await waitUntil(() => fetch(`http://localhost:${port}`));
  expect(await runScript(generate)).toMatch(/Settings +none needed/);
  expect(await runScript(search)).toContain("listTasks");
  expect(await runScript(execute)).toBe(result);

  const server = await connectCommand(JSON.parse(await runScript(config)).mcpServers["tasks-mcp"]);
  onTestFinished(server.close);
  expect(await server.evaluate("api.listTasks()")).toHaveLength(2);
  const watchOutput = startInBackground(watch);
  await waitUntil(() => expect(watchOutput.text).toContain("Watching"));
  appendFileSync(join(cwd, "service.mjs"), edit);
  await waitUntil(async () => expect(await server.evaluate("api.countTasks()")).toBe(2));
});
