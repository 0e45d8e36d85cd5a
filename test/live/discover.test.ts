import { readFileSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { ENGINES } from "../support/engines.ts";
import { connectPackage } from "../support/mcp.ts";
import { startFastify, startNest } from "../support/node-apps.ts";
import { FASTAPI_APP, startDjango, startFastApi } from "../support/python-apps.ts";
import { startWatch } from "../support/watch.ts";
import { createWorkspace } from "../support/workspace.ts";

test.each([
  ["FastAPI", "/docs", startFastApi],
  ["Django REST Framework", "/docs/", startDjango],
  ["NestJS", "/api", startNest],
  ["Fastify", "/documentation", startFastify],
])("%s is found from its origin and from %s", { timeout: 300_000 }, async (_name, page, startApp) => {
  const app = await startApp();
  onTestFinished(app.stop);
  const routes = [];
  for (const spec of [app.url, app.url + page]) {
    const workspace = createWorkspace();
    const { exitCode, stderr } = await workspace.run(["--spec", spec, "--out", "pkg", "--name", "test-mcp"]);
    expect(exitCode, stderr).toBe(0);
    expect((await workspace.regenerate({ check: true })).upToDate).toBe(true);
    routes.push(workspace.read("pkg/data/routes.jsonl"));

    // The package stores the service's URL, so a request needs no setting.
    const server = await connectPackage(workspace.resolvePath("pkg"), { ALLOW_UNDECLARED: 1 });
    onTestFinished(server.close);
    const request = 'api.request({ method: "GET", path: "/nowhere" }).catch((error) => error.status)';
    expect(await server.evaluate(request)).toBe(404);
  }
  expect(routes[0]).not.toBe("");
  expect(routes[1]).toBe(routes[0]);
});

test("a route added to a FastAPI service reaches connected clients under --watch", { timeout: 300_000 }, async () => {
  const workspace = createWorkspace();
  let app = await startFastApi();
  onTestFinished(() => app.stop());
  await startWatch(workspace, ["--spec", app.url, "--name", "test-mcp"]);
  const servers = await Promise.all(
    ENGINES.map((SANDBOX) => connectPackage(workspace.resolvePath("pkg"), { SANDBOX })),
  );
  const program = 'api.request({ method: "GET", path: "/motto" })';
  for (const server of servers) {
    onTestFinished(server.close);
    expect(await server.evaluate('"/motto" in spec.paths', "search")).toBe(false);
  }

  const route = '@app.get("/motto")\ndef motto():\n    return {"motto": "Fresh daily"}\n\n\n';
  const edited = readFileSync(FASTAPI_APP, "utf8").replace("app.include_router(shop)", `${route}$&`);
  writeFileSync(workspace.resolvePath("edited.py"), edited);
  await app.stop();
  app = await startFastApi(workspace.resolvePath("edited.py"), Number(new URL(app.url).port));

  for (const server of servers) {
    await vi.waitFor(async () => expect(await server.evaluate(program)).toEqual({ motto: "Fresh daily" }), 30_000);
  }
});
