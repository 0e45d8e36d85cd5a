import { cpSync, mkdirSync, renameSync, symlinkSync } from "node:fs";
import { Validator } from "@cfworker/json-schema";
import { describe, expect, it, onTestFinished } from "vitest";
import { generate } from "../../../dist/generator/index.js";
import { startMockApi } from "../../support/mock-api.ts";
import { createNamedOperation, createPetSpec, createWorkspace } from "../../support/workspace.ts";

async function serveSpec() {
  const server = await startMockApi(() => createPetSpec());
  onTestFinished(server.close);
  return server;
}

describe("codemode.json", () => {
  it("validates against codemode.schema.json", async () => {
    const workspace = createWorkspace();
    await workspace.generate({ readOnly: true, exclude: ["addPet"], tools: "code" });
    const validator = new Validator(workspace.readJson("pkg/codemode.schema.json"));
    expect(validator.validate(workspace.readJson("pkg/codemode.json")).errors).toEqual([]);
    expect(validator.validate({ tools: "many" }).valid).toBe(false);
  });

  it("is all that a new package needs, and retains its formatting", async () => {
    const workspace = createWorkspace();
    const text = '\uFEFF{ "formatVersion": 1, "name": "pets-mcp",\r\n\t"spec": "../spec.json" }';
    workspace.write("pkg/codemode.json", text);
    expect(await workspace.regenerate()).toMatchObject({ name: "pets-mcp", operations: 2 });
    expect(workspace.read("pkg/codemode.json")).toBe(text);
  });

  it.each([
    ['{ "readonly": true }', /"readonly" is not known\. Did you mean "readOnly"/],
    ['{ "readOnly": "yes" }', /readOnly: .*boolean/],
    ['{ "exclude": "addPet" }', /exclude: .*array/],
    ['{ "formatVersion": 3, "later": 1 }', /newer generator/],
    ['{ "spec": ', /codemode\.json is not valid JSON/],
    ["[]", /must contain a JSON object/],
  ])("is rejected as %s", async (text, message) => {
    const workspace = createWorkspace();
    workspace.write("pkg/codemode.json", text);
    await expect(workspace.regenerate()).rejects.toMatchObject({
      name: "InputError",
      message: expect.stringMatching(message),
    });
    expect(Object.keys(workspace.readPackageFiles())).toEqual(["codemode.json"]);
  });

  it("retains the options that a later run omits, in the default directory too", async () => {
    const workspace = createWorkspace();
    workspace.write("fix.json", {
      overlay: "1.0.0",
      info: { title: "Fix", version: "1" },
      actions: [{ target: "$.paths['/pets'].post", remove: true }],
    });
    await workspace.generate({ out: undefined, overlays: ["fix.json"] });
    expect(await workspace.generate({ out: undefined })).toMatchObject({ operations: 1, upToDate: true });
  });

  it("still works when the repository is moved, or the package was reached through a link", async () => {
    const [workspace, clone] = [createWorkspace(), createWorkspace()];
    mkdirSync(workspace.resolvePath("deep/er"), { recursive: true });
    symlinkSync("deep/er", workspace.resolvePath("link"));
    await workspace.generate({ out: "link/pkg" });
    cpSync(workspace.resolvePath("deep"), clone.resolvePath("deep"), { recursive: true });
    clone.write("spec.json", createPetSpec({ "/toys": { get: createNamedOperation("listToys") } }));
    expect(await generate({ cwd: clone.resolvePath("deep/er/pkg") })).toMatchObject({ operations: 3 });
  });

  it("lets a regeneration read the files that the first run's working directory allowed", async () => {
    const workspace = createWorkspace();
    workspace.write(
      "apis/pets.json",
      createPetSpec({ "/toys": { get: createNamedOperation("listToys", { $ref: "../shared/toy.json" }) } }),
    );
    workspace.write("shared/toy.json", { type: "object", properties: { squeaks: { type: "boolean" } } });
    await workspace.generate({ spec: "apis/pets.json" });
    expect(workspace.read("pkg/api.d.ts")).toContain("squeaks");
    expect(await workspace.regenerate()).toMatchObject({ upToDate: true, warnings: [] });
  });
});

describe("a spec's URL", () => {
  it("leaves no credential or header anywhere in the package or the report", async () => {
    const [workspace, server] = [createWorkspace(), await serveSpec()];
    const spec = `${server.url.replace("//", "//hidden1:hidden2@")}/spec?format=json&access_token=hidden3&X-Amz-Signature=hidden4#hidden5`;
    const report = await workspace.generate({ spec, specHeaders: ["X-Key: hidden6"], workflow: true });
    expect(server.requests[0]).toMatchObject({
      url: expect.stringContaining("hidden3"),
      headers: { "x-key": "hidden6" },
    });
    expect(JSON.stringify([workspace.readPackageFiles(), report])).not.toMatch(/hidden\d/);
    expect(report).toMatchObject({ urlWithheld: true, config: { spec: `${server.url}/spec?format=json` } });
    expect(await workspace.regenerate()).toMatchObject({ upToDate: true, urlWithheld: false });
  });

  it("is not reused when a query value may be either a secret or a document selector", async () => {
    const [workspace, server] = [createWorkspace(), await serveSpec()];
    await workspace.generate({ spec: `${server.url}/spec?s=hidden1&hidden2` });
    expect(JSON.stringify(workspace.readPackageFiles())).not.toMatch(/hidden\d/);
    await expect(workspace.regenerate()).rejects.toThrow(/was not saved.*--spec/);

    const spec = `${server.url}/spec?s=billing`;
    workspace.edit("pkg/codemode.json", (config) => Object.assign(config, { spec }));
    await workspace.regenerate();
    expect(server.requests.at(-1).url).toBe("/spec?s=billing");
    expect((await workspace.generate({ spec })).config.spec).toBe(spec);
  });
});

it("prints a hint when a package has been moved away from its spec", async () => {
  const workspace = createWorkspace();
  await workspace.generate();
  workspace.write("apis/.keep", "");
  renameSync(workspace.resolvePath("pkg"), workspace.resolvePath("apis/pkg"));
  expect(await workspace.run([], "apis/pkg")).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("has moved"),
  });
  expect((await workspace.run(["--spec", "../../spec.json"], "apis/pkg")).exitCode).toBe(0);
  expect((await workspace.run(["--check"], "apis/pkg")).exitCode).toBe(0);
});
