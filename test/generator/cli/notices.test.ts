import { expect, test } from "vitest";
import { createNamedOperation, createPetSpec, createWorkspace } from "../../support/workspace.ts";

const createAdminSpec = (tags = ["admin"]) =>
  createPetSpec({ "/keys": { get: createNamedOperation("listKeys", undefined, { tags }) } });

test("a list that replaces the saved one names what it dropped and the operations that this exposes", async () => {
  const workspace = createWorkspace(createAdminSpec());
  await workspace.generate({ include: ["listPets"] });
  const { stderr } = await workspace.run(["--include", "listKeys"], "pkg");
  expect(stderr).toMatch(
    /--include replaces the saved list.*add: --include "listPets"\n.*excluded before: admin.listKeys\./,
  );
});

test.each([
  [{ readOnly: true, writes: ["listKeys"] }, { writes: ["addPet"] }, { writes: ["listKeys"] }],
  [{ include: ["listPets"] }, { include: ["listKeys"] }, { include: ["listPets"] }],
])("an operation that %j excluded is reported when %j includes it", async (first, later, dropped) => {
  const workspace = createWorkspace(createAdminSpec());
  await workspace.generate(first);
  expect(await workspace.regenerate(later)).toMatchObject({ dropped, exposed: ["admin.listKeys"] });
});

test("a pull request's summary warns of an operation that has lost the tag which excluded it", async () => {
  const workspace = createWorkspace(createAdminSpec());
  workspace.edit("spec.json", ({ paths }) => Object.assign(paths["/pets"].post, { tags: ["admin"] }));
  await workspace.generate({ exclude: ["tag:admin"] });
  workspace.edit("spec.json", ({ paths }) => Object.assign(paths["/keys"].get, { tags: ["keys"] }));
  const { stdout } = await workspace.run(["--markdown", "--join-as", "shop"], "pkg");
  expect(stdout).toMatch(/\*\*Warning:\*\* API shop: .*excluded before: keys.listKeys/);
});

test("ignored entries of recipes/ are reported", async () => {
  const workspace = createWorkspace();
  await workspace.generate();
  const files = ["a.js", "b.mts", "c.TS", "d.ts.txt", "more/e.ts", "README.md", ".hidden", "f.test.ts"];
  for (const file of files) workspace.write(`pkg/recipes/${file}`, "export default async () => 1");
  const { stdout } = await workspace.run([], "pkg");
  expect(stdout).toContain("recipes: recipes/a.js, recipes/b.mts, recipes/c.TS, recipes/d.ts.txt, recipes/more. A");
});

test("a ~ that the shell left in an option is the home directory", async () => {
  const workspace = createWorkspace();
  const env = { ...process.env, HOME: workspace.root, USERPROFILE: workspace.root };
  await workspace.run(["--spec=~/spec.json", "--out=~/pkg"], ".", { env });
  expect(workspace.readJson("pkg/codemode.json").spec).toBe("../spec.json");
});

test("hooks under another file name are named, unless there is a hooks.js", async () => {
  const workspace = createWorkspace();
  await workspace.generate();
  workspace.write("pkg/hooks.ts", "");
  expect((await workspace.run([], "pkg")).stdout).toContain("hooks.ts is never loaded");
  workspace.write("pkg/hooks.js", "");
  expect((await workspace.regenerate()).ignoredHooks).toBeUndefined();
});

test("a key that codemode.json has twice is rejected, since the first list would be lost", async () => {
  const workspace = createWorkspace(createAdminSpec());
  workspace.write("pkg/codemode.json", '{ "spec": "../spec.json", "exclude": ["tag:admin"],\n"exclude": ["addPet"] }');
  await expect(workspace.regenerate()).rejects.toThrow('repeats the key "exclude" at line 2');
});
