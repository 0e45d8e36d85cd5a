import { spawn } from "node:child_process";
import { expect, onTestFinished, test, vi } from "vitest";
import { GENERATOR_BIN } from "../../support/generate.ts";
import { startMockApi } from "../../support/mock-api.ts";
import { createNamedOperation, createPetSpec, createWorkspace } from "../../support/workspace.ts";

const waitUntil = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });

test("--watch follows each API's spec and docs, and keeps each header with its own API", async () => {
  const workspace = createWorkspace();
  workspace.write("guide/a.md", "# Feeding\n\nTwice a day.");
  let served = createPetSpec();
  const host = await startMockApi(({ headers }) => (headers["x-key"] === "hush" ? served : {}));
  onTestFinished(host.close);
  const shop = ["--api", "shop=spec.json", "--docs", "guide"];
  const desk = ["--api", `desk=${host.url}/desk.json`, "--spec-header", "X-Key: hush"];
  const child = spawn(process.execPath, [GENERATOR_BIN, "--out", "pkg", "--watch", ...shop, ...desk], {
    cwd: workspace.root,
  });
  onTestFinished(() => child.kill());
  let output = "";
  child.stdout.on("data", (text) => {
    output += text;
  });
  await waitUntil(() => expect(output).toContain("Watching"));

  served = createPetSpec({ "/toys": { get: createNamedOperation("listToys") } });
  workspace.write("spec.json", createPetSpec({ "/bowls": { get: createNamedOperation("listBowls") } }));
  await waitUntil(() => expect(output).toContain("desk.listToys"));
  await waitUntil(() => expect(output).toContain("shop.listBowls"));
  workspace.write("guide/a.md", "# Grooming\n\nOnce a week.");
  await waitUntil(() => expect(workspace.read("pkg/data/shop/docs.jsonl")).toContain("Grooming"));
});
