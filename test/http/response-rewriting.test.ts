import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createFileTestClient, listEntriesRecursively, TOKEN } from "../support/files.ts";
import { getRejection, sendMockResponse } from "../support/test-client.ts";

const MASK = 'String(response.body).replaceAll("4711", "0")';

function createHookedClient(statement, respond = () => ({ pay: 4711 }), settings = {}) {
  const hooks = `export function afterResponse(response) { ${statement}; }`;
  return createFileTestClient({}, { hooks, respond, settings });
}

test.each([
  `response.body = ${MASK}`,
  `response.body = new TextEncoder().encode(${MASK})`,
  'response.body.write("   0", response.body.indexOf("4711"))',
  `return { body: ${MASK} }`,
  "return { body: { ...JSON.parse(response.body), pay: 0 } }",
])("the program gets the body after: %s", async (statement) => {
  const { api } = await createHookedClient(statement);
  expect(await api.report()).toEqual({ pay: 0 });
});

test.each([
  ["response.body = null", "type Null"],
  ["delete response.body", "type Undefined"],
  ["return { body: Promise.resolve('{}') }", "type Promise"],
  ["response.body.pay = 0", "Cannot add property pay"],
  ["response.status = 404", "changed status from 200"],
])("the call fails after: %s", async (statement, expected) => {
  const { api } = await createHookedClient(statement);
  await expect(api.report()).rejects.toThrow(expected);
});

test("an error has the replaced body", async () => {
  const respond = (_request, response) => sendMockResponse(response, 422, {}, { pay: 4711 });
  const { api } = await createHookedClient(`response.body = ${MASK}`, respond);
  expect((await getRejection(api.report())).body).toEqual({ pay: 0 });
});

test("every page has the replaced body", async () => {
  const respond = ({ url }, response) =>
    sendMockResponse(response, 200, url === "/report" ? { link: '</report?page=2>; rel="next"' } : {}, [`${url} 4711`]);
  const { api, paginate } = await createHookedClient(`response.body = ${MASK}`, respond);
  expect(await paginate(api.report)).toEqual(["/report 0", "/report?page=2 0"]);
});

test("a header that the hook deletes does not reach the program", async () => {
  const respond = (_request, response) => sendMockResponse(response, 200, { "x-pay": "4711" }, {});
  const { api } = await createHookedClient('delete response.headers["x-pay"]', respond);
  expect((await api.report({}, { full: true })).headers).not.toHaveProperty("x-pay");
});

test("a secret in the replaced body is redacted", async () => {
  const { api } = await createHookedClient(`return { body: ["${TOKEN}"] }`);
  expect(await api.report()).toEqual(["__REDACTED_SECRET__"]);
});

test("a string is not decoded with the original body's charset", async () => {
  const respond = (_request, response) =>
    sendMockResponse(response, 200, { "content-type": "text/plain; charset=iso-8859-1" }, "tea");
  const { api } = await createHookedClient('return { body: "café" }', respond);
  expect(await api.report()).toBe("café");
});

test("the call fails if the body of a byte range is replaced", async () => {
  const headers = { "content-type": "text/plain", "content-range": "bytes 0-3/9" };
  const respond = (_request, response) => sendMockResponse(response, 206, headers, "4711");
  const { api } = await createHookedClient(`response.body = ${MASK}`, respond);
  await expect(api.report()).rejects.toThrow("changed the body of a byte range");
});

describe("a download", () => {
  const ROW_COUNT = 400_000;
  const SMALL_LIMIT = { MAX_RESPONSE_MB: 1 };
  const sendRows = (rowCount) => (_request, response) =>
    sendMockResponse(response, 200, { "content-type": "text/csv" }, "4711\n".repeat(rowCount));

  test.each([2, ROW_COUNT])("of %i rows is saved with the replaced body", async (rowCount) => {
    const { api, directory } = await createHookedClient(`response.body = ${MASK}`, sendRows(rowCount));
    await api.report({}, { saveTo: "pay.csv" });
    expect(readFileSync(join(directory, "pay.csv")).equals(Buffer.from("0\n".repeat(rowCount)))).toBe(true);
  });

  test.each([`response.body = ${MASK}`, "JSON.parse(response.body)", 'return { body: "" }'])(
    "that is too large to buffer is not saved after: %s",
    async (statement) => {
      const { api, directory } = await createHookedClient(statement, sendRows(ROW_COUNT), SMALL_LIMIT);
      await expect(api.report({}, { saveTo: "pay.csv" })).rejects.toThrow(/uses the body.*MAX_RESPONSE_MB/);
      expect(listEntriesRecursively(directory)).toEqual([]);
    },
  );

  test("that is too large to buffer is saved if the hook does not use its body", async () => {
    const { api } = await createHookedClient("response.status", sendRows(ROW_COUNT), SMALL_LIMIT);
    expect((await api.report({}, { saveTo: "pay.csv" })).size).toBe(5 * ROW_COUNT);
  });
});
