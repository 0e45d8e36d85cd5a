import { describe, expect, it } from "vitest";
import { createProgramContext, createTestGateway } from "../../support/gateway.ts";
import { createTestClient, sendMockResponse, startMockApiForTest } from "../../support/test-client.ts";

describe("the base URL", () => {
  async function createClientWithUploadHost(settings) {
    const [main, uploads] = [await startMockApiForTest(), await startMockApiForTest()];
    const operations = {
      "read GET /at": {},
      "upload POST /files": { servers: [{ url: `${uploads.url}/up` }] },
      "older GET /old": { servers: [{ url: `${main.url}/v0` }] },
    };
    const testClient = await createTestClient(operations, {
      spec: { servers: [{ url: `${main.url}/v1/` }] },
      settings,
    });
    const setting = testClient.catalog.getRoutes().get("upload").server;
    return { ...testClient, main, uploads, setting };
  }

  it("defaults to the spec's servers", async () => {
    const { api, main, uploads } = await createClientWithUploadHost({ BASE_URL: "" });
    await api.read();
    await api.upload();
    await api.request({ method: "POST", path: `${uploads.url}/up/files` });
    expect([...main.requests, ...uploads.requests].map(({ url }) => url)).toEqual(["/v1/at", "/up/files", "/up/files"]);
  });

  it("disables the spec's other hosts if BASE_URL is set and their own settings are not", async () => {
    const { api, catalog, url, requests, main, uploads, setting } = await createClientWithUploadHost({});
    await expect(api.upload()).rejects.toThrow(`TEST_MCP_${setting}`);
    await expect(api.request({ method: "POST", path: `${uploads.url}/up/files` })).rejects.toThrow("outside the API");
    await api.older();
    const client = createTestGateway(catalog, { BASE_URL: url, [setting]: `${url}/mine` });
    await createProgramContext(client).api.upload();
    await client.close();
    expect(requests.map((request) => request.url)).toEqual(["/v0/old", "/mine/files"]);
    expect([...main.requests, ...uploads.requests]).toEqual([]);
  });

  it.each([[[]], [[{ url: "/api/v1" }]], [[{ url: "https://{tenant}.example.invalid" }]]])(
    "is required if the spec's servers are %j",
    async (servers) => {
      const { api } = await createTestClient({ "read GET /at": {} }, { spec: { servers }, settings: { BASE_URL: "" } });
      await expect(api.read()).rejects.toThrow("must set TEST_MCP_BASE_URL");
    },
  );

  it("is reported in a 404 error if it lacks the spec's path", async () => {
    const { api } = await createTestClient(
      { "read GET /at": {} },
      { spec: { servers: [{ url: "/api/v1" }] }, respond: (_, response) => sendMockResponse(response, 404) },
    );
    await expect(api.read()).rejects.toThrow("TEST_MCP_BASE_URL has no path, while the spec's server ends in /api/v1");
  });
});
