import { request } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
import { $ } from "zx";
import { createTempDirectory, REPOSITORY_ROOT } from "../support/directories.ts";
import { createBearerHeaders, startHttpServer } from "../support/http.ts";
import { startMockApi } from "../support/mock-api.ts";
import { useNotesFixture } from "../support/notes-api.ts";

const notes = useNotesFixture();

/** The suite calls fixture tools by name. Each becomes a program with the same effect. */
const FIXTURES = {
  test_simple_text: `"This is a simple text response for testing."`,
  test_image_content: `Buffer.from("iVBORw0KGgoAAAANSUhEUg==", "base64")`,
  test_error_handling: `throw new Error("This tool intentionally returns an error for testing")`,
  test_tool_with_progress: `await new Promise((resolve) => setTimeout(resolve, 3300)); return "done"`,
};

let server;
let proxy;
beforeAll(async () => {
  server = await startHttpServer(notes.directory, notes.createSettings({ HTTP_TOKEN: "suite" }));
  // The suite cannot send a token, so a proxy adds one. It leaves Host and Origin unchanged.
  proxy = await startMockApi(({ method, headers, body }, response) => {
    const message = body.length > 0 ? JSON.parse(body) : undefined;
    const code = FIXTURES[message?.params?.name];
    if (code) Object.assign(message.params, { name: "execute", arguments: { code } });
    const { "content-length": _, ...forwarded } = headers;
    request(server.url, { method, headers: { ...forwarded, ...createBearerHeaders("suite") } }, (upstream) => {
      upstream.pipe(response.writeHead(upstream.statusCode, upstream.headers));
    }).end(JSON.stringify(message));
  });
});
afterAll(() => Promise.all([proxy?.close(), server?.stop()]));

test.each([
  "server-initialize",
  "ping",
  "tools-list",
  "tools-call-simple-text",
  "tools-call-image",
  "tools-call-error",
  "tools-call-with-progress",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
])("conformance: %s", async (scenario) => {
  const suite = `${REPOSITORY_ROOT}/node_modules/.bin/conformance`;
  const run = await $({
    cwd: createTempDirectory(),
    nothrow: true,
    quiet: true,
  })`${suite} server --url ${proxy.url}/mcp --scenario ${scenario}`;
  expect(run.stdout).toMatch(/Passed: (\d+)\/\1, 0 failed/);
  expect(run.exitCode).toBe(0);
});
