import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { describe, expect, onTestFinished, test } from "vitest";
import { getPackageBin, prefixSettings } from "../support/generate.ts";
import { createBearerHeaders, startHttpServer } from "../support/http.ts";
import { useNotesFixture } from "../support/notes-api.ts";

const notes = useNotesFixture();

function createStdioTransport() {
  const env = prefixSettings(notes.createSettings());
  return new StdioClientTransport({ command: process.execPath, args: [getPackageBin(notes.directory)], env });
}

async function createHttpTransport() {
  const server = await startHttpServer(notes.directory, notes.createSettings({ HTTP_TOKEN: "http-token" }));
  onTestFinished(server.stop);
  const headers = createBearerHeaders("http-token");
  return new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers } });
}

describe.each([
  ["stdio", createStdioTransport],
  ["HTTP", createHttpTransport],
])("over %s", (_, createTransport) => {
  test.each([
    ["gemini-cli-mcp-client", {}],
    ["claude-code", undefined],
    ["客户端.v1\n", undefined],
  ])("%j gets an array as text, with structuredContent %j", async (name, expected) => {
    const client = new Client({ name, version: "1" });
    await client.connect(await createTransport());
    onTestFinished(() => client.close());
    const result = await client.callTool({ name: "execute", arguments: { code: "async () => [7]" } });
    expect(result.content).toEqual([{ type: "text", text: "[7]" }]);
    expect(result.structuredContent).toEqual(expected);
  });
});
