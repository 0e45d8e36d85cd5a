import { expect, test } from "vitest";
import { parseYaml } from "../../../generator/load/yaml.ts";

function parseToJson(text) {
  return JSON.parse(JSON.stringify(parseYaml(text, "spec.yaml").value));
}

test.each([
  ["a flow sequence", "a:\n  b: [1,\n2,\n]\n", { a: { b: [1, 2] } }],
  ["a flow mapping with brackets in its text", 'a: {b: it\'s, # [\nc: "}"\n}\n', { a: { b: "it's", c: "}" } }],
  ["a single-quoted scalar", "- a: 'x\n\ny'''\n", [{ a: "x\ny'" }]],
  ["an escaped CRLF", 'a:\r\n  b:\r\n    "x\\\r\ny"\r\n', { a: { b: "xy" } }],
  ["a node with an anchor and a tag", "---\na: &x !t [\n1]\n", { a: [1] }],
  ["tabs", "a: {\n\tb: 1\n}", { a: { b: 1 } }],
])("accepts under-indented continuation lines: %s", (_, text, expected) => {
  expect(parseToJson(text)).toEqual(expected);
});

test("does not reindent a block scalar that contains quotes", () => {
  expect(parseToJson('a: |\n  "x\n  y"\nb: [\n]\n')).toEqual({ a: '"x\ny"\n', b: [] });
});

test("reports the line and the remedy for an unclosed quote", () => {
  expect(() => parseToJson('a: "x\nb: 1\n')).toThrow("line 2, column 1. Indent that line, or close the quote");
});

test("reads binary and signed hexadecimal integers", () => {
  expect(parseToJson("[0b11, -0x1F, 1_000]")).toEqual([3, -31, "1_000"]);
});

test("converts every key to a string", () => {
  expect(parseToJson("? [a, b]\n: 1\n1.10: 2\n")).toEqual({ "a,b": 1, "1.10": 2 });
});

test.each(["&a {self: *a}", "&a !custom {self: *a}"])("resolves the recursive alias in %s", (text) => {
  const { value } = parseYaml(text, "spec.yaml");
  expect(value.self).toBe(value);
});

test.each([
  ['a: "x"#note', "Put a space before the #."],
  ["--- a: 1", "Put --- on a line of its own."],
  ["a: |\n\t\nb: 1", "tab characters must not be used in indentation at line 2"],
])("reports a hint for %j", (text, message) => {
  expect(() => parseToJson(text)).toThrow(message);
});
