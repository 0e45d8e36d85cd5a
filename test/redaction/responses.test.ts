import { describe, expect, it } from "vitest";
import { createTestClient, sendMockResponse } from "../support/test-client.ts";

const TOKEN = "kq7-token-9fB2xw41";
const operations = { "read GET /at": {} };

function createClientForBody(type, body, token = TOKEN) {
  const handleRequest = (_, response) => sendMockResponse(response, 200, { "content-type": type }, body);
  return createTestClient(operations, { respond: handleRequest, settings: { TOKEN: token } });
}

describe("bytes that contain a secret", () => {
  it.each([
    ["image/svg+xml", `<svg><text>${TOKEN}</text></svg>`],
    ["message/rfc822", `Authorization: Bearer ${TOKEN}\r\n\r\n`],
    ["application/pdf", Buffer.from(`\xff\x00${TOKEN}`, "latin1")],
    ["application/octet-stream", `["${TOKEN}"]`],
    ["text/plain", Buffer.from(`\xff${TOKEN}`, "latin1")],
    ["text/plain", Buffer.from(TOKEN, "utf16le")],
  ])("are withheld: %s %#", async (type, body) => {
    await expect((await createClientForBody(type, body)).api.read()).rejects.toThrow("withheld");
  });

  it.each([10, 200_000])("cannot be read in ranges of %i bytes, while other ranges can", async (size) => {
    const file = Buffer.concat([Buffer.alloc(size * 2, 0xff), Buffer.from(TOKEN), Buffer.alloc(size * 2, 0xfe)]);
    const handleRequest = ({ headers }, response) => {
      const [start, end] = headers.range.match(/\d+/g).map(Number);
      const chunk = file.subarray(start, end + 1);
      const range = `bytes ${start}-${start + chunk.length - 1}/${file.length}`;
      sendMockResponse(response, 206, { "content-type": "application/zip", "content-range": range }, chunk);
    };
    const { api } = await createTestClient(operations, { respond: handleRequest, settings: { TOKEN } });
    const read = (start) => api.read({}, { headers: { range: `bytes=${start}-${start + size - 1}` } });
    for (const start of [size + 5, size * 2 + 5]) await expect(read(start)).rejects.toThrow("within a secret");
    expect(Buffer.from(await read(size)).equals(Buffer.alloc(size, 0xff))).toBe(true);
  });
});

it("keeps JSON and JSON lines valid if a secret occurs as a number", async () => {
  const digits = "4815162342108777";
  const text = `{"pin":${digits},"next":2}`;
  const expected = { pin: "__REDACTED_SECRET__", next: 2 };
  expect(await (await createClientForBody("application/json", text, digits)).api.read()).toEqual(expected);
  expect(await (await createClientForBody("application/x-ndjson", `${text}\n3`, digits)).api.read()).toEqual([
    expected,
    3,
  ]);
});

it("reads UTF-16 in the byte order of its mark, and so finds a secret in it", async () => {
  const littleEndian = Buffer.from(`\ufeffkey ${TOKEN}`, "utf16le");
  for (const bytes of [littleEndian, Buffer.from(littleEndian).swap16()]) {
    expect(await (await createClientForBody("text/plain; charset=UTF-16", bytes)).api.read()).toBe(
      "key __REDACTED_SECRET__",
    );
  }
});
