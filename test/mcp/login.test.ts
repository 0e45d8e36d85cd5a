import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { $ } from "zx";
import { createTempDirectory } from "../support/directories.ts";
import { createTestSpec, generateTestPackage, getPackageBin, prefixSettings } from "../support/generate.ts";
import { COOKIE_LOGIN_OPTIONS, createLoginApi, createLoginOperations } from "../support/login-api.ts";
import { connectPackage } from "../support/mcp.ts";
import { createPaths, startMockApiForTest } from "../support/test-client.ts";

const READ = 'api.request({ path: "/notes" })';
let packageDirectory;

beforeAll(async () => {
  packageDirectory = await generateTestPackage(createTestSpec(createPaths(createLoginOperations())), [
    "--login",
    "logIn",
  ]);
});

/** Writes the settings to an env file and a password file, and returns `ENV_FILE`. */
function writeSettingsFiles(url, password) {
  const directory = createTempDirectory();
  const [passwordFile, envFile] = [join(directory, "password"), join(directory, ".env")];
  writeFileSync(passwordFile, `${password}\n`);
  const settings = prefixSettings({ BASE_URL: url, USERNAME: "ada", PASSWORD_FILE: passwordFile });
  const lines = Object.entries(settings).map(([name, value]) => `${name}=${value}`);
  writeFileSync(envFile, lines.join("\n"));
  return { ENV_FILE: envFile };
}

test("a program stays signed in, and never sees its session", async () => {
  const app = createLoginApi(COOKIE_LOGIN_OPTIONS);
  const { url } = await startMockApiForTest(app.respond);
  const server = await connectPackage(packageDirectory, writeSettingsFiles(url, "right"));
  onTestFinished(server.close);
  await server.evaluate(READ);
  app.expire();
  expect((await server.evaluate(READ)).headers.cookie).toContain("sid=__REDACTED_SECRET__");
  expect((await server.execute('api.request({ method: "POST", path: "/auth/login" })')).isError).toBe(true);
  expect(app.logins).toBe(2);
});

test.each([
  ["right", 0, "accepts the credential"],
  ["wrong", 1, "check TEST_MCP_USERNAME and TEST_MCP_PASSWORD_FILE"],
])("doctor signs in once with the %s password", async (password, exitCode, text) => {
  const app = createLoginApi();
  const env = prefixSettings(writeSettingsFiles((await startMockApiForTest(app.respond)).url, password));
  const run = await $({
    env,
    nothrow: true,
    quiet: true,
  })`${process.execPath} ${getPackageBin(packageDirectory)} doctor`;
  expect(run).toMatchObject({ exitCode, stdout: expect.stringContaining(text) });
  expect(app.logins).toBe(1);
});
