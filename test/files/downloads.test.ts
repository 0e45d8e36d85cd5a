import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { createFileTestClient, listEntriesRecursively, TOKEN } from "../support/files.ts";
import { getRejection, sendMockResponse } from "../support/test-client.ts";

const LARGE = randomBytes(12 * 1024 * 1024);
const BYTES = { "content-type": "application/octet-stream" };

test.each([
  [
    "of a stated length",
    (response) => sendMockResponse(response, 200, { "content-length": LARGE.length, connection: "close" }, LARGE),
  ],
  ["in chunks", (response) => sendMockResponse(response, 200, { connection: "close" }, LARGE)],
  [
    "compressed",
    (response) => sendMockResponse(response, 200, { "content-encoding": "gzip" }, gzipSync(LARGE, { level: 1 })),
  ],
  ["ended by closing", ({ socket }) => void socket.end(Buffer.concat([Buffer.from("HTTP/1.0 200 OK\r\n\r\n"), LARGE]))],
])("a large response %s is saved completely, outside the program's limits", async (_name, send) => {
  const onReceived = vi.fn();
  const { api, directory, session } = await createFileTestClient(
    {},
    {
      respond: (_request, response) => send(response),
      settings: { MAX_RESPONSE_MB: 1, MAX_TRANSFER_MB: 1 },
      session: { onReceived },
    },
  );
  expect(await api.fetch({}, { saveTo: "a/b.bin" })).toEqual({ path: "a/b.bin", size: LARGE.length });
  expect(readFileSync(join(directory, "a/b.bin")).equals(LARGE)).toBe(true);
  expect(onReceived).not.toHaveBeenCalled();
  expect(session.transferredFileBytes).toBe(LARGE.length);
});

test("a response is saved byte for byte, under the program's name and never the API's", async () => {
  const body = '{ "id": 12345678901234567890, // not quite JSON';
  const headers = { "content-type": "application/json", "content-disposition": 'attachment; filename="../evil.json"' };
  const { api, directory } = await createFileTestClient(
    {},
    { respond: (_request, response) => sendMockResponse(response, 200, headers, body) },
  );
  const full = await api.report({}, { saveTo: "r.json", full: true });
  expect(full).toMatchObject({ status: 200, body: { path: "r.json", size: body.length } });
  await expect(api.report({}, { saveTo: "out/" })).rejects.toThrow("needs a file's name");
  expect(listEntriesRecursively(directory)).toEqual(["r.json"]);
  expect(readFileSync(join(directory, "r.json"), "utf8")).toBe(body);
});

function sendTruncatedBody(response) {
  response.writeHead(200, { ...BYTES, "content-length": LARGE.length });
  response.write(LARGE.subarray(0, 2_000_000), () => response.destroy());
}

test.each([
  [
    "an error status",
    (response) => sendMockResponse(response, 404, {}, { message: "no such report" }),
    /404.*no such report/,
  ],
  [
    "a login page",
    (response) => sendMockResponse(response, 200, { "content-type": "text/html" }, "<html>Sign in"),
    /HTML page/,
  ],
  ["a 304", (response) => sendMockResponse(response, 304), /nothing to save/],
  ["a job that is still running", (response) => sendMockResponse(response, 202, { location: "/jobs/1" }), /not ready/],
  [
    "an unrequested range",
    (response) => sendMockResponse(response, 206, { ...BYTES, "content-range": "bytes 0-1/9" }, "ab"),
    /part|Range/,
  ],
  ["a broken connection", sendTruncatedBody, /request to .* failed/],
  ["a file that exceeds the limit", (response) => sendMockResponse(response, 200, BYTES, LARGE), /MAX_FILE_MB/],
])("%s leaves no partial file, and preserves the existing file", async (name, send, message) => {
  const settings = { MAX_FILE_MB: name.includes("limit") ? 2 : 20, TIMEOUT_MS: 900 };
  const { api, files, directory, session } = await createFileTestClient(
    { old: "old" },
    { settings, respond: (_, response) => send(response) },
  );
  await expect(api.report({}, { saveTo: "new/file" })).rejects.toThrow(message);
  await expect(api.report({}, { saveTo: "old", overwrite: true })).rejects.toThrow(message);
  expect([listEntriesRecursively(directory), await files.readText("old")]).toEqual([["old"], "old"]);
  expect(session.writes.map(({ outcome }) => outcome)).toEqual(["unsent", "unsent"]);
});

test("a download that is truncated restarts from the first byte", async () => {
  const handleRequest = (_request, response) =>
    requests.length === 1 ? sendTruncatedBody(response) : sendMockResponse(response, 200, BYTES, LARGE);
  const { api, directory, requests } = await createFileTestClient({}, { respond: handleRequest });
  await api.fetch({}, { saveTo: "a" });
  expect(readFileSync(join(directory, "a")).equals(LARGE)).toBe(true);
  expect(listEntriesRecursively(directory)).toEqual(["a"]);
});

test("a cancelled download leaves no partial file", async () => {
  const program = new AbortController();
  const handleRequest = (_request, response) => void response.writeHead(200, BYTES).write(LARGE, () => program.abort());
  const { api, directory } = await createFileTestClient(
    {},
    { respond: handleRequest, session: { signal: program.signal } },
  );
  await expect(api.fetch({}, { saveTo: "a" })).rejects.toThrow("stopped");
  expect(listEntriesRecursively(directory)).toEqual([]);
});

test("an echoed secret is redacted from a small text, and prevents any other body from being saved", async () => {
  let chunks;
  const handleRequest = async (_request, response) => {
    response.writeHead(200, { "content-type": "text/plain" });
    for (const chunk of chunks) await new Promise((resolve) => response.write(chunk, resolve));
    response.end();
  };
  const { api, directory, notes } = await createFileTestClient({}, { respond: handleRequest });
  chunks = [`key=${TOKEN}`];
  await api.fetch({}, { saveTo: "small" });
  expect(readFileSync(join(directory, "small"), "utf8")).toBe("key=__REDACTED_SECRET__");
  expect(notes.join()).toContain("where a secret was");
  for (chunks of [
    [Buffer.from([0xff]), TOKEN],
    [LARGE, TOKEN.slice(0, 9), TOKEN.slice(9), "end"],
  ]) {
    expect((await getRejection(api.fetch({}, { saveTo: "other" }))).message).toContain("contains a secret");
  }
  expect(listEntriesRecursively(directory)).toEqual(["small"]);
});
