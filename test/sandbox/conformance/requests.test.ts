// The gateway's tests cover each rule in depth. These check that the rules apply to a program on each engine.
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { $ } from "zx";
import { ENGINES } from "../../support/engines.ts";
import { createTestSpec, generateTestPackage } from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";
import { startMockApi } from "../../support/mock-api.ts";
import { extractSavedId } from "../../support/notes-api.ts";
import {
  createObjectSchema,
  createParameter,
  createPaths,
  createRequestBody,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  sendMockResponse,
} from "../../support/test-client.ts";

const ROWS = '[{"name":"a","sum":88888888888888.88,"kg":2.0,"at":[1.0,1]},{"name":"a","sum":88888888888888.87,"kg":2}]';
const ROW = '{"name":"a","rate":2468.1357913579135791,"fee":4.50,"kg":1.0,"far":1E3}';
const STRING_ARRAY_SCHEMA = { type: "array", items: STRING_SCHEMA };
const OPERATIONS = {
  "rows GET /rows": {
    parameters: [
      createParameter("query", "near", { type: "number" }),
      createParameter("query", "day", { type: "string", format: "date" }),
      createParameter("query", "paging", createObjectSchema({ order: STRING_ARRAY_SCHEMA })),
    ],
  },
  "row GET /row": {},
  "store PUT /row": { requestBody: createRequestBody({ "application/json": {} }) },
  "count PUT /count": {
    requestBody: createRequestBody({ "application/json": createObjectSchema({ kg: INTEGER_SCHEMA }) }),
  },
  "form PUT /form": {
    requestBody: createRequestBody(
      { "application/x-www-form-urlencoded": createObjectSchema({}) },
      { encoding: { by: { style: "deepObject", contentType: "application/json" } } },
    ),
  },
  "wipe DELETE /rows": { parameters: [createParameter("query", "tags", STRING_ARRAY_SCHEMA)] },
  "upload POST /files": {
    requestBody: createRequestBody({ "multipart/form-data": createObjectSchema({ file: { format: "binary" } }) }),
  },
  "follow GET {link}": {
    parameters: [
      createParameter("query", "v", { enum: ["2"] }, { required: true }),
      createParameter("header", "X-Org", STRING_SCHEMA, { required: true }),
      { in: "header", name: "Arg", ...createRequestBody({ "application/json": {} }) },
    ],
  },
  "secrets GET /secrets/{id}": {},
};

let mock;
let packageDirectory;
beforeAll(async () => {
  const responseBodies = {
    "/rows": ROWS,
    "/row": ROW,
    "/rows?near=1": `{"sum":88888888888888.88,"pad":"${"x".repeat(1_100_000)}"}`,
    "/rows?near=2": '{"sum":88888888888888.87}',
    "/rows?near=3": JSON.stringify({
      meta: ["x".repeat(20_000)],
      ok: false,
      error: "quota",
      details: ["x".repeat(20_000)],
    }),
  };
  mock = await startMockApi(({ url }, response) =>
    sendMockResponse(response, 200, { "content-type": "application/json" }, responseBodies[url] ?? "{}"),
  );
  packageDirectory = await generateTestPackage(createTestSpec(createPaths(OPERATIONS)), [
    "--exclude",
    "GET /secrets/**",
  ]);
});
afterAll(() => mock.close());
beforeEach(() => void mock.requests.splice(0));

test("the exported client keeps digits and writes dates too", async () => {
  const script = `
    const { api } = (await import(${JSON.stringify(join(packageDirectory, "runtime/client/index.js"))})).createClient({ BASE_URL: "${mock.url}" });
    await api.store({ body: { ...structuredClone(await api.row()), name: "b" } });
    await api.rows({ day: new Date("2031-03-04") });`;
  await $`${process.execPath} --input-type=module -e ${script}`;
  const [, stored, listed] = mock.requests;
  expect([`${stored.body}`, listed.url]).toEqual([
    '{"name":"b","rate":2468.1357913579135791,"fee":4.5,"kg":1,"far":1000}',
    "/rows?day=2031-03-04",
  ]);
});

describe.each(ENGINES)("on %s", (SANDBOX) => {
  let server;
  beforeAll(async () => {
    const settings = { SANDBOX, BASE_URL: mock.url, ALLOW_UNDECLARED: 1, HEADERS: '{"X-Org":"blue"}' };
    server = await connectPackage(packageDirectory, settings);
  });
  afterAll(() => server.close());
  const runProgram = (code) => server.execute(`async () => { ${code} }`);
  /** Runs a program that must succeed, and returns its last request. */
  const captureRequest = async (code) => {
    const { isError, text } = await runProgram(code);
    expect(isError, text).toBe(false);
    const lastRequest = mock.requests.at(-1);
    return { ...lastRequest, body: `${lastRequest.body}` };
  };

  test.each([
    "rows.map((row) => Object.assign(row, { name: 'b' }))",
    "rows.map((row) => ({ ...row, name: 'b' }))",
    "structuredClone(rows).map(({ name, ...rest }) => ({ name: 'b', ...rest }))",
    "JSON.parse(JSON.stringify(rows).replaceAll('\"a\"', '\"b\"'))",
  ])("numbers keep their digits through %s", async (transformation) => {
    const { body } = await captureRequest(
      `const rows = await api.rows(); await api.store({ body: ${transformation} })`,
    );
    expect(body).toBe(ROWS.replaceAll('"a"', '"b"'));
  });

  test("an extracted number keeps its digits in a body, a query and a form, without affecting other numbers", async () => {
    const captureAfterRead = (code) => captureRequest(`const { rate, fee } = await api.row(); await ${code}`);
    expect((await captureAfterRead("api.store({ body: { cost: rate, fee, n: 1 } })")).body).toBe(
      '{"cost":2468.1357913579135791,"fee":4.5,"n":1}',
    );
    expect((await captureAfterRead("api.rows({ near: rate })")).url).toBe("/rows?near=2468.1357913579135791");
    expect((await captureAfterRead("api.form({ body: { by: { rate } } })")).body).toBe(
      "by%5Brate%5D=2468.1357913579135791",
    );
    expect((await captureAfterRead("api.count({ body: { kg: 3 - 2 } })")).body).toBe('{"kg":1}');
    expect((await captureRequest("await api.store({ body: { fee: 4.5 } })")).body).toBe('{"fee":4.5}');
  });

  test("JSON.rawJSON is written verbatim in a body, a query, a result and JSON.stringify", async () => {
    const raw = 'JSON.rawJSON("1.10")';
    expect((await captureRequest(`await api.store({ body: { fee: ${raw} } })`)).body).toBe('{"fee":1.10}');
    expect((await captureRequest(`await api.rows({ near: ${raw} })`)).url).toBe("/rows?near=1.10");
    expect((await runProgram(`return [${raw}]`)).text).toBe("[1.10]");
    expect((await runProgram(`return JSON.stringify([false, "false", ${raw}])`)).text).toBe('[false,"false",1.10]');
  });

  test("a number that could be either of two literals is rejected", async () => {
    const { text } = await runProgram("const [{ sum }] = await api.rows(); await api.store({ body: { sum } })");
    expect([text, mock.requests.length]).toEqual([expect.stringContaining("returned both"), 1]);
  });

  test("a number from a large response does not take the digits of a later one", async () => {
    const reads = "const old = await api.rows({ near: 1 }); await api.rows({ near: 2 });";
    const { text } = await runProgram(`${reads} await api.store({ body: { sum: old.sum } })`);
    expect([text, mock.requests.length]).toEqual([expect.stringContaining("returned both"), 2]);
  });

  test("an error flag in the middle of a large response is thrown", async () => {
    const { text } = await runProgram("return api.rows({ near: 3 }).catch((error) => [error.name, error.body.error])");
    expect([text, mock.requests.length]).toEqual(['["ApiError","quota"]', 1]);
  });

  test("numbers are returned, logged, truncated and saved with their digits", async () => {
    const result = await runProgram("const row = await api.row(); console.log(typeof row.rate, row.rate); return row");
    expect([result.text, result.notes]).toEqual([ROW, expect.stringContaining("number 2468.1357913579135791")]);
    const truncated = await runProgram(
      "return { ...(await api.row()), rows: Array(2000).fill(await api.rows()).flat() }",
    );
    expect(truncated.text).toContain(`${ROW.slice(0, -1)},"rows":${ROWS.slice(0, -1)}`);
    const { body } = await captureRequest(
      `await api.store({ body: saved("${extractSavedId(truncated.notes)}").rows.slice(-2) })`,
    );
    expect(body).toBe(ROWS);
  });

  test.each([
    ["api.wipe({ tags: [] })", "omit it"],
    ["api.upload({ body: { file: '/home/me/plan.pdf' } })", "{ name, type?, data }"],
    ["api.follow({ link: '/secrets/1' })", "excluded"],
  ])("%s is rejected", async (call, reason) => {
    expect(await runProgram(`await ${call}`)).toMatchObject({ isError: true, text: expect.stringContaining(reason) });
    expect(mock.requests).toEqual([]);
  });

  test("dates, lists in objects and undeclared keys are serialized in the query", async () => {
    const { url } = await captureRequest(
      "await api.rows({ day: new Date('2031-03-04'), paging: { order: ['a', 'b'] }, own: 1 })",
    );
    expect(url).toBe("/rows?day=2031-03-04&order=a&order=b&own=1");
  });

  test("a link keeps its slashes, and values from the spec and the settings are filled in", async () => {
    const { url, headers } = await captureRequest("await api.follow({ link: '/boxes/1/', Arg: { to: 'é' } })");
    expect([url, headers["x-org"], headers.arg]).toEqual(["/boxes/1/?v=2", "blue", '{"to":"\\u00e9"}']);
    expect((await server.search('describe("follow")')).text).toMatch(/v\?:.*"X-Org"\?:/s);
  });

  test("JSON lines, and a file that mentions _method, are sent verbatim", async () => {
    expect((await captureRequest("await api.store({ body: '{}\\n[]\\n' })")).body).toBe("{}\n[]\n");
    const { body } = await captureRequest(`await api.upload({ body: { file: { name: "a", data: '{"_method":1}' } } })`);
    expect(body).toContain('{"_method":1}');
  });
});
