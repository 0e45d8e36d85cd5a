// version-2/ contains parts of a package of two APIs, as the first generator of format 2 wrote it. Never regenerate them.
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { createWorkspace, readDirectoryFiles } from "../support/workspace.ts";

test("an old package of several APIs keeps each one's options, names and settings", async () => {
  const workspace = createWorkspace();
  const samples = readDirectoryFiles(join(import.meta.dirname, "version-2"));
  for (const [path, text] of Object.entries(samples)) workspace.write(path.replace(/\.sample$/, ""), text);
  workspace.write("desk.json", workspace.read("desk.json").replace("listRepairs", "renamedSince"));
  const before = workspace.readPackageFiles();
  const report = await workspace.regenerate({ bump: true });
  expect(report).toMatchObject({ operations: 2, excluded: 1, files: { kept: [], backups: [] } });
  expect(report.changes).toMatchObject({ added: [], removed: [] });
  expect(report.changes.changed.filter(({ breaking }) => breaking)).toEqual([]);
  const breaking = report.changes.server.filter(({ level }) => level === "major");
  expect(breaking).toEqual([{ level: "major", message: "the package now requires Node >=26" }]);
  expect(workspace.readJson("pkg/package.json").optionalDependencies).toBeUndefined();
  expect(workspace.read("pkg/codemode.json")).toBe(before["codemode.json"]);
  expect(workspace.readJson("pkg/codemode.lock.json").apis).toEqual(JSON.parse(before["codemode.lock.json"]).apis);

  const api = await startMockApi(({ url }) => url);
  onTestFinished(api.close);
  const settings = { SHOP_BASE_URL: `${api.url}/shop`, HELPDESK_BASE_URL: `${api.url}/desk` };
  const server = await connectPackage(workspace.resolvePath("pkg"), settings);
  onTestFinished(server.close);
  const program = "async () => [await api.shop.listOrders(), await api.helpDesk.listRepairs()]";
  expect(await server.evaluate(program)).toEqual(["/shop/orders", "/desk/orders"]);
});
