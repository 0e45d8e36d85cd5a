import { tmpdir } from "node:os";
import { expect, it, onTestFinished } from "vitest";
import { connectCommand } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { createIsolatedDirectory, createShell, packGenerator } from "../support/npm.ts";
import { startVerdaccio } from "../support/verdaccio.ts";
import { createNamedOperation, createPetSpec, createWorkspace } from "../support/workspace.ts";

const NAME = "@example/pets-mcp";

it("a published package runs with npx, and a changed spec becomes its next version", { timeout: 900_000 }, async () => {
  const registry = await startVerdaccio(["create-codemode-mcp", NAME]);
  onTestFinished(registry.close);
  const api = await startMockApi(({ url }) => ({ url }));
  onTestFinished(api.close);
  const createRegistryShell = (directory) => createShell(directory, registry.env);
  const publishPackage = (target) =>
    createRegistryShell(createIsolatedDirectory())`npm publish --registry ${registry.url} ${target}`;
  const startPublishedServer = async () => {
    const env = { ...registry.env, EXAMPLE_PETS_MCP_BASE_URL: api.url };
    const parameters = { command: "npx", args: ["-y", NAME], cwd: createIsolatedDirectory(), env };
    const mcp = await connectCommand(parameters);
    onTestFinished(mcp.close);
    return mcp;
  };
  const paths = "async () => Object.keys(spec.paths).sort()";

  await publishPackage(await packGenerator());
  const workspace = createWorkspace(createPetSpec(), tmpdir());
  await createRegistryShell(workspace.root)`npx -y create-codemode-mcp --spec spec.json --name ${NAME} --out pkg`;
  await publishPackage(workspace.resolvePath("pkg"));
  const first = await startPublishedServer();
  expect(first.client.getServerVersion().version).toBe("1.0.0");
  expect(await first.evaluate(paths, "search")).toEqual(["/pets"]);
  expect(await first.evaluate("async () => api.listPets()")).toEqual({ url: "/pets" });
  await first.close();

  workspace.write("spec.json", createPetSpec({ "/toys": { get: createNamedOperation("listToys") } }));
  const { stdout } = await createRegistryShell(workspace.resolvePath("pkg"))`npx -y create-codemode-mcp --bump`;
  expect(stdout).toContain("1.0.0 → 1.1.0");
  await publishPackage(workspace.resolvePath("pkg"));
  const second = await startPublishedServer();
  expect(second.client.getServerVersion().version).toBe("1.1.0");
  expect(await second.evaluate(paths, "search")).toEqual(["/pets", "/toys"]);
  expect(await second.evaluate("async () => api.listToys()")).toEqual({ url: "/toys" });
});
