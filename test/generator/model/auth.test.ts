import { expect, test } from "vitest";
import { createTestSpec } from "../../support/generate.ts";
import { loadSpecModel } from "../../support/spec-model.ts";

const PATHS = { "/a": { get: {} } };
const loadModel = async (fields, options, paths = PATHS) =>
  (await loadSpecModel(createTestSpec(paths, fields), options)).model;

test.each([
  "api.example.com",
  "example.org",
  "shop.example",
  "api.mycompany.com",
  "yourapp.io",
  "demo.tracker.test",
  "eu-demo.tracker.test",
  "try.tracker.test",
  "petstore3.swagger.io",
])("%s is treated as a placeholder host", async (host) => {
  const { servers } = await loadModel({ servers: [{ url: `https://${host}/v2` }] });
  expect(servers.main.url).toBe("/v2");
});

test.each(["api.democracy.test", "counterexample.test", "api.demo-day.test", "demo.localhost", "retry.tracker.test"])(
  "%s is a real host",
  async (host) => {
    const { servers } = await loadModel({ servers: [{ url: `https://${host}` }] });
    expect(servers.main.url).toBe(`https://${host}`);
  },
);

test("--base-url may name a demo", async () => {
  const { servers } = await loadModel({}, { baseUrl: "https://demo.tracker.test" });
  expect(servers.main.url).toBe("https://demo.tracker.test");
});

test("secondary URLs on the main placeholder host follow BASE_URL, and those on other hosts require a setting", async () => {
  const createPathItem = (url) => ({ get: { servers: [{ url }] } });
  const paths = {
    "/a": createPathItem("https://api.example.com/beta"),
    "/b": createPathItem("https://files.example.com/v1"),
  };
  const flows = {
    clientCredentials: { tokenUrl: "https://api.example.com/oauth/token" },
    password: { tokenUrl: "https://login.example.com/token" },
  };
  const fields = {
    servers: [{ url: "https://api.example.com/v1" }],
    components: { securitySchemes: { oauth: { type: "oauth2", flows } } },
  };
  const { servers, auth } = await loadModel(fields, {}, paths);
  expect(servers.others).toEqual({ BASE_URL_BETA: { url: "/beta" }, BASE_URL_FILES: { url: "https://{host}/v1" } });
  expect(auth.schemes[0].flows).toEqual({
    client_credentials: { tokenUrl: "/oauth/token", scopes: [] },
    password: { scopes: [] },
  });
});

test("a warning about a Swagger 2 scheme has its pointer in the source", async () => {
  const { warnings } = await loadSpecModel({
    swagger: "2.0",
    paths: PATHS,
    securityDefinitions: { key: { type: "apiKey" } },
  });
  expect(warnings).toMatchObject([{ kind: "unsupported-auth", pointer: "/securityDefinitions/key" }]);
});
