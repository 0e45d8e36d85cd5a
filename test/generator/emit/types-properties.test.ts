import { Validator } from "@cfworker/json-schema";
import * as fc from "fast-check";
import { ts } from "ts-morph";
import { expect, test } from "vitest";
import { createDescribedApi } from "../../../generator/emit/descriptions/described-api.ts";
import { buildToolDescriptions } from "../../../generator/emit/descriptions/tool-descriptions.ts";
import { emitTypes } from "../../../generator/emit/types.ts";
import { UNNAMED_API } from "../../../templates/runtime/core/catalog/qualified-names.ts";
import { describeNames } from "../../../templates/runtime/core/types/describe/describe.ts";
import {
  createJsonOperation,
  createObjectSchemaWithRequired,
  createSchemaRef,
  typeCheckDeclarations,
  typeCheckSources,
} from "../../support/declarations.ts";
import { buildTestCatalog } from "../../support/gateway.ts";
import { createTestSpec } from "../../support/generate.ts";
import { extractNamedSchemas, schemaAndValueArbitrary } from "../../support/schemas.ts";

const seed = 1;

test("a value that satisfies a schema is assignable to its type, as an argument and as a result", async () => {
  const schemas = {};
  const cases = (await fc.sample(schemaAndValueArbitrary, { seed, numRuns: 1200 })).flatMap(
    ({ schema: marked, value }) => {
      const localSchemas = {};
      if (
        !new Validator({
          ...extractNamedSchemas(marked, localSchemas),
          components: { schemas: localSchemas },
        }).validate(value).valid
      )
        return [];
      return { schema: extractNamedSchemas(marked, schemas), value };
    },
  );
  expect(cases.length).toBeGreaterThan(600);
  const paths = Object.fromEntries(
    cases.map(({ schema }, index) => [
      `/it${index}`,
      { post: createJsonOperation(`it${index}`, schema, schema, { tags: ["all"] }) },
    ]),
  );
  const { model } = await buildTestCatalog(createTestSpec(paths, { components: { schemas } }));
  const checks = model.operations.map(({ operation: { name, path } }) => {
    const value = JSON.stringify(cases[path.slice("/it".length)].value);
    return `{ const value = null as unknown as ${value}; let result = await api.${name}({ body: value }); result = value; }`;
  });
  const program = ['import { api } from "./api.js";', ...checks].join("\n");
  expect(
    await typeCheckSources({
      "api.d.ts": emitTypes([{ name: UNNAMED_API, model }]).get("api.d.ts"),
      "fits.mts": program,
    }),
  ).toBe("");
});

const DELIMITERS = [
  "*/",
  "/*",
  "*",
  "/",
  "//",
  '"',
  "'",
  "`",
  "\\",
  "${",
  "}",
  "};",
  ">",
  "\n",
  "\r",
  "\u2028",
  "\u2029",
];
const CONTROL_SEQUENCES = [
  "\u0085",
  "\u001b[2J",
  "\u202e",
  "\ud800",
  " @ts-nocheck ",
  "\n@internal ",
  "/ <reference path='x' />",
];
const hostile = fc
  .array(fc.constantFrom(...DELIMITERS, ...CONTROL_SEQUENCES), { minLength: 1, maxLength: 4 })
  .map((parts) => `${parts.join("")} declare const injected: 1; ${parts.toReversed().join("")}`);

function createSpecWithStrings([a, b, c, d]) {
  const text = { type: "string", description: a, default: b, example: c, format: d };
  const schemas = {
    Thing: createObjectSchemaWithRequired(
      {
        [a]: text,
        [b]: { enum: [c, d] },
        big: createObjectSchemaWithRequired({ [c]: { enum: [..."abcdefghijk", d] } }),
      },
      [a, b],
      {
        description: d,
      },
    ),
    Choice: {
      oneOf: [createSchemaRef("Thing")],
      discriminator: { propertyName: c, mapping: { [d]: createSchemaRef("Thing").$ref } },
    },
  };
  const parameters = [{ name: d, in: "query", required: true, description: b, schema: text }];
  const post = createJsonOperation(a, createSchemaRef("Choice"), createSchemaRef("Thing"), {
    summary: b,
    description: c,
    tags: [d],
    parameters,
  });
  const put = { requestBody: { description: a, content: { [b]: {} } }, responses: {} };
  const info = { title: a, version: b, description: c };
  return createTestSpec({ [`/x${c.replace(/[{}]/g, "")}`]: { post, put } }, { info, components: { schemas } });
}

function findInjectedCode(text) {
  const file = ts.createSourceFile("it.d.ts", text, ts.ScriptTarget.Latest, true);
  const found = [...file.referencedFiles.map(() => "reference"), ...(file.checkJsDirective ? ["directive"] : [])];
  const visit = (node) => {
    if (ts.isIdentifier(node) && node.text === "injected") found.push(node.text);
    for (const doc of node.jsDoc ?? []) found.push(...(doc.tags ?? []).map((tag) => tag.tagName.text));
    node.forEachChild(visit);
  };
  visit(file);
  return found;
}

test("hostile text in a spec stays text in api.d.ts, the descriptions and describe", async () => {
  const texts = [];
  for (const strings of await fc.sample(fc.tuple(hostile, hostile, hostile, hostile), { seed, numRuns: 80 })) {
    const { model, catalog } = await buildTestCatalog(createSpecWithStrings(strings));
    const { tools } = buildToolDescriptions([createDescribedApi(UNNAMED_API, model, ["auto"])], {
      tools: "split",
      hasDocs: false,
    });
    texts.push(
      emitTypes([{ name: UNNAMED_API, model }]).get("api.d.ts"),
      ...tools.map(({ description }) => description),
      describeNames(catalog, [catalog.getRoutes().keys()]),
      describeNames(catalog, ["Thing", "Thing.big", strings[0]]),
    );
  }
  expect(texts.filter((text) => text.includes("injected")).length).toBeGreaterThan(300);
  for (const text of texts) {
    expect(findInjectedCode(text), text).toEqual([]);
    expect(text).not.toMatch(/(?!\n)[\p{Cc}\p{Cs}\u2028\u2029\u202e]/u);
  }
  expect(await typeCheckDeclarations(texts)).toBe("");
});
