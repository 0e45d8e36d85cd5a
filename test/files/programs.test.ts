import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createDirectoryWithFiles } from "../support/directories.ts";
import { FILE_OPERATIONS, listEntriesRecursively, parseMultipartRequest } from "../support/files.ts";
import { createTestSpec, generateTestPackage, getPackageBin, prefixSettings } from "../support/generate.ts";
import { createBearerHeaders, sendExecuteRequest, startHttpServer } from "../support/http.ts";
import { connectCommand, connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import {
  createObjectSchema,
  createPaths,
  createRequestBody,
  sendMockResponse,
  startMockApiForTest,
} from "../support/test-client.ts";
import { getTypeErrors } from "../support/typecheck.ts";

const BLOB = randomBytes(3 * 1024 * 1024);
const DOCUMENT = createObjectSchema({
  file: { type: "string", format: "uri" },
  site: { type: "string", format: "uri", maxLength: 200 },
});
const OPERATIONS = {
  ...FILE_OPERATIONS,
  "add POST /documents": {
    requestBody: createRequestBody({ "application/json": DOCUMENT, "multipart/form-data": DOCUMENT }),
  },
};
let mock;
let packageDirectory;

beforeAll(async () => {
  mock = await startMockApi(({ method }, response) =>
    method === "GET" ? sendMockResponse(response, 200, {}, BLOB) : {},
  );
  packageDirectory = await generateTestPackage(createTestSpec(createPaths(OPERATIONS)));
});
afterAll(() => mock.close());

const DOWNLOAD = 'api.request({ method: "GET", path: "/blob" }, { saveTo: "a.zip" })';

test("a program uploads a downloaded file, and cannot change the package", async () => {
  const directory = dirname(packageDirectory);
  const server = await connectPackage(packageDirectory, { BASE_URL: mock.url, FILES: directory });
  onTestFinished(server.close);
  const { text, content } = await server.execute(`async () => {
    const saved = await ${DOWNLOAD.replace("a.zip", "nested/a.zip")};
    await api.request({ method: "POST", path: "/attachments", body: { file: files.open(saved.path) } });
    await files.write("nested/b.txt", new TextEncoder().encode("é"));
    return [await files.list("nested"), await files.readText("nested/b.txt")];
  }`);
  const listed = [
    { path: "nested/a.zip", size: BLOB.length },
    { path: "nested/b.txt", size: 2 },
  ];
  expect(JSON.parse(text)).toEqual([listed, "é"]);
  const file = (await parseMultipartRequest(mock.requests.at(-1))).get("file");
  expect([file.type, Buffer.from(await file.arrayBuffer()).equals(BLOB)]).toEqual(["application/zip", true]);
  expect(content.at(-1).text).toContain("b.txt");

  expect((await server.execute('files.write("package/hooks.js", "")')).text).toContain("server's own");
  expect((await server.search("files.list()")).text).toContain("has no files");
  const { tools } = await server.client.listTools();
  const matchingTools = tools.filter(({ description }) => description.includes(JSON.stringify(directory)));
  expect(matchingTools.map(({ name }) => name)).toContain("execute");
  expect(matchingTools.map(({ name }) => name)).not.toContain("search");
});

test("a transfer continues while its program is paused", async () => {
  const directory = createDirectoryWithFiles({});
  let finish;
  const slowApi = await startMockApiForTest((_request, response) => {
    response.write(BLOB);
    finish = () => response.end(BLOB);
  });
  const server = await connectPackage(packageDirectory, { BASE_URL: slowApi.url, FILES: directory, TIMEOUT_MS: 2000 });
  onTestFinished(server.close);
  const [resume] = /async \(\) => resume\("\w+"\)/.exec((await server.execute(DOWNLOAD)).text);
  finish();
  await expect.poll(() => listEntriesRecursively(directory), { timeout: 20_000 }).toEqual(["a.zip"]);
  expect(await server.evaluate(resume)).toEqual({ path: "a.zip", size: 2 * BLOB.length });
});

test("a dry run writes no file, and one approval covers uploads on both sides of a download", async () => {
  const directory = createDirectoryWithFiles({});
  const settings = { BASE_URL: mock.url, FILES: directory, CONFIRM: "writes" };
  const server = await connectPackage(packageDirectory, settings, { capabilities: { elicitation: { form: {} } } });
  onTestFinished(server.close);
  const approvalRequests = [];
  server.client.setRequestHandler("elicitation/create", ({ params }) => {
    approvalRequests.push(params.message);
    return { action: "accept", content: { approve: true } };
  });
  const code = `async () => {
    const upload = (path) => api.request({ method: "PUT", path: "/blob", body: files.open(path) });
    await files.write("first.txt", "first");
    await upload("first.txt");
    await upload((await ${DOWNLOAD}).path);
  }`;
  const dryRunResult = await server.client.callTool({ name: "execute", arguments: { code, dryRun: true } });
  expect(dryRunResult.content.map(({ text }) => text).join()).toContain("FILE a.zip");
  expect(listEntriesRecursively(directory)).toEqual([]);

  expect((await server.execute(code)).isError).toBe(false);
  expect(approvalRequests).toEqual([expect.stringContaining("first.txt")]);
  expect(mock.requests.at(-1).body.equals(BLOB)).toBe(true);
});

test("a file that changes after approval is not uploaded without a new approval", async () => {
  const directory = createDirectoryWithFiles({ "a.txt": "public" });
  const settings = { BASE_URL: mock.url, FILES: directory, CONFIRM: "writes" };
  const server = await connectPackage(packageDirectory, settings, { capabilities: { elicitation: { form: {} } } });
  onTestFinished(server.close);
  const decisions = [true, false];
  server.client.setRequestHandler("elicitation/create", () => {
    writeFileSync(join(directory, "a.txt"), "private now");
    return { action: "accept", content: { approve: decisions.shift() } };
  });
  mock.requests.length = 0;
  const { text } = await server.execute(`await api.request({ method: "PUT", path: "/blob", body: "first" });
    await api.request({ method: "PUT", path: "/blob", body: files.open("a.txt") })`);
  expect(text).toContain("A person declined");
  expect(mock.requests.map(({ body }) => String(body))).toEqual(["first"]);
});

test("a dry run sees the files that it would write, and reports when it relies on a download's size", async () => {
  const server = await connectPackage(packageDirectory, {
    BASE_URL: mock.url,
    FILES: createDirectoryWithFiles({ "m.txt": "m" }),
  });
  onTestFinished(server.close);
  const executeDryRun = (code) => server.callTool("execute", { code, dryRun: true });
  const listed = await executeDryRun(`await files.write("z/deep.txt", ""); await files.write("b.txt", "bb");
    await api.request({ method: "PUT", path: "/blob", body: "x" }); return files.list()`);
  expect(JSON.parse(listed.text)).toEqual([
    { path: "b.txt", size: 2 },
    { path: "m.txt", size: 1 },
    { path: "z/", size: 0 },
  ]);
  expect(listed.notes).toMatch(/:\nPUT .*\nFILE z.deep.txt\nFILE b.txt\nAny value/);
  expect((await executeDryRun(`(await ${DOWNLOAD}).size > 0`)).notes).toContain("may be incomplete");
  expect((await executeDryRun(`(await ${DOWNLOAD}).path`)).notes).not.toContain("incomplete");
});

test("a name with accents is found, and is not duplicated, in any Unicode normalization form", async () => {
  const directory = createDirectoryWithFiles({ [`Été/${"résumé.txt".normalize("NFD")}`]: "mine" });
  const server = await connectPackage(packageDirectory, { BASE_URL: mock.url, FILES: directory });
  onTestFinished(server.close);
  expect((await server.execute('files.readText("Été/résumé.txt")')).text).toBe("mine");
  expect((await server.execute('files.write("Été/résumé.txt", "")')).text).toContain("exists already");
});

test("a full disk leaves no partial file", async () => {
  const directory = createDirectoryWithFiles({});
  const server = await connectCommand({
    command: "sh",
    args: ["-c", 'ulimit -f 1024 && exec "$@"', "sh", process.execPath, getPackageBin(packageDirectory)],
    env: prefixSettings({ BASE_URL: mock.url, FILES: directory }),
  });
  onTestFinished(server.close);
  expect((await server.execute(DOWNLOAD)).text).toContain("was not saved");
  expect((await server.execute('files.write("b", "x".repeat(2e6))')).text).toContain("was not saved");
  expect(listEntriesRecursively(directory)).toEqual([]);
});

test("HTTP callers keep their own files, even when the list of tokens is reordered", async () => {
  const [ann, bob] = ["ann-0123456789abcdef", "bob-0123456789abcdef"];
  const settings = { BASE_URL: mock.url, FILES: createDirectoryWithFiles({}) };
  for (const tokens of [`${ann},${bob}`, `${bob},${ann}`]) {
    const server = await startHttpServer(packageDirectory, { ...settings, HTTP_TOKEN: tokens });
    onTestFinished(server.stop);
    if (tokens.startsWith(ann))
      await sendExecuteRequest(server.url, 'files.write("a.txt", "from Ann")', createBearerHeaders(ann));
    expect((await sendExecuteRequest(server.url, 'files.readText("a.txt")', createBearerHeaders(ann))).text).toContain(
      "from Ann",
    );
    expect((await sendExecuteRequest(server.url, "files.list()", createBearerHeaders(bob))).text).toBe("[]");
  }
});

test("the exported client moves files, and its types allow what it does", async () => {
  const directory = createDirectoryWithFiles({});
  const { exports } = JSON.parse(readFileSync(join(packageDirectory, "package.json"), "utf8"));
  const { createClient } = await import(join(packageDirectory, exports["./client"].default));
  const { api, files } = createClient({ BASE_URL: mock.url, FILES: directory });
  await api.request({ method: "GET", path: "/blob" }, { saveTo: "a" });
  await api.request({ method: "PUT", path: "/blob", body: files.open("a") });
  expect(mock.requests.at(-1).body.equals(BLOB)).toBe(true);

  const program = join(packageDirectory, "use.ts");
  writeFileSync(
    program,
    `import { api, files } from "./api.js";
    const saved: files.FileInfo = await api.fetch({}, { saveTo: "a", overwrite: true });
    const file = files.open(saved.path);
    await api.store({ body: file });
    await api.attach({ body: { file: { name: "b", data: file } } });
    await api.add({ body: { file, site: "https://example.com" } });
    // @ts-expect-error
    await api.add({ body: { site: file } });`,
  );
  expect(await getTypeErrors(program)).toBe("");
});
