import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { load } from "js-yaml";
import { marked } from "marked";
import { ts } from "ts-morph";
import { expect, test } from "vitest";
import { generate } from "../../../generator/generate.ts";
import { createDirectoryWithFiles } from "../../support/directories.ts";
import { QUIRKS_DIRECTORY } from "../../support/spec-model.ts";
import { getTypeErrors } from "../../support/typecheck.ts";

const TEMPLATE = JSON.stringify(load(readFileSync(join(QUIRKS_DIRECTORY, "hostile-text.yaml"), "utf8")));

/** Sequences that escape from a string, a comment, a template, a shell word, a table or a terminal line. */
const ESCAPES = [
  ..."*/ /* // ` ``` \" ' \\ ${ } {{ }} ${{ $( ) ; | # $& @ts-ignore <script> --> ]( https://a.test/".split(" "),
  ..."\n,\r,\u2028,\n\n,\n```\n,\n- run: ,https://a.test/<img src=x a=b>,\x1b[2J,\0,\u202e,\ud800, ".split(","),
];
const maliciousText = fc
  .array(fc.array(fc.constantFrom(...ESCAPES), { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 4 })
  .map((groups) => groups.map((group) => `${group.join("")}PWNED()`).join(""));

async function generateWithText(text) {
  const cwd = createDirectoryWithFiles({
    "spec.json": TEMPLATE.replaceAll("TEXT", () => JSON.stringify(text).slice(1, -1)),
  });
  const { out } = await generate({ cwd, spec: "spec.json", name: "hostile-mcp", workflow: true, embed: ["all"] });
  const entries = readdirSync(out, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => join(entry.parentPath, entry.name));
  return { out, files: new Map(paths.map((path) => [path.slice(out.length + 1), readFileSync(path, "utf8")])) };
}

/** Returns the syntax kinds of the statements, functions and calls in `code`, which spec text must not change. */
function listSyntaxKinds(code) {
  const file = ts.createSourceFile("api.d.ts", code, ts.ScriptTarget.Latest);
  expect(file.parseDiagnostics.map(({ messageText }) => messageText)).toEqual([]);
  expect(file.commentDirectives).toBeUndefined();
  const kinds = [];
  const visit = (node) => {
    if (ts.isStatement(node) || ts.isFunctionLike(node) || ts.isCallExpression(node)) kinds.push(node.kind);
    ts.forEachChild(node, visit);
  };
  visit(file);
  return kinds.sort();
}

/** Returns the front matter keys and blocks of `page`, and any markup that contains the payload, except autolinks. */
function listMarkup(page) {
  const [, frontMatter = "{}", markdown] = /^(?:---\n(.*?)\n---\n)?(.*)$/s.exec(page);
  const markup = Object.keys(load(frontMatter));
  marked.walkTokens(marked.lexer(markdown), ({ type, raw }) => {
    if (["heading", "paragraph", "list", "table", "blockquote", "code"].includes(type)) markup.push(type);
    const isMarkup =
      ["code", "codespan", "image", "em", "strong"].includes(type) || (type === "link" && /^[[<]/.test(raw));
    if ((isMarkup && raw.includes("PWNED")) || (type === "html" && raw !== "<!---->")) markup.push(raw);
  });
  return markup;
}

const listJsonKeys = (json) => Object.keys(JSON.parse(json));

test("malicious spec text is escaped in every file of a package", async () => {
  const plain = (await generateWithText("plain text")).files;
  const declarations = [];
  const property = fc.property(maliciousText, async (text) => {
    const { out, files } = await generateWithText(text);
    expect([...files.keys()]).toEqual([...plain.keys()]);
    for (const [path, content] of files) {
      const expected = plain.get(path);
      if (path === "api.d.ts") expect(listSyntaxKinds(content)).toEqual(listSyntaxKinds(expected));
      else if (path.endsWith(".md")) expect(listMarkup(content)).toEqual(listMarkup(expected));
      else if (path === "package.json" || path === "server.json")
        expect(listJsonKeys(content)).toEqual(listJsonKeys(expected));
      else if (path.endsWith(".json")) expect(JSON.parse(content)).toBeTypeOf("object");
      else if (path.endsWith(".jsonl"))
        for (const line of content.trim().split("\n").filter(Boolean)) expect(JSON.parse(line)).toBeTypeOf("object");
      else if (!path.startsWith("data/")) expect(content, path).toBe(expected);
      if (!path.startsWith("data/") && !path.startsWith("runtime/"))
        expect(content, path).not.toMatch(/(?![\n\t])\p{Cc}/u);
    }
    const [, operation] = JSON.parse(files.get("data/operations.jsonl"));
    expect(operation.path).toBe(`/notes/${text}/{id}`);
    declarations.push(join(out, "api.d.ts"));
  });
  await fc.assert(property, { seed: 1, numRuns: 30, examples: [[ESCAPES.join("PWNED()")]] });
  expect(await getTypeErrors(...declarations)).toBe("");
});
