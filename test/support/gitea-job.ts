import { randomUUID } from "node:crypto";
import { expect, onTestFinished } from "vitest";
import { connectCommand } from "./mcp.ts";

/**
 * Starts a server of `@example/gitea-mcp`, searches its spec and creates a repository through it. `SANDBOX` forces the
 * engine, so a server that cannot load isolated-vm fails instead of falling back to QuickJS.
 */
export async function expectSearchAndWrite(gitea, parameters) {
  const settings = { EXAMPLE_GITEA_MCP_TOKEN: gitea.token, EXAMPLE_GITEA_MCP_SANDBOX: "isolated-vm" };
  const server = await connectCommand({ ...parameters, env: { ...parameters.env, ...settings } });
  onTestFinished(server.close);
  const hits = await server.evaluate('async () => find("create a repository").map((hit) => hit.name)', "search");
  const method = hits.find((name) => name.endsWith("createCurrentUserRepo"));
  expect(method, `hits: ${hits}`).toBeDefined();
  const name = randomUUID();
  await server.evaluate(`async () => (await api.${method}({ body: { name: "${name}" } })).id`);
  expect((await fetch(`${gitea.url}/api/v1/repos/tester/${name}`)).status).toBe(200);
}
