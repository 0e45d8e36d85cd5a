import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { marked } from "marked";
import { expect, onTestFinished, test } from "vitest";
import { connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { createShell, getUserEnv } from "../support/npm.ts";
import { createPetSpec, createWorkspace } from "../support/workspace.ts";

test("a new package outside the checkout serves search and execute with nothing installed", async () => {
  const workspace = createWorkspace(createPetSpec(), tmpdir());
  await workspace.generate();
  expect(existsSync(workspace.resolvePath("pkg/node_modules"))).toBe(false);
  const api = await startMockApi(({ url }) => ({ url }));
  onTestFinished(api.close);
  const server = await connectPackage(workspace.resolvePath("pkg"), { BASE_URL: api.url, SANDBOX: "isolated-vm" });
  onTestFinished(server.close);
  expect(await server.evaluate('async () => find("list pets").map((hit) => hit.name)', "search")).toContain("listPets");
  expect(await server.evaluate("async () => api.listPets()")).toEqual({ url: "/pets" });

  const commands = marked.lexer(workspace.read("pkg/README.md")).flatMap((token) => token.text?.split("\n") ?? []);
  const search = commands.find((line) => line.startsWith("node runtime/bin.js search"));
  const shell = createShell(workspace.resolvePath("pkg"), { ...getUserEnv(), TEST_MCP_BASE_URL: api.url });
  expect((await shell`bash -c ${search}`).stdout).toContain("listPets");
});
