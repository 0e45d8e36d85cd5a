import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Redactor } from "../../templates/runtime/redaction/redactor.ts";
import { createTestClient, getRejection, sendMockResponse } from "../support/test-client.ts";

const PLACEHOLDER = "__REDACTED_SECRET__";
const operations = { "read GET /at": {} };

function createRedactor(secret) {
  const redactor = new Redactor();
  redactor.addSecret(secret);
  return redactor;
}

async function readEchoedBody(settings, body, spec?) {
  return (await createTestClient(operations, { respond: () => body, settings, spec })).api.read();
}

describe("a short secret that is not an ordinary word", () => {
  it.each(["otter42", "open!sesame", "xKqPzRw", "k-90817"])(
    "is redacted wherever it is a complete word: %s",
    async (secret) => {
      const createBody = (word) => ({
        echo: word,
        text: `Wrong: ${word}.`,
        link: `/?q=a%20${word}&b=1`,
        lines: `a\n${word}`,
      });
      for (const settings of [{ TOKEN: secret }, { USERNAME: "ines", PASSWORD: secret }]) {
        expect(await readEchoedBody(settings, createBody(secret))).toEqual(createBody(PLACEHOLDER));
      }
    },
  );

  it("is not redacted within a longer word", () => {
    expect(createRedactor("otter42").redact("spotter42 otter421")).toBe("spotter42 otter421");
  });

  it("is a reason to withhold bytes, which an ordinary word is not", () => {
    expect(createRedactor("otter42").containsSecret(Buffer.from("\xff otter42", "latin1"))).toBe(true);
    expect(createRedactor("admin").containsSecret(Buffer.from("\xff password=admin", "latin1"))).toBe(false);
  });

  it("counts as an ordinary word where it is the user's name too", async () => {
    const body = { user: "ines77", password: "ines77" };
    expect(await readEchoedBody({ USERNAME: "ines77", PASSWORD: "ines77" }, body)).toEqual({
      ...body,
      password: PLACEHOLDER,
    });
  });
});

describe("a short secret that is an ordinary word", () => {
  it.each([
    '{"dbPassword": "@"}',
    '{"headers":{"X-Api-Key":["@"]}}',
    '{"name":"api_key","value":"@"}',
    String.raw`{"raw":"{\"client_secret\":\"@\"}"}`,
    '{"url":"/at?access_token=@&page=2","next":"%2Fat%3Ftoken%3D@"}',
    '{"xml":"<Password>@</Password>","header":"Bearer @"}',
    `{"message":"Invalid API key: @. The password '@' is wrong."}`,
  ])("is redacted under the name of a secret: %s", (json) => {
    expect(createRedactor("admin").redactJson(json.replaceAll("@", "admin"))).toBe(json.replaceAll("@", PLACEHOLDER));
  });

  it.each([
    '[{"user":"admin","role":"admin","key":"admin","tags":["password","admin"]}]',
    '{"password_set_by":"admin","token":"admin tools","secret":"admin-2","bypass":"admin"}',
    '{"next_page_token":"admin","text":"Use the password admin gave you"}',
  ])("is not redacted in data: %s", (json) => {
    expect(createRedactor("admin").redactJson(json)).toBe(json);
  });

  it("keeps JSON valid if it occurs as a number", () => {
    expect(JSON.parse(createRedactor("4821").redactJson('{"pin": 4821,"id":4821}'))).toEqual({
      pin: PLACEHOLDER,
      id: 4821,
    });
  });

  it("is redacted under the name that it was sent under, and after its user's name", async () => {
    const spec = {
      components: { securitySchemes: { key: { type: "apiKey", in: "query", name: "appid" } } },
      security: [{ key: [] }],
    };
    const createBody = (word) => ({ appid: word, self: `/at?appid=${word}`, fruit: "mango" });
    expect(await readEchoedBody({ TOKEN: "mango" }, createBody("mango"), spec)).toEqual(createBody(PLACEHOLDER));
    const pair = await readEchoedBody({ USERNAME: "ines", PASSWORD: "mango" }, ["ftp://ines:mango@files", "mango"]);
    expect(pair).toEqual([`ftp://ines:${PLACEHOLDER}@files`, "mango"]);
  });

  it("is redacted in the headers and the message of an error", async () => {
    const handleRequest = (_, response) =>
      sendMockResponse(response, 400, { "x-auth-token": "mango", "x-fruit": "mango" }, { token: "mango" });
    const { api } = await createTestClient(operations, { respond: handleRequest, settings: { TOKEN: "mango" } });
    const { headers, message } = await getRejection(api.read());
    expect([headers["x-auth-token"], headers["x-fruit"]]).toEqual([PLACEHOLDER, "mango"]);
    expect(message).not.toContain("mango");
  });
});

it("redacts the short value of a possibly non-secret header only under that header's name", async () => {
  const settings = { HEADERS: '{"X-Project-Key":"SHOP24","Cookie":"theme=dark01"}' };
  const data = { project: "SHOP24", theme: "dark01" };
  expect(await readEchoedBody(settings, { ...data, "x-project-key": "SHOP24" })).toEqual({
    ...data,
    "x-project-key": PLACEHOLDER,
  });
});

it("still redacts a session cookie while another, short one changes repeatedly", async () => {
  const session = "f00d5eed-9c41-long-session";
  let count = 100;
  const handleRequest = (_, response) => {
    const cookie = count === 100 ? `sid=${session}` : `session_hits=${count}`;
    count++;
    sendMockResponse(response, 200, { "set-cookie": cookie }, [session]);
  };
  const { api } = await createTestClient(operations, { respond: handleRequest });
  for (let read = 0; read < 70; read++) expect(await api.read()).toEqual([PLACEHOLDER]);
});

it("redacts any short password under its name, and keeps the JSON valid", async () => {
  const password = fc.string({ unit: "grapheme-ascii", minLength: 3, maxLength: 11 });
  const property = fc.property(password, (secret) => {
    const json = JSON.stringify({ n: 1, password: secret, list: [secret, true] });
    expect(JSON.parse(createRedactor(secret).redactJson(json))).toMatchObject({
      n: 1,
      password: PLACEHOLDER,
      list: [expect.any(String), true],
    });
  });
  await fc.assert(property, { seed: 3, numRuns: 500 });
});
