import { expect, onTestFinished, test } from "vitest";
import { startMockApi } from "../../support/mock-api.ts";
import { createNamedOperation, createPetSpec, createWorkspace } from "../../support/workspace.ts";

const SPEC = createPetSpec({}, { info: { title: 'Pets "}" \\', version: "1" } });
const OTHER_SPEC = createPetSpec({ "/toys": { get: createNamedOperation("listToys") } });
const createDocsPage = (body) => `<!doctype html><title>Swagger UI</title>${body}`;

/** Starts a server with a response for each path. A number is a status, and a function is a request handler. */
async function startService(routes) {
  const api = await startMockApi((request, response) => {
    const route = routes[request.url] ?? routes["*"] ?? 404;
    if (typeof route === "function") return route(request, response);
    if (typeof route === "number") return response.writeHead(route).end();
    return typeof route === "string" || Buffer.isBuffer(route) ? response.end(route) : route;
  });
  onTestFinished(api.close);
  return api;
}

const createRedirect = (location) => (_request, response) => response.writeHead(302, { location }).end();

test.each([
  ["an origin that has no home page", "", { "/openapi.json": SPEC }, "/openapi.json"],
  ["an origin whose root returns JSON", "/", { "/": { hello: 1 }, "/v3/api-docs": SPEC }, "/v3/api-docs"],
  ["an origin that is the spec", "/", { "/": SPEC }, "/"],
  ["an app that returns its HTML page for every path", "", { "*": "<html>app", "/api-json": SPEC }, "/api-json"],
  ["a home page in Latin-1", "", { "/": Buffer.from("<p>é", "latin1"), "/swagger.json": SPEC }, "/swagger.json"],
  ["an origin whose other paths require credentials", "", { "*": 401, "/api/schema/": SPEC }, "/api/schema/"],
  [
    "a page at a well-known path",
    "",
    { "/docs": createDocsPage("<script>ui({url: '/s/1'})</script>"), "/s/1": SPEC },
    "/s/1",
  ],
  [
    "a page, in preference to a well-known path",
    "/v2/d",
    { "/v2/d": createDocsPage("url: 's'"), "/v2/s": SPEC, "/openapi.json": OTHER_SPEC },
    "/v2/s",
  ],
  [
    "Redoc",
    "/r",
    { "/r": '<redoc spec-url="/s?format=json&amp;v=2">', "/s?format=json&v=2": SPEC },
    "/s?format=json&v=2",
  ],
  ["an escaped URL", "/d", { "/d": createDocsPage('url: "\\/a\\u002Db"'), "/a-b": SPEC }, "/a-b"],
  ["a URL relative to the page", "/help/", { "/help/": createDocsPage(""), "/help/json": SPEC }, "/help/json"],
  [
    "a script that embeds the spec",
    "/d",
    {
      "/d": createDocsPage('<script src="d/swagger-ui-init.js"></script>'),
      "/d/swagger-ui-init.js": `let options = { "swaggerDoc": ${JSON.stringify(SPEC)}, "customOptions": {} };`,
    },
    "/d",
  ],
  [
    "a viewer's configuration",
    "/ui/",
    {
      "/ui/": createDocsPage('<script src="swagger-initializer.js"></script>'),
      "/ui/swagger-initializer.js": 'ui({ "configUrl": "/config" })',
      "/config": { urls: [{ url: "/group/one" }] },
      "/group/one": SPEC,
    },
    "/group/one",
  ],
])("the spec is discovered from %s", async (_name, startPath, routes, expectedPath) => {
  const { url } = await startService(routes);
  const workspace = createWorkspace();
  const report = await workspace.generate({ spec: url + startPath });
  expect(report).toMatchObject({ title: SPEC.info.title, operations: 2, urlWithheld: false });
  expect(report.config.spec).toBe(url + expectedPath);
  expect(workspace.readJson("pkg/data/manifest.json").servers.main.url.replace(/\/$/, "")).toBe(url);
  expect((await workspace.regenerate({ check: true })).upToDate).toBe(true);
});

test.each([
  ["a page links to it", (other) => ({ "/": createDocsPage(`url: "${other}/openapi.json"`) })],
  ["a page's script is there", (other) => ({ "/": createDocsPage(`<script src="${other}/swagger-ui-init.js">`) })],
  ["the origin redirects there", (other) => ({ "*": createRedirect(`${other}/openapi.json`) })],
])("another origin is not requested when %s", async (_name, routes) => {
  const other = await startService({ "*": SPEC });
  const { url } = await startService(routes(other.url));
  await expect(createWorkspace().generate({ spec: url })).rejects.toThrow(`It points to ${other.url}/`);
  expect(other.requests).toEqual([]);
});

test.each([
  ["a misspelt file", "/openapi-v2.json", {}, /returned 404/],
  ["a misspelt page", "/dcos", {}, /returned 404/],
  ["a file URL that returns a login page", "/v2.json", { "/v2.json": "<html>" }, /HTML or XML page/],
  ["a page whose spec requires credentials", "/d", { "/d": createDocsPage("url: '/s'"), "/s": 403 }, /--spec-header/],
  [
    "a page with several specs",
    "/d",
    { "/d": createDocsPage('urls: [{ url: "/a" }, { url: "/b" }]'), "/a": SPEC, "/b": OTHER_SPEC },
    /several specs.*\/a, .*\/b/,
  ],
])("discovery does not substitute another spec for %s", async (_name, startPath, routes, message) => {
  const { url } = await startService({ ...routes, "/openapi.json": OTHER_SPEC });
  await expect(createWorkspace().generate({ spec: url + startPath })).rejects.toThrow(message);
});

test("discovery reports missing credentials, and succeeds with --spec-header", async () => {
  const requireKey = ({ headers }, response) => (headers["x-key"] === "k" ? SPEC : response.writeHead(401).end());
  const { url } = await startService({ "/swagger.json": requireKey });
  await expect(createWorkspace().generate({ spec: url })).rejects.toThrow("/swagger.json requires credentials");
  expect((await createWorkspace().generate({ spec: url, specHeaders: ["X-Key: k"] })).operations).toBe(2);
});
