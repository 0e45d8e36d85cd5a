import { describe, expect, it } from "vitest";
import { createTestClient, sendMockResponse, startMockApiForTest } from "../../support/test-client.ts";

const sendReport = (_, response) => sendMockResponse(response, 200, { "content-type": "text/plain" }, "totals");

async function createStoreClient(setting = "DOWNLOAD_ORIGINS", handleStoreRequest = sendReport) {
  const store = await startMockApiForTest(handleStoreRequest);
  const path = `${store.url}/report?signature=a%2Fb`;
  const { api } = await createTestClient(
    { "report GET /report": {} },
    {
      respond: (_, response) => sendMockResponse(response, 302, { location: path }),
      settings: { [setting]: store.url, TOKEN: "owner-token-4711", HEADERS: '{"x-depot":"12"}' },
    },
  );
  return { api, store, path };
}

describe.each([
  ["a redirect", ({ api }) => api.report()],
  ["a URL", ({ api, path }) => api.request({ path })],
])("a download by %s", (_, download) => {
  it("reaches an origin in DOWNLOAD_ORIGINS", async () => {
    expect(await download(await createStoreClient())).toBe("totals");
  });

  it("has no credential or configured header", async () => {
    const client = await createStoreClient();
    await download(client);
    expect(Object.keys(client.store.requests[0].headers).filter((name) => /^x-|authorization/.test(name))).toEqual([]);
  });

  it("names the setting if the origin is not in it", async () => {
    await expect(download(await createStoreClient("UPLOAD_ORIGINS"))).rejects.toThrow("TEST_MCP_DOWNLOAD_ORIGINS");
  });

  it("is not redirected to another private origin", async () => {
    const other = await startMockApiForTest();
    const redirect = (_, response) => sendMockResponse(response, 302, { location: other.url });
    await expect(download(await createStoreClient("DOWNLOAD_ORIGINS", redirect))).rejects.toThrow("not followed");
  });
});

it.each(["PUT", "DELETE"])("DOWNLOAD_ORIGINS does not allow a %s", async (method) => {
  const { api, path } = await createStoreClient();
  await expect(api.request({ method, path })).rejects.toThrow("outside the API");
});
