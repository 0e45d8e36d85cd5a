import { expect, test } from "vitest";
import { createDirectoryWithFiles } from "../../support/directories.ts";
import { loadSpecModel } from "../../support/spec-model.ts";

const createPathItem = (operationId, rest = {}) => ({
  get: { operationId, responses: { 200: { description: "" } }, ...rest },
});
const createSwaggerSpec = (rest) => ({ swagger: "2.0", info: { title: "Vaults", version: "1" }, paths: {}, ...rest });

test("the operations under x-ms-paths are read, with the files that they refer to", async () => {
  const paths = { "/vaults?view=usage": createPathItem("usage", { parameters: [{ $ref: "shared.json#/since" }] }) };
  const cwd = createDirectoryWithFiles({
    "spec.json": createSwaggerSpec({ paths: { "/vaults": createPathItem("list") }, "x-ms-paths": paths }),
    "shared.json": { since: { name: "since", in: "query", type: "string" } },
  });
  const { operations, warnings } = await loadSpecModel("spec.json", { cwd });
  expect(operations).toMatchObject({
    list: { path: "/vaults" },
    usage: { path: "/vaults?view=usage", parameters: [{ name: "since" }] },
  });
  expect(warnings.filter(({ pointer }) => pointer.includes("x-ms"))).toEqual([]);
});

test.each([
  [{ hostTemplate: "{vault}/keys/v2", useSchemePrefix: false, parameters: [{ name: "vault" }] }, "{vault}/keys/v2"],
  [{ hostTemplate: "{zone}.vaults.io", parameters: [{ name: "zone", default: "west" }] }, "https://west.vaults.io"],
])("the x-ms-parameterized-host %j is the server %s", async (host, url) => {
  const { model } = await loadSpecModel(
    createSwaggerSpec({ paths: { "/keys": createPathItem("list") }, "x-ms-parameterized-host": host }),
  );
  expect(model.servers.main.url).toBe(url);
});
