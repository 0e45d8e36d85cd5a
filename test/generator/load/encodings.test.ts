import { writeFileSync } from "node:fs";
import { dump } from "js-yaml";
import { expect, test } from "vitest";
import { createPetSpec, createWorkspace } from "../../support/workspace.ts";

const SPEC = createPetSpec({}, { info: { title: "Café", version: "1" } });
const OVERLAY = { actions: [{ target: "$.paths.*.post", remove: true }] };

const ENCODINGS = {
  "UTF-8": (text) => Buffer.from(`\ufeff${text}`),
  "UTF-16LE": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

test.each(Object.keys(ENCODINGS))("a spec directory, an overlay and codemode.json are read in %s", async (encoding) => {
  const workspace = createWorkspace();
  const files = {
    "api/openapi.yaml": dump(SPEC),
    "fix.json": JSON.stringify(OVERLAY),
    "pkg/codemode.json": JSON.stringify({ spec: "../api", overlays: ["../fix.json"] }, null, 2),
  };
  for (const [path, text] of Object.entries(files)) {
    workspace.write(path, "");
    writeFileSync(workspace.resolvePath(path), ENCODINGS[encoding](text.replaceAll("\n", "\r\n")));
  }
  expect(await workspace.regenerate()).toMatchObject({ title: "Café", operations: 1, files: { backups: [] } });
});

test("a package.json in Latin-1 is rejected instead of being rewritten with corrupted characters", async () => {
  const workspace = createWorkspace();
  await workspace.generate();
  const text = JSON.stringify({ ...workspace.readJson("pkg/package.json"), author: "Zoë" });
  writeFileSync(workspace.resolvePath("pkg/package.json"), Buffer.from(text, "latin1"));
  await expect(workspace.regenerate()).rejects.toThrow(/package\.json is not UTF-8/);
});

test("codemode.json may have comments and trailing commas, and is backed up before they are lost", async () => {
  const workspace = createWorkspace();
  await workspace.generate();
  const text = workspace
    .read("pkg/codemode.json")
    .replace("\n}", ',\n  // Ask before changing this.\n  "readOnly": true,\n}');
  workspace.write("pkg/codemode.json", text);
  expect(await workspace.regenerate()).toMatchObject({ operations: 1 });
  expect(workspace.read("pkg/codemode.json")).toBe(text);
  const { files } = await workspace.regenerate({ readOnly: false });
  expect(workspace.read(`pkg/${files.backups[0]}`)).toBe(text);
});
