import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { zstdCompressSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { createDirectoryWithFiles, createTempDirectory } from "../../support/directories.ts";
import { createTestSpec, runGenerator } from "../../support/generate.ts";
import { findFreePort, startMockApi } from "../../support/mock-api.ts";
import { createOperationWithResponse, loadSpecModel, QUIRKS_DIRECTORY } from "../../support/spec-model.ts";

const SPEC = createTestSpec({ "/a": { get: {} } });

async function startServer(handler) {
  const api = await startMockApi(handler);
  onTestFinished(api.close);
  return api;
}

const sendRedirect = (response, location) => response.writeHead(302, { location }).end();

test("standard input is read, with $refs from the working directory", async () => {
  const cwd = join(QUIRKS_DIRECTORY, "many-files");
  const input = readFileSync(join(cwd, "openapi.yaml"));
  const run = await runGenerator(["--spec", "-", "--out", join(createTempDirectory(), "out"), "--json"], {
    cwd,
    input,
  });
  expect(JSON.parse(run.stdout)).toMatchObject({ operations: 3, warnings: [] });
});

test("an invalid spec exits with code 2 and writes nothing", async () => {
  const out = join(createTempDirectory(), "out");
  const run = await runGenerator(["--spec", join(QUIRKS_DIRECTORY, "no-operations.yaml"), "--out", out]);
  expect([run.exitCode, existsSync(out)]).toEqual([2, false]);
  expect(run.stderr).toContain("no operations");
});

test("a directory resolves to its only top-level document", async () => {
  expect(await loadSpecModel("many-files")).toEqual(await loadSpecModel("many-files/openapi.yaml"));
  const cwd = createDirectoryWithFiles({ "a.json": SPEC, "b.json": SPEC });
  await expect(loadSpecModel(".", { cwd })).rejects.toThrow("several OpenAPI documents: a.json, b.json");
  await expect(loadSpecModel("absent.json", { cwd })).rejects.toThrow("There is no file absent.json");
});

test("a download yields the same operations as the files, and its origin as the server", async () => {
  const api = await startServer(({ url }, response) => response.end(readFileSync(join(QUIRKS_DIRECTORY, url))));
  const downloaded = await loadSpecModel(`${api.url}/many-files/openapi.yaml`);
  expect(downloaded.model).toEqual({
    ...(await loadSpecModel("many-files")).model,
    servers: { main: { url: api.url }, others: {} },
  });
});

test("headers go to the spec's origin, and to no other that a $ref or a redirect names", async () => {
  const otherServer = await startServer(() => ({ type: "string" }));
  const specServer = await startServer(({ url }, response) =>
    url === "/moved.json"
      ? sendRedirect(response, `${otherServer.url}/b.json`)
      : createTestSpec({
          "/a": {
            get: createOperationWithResponse({ $ref: `${otherServer.url}/a.json` }),
            put: createOperationWithResponse({ $ref: "moved.json" }),
          },
        }),
  );
  const { schemas } = await loadSpecModel(`${specServer.url}/spec`, {
    headers: ["X-Key: a:b"],
    allowRefs: [otherServer.url],
  });
  expect(schemas).toEqual({ A: { type: "string" }, Moved: { type: "string" } });
  expect(specServer.requests.map(({ headers }) => headers["x-key"])).toEqual(["a:b", "a:b"]);
  expect(otherServer.requests.map(({ headers }) => headers["x-key"])).toEqual([undefined, undefined]);
});

test("credentials in the URL are sent, and appear nowhere else", async () => {
  const api = await startServer(({ url }, response) =>
    url.startsWith("/spec") ? SPEC : response.writeHead(401).end(),
  );
  const createUrl = (path) => `${api.url.replace("//", "//me:s%40cret@")}${path}?key=hidden`;
  expect(JSON.stringify(await loadSpecModel(createUrl("/spec")))).not.toMatch(/40cret|@cret|hidden/);
  expect(api.requests[0]).toMatchObject({
    url: "/spec?key=hidden",
    headers: { authorization: `Basic ${btoa("me:s@cret")}` },
  });
  await expect(loadSpecModel(createUrl("/private"))).rejects.toThrow(
    `Cannot download ${api.url}/private: the server returned 401; send credentials with --spec-header "Name: value".`,
  );
});

test("a failed download names its cause", async () => {
  const api = await startServer(({ url }, response) => {
    if (url === "/loop") return sendRedirect(response, "/loop");
    response.writeHead(200, { "content-length": 2 ** 30 }).flushHeaders();
  });
  await expect(loadSpecModel(`${api.url}/loop`)).rejects.toThrow("redirects more than 10 times");
  await expect(loadSpecModel(`${api.url}/huge`)).rejects.toThrow("size limit of 256 MB");
  await expect(loadSpecModel(`http://127.0.0.1:${await findFreePort()}/spec`)).rejects.toThrow("ECONNREFUSED");
  await expect(loadSpecModel(api.url, { headers: ["Bearer secret"] })).rejects.toThrow(
    /^--spec-header number 1 is not a header(?!.*secret)/,
  );
});

test("a download is decompressed from zstd", async () => {
  const body = zstdCompressSync(JSON.stringify(SPEC));
  const api = await startServer((_, response) => response.writeHead(200, { "content-encoding": "zstd" }).end(body));
  const { operations } = await loadSpecModel(`${api.url}/openapi.json`);
  expect(Object.values(operations)).toMatchObject([{ path: "/a" }]);
});
