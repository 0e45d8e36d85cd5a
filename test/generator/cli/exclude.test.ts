import { expect, test } from "vitest";
import { createPetSpec, createWorkspace } from "../../support/workspace.ts";

async function getConfig(workspace, args) {
  const { stdout, stderr } = await workspace.run([...args, "--json"], "pkg");
  if (!stdout) throw new Error(stderr);
  return JSON.parse(stdout).config;
}

test.each([
  ["--exclude listPets", ["addPet", "listPets"]],
  ["--exclude addPet", ["addPet"]],
  ["--no-exclude", undefined],
  ["--no-exclude --exclude listPets", ["listPets"]],
])("after addPet was excluded, %s saves %j", async (args, expected) => {
  const workspace = createWorkspace(createPetSpec({ "/vets": { get: { operationId: "listVets", responses: {} } } }));
  await workspace.generate({ exclude: ["addPet"] });
  expect((await getConfig(workspace, args.split(" "))).exclude).toEqual(expected);
});

test.each([
  [{ exclude: [] }, ["addPet"]],
  [{ clearExclude: true, exclude: ["listPets"] }, ["listPets"]],
])("after addPet was excluded, generate(%j) saves %j", async (options, expected) => {
  const workspace = createWorkspace(createPetSpec());
  await workspace.generate({ exclude: ["addPet"] });
  expect((await workspace.regenerate(options)).config.exclude).toEqual(expected);
});

test("each API of a multi-API package has its own exclude list", async () => {
  const workspace = createWorkspace(createPetSpec({ "/vets": { get: { operationId: "listVets", responses: {} } } }));
  const api = { spec: "spec.json", exclude: ["addPet"] };
  await workspace.generate({ spec: undefined, name: "pets-mcp", apis: { north: api, south: api } });
  const { apis } = await getConfig(workspace, "--api north --no-exclude --api south --exclude listPets".split(" "));
  expect(Object.values(apis).map(({ exclude }) => exclude)).toEqual([undefined, ["addPet", "listPets"]]);
});
