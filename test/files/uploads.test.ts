import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createFileTestClient, parseMultipartRequest, TOKEN } from "../support/files.ts";
import { createProgramContext } from "../support/gateway.ts";
import {
  createObjectSchema,
  createRequestBody,
  sendMockResponse,
  startMockApiForTest,
} from "../support/test-client.ts";

const LARGE = randomBytes(3 * 1024 * 1024);

test("a file is sent as a part, with the name and media type of its path", async () => {
  const { api, files, getLastRequest, notes } = await createFileTestClient(
    { "in/a.pdf": LARGE, empty: "" },
    { settings: { MAX_RESPONSE_MB: 1 } },
  );
  await api.attach({ body: { file: files.open("in/a.pdf"), title: "T" } });
  const form = await parseMultipartRequest(getLastRequest());
  expect([form.get("title"), form.get("file").name, form.get("file").type]).toEqual(["T", "a.pdf", "application/pdf"]);
  expect(Buffer.from(await form.get("file").arrayBuffer()).equals(LARGE)).toBe(true);
  expect(getLastRequest().headers["content-length"]).toBe(String(getLastRequest().body.length));

  await api.attach({ body: { file: { name: "b.png", data: files.open("empty") } } });
  expect((await parseMultipartRequest(getLastRequest())).get("file")).toMatchObject({
    name: "b.png",
    type: "image/png",
    size: 0,
  });
  expect(notes).toEqual([]);
});

test("a file is sent as the body, with the declared media type that matches its name", async () => {
  const operations = {
    "avatar PUT /avatar": { requestBody: createRequestBody({ "image/jpeg": {}, "image/png": {} }) },
  };
  const { api, files, getLastRequest } = await createFileTestClient(
    { "a.png": "png", "n.json": '{"text":"hi"}' },
    { operations },
  );
  const sendFile = async (method, path) => {
    await method({ body: files.open(path) });
    return [getLastRequest().headers["content-type"], String(getLastRequest().body)];
  };
  expect(await sendFile(api.avatar, "a.png")).toEqual(["image/png", "png"]);
  expect(await sendFile(api.store, "a.png")).toEqual(["application/octet-stream", "png"]);
  expect(await sendFile(api.note, "n.json")).toEqual(["application/json", '{"text":"hi"}']);
});

test("a uri field of an operation that also takes JSON is sent a file as multipart", async () => {
  const schema = createObjectSchema({ file: { type: "string", format: "uri" } });
  const requestBody = createRequestBody({ "application/json": schema, "multipart/form-data": schema });
  const { api, files, getLastRequest, notes } = await createFileTestClient(
    { "a.txt": "a" },
    { operations: { "add POST /docs": { requestBody } } },
  );
  await api.add({ body: { file: files.open("a.txt") } });
  expect(await (await parseMultipartRequest(getLastRequest())).get("file").text()).toBe("a");
  expect(notes).toEqual([]);
});

test("a handle fills a base64 field, and is rejected where only its path would be sent", async () => {
  const { api, files, getLastRequest, requests } = await createFileTestClient({
    a: "abc",
    "m.json": '{"_method":"DELETE"}',
  });
  await expect(api.note({ body: { text: files.open("a") } })).rejects.toThrow("files.readText");
  await expect(api.request({ method: "GET", path: "/blob", query: { q: files.open("a") } })).rejects.toThrow(
    "complete body",
  );
  await expect(api.note({ body: { name: "a", data: files.open("a") } })).rejects.toThrow("complete body");
  await expect(api.attach({ body: { file: "./a.pdf" } })).rejects.toThrow("files.open(path)");
  await expect(api.attach({ body: { file: { file: "a" } } })).rejects.toThrow("must be a file");
  await expect(api.note({ body: files.open("m.json") })).rejects.toThrow("override the method");
  expect(requests).toEqual([]);
  await api.note({ body: { scan: files.open("a") } });
  expect(String(getLastRequest().body)).toBe('{"scan":"YWJj"}');
});

test("the entire file is resent after a 429, a 401 and a redirect", async () => {
  const responses = [[429], [401], [307, { location: "/blob?again" }], [204]];
  const { api, files, requests } = await createFileTestClient(
    { a: LARGE },
    {
      respond: (_request, response) => sendMockResponse(response, ...responses.shift()),
      hooks: "export const afterResponse = ({ status }) => ({ retry: status === 401 });",
    },
  );
  await api.store({ body: files.open("a") });
  expect(requests.map(({ body }) => body.equals(LARGE))).toEqual([true, true, true, true]);
});

test("a file that changes, or exceeds the limit, is not sent", async () => {
  const handleRequest = (_request, response) => {
    appendFileSync(join(directory, "a"), "more");
    sendMockResponse(response, 429);
  };
  const { api, files, directory, requests } = await createFileTestClient(
    { a: "a", big: LARGE },
    { respond: handleRequest, settings: { MAX_FILE_MB: 2 } },
  );
  await expect(api.store({ body: files.open("a") })).rejects.toThrow("changed while it was in use");
  await expect(api.store({ body: files.open("big") })).rejects.toThrow("MAX_FILE_MB");
  expect(requests).toHaveLength(1);
});

test("a large file that contains a secret is never sent completely", async () => {
  const { api, files, requests } = await createFileTestClient({
    a: Buffer.concat([LARGE.subarray(5), Buffer.from(TOKEN)]),
  });
  await expect(api.store({ body: files.open("a") })).rejects.toThrow("contains a secret");
  expect(requests).toEqual([]);
});

test("a response that precedes the end of the upload is reported", async () => {
  const server = createServer((_request, response) => sendMockResponse(response, 413, {}, { message: "too big" }));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const settings = { BASE_URL: `http://127.0.0.1:${server.address().port}` };
  const { api, files } = await createFileTestClient({ a: Buffer.alloc(30_000_000) }, { settings });
  await expect(api.store({ body: files.open("a") })).rejects.toMatchObject({ status: 413 });
});

test("a hook signs the real bytes, or fails where the body is too large to buffer", async () => {
  const hooks = `import { createHash } from "node:crypto";
    export function beforeRequest({ url, headers, body }) {
      if (url.pathname === "/blob") headers["x-digest"] = createHash("md5").update(body ?? "").digest("hex");
    }`;
  const half = LARGE.subarray(0, LARGE.length / 2);
  const { api, files, getLastRequest, requests } = await createFileTestClient(
    { half, big: LARGE },
    { hooks, settings: { MAX_RESPONSE_MB: 2 } },
  );
  await expect(api.store({ body: files.open("big") })).rejects.toThrow("request.body cannot be read");
  expect(requests).toEqual([]);
  await api.store({ body: files.open("half") });
  expect(getLastRequest().headers["x-digest"]).toBe(createHash("md5").update(half).digest("hex"));
  await api.attach({ body: { file: files.open("big") } });
  expect((await parseMultipartRequest(getLastRequest())).get("file").size).toBe(LARGE.length);
});

test("an upload to a named origin has no credential, and counts as a write", async () => {
  const store = await startMockApiForTest();
  const settings = { UPLOAD_ORIGINS: store.url, HEADERS: '{"x-tenant":"7"}' };
  const hooks = 'export function beforeRequest({ headers }) { headers["x-hook"] = "1"; }';
  const { api, files, client, session } = await createFileTestClient({ "a.pdf": LARGE }, { settings, hooks });
  const put = { method: "PUT", path: `${store.url}/k?sig=a%2Fb`, body: files.open("a.pdf") };
  await api.request(put);
  await api.request({ method: "POST", path: store.url, body: { file: files.open("a.pdf"), key: "k" } });
  const [first, second] = store.requests;
  expect([first.url, first.headers["content-type"], first.body.equals(LARGE)]).toEqual([
    "/k?sig=a%2Fb",
    "application/pdf",
    true,
  ]);
  expect(Object.keys(first.headers).filter((name) => /^x-|authorization/.test(name))).toEqual([]);
  expect([...(await parseMultipartRequest(second)).keys()]).toEqual(["key", "file"]);
  expect(session.writes[0]).toMatchObject({ method: "PUT", path: `${store.url}/k`, outcome: "done" });

  await expect(createProgramContext(client, { readOnlyReason: "No." }).api.request(put)).rejects.toThrow("It writes");
  const interceptor = { interceptCall: () => ({ body: "intercepted" }) };
  expect(await createProgramContext(client, { interceptor }).api.request(put)).toBe("intercepted");
  for (const method of ["GET", "DELETE"])
    await expect(api.request({ method, path: put.path })).rejects.toThrow("outside");
  expect(store.requests).toHaveLength(2);
});

test("an upload reaches no other origin, even by a redirect", async () => {
  const other = await startMockApiForTest();
  const store = await startMockApiForTest((_request, response) =>
    sendMockResponse(response, 307, { location: other.url }),
  );
  const { api } = await createFileTestClient({}, { settings: { UPLOAD_ORIGINS: store.url } });
  await expect(api.request({ method: "PUT", path: `${other.url}/k`, body: "x" })).rejects.toThrow(
    "TEST_MCP_UPLOAD_ORIGINS",
  );
  await expect(api.request({ method: "PUT", path: `${store.url}/k`, body: "x" })).rejects.toThrow("not followed");
  expect(other.requests).toEqual([]);
  await expect(createFileTestClient({}, { settings: { UPLOAD_ORIGINS: `${store.url}/k` } })).rejects.toThrow(
    "must list origins",
  );
});

test("the API's own origin may accept uploads outside the base path, without FILES", async () => {
  const server = await startMockApiForTest();
  const settings = { FILES: "", BASE_URL: `${server.url}/api`, UPLOAD_ORIGINS: server.url };
  const { api } = await createFileTestClient({}, { settings });
  await api.request({ method: "PUT", path: `${server.url}/bucket/1?signature=s`, body: "text" });
  await api.request({ method: "PUT", path: `${server.url}/api/blob`, body: "text" });
  expect(server.requests.map(({ headers }) => "authorization" in headers)).toEqual([false, true]);
});
