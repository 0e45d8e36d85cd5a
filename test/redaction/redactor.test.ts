import { describe, expect, it } from "vitest";
import {
  createParameter,
  createRequestBody,
  createTestClient,
  getRejection,
  sendMockResponse,
} from "../support/test-client.ts";

const TOKEN = 'se/cr+et="t0ken"&é';
const PLACEHOLDER = "__REDACTED_SECRET__";
const operations = {
  "read GET /at/{id}": { parameters: [createParameter("query", "q")] },
  "write POST /at": { requestBody: createRequestBody({ "application/json": {} }) },
};

describe("a secret that the API echoes", () => {
  it("is redacted however it is escaped", async () => {
    const serialized = JSON.stringify(TOKEN);
    const variants = [
      serialized,
      serialized.replace("/", "\\/").replace("&", "\\u0026").replace("é", "\\u00E9"),
      JSON.stringify(serialized.slice(1, -1)),
      `"${encodeURIComponent(TOKEN)}"`,
      `"${encodeURIComponent(encodeURIComponent(TOKEN)).toLowerCase()}"`,
      `"${TOKEN.replace("&", "&amp;").replaceAll('"', "&#34;")}"`,
    ];
    const handleRequest = (_, response) =>
      sendMockResponse(response, 200, { "content-type": "application/json" }, `[${variants}]`);
    const { api } = await createTestClient(operations, { respond: handleRequest, settings: { TOKEN } });
    expect(await api.read({ id: 1 })).toEqual(variants.map(() => PLACEHOLDER));
  });

  it("is redacted in headers, errors, events and rejected redirects", async () => {
    const token = "a-plain-token-123";
    const responses = {
      error: [401, { "x-echo": token, "set-cookie": "session=1" }, { message: `Bad ${token}` }],
      events: [200, { "content-type": "text/event-stream" }, `data: ${token}\n\n`],
      away: [302, { location: `/${token}` }],
    };
    const { api } = await createTestClient(operations, {
      respond: ({ url }, response) => sendMockResponse(response, ...responses[url.slice(4)]),
      settings: { TOKEN: token },
    });
    const { message, headers, body } = await getRejection(api.read({ id: "error" }));
    expect([headers["x-echo"], headers["set-cookie"], body.message]).toEqual([
      PLACEHOLDER,
      undefined,
      `Bad ${PLACEHOLDER}`,
    ]);
    expect(await api.read({ id: "events" })).toEqual([{ data: PLACEHOLDER }]);
    expect(message + (await getRejection(api.read({ id: "away" }))).message).not.toContain(token);
  });

  it("is redacted for Basic and configured headers, while IDs and short passwords are not", async () => {
    const settings = {
      USERNAME: "AC0123456789abcdef",
      PASSWORD: "open",
      HEADERS: '{"X-Magic":"a-header-secret","X-Account-Id":"account-123456"}',
    };
    const handleRequest = ({ headers }) => [
      headers.authorization,
      headers["x-magic"],
      headers["x-account-id"],
      settings.USERNAME,
      "open",
    ];
    const { api } = await createTestClient(operations, { respond: handleRequest, settings });
    expect(await api.read({ id: 1 })).toEqual([
      `Basic ${PLACEHOLDER}`,
      PLACEHOLDER,
      "account-123456",
      settings.USERNAME,
      "open",
    ]);
  });

  it("cannot be read in partial ranges, while other ranges can", async () => {
    const text = "key=a-plain-token-123;rest";
    const handleRequest = ({ headers }, response) => {
      if (headers.range.includes(","))
        return sendMockResponse(response, 206, { "content-type": "multipart/byteranges" }, text);
      const [start, end] = headers.range.match(/\d+/g).map(Number);
      const chunk = text.slice(start, end + 1);
      const range = `bytes ${start}-${start + chunk.length - 1}/${text.length}`;
      sendMockResponse(response, 206, { "content-type": "text/plain", "content-range": range }, chunk);
    };
    const { api } = await createTestClient(operations, {
      respond: handleRequest,
      settings: { TOKEN: "a-plain-token-123" },
    });
    const read = (range) => api.read({ id: 1 }, { headers: { range: `bytes=${range}` } });
    for (const range of ["0-8", "6-6", "10-25"]) await expect(read(range)).rejects.toThrow("within a secret");
    await expect(read("0-8,9-25")).rejects.toThrow("one at a time");
    expect(await Promise.all(["0-3", "2-21", "21-99"].map(read))).toEqual(["key=", `y=${PLACEHOLDER};`, ";rest"]);
  });

  it("is never overwritten by its placeholder", async () => {
    const { api, requests } = await createTestClient(operations);
    const calls = [
      api.write({ body: { a: [`x${PLACEHOLDER}`] } }),
      api.read({ id: PLACEHOLDER }),
      api.read({ id: 1, q: PLACEHOLDER }),
      api.read({ id: 1 }, { headers: { a: PLACEHOLDER } }),
    ];
    for (const error of await Promise.all(calls.map(getRejection)))
      expect(error.message).toContain(`It contains ${PLACEHOLDER}`);
    expect(requests).toEqual([]);
  });
});
