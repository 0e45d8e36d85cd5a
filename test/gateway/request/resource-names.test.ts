import { describe, expect, it } from "vitest";
import { createParameter, createTestClient, STRING_SCHEMA } from "../../support/test-client.ts";

const createNameOperation = (parameterFields, schema = STRING_SCHEMA) => ({
  parameters: [createParameter("path", "name", schema, parameterFields)],
});

describe("a resource name", () => {
  it.each([
    [{ allowReserved: true }, STRING_SCHEMA, "/shelves/1/b%3Fc:move"],
    [{ "x-ms-skip-url-encoding": true }, STRING_SCHEMA, "/shelves/1/b%3Fc:move"],
    [{}, { pattern: "^shelves/[^/]+/.+$" }, "/shelves/1/b%3Fc:move"],
    [{}, { pattern: "^[^/]+$" }, "/shelves%2F1%2Fb%3Fc:move"],
    [{}, { pattern: "/^(?!.*/).+$/" }, "/shelves%2F1%2Fb%3Fc:move"],
  ])("with %j and %j is sent as %s", async (parameterFields, schema, url) => {
    const { api, requests } = await createTestClient({
      "move POST /{name}:move": createNameOperation(parameterFields, schema),
    });
    await api.move({ name: "shelves/1/b?c" });
    await api.request({ method: "POST", path: url });
    expect(requests.map((request) => request.url)).toEqual([url, url]);
  });

  it("may start with a slash, and may not contain an encoded dot segment", async () => {
    const { api, getLastRequest } = await createTestClient({
      "locks GET /{name}/locks": createNameOperation({ allowReserved: true }),
    });
    await api.locks({ name: "/groups/a%20b" });
    expect(getLastRequest().url).toBe("/groups/a%20b/locks");
    await expect(api.locks({ name: "a/%2e%2E/b" })).rejects.toThrow('".." segment');
  });

  it("cannot end in the verb of an excluded operation, which leaves other verbs usable", async () => {
    const reserved = createNameOperation({ allowReserved: true });
    const operations = { "edit POST /v1/{name}": reserved, "burn POST /v1/{name}:burn": reserved };
    const first = await createTestClient(operations, { model: { exclude: ["burn"] } });
    await expect(first.api.edit({ name: "shelves/1:burn" })).rejects.toThrow("excluded");
    await first.api.edit({ name: "shelves/1" });
    const second = await createTestClient(operations, { model: { exclude: ["edit"] } });
    await second.api.burn({ name: "shelves/1" });
    expect([first.requests.length, second.requests.length]).toEqual([1, 1]);
  });
});

describe("a path that is a link", () => {
  const operations = {
    "read GET {item}": {},
    "history GET {item}history/": {},
    "keys GET /admin/keys/{id}": {},
    "reset GET /jobs/{id}/reset": { "x-codemode-writes": true },
  };

  it("is followed as a path or a URL, with or without the base URL's path", async () => {
    const { api, requests, url, warnings } = await createTestClient(operations, { base: "/api" });
    for (const item of ["/boxes/a%20b/", "/api/boxes/a%20b/", `${url}/api/boxes/a b/`]) await api.read({ item });
    await api.request({ path: "/api/boxes/a%20b/" });
    expect(requests.splice(0).map((request) => request.url)).toEqual(Array(4).fill("/api/boxes/a%20b/"));
    await api.history({ item: "/boxes/1/" });
    await api.read({ item: "/boxes/?page=2" });
    expect(requests.map((request) => request.url)).toEqual(["/api/boxes/1/history/", "/api/boxes/?page=2"]);
    expect(warnings).toEqual([]);
  });

  it("does not leave the API", async () => {
    const externalApi = await createTestClient(operations);
    const { api, requests, url } = await createTestClient(operations, { base: "/api" });
    for (const item of [
      `${externalApi.url}/api/x`,
      `${externalApi.url.slice(5)}/api/x`,
      `${url}/x`,
      "/a/../../x",
      "/a?_method=PUT",
    ]) {
      await expect(api.read({ item }), item).rejects.toThrow("was not sent");
    }
    expect([requests, externalApi.requests]).toEqual([[], []]);
  });

  it("cannot bypass an exclusion or read-only mode", async () => {
    const model = { exclude: ["keys", "history"] };
    const { api, requests, url } = await createTestClient(operations, {
      model,
      session: { readOnlyReason: "It is read-only." },
    });
    for (const item of ["/admin/keys/1", `${url}/Admin/keys/1/`, "admin%2Fkeys/1", "/boxes/1/history/"]) {
      await expect(api.read({ item }), item).rejects.toThrow("excluded");
    }
    await expect(api.read({ item: "/jobs/1/reset" })).rejects.toThrow("which writes");
    await api.read({ item: "/jobs/1/" });
    expect(requests.map((request) => request.url)).toEqual(["/jobs/1/"]);
  });
});
