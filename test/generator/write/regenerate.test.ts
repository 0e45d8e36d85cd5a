import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { computeDigest } from "../../../templates/runtime/core/catalog/digest.ts";
import { createNamedOperation, createPetSpec, createWorkspace, readDirectoryFiles } from "../../support/workspace.ts";

const EXTENDED_SPEC = createPetSpec({ "/toys": { get: createNamedOperation("listToys") } });

async function createGeneratedWorkspace(options = {}) {
  const workspace = createWorkspace();
  await workspace.generate(options);
  return workspace;
}

describe("the output", () => {
  it("is the same bytes in another directory, locale and time zone, and after another spec", async () => {
    const [first, second] = [await createGeneratedWorkspace(), createWorkspace(EXTENDED_SPEC)];
    await second.generate();
    second.write("spec.json", createPetSpec());
    await second.run([], "pkg", { env: { ...process.env, LC_ALL: "tr_TR.UTF-8", TZ: "Asia/Kathmandu" } });
    // Only the lock file's `unreleased` record depends on the previous spec.
    second.edit("pkg/codemode.lock.json", (lock) => delete lock.unreleased);
    expect(second.readPackageFiles()).toEqual(first.readPackageFiles());
    expect(statSync(first.resolvePath("pkg/runtime/bin.js")).mode & 0o100).toBe(0o100);
  });

  it("changes in a few lines when one operation of many does", async () => {
    const paths = Array.from({ length: 200 }, (_, n) => [
      `/things${n}`,
      { get: createNamedOperation(`getThing${n}`, undefined, { summary: `Thing ${n}`, tags: [`group${n % 9}`] }) },
    ]);
    const workspace = createWorkspace(createPetSpec(Object.fromEntries(paths)));
    await workspace.generate();
    const readLines = () => Object.values(workspace.readPackageFiles()).flatMap((text) => text.split("\n"));
    const before = new Set(readLines());
    workspace.edit("spec.json", (spec) =>
      Object.assign(spec.paths["/things77"].get, {
        parameters: [{ name: "colour", in: "query", schema: { type: "string" } }],
      }),
    );
    await workspace.regenerate();
    const changed = readLines().filter((line) => !before.has(line));
    expect(changed.length).toBeGreaterThan(0);
    expect(changed.length).toBeLessThan(20);
  });

  it("is written to a directory that contains only .git, but not to a non-empty one", async () => {
    const workspace = createWorkspace();
    workspace.write("pkg/notes.txt", "mine");
    const { exitCode, stderr } = await workspace.run(["--spec", "spec.json", "--out", "pkg"]);
    expect([exitCode, stderr, workspace.readPackageFiles()]).toEqual([
      2,
      expect.stringContaining("not empty"),
      { "notes.txt": "mine" },
    ]);
    workspace.write("clone/.git/HEAD", "ref: refs/heads/main");
    expect(await workspace.generate({ out: "clone" })).toMatchObject({ operations: 2 });
  });
});

describe("regeneration", () => {
  it("keeps the maintainer's hooks, files and README", async () => {
    const workspace = await createGeneratedWorkspace();
    const userFiles = {
      "hooks.js": "export {};",
      "data/mine.json": "{}",
      "runtime/mine.js": "",
      "README.md": "# Mine",
    };
    for (const [path, text] of Object.entries(userFiles)) workspace.write(`pkg/${path}`, text);
    expect(await workspace.regenerate({ check: true })).toMatchObject({ upToDate: true });
    workspace.write("spec.json", EXTENDED_SPEC);
    expect((await workspace.regenerate()).files.kept).toEqual(["README.md"]);
    expect(workspace.readPackageFiles()).toMatchObject(userFiles);
  });

  it("merges the maintainer's edits to package.json and server.json with its own", async () => {
    const workspace = await createGeneratedWorkspace();
    // An earlier generator would have written another prepack script.
    const scripts = { prepack: "node old.js" };
    workspace.edit("pkg/codemode.lock.json", ({ bases }) => Object.assign(bases["package.json"], { scripts }));
    const { keywords, files, ...rest } = workspace.readJson("pkg/package.json");
    const edits = { description: "Mine", license: "ISC", files: [...files, "extra"], scripts: { prepack: "true" } };
    const edited = {
      ...rest,
      ...edits,
      version: "3.0.0",
      dependencies: { mine: "1" },
    };
    workspace.write("pkg/package.json", JSON.stringify(edited, null, "\t"));
    workspace.edit("pkg/server.json", (server) => {
      server.name = "org.example/pets";
      server.packages[0].environmentVariables[0].isRequired = true;
    });
    workspace.write("spec.json", EXTENDED_SPEC);

    expect((await workspace.regenerate({ bump: true })).files.kept).toEqual(["scripts.prepack in package.json"]);
    expect(workspace.readJson("pkg/package.json")).toEqual({
      ...edited,
      version: "3.1.0",
      mcpName: "org.example/pets",
    });
    expect(workspace.read("pkg/package.json")).toContain('\n\t"name"');
    const server = workspace.readJson("pkg/server.json");
    expect(server).toMatchObject({ name: "org.example/pets", version: "3.1.0", packages: [{ version: "3.1.0" }] });
    expect(server.packages[0].environmentVariables[0].isRequired).toBe(true);
    expect(await workspace.regenerate()).toMatchObject({ upToDate: true });
  });

  it.each(["package.json", "codemode.json"])("follows a new name in %s everywhere", async (file) => {
    const workspace = await createGeneratedWorkspace();
    workspace.edit(`pkg/${file}`, (json) => Object.assign(json, { name: "@acme/pets-mcp" }));
    expect(await workspace.regenerate()).toMatchObject({ name: "@acme/pets-mcp", level: "major" });
    expect(Object.values(workspace.readPackageFiles()).join()).not.toMatch(/test.mcp/i);
  });

  it("removes what it no longer writes, unless the maintainer has edited it", async () => {
    const workspace = await createGeneratedWorkspace({ workflow: true });
    const [workflow, update] = [".github/workflows/test-mcp.yml", ".github/workflows/test-mcp.update.yml"];
    expect((await workspace.regenerate({ workflow: false })).files.removed).toEqual([workflow, update]);
    expect(existsSync(workspace.resolvePath("pkg/.github"))).toBe(false);
    await workspace.regenerate({ workflow: true });
    workspace.write(`pkg/${workflow}`, "name: mine");
    expect((await workspace.regenerate({ workflow: false })).files).toMatchObject({
      removed: [update],
      kept: [workflow],
    });
  });

  it("restores a generated file that was edited or deleted, and backs up the edit", async () => {
    const workspace = await createGeneratedWorkspace();
    const before = workspace.readPackageFiles();
    workspace.write("pkg/api.d.ts", "// mine");
    rmSync(workspace.resolvePath("pkg/data"), { recursive: true });
    expect(await workspace.regenerate({ check: true })).toMatchObject({ upToDate: false });
    const { files, version } = await workspace.regenerate({ bump: true });
    expect([version, workspace.readPackageFiles()]).toEqual(["1.0.0", { ...before, [files.backups[0]]: "// mine" }]);
  });

  it("does not treat a CRLF checkout as edited", async () => {
    const workspace = await createGeneratedWorkspace();
    for (const [path, text] of Object.entries(workspace.readPackageFiles()))
      workspace.write(`pkg/${path}`, text.replaceAll("\n", "\r\n"));
    expect(await workspace.regenerate({ check: true })).toMatchObject({ upToDate: true });
    workspace.write("spec.json", EXTENDED_SPEC);
    expect(await workspace.regenerate({ bump: true })).toMatchObject({
      version: "1.1.0",
      files: { kept: [], backups: [] },
    });
  });

  it.each(["../outside.txt", "a/../../outside.txt", "OUTSIDE", "..\\outside.txt", ".git/config"])(
    "refuses a lock file that lists %s",
    async (path) => {
      const workspace = await createGeneratedWorkspace();
      workspace.write("outside.txt", "mine");
      const listed = path === "OUTSIDE" ? workspace.resolvePath("outside.txt") : path;
      workspace.edit("pkg/codemode.lock.json", ({ files }) =>
        Object.assign(files, { [listed]: computeDigest("mine") }),
      );
      await expect(workspace.regenerate()).rejects.toThrow(/codemode\.lock\.json is corrupt/);
      expect(workspace.read("outside.txt")).toBe("mine");
    },
  );

  it.each(["data", "api.d.ts", "package.json"])("does not write through a link at %s", async (path) => {
    const workspace = await createGeneratedWorkspace();
    mkdirSync(workspace.resolvePath("outside"));
    renameSync(workspace.resolvePath(`pkg/${path}`), workspace.resolvePath(`outside/${path}`));
    symlinkSync(workspace.resolvePath(`outside/${path}`), workspace.resolvePath(`pkg/${path}`));
    workspace.write("spec.json", EXTENDED_SPEC);
    const before = readDirectoryFiles(workspace.root);
    await expect(workspace.regenerate()).rejects.toThrow(/is a symbolic link/);
    expect(readDirectoryFiles(workspace.root)).toEqual(before);
  });

  it("fails when the lock file is missing, unless data/ and runtime/ are deleted too", async () => {
    const workspace = await createGeneratedWorkspace();
    const before = workspace.readPackageFiles();
    rmSync(workspace.resolvePath("pkg/codemode.lock.json"));
    await expect(workspace.regenerate()).rejects.toThrow(/codemode\.lock\.json is missing/);
    for (const directory of ["data", "runtime"]) rmSync(workspace.resolvePath(`pkg/${directory}`), { recursive: true });
    await workspace.regenerate();
    expect(workspace.readPackageFiles()).toEqual(before);
  });

  it("does not remove through a link", async () => {
    const workspace = await createGeneratedWorkspace({ workflow: true });
    renameSync(workspace.resolvePath("pkg/.github"), workspace.resolvePath(".github"));
    symlinkSync(workspace.resolvePath(".github"), workspace.resolvePath("pkg/.github"));
    await workspace.regenerate({ workflow: false });
    expect(readdirSync(workspace.resolvePath(".github/workflows"))).toEqual(["test-mcp.update.yml", "test-mcp.yml"]);
  });
});

describe("a run that is killed", () => {
  /** Makes the command kill itself as it is about to rename a file for the nth time. */
  function createKillOptions(workspace, nth) {
    workspace.write(
      "kill.cjs",
      `const fs = require("node:fs"), { renameSync } = fs;
       let count = 0;
       fs.renameSync = (...args) => (++count === ${nth} ? process.kill(process.pid, "SIGKILL") : renameSync(...args));
       require("node:module").syncBuiltinESMExports();`,
    );
    return { env: { ...process.env, NODE_OPTIONS: `--require ${JSON.stringify(workspace.resolvePath("kill.cjs"))}` } };
  }

  it.each([1, 2, 6, 12])("at rename %i of a regeneration is finished by the next, with one bump", async (nth) => {
    const workspace = await createGeneratedWorkspace();
    workspace.write("pkg/hooks.js", "export {};");
    workspace.write("spec.json", EXTENDED_SPEC);
    cpSync(workspace.resolvePath("pkg"), workspace.resolvePath("expected"), { recursive: true });
    await workspace.generate({ out: "expected", bump: true });

    expect((await workspace.run(["--bump"], "pkg", createKillOptions(workspace, nth))).ok).toBe(false);
    expect(await workspace.regenerate({ check: true })).toMatchObject({ upToDate: false });
    await workspace.regenerate({ bump: true });
    expect(workspace.readPackageFiles()).toEqual(readDirectoryFiles(workspace.resolvePath("expected")));
  });

  it.each([1, 20])("at rename %i of the first generation leaves a directory that the next run accepts", async (nth) => {
    const workspace = createWorkspace();
    expect(
      (await workspace.run(["--spec", "spec.json", "--out", "pkg"], ".", createKillOptions(workspace, nth))).ok,
    ).toBe(false);
    await workspace.generate();
    expect(workspace.readPackageFiles()).toEqual((await createGeneratedWorkspace()).readPackageFiles());
  });

  it("backs up an edit that was made afterwards", async () => {
    const workspace = await createGeneratedWorkspace();
    workspace.write("spec.json", EXTENDED_SPEC);
    await workspace.run(["--bump"], "pkg", createKillOptions(workspace, 2));
    workspace.edit("pkg/package.json", (json) => Object.assign(json, { license: "ISC" }));
    const { files } = await workspace.regenerate();
    expect(workspace.readJson(`pkg/${files.backups[0]}`).license).toBe("ISC");
  });
});
