import { describe, expect, it } from "vitest";
import {
  createObjectSchema,
  createRequestBody,
  createTestClient,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
} from "../../support/test-client.ts";

const FORM = "application/x-www-form-urlencoded";
const BINARY = { type: "string", format: "binary" };
const BYTES = Uint8Array.from({ length: 256 }, (_, byte) => byte);

/** Returns a function that posts a body to an operation with `schemas`, and returns what the server received. */
async function createBodySender(schemas, contentFields) {
  const { api, getLastRequest } = await createTestClient({
    "call POST /at": { requestBody: createRequestBody(schemas, contentFields) },
  });
  return async (body, options) => {
    await api.call({ body }, options);
    return {
      type: getLastRequest().headers["content-type"],
      text: getLastRequest().body.toString(),
      bytes: getLastRequest().body,
    };
  };
}

describe("request bodies", () => {
  it("sends any JSON value, in the declared +json type", async () => {
    const post = await createBodySender({ "application/vnd.api+json": {} });
    expect(await post("plain")).toMatchObject({ type: "application/vnd.api+json", text: '"plain"' });
    expect((await post(null)).text).toBe("null");
    expect((await post(false)).text).toBe("false");
    expect((await post({ tags: new Set([1]), raw: Buffer.from("hi") })).text).toBe('{"tags":[1],"raw":"aGk="}');
  });

  it("does not serialize JSON text twice", async () => {
    expect((await (await createBodySender({ "application/json": createObjectSchema({}) }))('{"a":1}')).text).toBe(
      '{"a":1}',
    );
    expect((await (await createBodySender({ "application/json": STRING_SCHEMA }))('{"a":1}')).text).toBe(
      '"{\\"a\\":1}"',
    );
  });

  it("uses bracket notation in a form with a deepObject encoding", async () => {
    const post = await createBodySender(
      { [FORM]: createObjectSchema({}) },
      { encoding: { items: { style: "deepObject" }, ids: { explode: false } } },
    );
    const { type, text } = await post({ items: [{ price: "p 1", n: 2 }], ids: [1, 2], more: { a: "+" }, unset: "" });
    expect(type).toBe(FORM);
    expect([...new URLSearchParams(text)]).toEqual([
      ["items[0][price]", "p 1"],
      ["items[0][n]", "2"],
      ["ids", "1,2"],
      ["more[a]", "+"],
      ["unset", ""],
    ]);
  });

  it("otherwise repeats a form's array keys and serializes its objects as JSON", async () => {
    const { text } = await (await createBodySender({ [FORM]: createObjectSchema({}) }))({
      to: ["a", "b"],
      card: { x: 1 },
    });
    expect(decodeURIComponent(text)).toBe('to=a&to=b&card={"x":1}');
  });

  it("encodes multipart files, and each part with its media type", async () => {
    const schema = createObjectSchema({
      files: { type: "array", items: BINARY },
      note: BINARY,
      meta: createObjectSchema({ a: INTEGER_SCHEMA }),
      n: INTEGER_SCHEMA,
    });
    const post = await createBodySender(
      { "multipart/form-data": schema },
      { encoding: { note: { contentType: "text/markdown" } } },
    );
    const files = [
      { name: 'é"\n.bin', type: "image/png", data: BYTES },
      { name: "b.txt", data: "text" },
    ];
    const { type, text, bytes } = await post({ files, note: "# Hi", meta: { a: 1 }, n: 5, tags: ["x", "y"] });
    const form = await new Response(bytes, { headers: { "content-type": type } }).formData();
    const [first, second] = form.getAll("files");
    expect([first.name, first.type, new Uint8Array(await first.arrayBuffer())]).toEqual([
      files[0].name,
      "image/png",
      BYTES,
    ]);
    expect([await second.text(), form.get("note").type, form.get("n"), form.getAll("tags")]).toEqual([
      "text",
      "text/markdown",
      "5",
      ["x", "y"],
    ]);
    expect(text).toContain('name="meta"\r\nContent-Type: application/json\r\n\r\n{"a":1}\r\n');
  });

  it("sends a file as the field file if the spec declares no field name", async () => {
    const { text } = await (await createBodySender({ "multipart/form-data": BINARY }))({ name: "a.txt", data: "b" });
    expect(text).toContain('name="file"; filename="a.txt"');
  });

  it("sends text and bytes unchanged", async () => {
    const post = await createBodySender({
      "application/json": createObjectSchema({}),
      "text/plain": STRING_SCHEMA,
      "application/x-tar": BINARY,
    });
    expect(await post("é\r\n")).toMatchObject({ type: "text/plain", text: "é\r\n" });
    expect(await post(BYTES.subarray(1))).toMatchObject({
      type: "application/x-tar",
      bytes: Buffer.from(BYTES.slice(1)),
    });
    expect(await post({ name: "a.tar", data: BYTES })).toMatchObject({
      type: "application/x-tar",
      bytes: Buffer.from(BYTES),
    });
    expect((await post({ name: "a" })).type).toBe("application/json");
  });

  it("prefers multipart to JSON for a body that contains a file", async () => {
    const post = await createBodySender({
      "application/json": createObjectSchema({}),
      "multipart/form-data": createObjectSchema({ file: BINARY }),
    });
    expect((await post({ file: { name: "a", data: "b" } })).type).toMatch(/^multipart\/form-data; boundary=/);
    expect((await post({ text: "b" })).type).toBe("application/json");
  });

  it("infers the media type from the value for a declared */*", async () => {
    const post = await createBodySender({ "*/*": createObjectSchema({}) });
    expect((await post({})).type).toBe("application/json");
    expect((await post(BYTES)).type).toBe("application/octet-stream");
    expect((await post("words")).type).toBe("text/plain; charset=utf-8");
  });

  it("selects the patch format by the value, unless contentType is set", async () => {
    const types = ["json-patch+json", "strategic-merge-patch+json", "merge-patch+json", "apply-patch+yaml"];
    const post = await createBodySender(
      Object.fromEntries(types.map((type) => [`application/${type}`, createObjectSchema({})])),
    );
    expect((await post({ a: 1 })).type).toBe("application/merge-patch+json");
    expect((await post([{ op: "remove", path: "/a" }])).type).toBe("application/json-patch+json");
    expect((await post("a: 1")).type).toBe("application/apply-patch+yaml");
    const contentType = "application/apply-patch+yaml";
    expect(await post({ a: 1 }, { contentType })).toMatchObject({ type: contentType, text: '{"a":1}' });
    await expect(post({}, { contentType: "a/b\r\nHost: c" })).rejects.toThrow("must be a media type");
  });

  it("serializes an array as JSON lines, and requires text for an unsupported media type", async () => {
    expect((await (await createBodySender({ "application/x-ndjson": {} }))([{ a: 1 }, { a: 2 }])).text).toBe(
      '{"a":1}\n{"a":2}\n',
    );
    await expect((await createBodySender({ "application/xml": createObjectSchema({}) }))({ a: 1 })).rejects.toThrow(
      "must be a string",
    );
  });
});
