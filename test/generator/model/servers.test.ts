import { expect, onTestFinished, test } from "vitest";
import { buildModel } from "../../../generator/model/build.ts";
import { createTestSpec, generateTestPackage } from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";
import { startMockApi } from "../../support/mock-api.ts";
import { loadSpecModel } from "../../support/spec-model.ts";

const DOWNLOAD_URL = "http://docs.test:3000/specs/openapi.json";
const createServers = (...urls) => ({ servers: urls.map((url) => ({ url })) });

test.each([
  [{}, undefined, "/"],
  [{}, DOWNLOAD_URL, "http://docs.test:3000"],
  [createServers("/api/"), undefined, "/api"],
  [createServers("/api"), DOWNLOAD_URL, "http://docs.test:3000/api"],
  [createServers("../v2"), DOWNLOAD_URL, "http://docs.test:3000/v2"],
  [createServers("//api.test/v1"), undefined, "https://api.test/v1"],
  [createServers("api.acme.test/v1"), undefined, "https://api.acme.test/v1"],
  [createServers("localhost:8080"), undefined, "http://localhost:8080"],
  [createServers("/v1", "https://api.test/v1"), undefined, "https://api.test/v1"],
  [createServers("https://{tenant}.api.test"), undefined, "https://{tenant}.api.test"],
  [createServers("https://your-domain.api.test"), undefined, "https://{your-domain}.api.test"],
  [createServers("https://<host>/v1"), undefined, "https://{host}/v1"],
  [{ basePath: "/v1", schemes: ["https", "http"] }, DOWNLOAD_URL, "http://docs.test:3000/v1"],
  [{ host: "docs.test:3000", schemes: ["https"] }, DOWNLOAD_URL, "http://docs.test:3000"],
  [{ host: "api.test", schemes: ["http"] }, undefined, "http://api.test"],
  [{ host: "api.test" }, undefined, "https://api.test"],
])("%j from %s is served at %s", (fields, url, expected) => {
  const document = createTestSpec({ "/a": { get: {} } }, fields);
  expect(buildModel({ document, url }, {}, () => {}).servers).toEqual({ main: { url: expected }, others: {} });
});

test("each other server has a setting, and no secret of its URL is stored", async () => {
  const { model, operations, warnings } = await loadSpecModel("servers.yaml");
  expect(warnings).toMatchObject([{ kind: "malformed-server", pointer: "/paths/~1files#plain/post/servers/0" }]);
  expect(model.servers).toEqual({
    main: { url: "https://eu.store.test/2.0" },
    others: {
      BASE_URL_OAUTH: { url: "https://eu.store.test/oauth" },
      BASE_URL_UPLOADS: { url: "https://uploads.store.test/2.0" },
    },
  });
  expect(Object.values(operations).map(({ path, server }) => [path, server])).toEqual([
    ["/files#plain", undefined],
    ["/token?grant=refresh", "BASE_URL_OAUTH"],
    ["/files#plain", "BASE_URL_UPLOADS"],
  ]);
});

test("where only operations name servers, the most frequent is the main one", async () => {
  const createPathItem = (host) => ({ get: createServers(`https://${host}.test`) });
  const { model } = await loadSpecModel(
    createTestSpec({ "/a": createPathItem("rare"), "/b": createPathItem("usual"), "/c": createPathItem("usual") }),
  );
  expect(model.servers).toEqual({
    main: { url: "https://usual.test" },
    others: { BASE_URL_RARE: { url: "https://rare.test" } },
  });
});

test("--base-url on another host removes the origins of the secondary servers", async () => {
  const { model } = await loadSpecModel("servers.yaml", { baseUrl: "https://store.corp.test/api/" });
  expect(model.servers).toEqual({
    main: { url: "https://store.corp.test/api" },
    others: { BASE_URL_OAUTH: { url: "/oauth" }, BASE_URL_UPLOADS: { url: "/2.0" } },
  });
});

test.each(["store.test", "https://me:secret@store.test", "https://store.test?key=secret"])(
  "--base-url %s is rejected",
  async (baseUrl) => {
    await expect(loadSpecModel("servers.yaml", { baseUrl })).rejects.toThrow(/^--base-url (?!.*secret)/);
  },
);

test("calls use the expected URL, and a server without an origin requires its setting", async () => {
  const [main, uploads] = [await startMockApi(), await startMockApi()];
  const page = { name: "page", in: "query" };
  const paths = {
    "/files#plain": {
      get: { operationId: "list" },
      post: { operationId: "upload", ...createServers(`${uploads.url}/up`) },
    },
    "/files?beta=true": { get: { operationId: "listBeta", parameters: [page] } },
    "/files?page={page}": { get: { operationId: "listPage", parameters: [page] } },
  };
  const directory = await generateTestPackage(createTestSpec(paths, createServers("/v1")));
  const [unconfigured, configured] = [
    await connectPackage(directory),
    await connectPackage(directory, { BASE_URL: `${main.url}/v2` }),
  ];
  onTestFinished(() => Promise.all([main, uploads, unconfigured, configured].map((resource) => resource.close())));

  expect((await unconfigured.execute("async () => api.list()")).text).toContain("TEST_MCP_BASE_URL");
  await configured.evaluate(
    "async () => [await api.list(), await api.listBeta({ page: 2 }), await api.listPage({ page: 3 })]",
  );
  expect(main.requests.map(({ url }) => url)).toEqual(["/v2/files", "/v2/files?beta=true&page=2", "/v2/files?page=3"]);
  expect((await configured.execute("async () => api.upload()")).text).toContain("TEST_MCP_BASE_URL_");
  expect(uploads.requests).toEqual([]);
});

test.each([
  ["localhost:8080", "http://localhost:8080/v1"],
  ["localhost.acme.test", "https://localhost.acme.test/v1"],
  [":8080", "/v1"],
])("Swagger's host %s with no schemes is %s", async (host, url) => {
  const { model } = await loadSpecModel({
    swagger: "2.0",
    host,
    basePath: "/v1",
    schemes: [],
    paths: { "/a": { get: {} } },
  });
  expect(model.servers.main.url).toBe(url);
});
