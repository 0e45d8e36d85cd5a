import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { $ } from "zx";
import { ENGINES } from "../../support/engines.ts";
import { createTestSpec, generateTestPackage, getPackageBin, prefixSettings } from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";
import { startMockApi } from "../../support/mock-api.ts";
import { createObjectSchema, createPaths, createResponses, STRING_SCHEMA } from "../../support/test-client.ts";

const createRecord = (names, rest) =>
  createObjectSchema(Object.fromEntries(names.split(" ").map((name) => [name, STRING_SCHEMA])), rest);
const CRATE = { $ref: "#/components/schemas/Crate" };
const SCHEMAS = { Crate: { allOf: [createRecord("id"), createRecord("weight origin")] } };
const OPERATIONS = {
  "crate GET /crate": createResponses({ anyOf: [CRATE, { type: "null" }] }),
  "crates GET /crates": createResponses(createObjectSchema({ data: { type: "array", items: CRATE } })),
  "vehicle GET /vehicle": createResponses({ oneOf: [createRecord("id axles plate"), createRecord("id draught")] }),
  "labels GET /labels": createResponses(createRecord("colour", { additionalProperties: STRING_SCHEMA })),
  "driver GET /driver": createResponses(createObjectSchema({ id: STRING_SCHEMA, pin: { writeOnly: true } })),
};
const RENAMED = { id: "1", mass: "9", origin: "Oslo" };

let mock;
let directory;
let responseBody;
beforeAll(async () => {
  mock = await startMockApi(() => responseBody);
  directory = await generateTestPackage(createTestSpec(createPaths(OPERATIONS), { components: { schemas: SCHEMAS } }));
});
afterAll(() => mock.close());

describe.each(ENGINES)("on %s", (engine) => {
  let server;
  beforeAll(async () => {
    server = await connectPackage(directory, { BASE_URL: mock.url, SANDBOX: engine });
  });
  afterAll(() => server.close());

  async function listMismatchNotes(call, body) {
    responseBody = body;
    const { notes = "", text } = await server.execute(`async () => { await ${call}; return "ended" }`);
    expect(text).toBe("ended");
    return notes.split("\n").filter((note) => note.includes("differs from the spec"));
  }

  test.each([
    ["a record", "api.crate()", RENAMED, "body lacks weight and has undeclared mass"],
    ["a full response", "api.crate({}, { full: true })", RENAMED, "body lacks weight"],
    ["api.request", "api.request({ path: '/crate' })", RENAMED, "body lacks weight"],
    ["a large list", "api.crates()", { data: Array(5000).fill(RENAMED) }, "body.data[] lacks weight"],
    ["paginate", "paginate(api.crates)", { data: [RENAMED] }, "body.data[] lacks weight"],
    ["an envelope", "api.crates()", { "all rows": [] }, 'body lacks data and has undeclared "all rows"'],
    ["a union's branch", "api.vehicle()", { id: "1", axles: "2", tag: "x" }, "lacks plate and has undeclared tag"],
    ["repeated calls, once", "Promise.all([api.crate(), api.crate()])", RENAMED, "api.crate"],
  ])("a renamed field is noted for %s", async (_, call, body, expected) => {
    expect(await listMismatchNotes(call, body)).toEqual([expect.stringContaining(expected)]);
  });

  test.each([
    ["a sparse record", "api.crate()", { id: "1" }],
    ["an extra field", "api.crate()", { ...RENAMED, weight: null }],
    ["a field that only some items lack", "api.crates()", { data: [RENAMED, { ...RENAMED, weight: "9" }] }],
    ["the fields of another branch", "api.vehicle()", { id: "1", draught: "2", flag: "NO" }],
    ["the keys of a map", "api.labels()", { size: "L" }],
    ["a write-only field", "api.driver()", { id: "1", shift: "night" }],
  ])("there is no note for %s", async (_, call, body) => {
    expect(await listMismatchNotes(call, body)).toEqual([]);
  });
});

test("a recipe that is run from a shell has the note on standard error", async () => {
  responseBody = RENAMED;
  mkdirSync(join(directory, "recipes"));
  writeFileSync(join(directory, "recipes/weigh.ts"), "export default async () => (await api.crate())?.weight ?? 0;");
  const env = { ...process.env, ...prefixSettings({ BASE_URL: mock.url }) };
  const { stderr } = await $({ quiet: true, env })`${process.execPath} ${getPackageBin(directory)} run weigh`;
  expect(stderr).toContain("lacks weight and has undeclared mass");
});
