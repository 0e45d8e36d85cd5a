import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { resolveSettingFiles } from "../../templates/runtime/core/settings/setting-files.ts";
import { createTempDirectory } from "../support/directories.ts";
import { createTestClient, getRejection, sendMockResponse } from "../support/test-client.ts";

function createTempFile(content) {
  const file = join(createTempDirectory(), "file");
  writeFileSync(file, content);
  return file;
}

/** Creates a client of an API that accepts only the token currently in `file`. */
function createGuardedClient(file, settings) {
  const handleRequest = ({ headers }, response) =>
    headers.authorization === `Bearer ${readFileSync(file, "utf8").trim()}` ? headers : sendMockResponse(response, 401);
  return createTestClient({ "read GET /notes": {} }, { respond: handleRequest, settings });
}

const formatNodeCommand = (code) => `"${process.execPath}" -e "${code}"`;

describe("TOKEN_COMMAND", () => {
  test("runs once for concurrent calls, and again after a 401", async () => {
    const [file, runLog] = [createTempFile("the-first-token\n"), createTempFile("")];
    const code = `fs.appendFileSync('${runLog}', 'x'); process.stdout.write(fs.readFileSync('${file}'))`;
    const { api } = await createGuardedClient(file, { TOKEN_COMMAND: formatNodeCommand(code) });
    await Promise.all([api.read(), api.read()]);
    writeFileSync(file, "the-second-token\r\n");
    const [echoedHeaders] = await Promise.all([api.read(), api.read()]);
    expect(echoedHeaders.authorization).toBe("Bearer __REDACTED_SECRET__");
    expect(readFileSync(runLog, "utf8")).toBe("xx");
  });

  test.each([
    ["console.log('hush'); process.exit(3)", "exited with 3"],
    ["0", "printed nothing"],
    ["console.log('hush'); console.log('hush')", "more than one line"],
    ["console.log('hush')", "should check TEST_MCP_TOKEN_COMMAND"],
  ])("that runs %s is named, and not quoted", async (code, problem) => {
    const { api } = await createGuardedClient(createTempFile("right"), { TOKEN_COMMAND: formatNodeCommand(code) });
    const { message } = await getRejection(api.read());
    expect(message).toContain(problem);
    expect(message).not.toContain("hush");
  });
});

test("TOKEN_FILE is read again after a 401", async () => {
  const file = createTempFile("the-first-token\n");
  const { api, requests } = await createGuardedClient(file, resolveSettingFiles("", { TOKEN_FILE: file }));
  await api.read();
  writeFileSync(file, "the-second-token\n");
  expect((await api.read()).authorization).toBe("Bearer __REDACTED_SECRET__");
  expect(requests).toHaveLength(3);
});

describe("settings in files", () => {
  const resolveFiles = (env) => resolveSettingFiles("A_", env);

  test.each([
    ["a line break", " pé \r\n"],
    ["a byte order mark", "\ufeff pé "],
    ["UTF-16", Buffer.from("\ufeff pé \r\n", "utf16le")],
  ])("are the same with %s", (_name, content) => {
    expect(resolveFiles({ A_PASSWORD_FILE: createTempFile(content) }).A_PASSWORD).toBe(" pé ");
  });

  test("strip the quotes of a token, but not of a password", () => {
    const env = resolveFiles({ A_TOKEN_FILE: createTempFile('"abc" \r\n'), A_PASSWORD_FILE: createTempFile('"abc"') });
    expect(env).toMatchObject({ A_TOKEN: "abc", A_PASSWORD: '"abc"' });
  });

  test("may mention a setting in a comment or a value", () => {
    expect(resolveFiles({ A_ENV_FILE: createTempFile("# A_READ_ONLY=1\nB=$A_OTHER\nA_TOKEN=a") }).A_TOKEN).toBe("a");
  });

  test("from ENV_FILE are limited to the package's prefix, and are overridden by the environment", () => {
    const lines = ["# A note", 'export A_PASSWORD="a#b" # why', "A_USERNAME=file", "A_SCOPES=x # why", "PATH=/x"];
    const file = createTempFile([...lines, `A_TOKEN_FOR_ADMIN_FILE=${createTempFile("key")}`].join("\r\n"));
    const env = resolveFiles({ A_ENV_FILE: file, A_USERNAME: "provided", A_PASSWORD: "" });
    expect(env).toMatchObject({ A_PASSWORD: "a#b", A_USERNAME: "provided", A_SCOPES: "x", A_TOKEN_FOR_ADMIN: "key" });
    expect(env.PATH).toBeUndefined();
  });

  test.each([
    [() => ({ A_TOKEN_FILE: join(createTempDirectory(), "none") }), "A_TOKEN_FILE names a file that does not exist"],
    [() => ({ A_TOKEN_FILE: createTempFile("\n") }), "is empty"],
    [() => ({ A_TOKEN_FILE: createTempFile("a"), A_TOKEN: "b" }), "but not both"],
    [() => ({ A_PASSWORD_FILE: createTempFile(Buffer.from("pé!", "latin1")) }), "not UTF-8"],
    [() => ({ A_ENV_FILE: createTempFile("A_TOKEN=a\nset A_READ_ONLY=1") }), "Line 2 of"],
    [() => ({ A_ENV_FILE: createTempFile("A_TOKEN=a\n$env:A_READ_ONLY = 1") }), "Line 2 of"],
    [() => ({ A_ENV_FILE: createTempFile("A_READ_ONLY 1\nA_TOKEN=a") }), "Line 1 of"],
    [() => ({ A_ENV_FILE: createTempFile("TOKEN=a") }), "Start each name with A_"],
    [() => ({ A_ENV_FILE: createTempFile("A_PASSWORD=ab#cd") }), "Put its value in quotes"],
  ])("that are invalid or ambiguous are rejected (%#)", (env, message) => {
    expect(() => resolveFiles(env())).toThrow(message);
  });
});

test("a 403 that reports an invalid token names the token's setting", async () => {
  const handleRequest = (_request, response) => sendMockResponse(response, 403, {}, { detail: "Invalid token." });
  const settings = resolveSettingFiles("", { TOKEN_FILE: createTempFile("an-old-token") });
  const { api } = await createTestClient({ "read GET /notes": {} }, { respond: handleRequest, settings });
  expect((await getRejection(api.read())).message).toContain("should check TEST_MCP_TOKEN_FILE");
});
