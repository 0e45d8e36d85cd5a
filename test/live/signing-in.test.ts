import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { readCatalog } from "../../generator/emit/catalog.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "../support/directories.ts";
import { generateTestPackage } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { startFastify, startNest } from "../support/node-apps.ts";
import { ACCOUNT, startDjango, startFastApi } from "../support/python-apps.ts";

describe.each([
  ["FastAPI with a form and a token", startFastApi, "/openapi.json", "POST /token"],
  ["Django REST Framework with a token", startDjango, "/openapi.json", "POST /token"],
  ["Django REST Framework with a session and CSRF", startDjango, "/openapi.json", "POST /auth/login/"],
  ["NestJS with a JWT", startNest, "/api-json", "POST /auth/login"],
  ["Fastify with a session", startFastify, "/documentation/json", "POST /login"],
])("a real service of %s", (_name, startApp, specPath, login) => {
  const account = { USERNAME: ACCOUNT.username, PASSWORD: ACCOUNT.password };
  let app;
  let packageDirectory;

  beforeAll(async () => {
    app = await startApp();
    packageDirectory = await generateTestPackage(app.url + specPath, ["--login", login]);
  });
  afterAll(() => app?.stop());

  async function startServer(settings) {
    const server = await connectPackage(packageDirectory, settings);
    onTestFinished(server.close);
    return server;
  }

  /** Returns the name of the operation under /files with the HTTP method `verb`. */
  function findFilesOperation(verb) {
    const routes = readCatalog((path) => readFileSync(join(packageDirectory, path), "utf8")).getRoutes();
    return routes.values().find(({ method, path }) => method === verb && path.startsWith("/files")).name;
  }

  it("uploads and downloads a file, also after the login has expired", async () => {
    const directory = createTempDirectory();
    const server = await startServer({ ...account, FILES: directory });
    const expireLogin = () => fetch(`${app.url}/expire`);

    for (const [index, name] of ["first.pdf", "second.pdf"].entries()) {
      const bytes = randomBytes(300_000);
      writeFileSync(join(directory, name), bytes);
      const upload = `api.${findFilesOperation("POST")}({ body: { file: files.open("${name}") } })`;
      expect(await server.evaluate(upload)).toEqual({ name, type: "application/pdf", count: index + 1 });
      await expireLogin();
      await server.evaluate(`api.${findFilesOperation("GET")}({ name: "${name}" }, { saveTo: "copy-${name}" })`);
      expect(readFileSync(join(directory, `copy-${name}`)).equals(bytes)).toBe(true);
      await expireLogin();
    }
  });

  it("names the settings to check when the password is wrong", async () => {
    const server = await startServer({ ...account, PASSWORD: "not-the-password" });
    const { text } = await server.execute(`api.${findFilesOperation("GET")}({ name: "first.pdf" })`);
    expect(text).toContain("check TEST_MCP_USERNAME and TEST_MCP_PASSWORD. The password is not tried again");
  });
});

it("signs in at Django's own form with the overlay from docs/signing-in.md", async () => {
  const app = await startDjango();
  onTestFinished(app.stop);
  const [, documented] = /```yaml\n(.*?)```/s.exec(readFileSync(join(REPOSITORY_ROOT, "docs/signing-in.md"), "utf8"));
  const overlay = join(createTempDirectory(), "overlay.yaml");
  writeFileSync(overlay, documented.replace("/accounts/", "/session/"));
  const packageDirectory = await generateTestPackage(`${app.url}/openapi.json`, [
    "--overlay",
    overlay,
    "--login",
    "/session/login/",
  ]);
  const readWithPassword = async (password) => {
    const server = await connectPackage(packageDirectory, { USERNAME: ACCOUNT.username, PASSWORD: password });
    onTestFinished(server.close);
    return (await server.execute('api.request({ path: "/items/1/" })')).text;
  };
  expect(await readWithPassword(ACCOUNT.password)).toContain("item 1");
  expect(await readWithPassword("not-the-password")).toContain("The password is not tried again");
});
