import { expect, test } from "vitest";
import { describeSettings } from "../../../generator/emit/settings.ts";
import { buildTestCatalog } from "../../support/gateway.ts";
import { createTestSpec } from "../../support/generate.ts";
import { createLoginOperations } from "../../support/login-api.ts";
import { createPaths } from "../../support/test-client.ts";

test.each([
  [undefined, undefined, ["TEST_MCP_TOKEN"]],
  [[], undefined, []],
  [[], "logIn", ["TEST_MCP_USERNAME", "TEST_MCP_PASSWORD"]],
])("a spec with no scheme, the security %j and the login %s starts with %j", async (security, login, names) => {
  const spec = createTestSpec(createPaths(createLoginOperations()), { security });
  const { catalog } = await buildTestCatalog(spec, { login, baseUrl: "http://127.0.0.1:1" });
  expect(describeSettings(catalog.getManifest()).starter.map(({ name }) => name)).toEqual(names);
});
