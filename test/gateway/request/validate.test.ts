import { describe, expect, it } from "vitest";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createTestClient,
  getRejection,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  sendMockResponse,
} from "../../support/test-client.ts";

const issue = createObjectSchema(
  {
    id: { ...INTEGER_SCHEMA, readOnly: true },
    title: STRING_SCHEMA,
    state: { anyOf: [{ enum: ["open", "closed"] }, { type: "null" }] },
    weight: { type: "number" },
    parent: INTEGER_SCHEMA,
  },
  { required: ["id", "title"] },
);
const operations = {
  "issues.listForRepo GET /repos/{repo}/issues": {
    parameters: [
      createParameter("query", "per_page", INTEGER_SCHEMA),
      createParameter("query", "sort", { enum: ["age"] }),
    ],
  },
  "issues.create POST /repos/{repo}/issues": {
    requestBody: createRequestBody({ "application/json": { allOf: [issue] } }),
  },
};

describe("an invalid call", () => {
  it.each([
    [
      "a misspelled parameter",
      (api) => api.issues.listForRepo({ repo: "a", perPage: 5 }),
      /Did you mean "per_page".*\n.*listForRepo\(/s,
    ],
    [
      "the same through request",
      (api) => api.request({ path: "/repos/a/issues", query: { perPage: 5 } }),
      /Did you mean "per_page".*\n.*listForRepo\(/s,
    ],
    [
      "a field outside body",
      (api) => api.issues.create({ repo: "a", title: "t" }),
      /inside body: \{ body: \{ title \} \}.*create\(/s,
    ],
    ["a missing path value", (api) => api.issues.create({ body: {} }), /"repo" is missing.*create\(/s],
    ["a positional argument", (api) => api.issues.listForRepo("a"), /must be an object/],
    [
      "a parameter inside body",
      (api) => api.issues.listForRepo({ repo: "a", body: { sort: "age" } }),
      /"sort" is a query parameter/,
    ],
    [
      "an unknown option",
      (api) => api.issues.listForRepo({ repo: "a" }, { sort: "age" }),
      /"sort" is not in its options/,
    ],
    ["an unfilled path", (api) => api.request({ path: "/repos/{repo}/issues" }), /still contains \{repo\}/],
    [
      "a wrong method",
      (api) => api.request({ method: "PUT", path: "/repos/a/issues" }),
      /Nearest: .*api\.issues\.create/,
    ],
    ["a wrong path", (api) => api.request({ path: "/repo/a/issues" }), /Nearest: GET \/repos\/\{repo\}\/issues/],
    [
      "a promise",
      (api) => api.issues.create({ repo: "a", body: { title: Promise.resolve("t") } }),
      /body\.title is a promise/,
    ],
    ["NaN", (api) => api.issues.listForRepo({ repo: "a", per_page: Number.NaN }), /per_page is NaN/],
  ])("is rejected before sending: %s", async (_, call, message) => {
    const { api, requests } = await createTestClient(operations);
    await expect(call(api)).rejects.toThrow(message);
    expect(requests).toEqual([]);
  });
});

describe("arguments that violate their schema", () => {
  const body = { state: "done", titleText: "t", parent: "7" };
  const warnings = [
    "body.title is required",
    'body.state is "done", not one of "open", "closed", null',
    "body.titleText is not a known field (nearest: title)",
    'body.parent should be integer, not "7"',
  ].join("; ");

  it("are sent, with a note", async () => {
    const { api, notes, getLastRequest } = await createTestClient(operations);
    await api.issues.create({ repo: "a", body });
    expect(JSON.parse(getLastRequest().body)).toEqual(body);
    expect(notes).toEqual([`api.issues.create: It was sent. By the spec, ${warnings}.`]);
  });

  it("are listed in the API's error", async () => {
    const { api } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, 422, {}, { message: "No" }),
    });
    const error = await getRejection(api.request({ method: "POST", path: "/repos/a/issues", body }));
    expect(error.message).toMatch(/^api.issues.create \(POST \/repos\/a\/issues\) failed with 422 .*"No"/);
    expect(error.message).toContain(warnings);
  });

  it("get no note if they are valid", async () => {
    const { api, notes } = await createTestClient(operations);
    await api.issues.create({ repo: 1, body: { title: "t", state: null, weight: 1, parent: 2n } });
    await api.issues.listForRepo({ repo: "a", per_page: "5", sort: "age" });
    expect(notes).toEqual([]);
  });
});

describe("integers above 2^53", () => {
  it("are parsed as bigint and sent with every digit", async () => {
    const text =
      '{"id":9007199254740993,"all":[-12345678901234567890,9007199254740991],"text":"x\\":12345678901234567890"}';
    const { api, getLastRequest } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, 200, { "content-type": "application/json" }, text),
    });
    const result = await api.issues.listForRepo({ repo: "a", per_page: "9007199254740993" });
    expect(getLastRequest().url).toBe("/repos/a/issues?per_page=9007199254740993");
    expect(result).toEqual({
      id: 9007199254740993n,
      all: [-12345678901234567890n, 9007199254740991],
      text: 'x":12345678901234567890',
    });
    await api.issues.create({ repo: result.id, body: result });
    expect([getLastRequest().url, `${getLastRequest().body}`]).toEqual(["/repos/9007199254740993/issues", text]);
  });

  it("are rejected as numbers, which have already lost precision", async () => {
    const { api, requests } = await createTestClient(operations);
    const id = 2 ** 53 + 2;
    for (const args of [{ repo: id }, { body: { parent: id } }, { body: { weight: id } }, { body: { other: [id] } }]) {
      await expect(api.issues.create({ repo: "a", ...args })).rejects.toThrow("lost digits");
    }
    await expect(api.request({ path: "/repos/a/issues", query: { per_page: id } })).rejects.toThrow("lost digits");
    expect(requests).toEqual([]);
    await api.issues.create({ repo: "a", body: { weight: 6e18 } });
    expect(requests).toHaveLength(1);
  });
});
