import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { generateTestPackage } from "../support/generate.ts";
import { startKubernetes } from "../support/kubernetes.ts";
import { connectPackage } from "../support/mcp.ts";

const CONFIG_MAPS_PATH = "/api/v1/namespaces/default/configmaps";

let cluster;
let packageDirectory;
let server;
/** The typed methods for config maps, as a program would write them. */
let methods;

beforeAll(async () => {
  cluster = await startKubernetes();
  // Some other operations would make the API server open outbound connections.
  const selectors = ["* /api/v1/namespaces/*/configmaps", "* /api/v1/namespaces/*/configmaps/*"];
  packageDirectory = await generateTestPackage(
    JSON.parse(await cluster.read("/openapi/v2")),
    selectors.flatMap((selector) => ["--include", selector]),
  );
  server = await connectPackage(packageDirectory, {
    BASE_URL: cluster.url,
    TOKEN: cluster.token,
    CA_FILE: cluster.caFile,
    STREAM_MS: 1000,
  });
  const code = `async () => {
    const [collection, item] = Object.keys(spec.paths).sort().map((path) => spec.paths[path]);
    return { list: collection.get.name, create: collection.post.name, patch: item.patch.name };
  }`;
  methods = await server.evaluate(code, "search");
});

afterAll(async () => {
  await server?.close();
  await cluster?.stop();
});

describe("a real kube-apiserver", () => {
  it("is not trusted without its CA", async () => {
    const serverWithoutCa = await connectPackage(packageDirectory, { BASE_URL: cluster.url, TOKEN: cluster.token });
    const { text } = await serverWithoutCa.execute(
      `async () => api.request({ method: "GET", path: "${CONFIG_MAPS_PATH}" })`,
    );
    await serverWithoutCa.close();
    expect(text).toMatch(/self.signed.*TEST_MCP_CA_FILE/);
  });

  it("creates objects, though it declares */*, and patches them by an object or by a list", async () => {
    const code = `async () => {
      const target = { namespace: "default", name: "settings" };
      await api.${methods.create}({ namespace: "default", body: { metadata: { name: "settings" }, data: { a: "1", b: "2" } } });
      await api.${methods.patch}({ ...target, body: { data: { a: null, c: "3" } } });
      return (await api.${methods.patch}({ ...target, body: [{ op: "add", path: "/data/d", value: "4" }] })).data;
    }`;
    expect(await server.evaluate(code)).toEqual({ b: "2", c: "3", d: "4" });
    expect(JSON.parse(await cluster.read(`${CONFIG_MAPS_PATH}/settings`)).data).toEqual({ b: "2", c: "3", d: "4" });
  });

  it("pages by continue", async () => {
    const { text, notes } = await server.execute(`async () => {
      const body = (n) => ({ metadata: { name: "page-" + n, labels: { set: "pages" } } });
      await Promise.all(Array.from({ length: 25 }, (_, n) => api.${methods.create}({ namespace: "default", body: body(n) })));
      const args = { namespace: "default", labelSelector: "set=pages", limit: 7 };
      const all = await paginate(api.${methods.list}, args);
      return [(await api.${methods.list}(args)).items.length, all.length, new Set(all.map((item) => item.metadata.name)).size];
    }`);
    expect(text).toBe("[7,25,25]");
    expect(notes).toEqual(expect.stringContaining("more exist"));
  });

  it("ends a watch at the limit, with the events so far", async () => {
    const { text, notes } = await server.execute(`async () => {
      const watch = (name) => api.${methods.list}({ namespace: "default", watch: true, fieldSelector: "metadata.name=" + name });
      const watches = Promise.all([watch("watched"), watch("absent")]);
      await api.${methods.create}({ namespace: "default", body: { metadata: { name: "watched" } } });
      return (await watches).map((events) => events.map(({ type, object }) => type + " " + object.metadata.name));
    }`);
    expect(text).toEqual('[["ADDED watched"],[]]');
    expect(notes).toEqual(expect.stringMatching(/incomplete.*TEST_MCP_STREAM_MS/));
  });
});
