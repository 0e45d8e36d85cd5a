import { expect, test } from "vitest";
import { $ } from "zx";
import { REPOSITORY_ROOT } from "../support/directories.ts";

const runDemo = async (...args) =>
  (await $({ cwd: REPOSITORY_ROOT, preferLocal: true })`node test/demo/demo.ts ${args}`).stdout;

test("the demo writes the outline with a small share of the tokens", async () => {
  const output = await runDemo();
  expect(output).toContain('← {"headings":31,"wrote":"outline.md"}');
  expect(output).toContain("GET /files/handbook.md, PUT /files/outline.md");
  const [codeModeTokens, directTokens] = [...output.matchAll(/^ *([\d,]+) {2}\w/gm)].map((match) =>
    Number(match[1].replace(",", "")),
  );
  expect(codeModeTokens * 20).toBeLessThan(directTokens);
});

test("the demo searches any spec", async () => {
  expect(await runDemo("--spec", `${REPOSITORY_ROOT}/specs/notes.yaml`, "--query", "upload a file")).toContain(
    '"name":"files.upload"',
  );
});
