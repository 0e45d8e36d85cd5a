import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { LIMITS, SETTING_NAMES } from "../../../templates/runtime/core/settings/definitions.ts";
import { Settings } from "../../../templates/runtime/core/settings/settings.ts";
import { assertNoMisspelledSettings } from "../../../templates/runtime/core/settings/validate-names.ts";
import { createTestClient } from "../../support/test-client.ts";

test("the manual names every setting", () => {
  const pages = ["settings", "auth", "network", "hosting"].map((page) => readFileSync(`docs/${page}.md`, "utf8"));
  const documentedNames = new Set([...pages.join("").matchAll(/`([A-Z_]+)[`=]/g)].map(([, name]) => name));
  expect(SETTING_NAMES.filter((name) => !documentedNames.has(name))).toEqual([]);
});

test("the manual lists every limit with its default", () => {
  const listed = [...readFileSync("docs/settings.md", "utf8").matchAll(/^\| `(\w+)` \| (\d+) \|/gm)];
  expect(listed.map(([, setting, value]) => [setting, Number(value)])).toEqual(
    Object.values(LIMITS).map((limit) => [limit.setting, limit.default]),
  );
});

test("only variables with the package's prefix are read, and an empty one is not set", () => {
  const settings = new Settings("A_", { TIMEOUT_MS: "1", A_MEMORY_MB: " 1024 ", A_MAX_QUEUE: "" });
  expect(settings.limits).toMatchObject({ time: 45_000, memory: 1024, totalMemory: 1024, queue: 1_000 });
});

test.each(["0", "-1", "1.5", "1e3", "99999999999"])("a limit of %s is rejected", (value) => {
  expect(() => new Settings("A_", { A_TIMEOUT_MS: value })).toThrow(/A_TIMEOUT_MS must be an integer/);
});

describe("a misspelled setting name", () => {
  const validateNames = (env, hooks = "") =>
    assertNoMisspelledSettings(new Settings("A_", env), ["BASE_URL_UPLOADS"], () => hooks);

  test.each([
    ["A_READONLY", "A_READ_ONLY"],
    ["A_READ-ONLY", "A_READ_ONLY"],
    ["a_read_only", "A_READ_ONLY"],
    ["A_readOnly", "A_READ_ONLY"],
    ["A__READ_ONLY", "A_READ_ONLY"],
    ["A_READ_ONLY_MODE", "A_READ_ONLY"],
    ["A_RAED_ONLY", "A_READ_ONLY"],
    ["A_TOEKN", "A_TOKEN"],
    ["A_HEADER", "A_HEADERS"],
    ["A_TIMEOUT", "A_TIMEOUT_MS"],
    ["A_MAX_MEMORY_MB", "A_MEMORY_MB"],
    ["A_BASE_URL_UPLOAD", "A_BASE_URL_UPLOADS"],
  ])("%s is rejected with the suggestion %s", (actual, expected) => {
    expect(() => validateNames({ [actual]: "1" })).toThrow(`${actual} is not a setting. Rename it to ${expected},`);
  });

  test.each([
    ["a setting of the hooks", { A_SIGNING_KEY: "1", A_REGION: "eu", A_LOG_FILE: "a.log" }],
    ["a package with a longer prefix", { A_2_TOKEN: "1", A_V2_READ_ONLY: "1", A_X_BASE_URL: "1" }],
    ["what Kubernetes sets for a service", { A_PORT: "1", A_SERVICE_HOST: "1", A_PORT_80_TCP: "1" }],
    ["a spare value next to the real setting", { A_TOKEN: "1", A_TOKEN2: "2" }],
    ["an empty value", { A_READONLY: "" }],
    ["every real setting", Object.fromEntries(SETTING_NAMES.map((name) => [`A_${name}`, "1"]))],
  ])("is not reported for %s", (_, env) => {
    expect(() => validateNames(env)).not.toThrow();
  });

  test.each(["A_EXCLUDE", "A_INCLUDE", "A_DRY_RUN"])("%s, which would have no effect, is rejected", (name) => {
    expect(() => validateNames({ [name]: "1" })).toThrow(`${name} is not a setting, so remove it.`);
    expect(() => validateNames({ [name]: "1" }, `process.env.${name}`)).not.toThrow();
  });

  test("is allowed where hooks.js mentions it", () => {
    expect(() => validateNames({ A_CLIENT_IP: "1" })).toThrow("A_CLIENT_ID");
    expect(() => validateNames({ A_CLIENT_IP: "1" }, "const ip = process.env.A_CLIENT_IP;")).not.toThrow();
  });

  test("stops the server", async () => {
    const startup = createTestClient({ "add POST /a": {} }, { settings: { READONLY: "1" } });
    await expect(startup).rejects.toMatchObject({
      name: "SettingError",
      message: expect.stringMatching(/TEST_MCP_READ_ONLY/),
    });
  });
});
