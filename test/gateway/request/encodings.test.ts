import { describe, expect, it } from "vitest";
import { createObjectSchema, createRequestBody, createTestClient, STRING_SCHEMA } from "../../support/test-client.ts";

const FORM = "application/x-www-form-urlencoded";
const MULTIPART = "multipart/form-data";
const JSON_TYPE = "application/json";
const BINARY = { type: "string", format: "binary" };

/** Returns a function that posts a body and returns what the server received, with `B` for the boundary and `|` for CRLF. */
async function createBodySender(mediaType, schema, contentFields = {}, openapi = "3.2.0") {
  const requestBody = createRequestBody({ [mediaType]: schema }, contentFields);
  const { api, getLastRequest } = await createTestClient({ "call POST /at": { requestBody } }, { spec: { openapi } });
  const normalizeText = (text) => `${text}`.replace(/codemode-[\da-f-]{36}/g, "B").replaceAll("\r\n", "|");
  return async (body, options) => {
    await api.call({ body }, options);
    return {
      type: normalizeText(getLastRequest().headers["content-type"]),
      text: normalizeText(getLastRequest().body),
    };
  };
}

describe("a string passed as a file", () => {
  const paths = [
    "/srv/out/q3.pdf",
    "./a",
    "~/My Files/a b",
    "C:\\data\\a.xlsx",
    "scan.png",
    "Q3 plan.docx",
    "file:///a",
  ];

  it("is rejected if it is a path, in a part or as the entire body", async () => {
    const postPart = await createBodySender(MULTIPART, createObjectSchema({ docs: { type: "array", items: BINARY } }));
    const postBody = await createBodySender("application/octet-stream", BINARY);
    for (const path of paths) {
      await expect(postPart({ docs: [path] }), path).rejects.toThrow("{ name, type?, data }");
      await expect(postBody(path), path).rejects.toThrow("{ name, type?, data }");
    }
    await expect(postPart({ docs: [{ path: "/a.pdf" }] })).rejects.toThrow("must be a file");
  });

  it("is sent if it is content, is passed as data, or matches a string alternative in the schema", async () => {
    const post = await createBodySender(
      MULTIPART,
      createObjectSchema({ doc: BINARY, photo: { oneOf: [BINARY, STRING_SCHEMA] } }),
    );
    for (const doc of ["a,b\n1,2", "See you soon.", "3.14", "/* none */", "hello"]) {
      expect((await post({ doc })).text).toContain(`||${doc}|`);
    }
    expect((await post({ doc: { name: "list.txt", data: "/etc/a.conf" } })).text).toContain("||/etc/a.conf|");
    expect((await post({ photo: "cat.png" })).text).toContain('name="photo"||cat.png|');
  });
});

describe("a method override", () => {
  it("is ignored in an uploaded file and in nested JSON", async () => {
    const data = '{"_method": "PUT"}\nContent-Disposition: form-data; name="_method"';
    expect(
      (await (await createBodySender(MULTIPART, createObjectSchema({ f: BINARY })))({ f: { name: "a", data } })).text,
    ).toContain(data);
    const nested = '{"form":{"_method":"PUT"}}';
    expect((await (await createBodySender(JSON_TYPE, createObjectSchema({})))(nested)).text).toBe(nested);
  });

  it("is rejected as a field in every body representation", async () => {
    const [postMultipart, postJson] = [
      await createBodySender(MULTIPART, createObjectSchema({})),
      await createBodySender(JSON_TYPE, BINARY),
    ];
    const rawBody = "--x\r\nContent-Disposition: form-data;\r\n name=_method\r\n\r\nPUT\r\n--x--";
    await expect(postMultipart({ _method: "PUT" })).rejects.toThrow("override");
    await expect(postMultipart(rawBody, { contentType: `${MULTIPART}; boundary=x` })).rejects.toThrow("override");
    await expect(postJson('{"\\u005fmethod":"PUT"}')).rejects.toThrow("override");
    await expect(postJson({ name: "a.json", data: '{"_method":"PUT"}' })).rejects.toThrow("override");
  });
});

describe("a sequence of JSON values", () => {
  it("is sent unchanged if JSON is declared", async () => {
    const lines = '{"op":1}\r\n[2]\n\n';
    expect((await (await createBodySender(JSON_TYPE, { type: "array" }))(lines)).text).toBe('{"op":1}|[2]\n\n');
    expect((await (await createBodySender(JSON_TYPE, STRING_SCHEMA))("{a}\n{b}")).text).toBe('"{a}\\n{b}"');
  });

  it("has record separators in a JSON text sequence", async () => {
    expect((await (await createBodySender("application/json-seq", {}))([{ a: 1 }, 2])).text).toBe(
      '\x1e{"a":1}\n\x1e2\n',
    );
  });
});

describe("the Encoding Object", () => {
  it("prefers an explicit style to contentType", async () => {
    const encoding = { a: { style: "deepObject", contentType: JSON_TYPE }, b: { contentType: JSON_TYPE } };
    const { text } = await (await createBodySender(FORM, createObjectSchema({}), { encoding }))({
      a: { x: 1 },
      b: { x: 1 },
    });
    expect(decodeURIComponent(text)).toBe('a[x]=1&b={"x":1}');
  });

  it("explodes an object into parts since OpenAPI 3.1", async () => {
    const post = async (version) =>
      (
        await (
          await createBodySender(MULTIPART, createObjectSchema({}), { encoding: { at: { explode: true } } }, version)
        )({ at: { x: "1 2" } })
      ).text;
    expect(await post("3.1.0")).toBe('--B|Content-Disposition: form-data; name="x"||1 2|--B--|');
    expect(await post("3.0.3")).toContain('name="at"|Content-Type: application/json||{"x":"1 2"}');
  });

  it("applies to each item of a list since OpenAPI 3.2", async () => {
    const encoding = { a: { contentType: JSON_TYPE } };
    const post = async (version) =>
      (await (await createBodySender(FORM, createObjectSchema({}), { encoding }, version))({ a: [1, 2] })).text;
    expect([await post("3.2.0"), decodeURIComponent(await post("3.1.0"))]).toEqual(["a=1&a=2", "a=[1,2]"]);
  });

  it("uses a part's contentMediaType, unless contentType is set", async () => {
    const png = { contentMediaType: "image/png" };
    const schema = createObjectSchema({ a: png, b: png, c: { type: "string", contentMediaType: "text/csv" } });
    const post = await createBodySender(MULTIPART, schema, { encoding: { b: { contentType: "image/gif" } } });
    const { text } = await post({ a: Uint8Array.of(65), b: Uint8Array.of(66), c: "x" });
    expect(text.match(/(?<=Content-Type: )[^|]*/g)).toEqual(["text/csv", "image/png", "image/gif"]);
  });

  it("applies to an entire query string", async () => {
    const content = createRequestBody({ [FORM]: createObjectSchema({}) }, { encoding: { ids: { explode: false } } });
    const parameters = [{ in: "querystring", name: "all", ...content }];
    const { api, getLastRequest } = await createTestClient(
      { "call GET /at": { parameters } },
      { spec: { openapi: "3.2.0" } },
    );
    await api.call({ all: { ids: [1, 2] } });
    expect(getLastRequest().url).toBe("/at?ids=1,2");
  });

  it("encodes an array as ordered parts, and adds the root's type to multipart/related", async () => {
    const contentFields = {
      prefixEncoding: [{}, { contentType: "multipart/mixed", itemEncoding: { contentType: "text/csv" } }],
      itemEncoding: { contentType: "audio/ogg", headers: { "Content-ID": { schema: { const: "<s>" } } } },
    };
    const post = await createBodySender("multipart/related", { type: "array" }, contentFields);
    expect(await post([{ a: 1 }, ["x"], Uint8Array.of(65)])).toEqual({
      type: 'multipart/related; type="application/json"; boundary=B',
      text: [
        '--B|Content-Type: application/json||{"a":1}|',
        "--B|Content-Type: multipart/mixed; boundary=B||--B|Content-Type: text/csv||x|--B--||",
        "--B|Content-Type: audio/ogg|content-id: <s>||A|--B--|",
      ].join(""),
    });
    const postWithRootType = await createBodySender('multipart/related; type="text/html"', { type: "array" });
    expect((await postWithRootType(["x"])).type).toBe('multipart/related; type="text/html"; boundary=B');
  });

  it("reads the names of positional form parts from their headers", async () => {
    const headers = { "Content-Disposition": { schema: { const: 'form-data; name="first"' } } };
    const post = await createBodySender(MULTIPART, { type: "array" }, { prefixEncoding: [{ headers }] });
    expect((await post(["x"])).text).toBe('--B|Content-Disposition: form-data; name="first"||x|--B--|');
    await expect(post(["x", "y"])).rejects.toThrow("must be an object");
  });
});

it("requires no tag for a discriminator's default branch", async () => {
  const createRef = (name) => ({ $ref: `#/components/schemas/${name}` });
  const discriminator = { propertyName: "kind", defaultMapping: "Other" };
  const schemas = {
    Bus: createObjectSchema({ kind: STRING_SCHEMA }),
    Other: createObjectSchema({ kind: STRING_SCHEMA }),
  };
  const requestBody = createRequestBody({
    [JSON_TYPE]: { oneOf: [createRef("Bus"), createRef("Other")], discriminator },
  });
  const { catalog } = await createTestClient(
    { "call POST /at": { requestBody } },
    { spec: { openapi: "3.2.0", components: { schemas } } },
  );
  expect(catalog.getOperations().get("call").body.contents[0].schema.discriminator.mapping).toEqual({
    Bus: createRef("Bus").$ref,
  });
});
