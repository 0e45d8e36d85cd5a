import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { $ } from "zx";
import { readCatalog } from "../../generator/emit/catalog.ts";
import { generateTestPackage, getPackageBin, prefixSettings } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { ACCOUNT, startDjango, startFastApi, startReverseProxy } from "../support/python-apps.ts";

const IDS = Array.from({ length: 47 }, (_, n) => n + 1);

describe.each([
  ["FastAPI", startFastApi, ""],
  ["Django REST Framework", startDjango, "Token "],
])("a real %s service", (framework, startApp, prefix) => {
  let app;
  let proxy;
  let packageDirectory;
  let token;

  beforeAll(async () => {
    app = await startApp();
    proxy = await startReverseProxy(app.url);
    packageDirectory = await generateTestPackage(`${app.url}/openapi.json`);
    const { username, password } = ACCOUNT;
    const login = await fetch(`${app.url}/token`, {
      method: "POST",
      body: new URLSearchParams({ username, password }),
    });
    const tokenResponse = await login.json();
    token = tokenResponse.access_token ?? tokenResponse.token;
  });
  afterAll(() => Promise.all([app?.stop(), proxy?.stop()]));

  describe.each(["directly", "behind nginx"])("called %s", (route) => {
    let server;
    let baseUrl;
    /** The methods of `api`, by their method and path. */
    let methods;

    beforeAll(async () => {
      baseUrl = route === "directly" ? app.url : proxy.url;
      server = await connectPackage(packageDirectory, { BASE_URL: baseUrl, TOKEN: prefix + token });
      const operations = readCatalog((path) => readFileSync(`${packageDirectory}/${path}`, "utf8"))
        .getOperations()
        .values();
      methods = Object.fromEntries(operations.map(({ method, path, name }) => [`${method} ${path}`, `api.${name}`]));
    });
    afterAll(() => server?.close());

    it.each(["/items/", "/numbered/", "/cursored/"])("returns all of %s, and notes a single page", async (path) => {
      const list = methods[`GET ${path}`];
      expect(await server.evaluate(`async () => (await paginate(${list})).map(({ id }) => id)`)).toEqual(IDS);
      expect((await server.execute(`async () => { await ${list}() }`)).notes).toContain("returned one page: 10 items");
    });

    it("follows the redirect to a trailing slash on every page", async () => {
      expect(
        await server.evaluate(`async () => (await paginate(${methods["GET /items"]})).map(({ id }) => id)`),
      ).toEqual(IDS);
    });

    it("writes a decimal back with its digits", async () => {
      await server.evaluate(`async () => {
        const item = await ${methods["GET /items/{id}/"]}({ id: 3 });
        return ${methods["PUT /items/{id}/"]}({ id: 3, body: { name: "${route}", price: item.price } });
      }`);
      const stored = await fetch(`${app.url}/items/3/`, { headers: { authorization: (prefix || "Bearer ") + token } });
      expect(await stored.json()).toEqual({ id: 3, name: route, price: "123456789.123456789012" });
    });

    // Django REST Framework has no list filter of its own.
    it.runIf(framework === "FastAPI")("rejects an empty filter instead of omitting it", async () => {
      const list = methods["GET /items/"];
      expect(await server.evaluate(`async () => (await ${list}({ ids: [2, 5] })).map(({ id }) => id)`)).toEqual([2, 5]);
      const { text, isError } = await server.execute(`async () => ${list}({ ids: [] })`);
      expect(isError).toBe(true);
      expect(text).toEqual(expect.stringMatching(/empty/));
    });

    it("reports a failed write that nothing awaited", async () => {
      const { text, notes } = await server.execute(`async () => {
        ["a", ""].map(async (name) => { await ${methods["PUT /items/{id}/"]}({ id: 5, body: { name, price: "1" } }) });
        return "renamed";
      }`);
      expect(`${text}\n${notes}`).toMatch(framework === "FastAPI" ? /\b422\b/ : /\b400\b/);
    });

    it("passes doctor only with the right key", async () => {
      const runDoctor = (key) => {
        const env = prefixSettings({ BASE_URL: baseUrl, TOKEN: prefix + key });
        return $({ nothrow: true, quiet: true, env })`${process.execPath} ${getPackageBin(packageDirectory)} doctor`
          .exitCode;
      };
      expect(await Promise.all([runDoctor(token), runDoctor("0".repeat(40))])).toEqual([0, 1]);
    });
  });
});
