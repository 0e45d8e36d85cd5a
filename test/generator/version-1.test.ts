// version-1/ contains parts of a package as release 0.1.0 wrote it, with a maintainer's hooks. Never regenerate them.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { createWorkspace, readDirectoryFiles } from "../support/workspace.ts";

function createVersion1Workspace() {
  const workspace = createWorkspace();
  const samples = readDirectoryFiles(join(import.meta.dirname, "version-1"));
  for (const [path, text] of Object.entries(samples)) workspace.write(path.replace(/\.sample$/, ""), text);
  return workspace;
}

test("an old package keeps its options, its names and its hooks", async () => {
  const workspace = createVersion1Workspace();
  const before = workspace.readPackageFiles();
  const report = await workspace.regenerate({ bump: true });
  expect(report).toMatchObject({ operations: 2, writing: 0, excluded: 1, files: { kept: [], backups: [] } });
  expect(report.changes).toMatchObject({ added: [], removed: [] });
  expect(report.changes.changed.filter(({ breaking }) => breaking)).toEqual([]);
  const breaking = report.changes.server.filter(({ level }) => level === "major");
  expect(breaking).toEqual([{ level: "major", message: "the package now requires Node >=26" }]);
  expect(workspace.readPackageFiles()).toMatchObject({
    "codemode.json": before["codemode.json"],
    "hooks.js": before["hooks.js"],
  });
  const { names, excludedNames } = JSON.parse(before["codemode.lock.json"]);
  expect(workspace.readJson("pkg/codemode.lock.json")).toMatchObject({ formatVersion: 1, names, excludedNames });

  const api = await startMockApi(() => ({ orders: [] }));
  onTestFinished(api.close);
  const server = await connectPackage(workspace.resolvePath("pkg"), { BASE_URL: api.url });
  onTestFinished(server.close);
  expect(await server.evaluate("async () => api.v1.ordersList()")).toEqual({ orders: [] });
  expect(api.requests[0].headers["x-signed"]).toBe("v1.ordersList GET /api/v1/orders/");
});

test("an old package loses the libraries and the runtime files that it no longer needs", async () => {
  const workspace = createVersion1Workspace();
  await workspace.regenerate();
  expect(workspace.readJson("pkg/package.json")).not.toHaveProperty("dependencies");
  expect(workspace.readJson("pkg/package.json")).toMatchObject({ preferUnplugged: true });
  expect(existsSync(workspace.resolvePath("pkg/runtime/client/link.js"))).toBe(false);
  expect(await workspace.regenerate()).toMatchObject({ upToDate: true });
});

test("it keeps the libraries that its maintainer added, pinned or imports in hooks.js", async () => {
  const workspace = createVersion1Workspace();
  workspace.edit("pkg/package.json", ({ dependencies }) =>
    Object.assign(dependencies, { mine: "1", "p-limit": "7.0.0" }),
  );
  workspace.write("pkg/hooks.js", 'import { SignJWT } from "jose/jwt/sign";');
  await workspace.regenerate();
  expect(workspace.readJson("pkg/package.json").dependencies).toEqual({
    mine: "1",
    "p-limit": "7.0.0",
    jose: "^6.3.1",
  });
  expect(await workspace.regenerate()).toMatchObject({ upToDate: true });
});
