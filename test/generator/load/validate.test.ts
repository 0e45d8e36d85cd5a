import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { loadSpec } from "../../../generator/load/load.ts";
import { findViolations } from "../../../generator/load/validate.ts";
import { createDirectoryWithFiles } from "../../support/directories.ts";
import { startMockApi } from "../../support/mock-api.ts";
import { createWorkspace } from "../../support/workspace.ts";

const info = { title: "Test", version: "1" };
const responses = { 200: { description: "" } };
const createOperation = (schema) => ({ responses: { 200: { description: "", content: { "a/b": { schema } } } } });
const createV3Spec = (get, rest = {}) => ({ openapi: "3.0.3", info, paths: { "/a": { get } }, ...rest });

async function listViolations(spec, otherFiles = {}) {
  const cwd = createDirectoryWithFiles({ "spec.json": spec, ...otherFiles });
  const violations = await findViolations(await loadSpec("spec.json", { cwd }, () => {}));
  return violations.map(({ pointer, message }) => `${pointer} ${message}`);
}

test.each([
  ["Swagger 2.0", { swagger: "2.0", info, paths: { "/a": { get: { responses } } } }],
  ["a later patch of 3.0", createV3Spec({ responses }, { openapi: "3.0.9" })],
  ["3.1 with only components", { openapi: "3.1.0", info, components: {} }],
  ["a $ref in an example", createV3Spec(createOperation({ type: "object", example: { $ref: "#/nowhere" } }))],
  [
    "a schema that refers to itself",
    createV3Spec(createOperation({ $ref: "#/components/schemas/A" }), {
      components: { schemas: { A: { items: { $ref: "#/components/schemas/A" } } } },
    }),
  ],
])("%s is valid", async (_, spec) => {
  expect(await listViolations(spec)).toEqual([]);
});

test("every violation is listed once, at its own pointer", async () => {
  const shared = { $ref: "#/components/schemas/A" };
  const get = { ...createOperation({ allOf: [shared, shared] }), colour: "red" };
  const rest = { info: { version: 1 }, components: { schemas: { A: { properties: { b: { type: "int" } } } } } };
  expect(await listViolations(createV3Spec(get, rest))).toEqual([
    "/info/version must be string",
    "/info must have required property 'title'",
    '/paths/~1a/get must not have the property "colour"',
    expect.stringMatching(/^\/components\/schemas\/A\/properties\/b\/type must be .*"integer"/),
  ]);
});

test("a parameter that matches no variant is one violation", async () => {
  const parameters = [{ name: "q", in: "body", schema: {} }];
  expect(await listViolations(createV3Spec({ responses, parameters }))).toEqual([
    expect.stringMatching(/^\/paths\/~1a\/get\/parameters\/0 matches none .*in must be "query"/),
  ]);
});

test("a violation in another file has that file's pointer", async () => {
  const spec = createV3Spec(
    createOperation({ anyOf: [{ $ref: "b.json#/B" }, { $ref: "b.json#/B" }, { $ref: "#/gone" }] }),
  );
  const B = { required: true, items: { $ref: "#/B" } };
  expect(await listViolations(spec, { "b.json": { B } })).toEqual([
    expect.stringMatching(/schema\/anyOf\/2 The \$ref "#\/gone" cannot be resolved/),
    "b.json#/B/required must be array",
  ]);
});

test("Swagger 2.0 is also checked against the rules that its schema cannot express", async () => {
  expect(await listViolations({ swagger: "2.0", info, paths: { "/a/{id}": { get: { responses } } } })).toEqual([
    expect.stringMatching(/^\/paths\/~1a~1\{id\}\/get .*missing path parameter/),
  ]);
});

test("a file or a host that a $ref may not read is reported and not read", async () => {
  const host = await startMockApi();
  onTestFinished(host.close);
  const outside = `${createDirectoryWithFiles({ "c.json": { type: "private-text" } })}/c.json`;
  const violations = await listViolations(
    createV3Spec(createOperation({ anyOf: [{ $ref: `${host.url}/b.json` }, { $ref: outside }] })),
  );
  expect(violations).toEqual(Array(2).fill(expect.stringContaining("is not read without --allow-ref")));
  expect(host.requests).toEqual([]);
});

test.each([
  ["a valid spec", createV3Spec({ responses }), 0, "is valid"],
  ["a violation", createV3Spec({}), 1, "1 violation:\n  /paths/~1a/get\n    must have required property 'responses'"],
  ["a missing version", { info, paths: {} }, 1, "must have 'openapi'"],
  ["an unsupported version", createV3Spec({ responses }, { openapi: "3.2.0" }), 2, "It was not validated"],
])("--validate writes nothing, and reports %s", async (_, spec, code, text) => {
  const workspace = createWorkspace(spec);
  const { exitCode, stdall } = await workspace.run(["--spec", "spec.json", "--validate"]);
  expect([exitCode, stdall, readdirSync(workspace.root)]).toEqual([code, expect.stringContaining(text), ["spec.json"]]);
});

test("in a package, --validate checks the saved spec", async () => {
  const workspace = createWorkspace(createV3Spec({}));
  await workspace.generate();
  const { stdout } = await workspace.run(["--validate", "--json"], "pkg");
  expect(JSON.parse(stdout).violations).toMatchObject([{ pointer: "/paths/~1a/get" }]);
});
