import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { InputError } from "../../../generator/shared/errors.ts";
import { createDirectoryWithFiles } from "../../support/directories.ts";
import { createTestSpec } from "../../support/generate.ts";
import { loadSpecModel, loadSpecModelFromText, QUIRKS_DIRECTORY } from "../../support/spec-model.ts";

const readQuirk = (name) => readFileSync(join(QUIRKS_DIRECTORY, name), "utf8");
const YAML = readQuirk("anchors.yaml");
const JSON_TEXT = JSON.stringify(
  createTestSpec({ "/a": { get: { description: "See http://a.test/*b*/, ]" } } }),
  null,
  2,
);

async function getInputErrorMessage(promise) {
  const error = await promise.catch((cause) => cause);
  expect(error).toBeInstanceOf(InputError);
  return error.message;
}

describe("file format variants", () => {
  test("anchors and merge keys are expanded", async () => {
    const { operations, warnings } = await loadSpecModel("anchors.yaml");
    expect(operations.listBars.parameters).toMatchObject([{ name: "from", schema: { type: "integer" } }]);
    expect(operations.listCafes).toMatchObject({
      path: "/cafés",
      description: "Two\nlines.",
      results: [{ status: "200" }],
    });
    expect(warnings).toEqual([]);
  });

  test.each([
    ["a byte order mark", YAML, `\ufeff${YAML}`, "spec.yaml"],
    ["CRLF", YAML, YAML.replaceAll("\n", "\r\n"), "spec.yml"],
    ["no extension, in a directory with spaces, accents, # and %", YAML, YAML, "mes spécs #1 100%/spec"],
    ["an empty second document", YAML, `${YAML}---\n`, "spec.yaml"],
    ["YAML called .json", YAML, YAML, "spec.json"],
    ["JSON with a byte order mark", JSON_TEXT, `\ufeff${JSON_TEXT}`, "SPEC.JSON"],
    ["JSON with comments", JSON_TEXT, `// Ours\n${JSON_TEXT.replace('"info"', '/* About */ "info"')}`, "spec.json"],
    ["JSON with trailing commas", JSON_TEXT, JSON_TEXT.replace(/\n *\}/g, ",$&"), "spec.json"],
  ])("%s yields the same model", async (_, original, variant, name) => {
    expect(await loadSpecModelFromText(variant, name)).toEqual(await loadSpecModelFromText(original));
  });

  test("a repeated key is reported, and the last is used", async () => {
    const { operations, warnings } = await loadSpecModelFromText(
      "openapi: 3.0.0\npaths:\n  /a:\n    get:\n      summary: One\n      summary: Two\n",
    );
    expect(operations.getA.summary).toBe("Two");
    expect(warnings).toMatchObject([{ kind: "repeated-key", message: expect.stringContaining("line 6") }]);
  });
});

describe("unquoted scalars", async () => {
  const { model, operations, warnings } = await loadSpecModel("unquoted.yaml");
  const parameters = Object.fromEntries(
    operations.getReport.parameters.map((parameter) => [parameter.name, parameter]),
  );

  test("a string keeps its source text", () => {
    expect(model.about.info.version).toBe("1.10");
    expect(parameters.day.schema).toEqual({ type: "string", enum: ["2022-11-28"], default: "2022-11-28" });
    expect(parameters.country.schema.enum).toEqual(["no", "se", "True", "NULL"]);
    expect(parameters.release.schema.enum).toEqual(["1.9", "1.10", "2.0", "007", "0x1F", "1e3"]);
    expect(parameters.channel.schema.enum).toEqual(["latest", "1.10"]);
    expect(Object.keys(operations.getReport.results[0].schema.properties)).toEqual(["1.10", "007"]);
  });

  test("numbers and booleans are parsed from any notation", () => {
    expect(parameters.scale.schema).toEqual({ type: "number", enum: [1.1, 2], minimum: 1 });
    expect(parameters.exact.schema.default).toBe(false);
    expect(["country", "release"].map((name) => parameters[name].required)).toEqual([false, true]);
  });

  test("an integer above 2^53 is never rounded", () => {
    expect(parameters.label.schema.enum).toEqual(["9007199254740993"]);
    expect(parameters.owner.schema).toEqual({
      type: "integer",
      format: "bigint",
      description: "One of: 1, 9007199254740993.",
    });
    expect(warnings).toMatchObject([
      { kind: "inexact-number", pointer: "/paths/~1reports/get/parameters/7/schema/enum" },
    ]);
  });

  test("JSON numbers keep their source text", async () => {
    const result =
      await loadSpecModelFromText(`{"openapi": 3.0, "info": {"version": 1.10}, "paths": {"/a": {"get": {"parameters": [
      {"name": "a", "in": "query", "schema": {"type": "string", "enum": ["x", 1.10, 9007199254740993]}},
      {"name": "b", "in": "query", "schema": {"type": "integer", "const": 9007199254740993, "example": 9007199254740993}},
      {"name": "c", "in": "query", "schema": {"default": {"id": 9007199254740993}, "description": "\\"const\\": 1.10"}}
    ]}}}}`);
    expect(result.model.about.info.version).toBe("1.10");
    expect(result.operations.getA.parameters.map(({ schema }) => schema)).toEqual([
      { type: "string", enum: ["x", "1.10", "9007199254740993"] },
      { type: "integer", format: "bigint", description: "One of: 9007199254740993." },
      { description: '"const": 1.10' },
    ]);
  });
});

test.each([
  ["a login page", "<!DOCTYPE html>\n<title>Sign in</title>", /HTML.*login page.*--spec-header/],
  ["a Postman collection", '{"info": {"name": "A"}, "item": []}', /a Postman collection/],
  ["an API's error", '{"message": "Unauthorized"}', /not an OpenAPI document.*"message"/],
  ["a list", "[1, 2]", /not an OpenAPI document/],
  ["an empty file", "", /is empty/],
  ["only comments", "# To do\n", /is empty/],
  ["Latin-1", Buffer.from(YAML, "latin1"), /not UTF-8/],
  ["a YAML syntax error", "openapi: 3.0.0\npaths:\n  /a:\n    get: {}\n   post: {}\n", /not valid YAML.*line 5/],
  ["a code fence", `\`\`\`yaml\n${YAML}\`\`\``, /Markdown code fence/],
  ["a no-break space after a key", YAML.replace("openapi: ", "openapi:\u00a0"), /no-break space at line 3/],
  ["no-break spaces as indents", YAML.replaceAll("  ", "\u00a0 "), /no-break space at line 6/],
  ["a JSON syntax error", '{\n"openapi": "3.0.0"\n"paths": {}}', /not valid JSON: comma expected at line 3/],
  ["a JSON syntax error after a comment", '{ /* a\nb */\n"openapi": nope}', /not valid JSON.*line 3/],
  ["a truncated download", JSON_TEXT.slice(0, -3), /not valid JSON: unexpected end of input at line \d+/],
  ["two documents", `${YAML}${YAML}`, /2 YAML documents/],
  ["a path twice in YAML", "openapi: 3.0.0\npaths:\n  /a:\n    get: {}\n  /a:\n    put: {}\n", /line 5.*would be lost/],
  ["a path twice in JSON", '{"openapi": "3.0.0", "paths": {"/a": {"get": {}},\n"/a": {"put": {}}}}', /"\/a" at line 2/],
  ["only webhooks", readQuirk("no-operations.yaml"), /no operations.*webhooks/],
  ["an alias bomb", readQuirk("alias-bomb.yaml"), /aliases.*limit of 16 MB/],
  ["a long text, aliased often", `a: &a ${"x".repeat(1e5)}\npaths: [${"*a,".repeat(1e3)}]`, /aliases.*limit of 16 MB/],
  ["an alias inside its anchor", "paths: &a\n  /a: *a\n", /limit of 256 levels/],
  ["deep JSON", `{"paths": ${"[".repeat(1e4)}${"]".repeat(1e4)}}`, /limit of 256 levels/],
  ["deep JSON that is truncated", `{"paths": ${"[".repeat(1e5)}`, /limit of 256 levels/],
  ["deep YAML", `paths: ${"[".repeat(1e4)}${"]".repeat(1e4)}`, /limit of 256 levels/],
])("%s is rejected with the cause", async (_, content, message) => {
  expect(await getInputErrorMessage(loadSpecModelFromText(content))).toMatch(message);
});

test("a file that exceeds the size limit is rejected without being read", async () => {
  const cwd = createDirectoryWithFiles({ "huge.json": "" });
  truncateSync(join(cwd, "huge.json"), 2 ** 32);
  expect(await getInputErrorMessage(loadSpecModel("huge.json", { cwd }))).toMatch(/size limit of 256 MB/);
});
