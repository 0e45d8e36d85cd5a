import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { connectPackage } from "../../support/mcp.ts";
import { createShell } from "../../support/npm.ts";
import { createPetSpec, createWorkspace } from "../../support/workspace.ts";

const ADDONS = "pkg/runtime/addons";

async function generateOutsideCheckout() {
  const workspace = createWorkspace(createPetSpec(), tmpdir());
  await workspace.generate();
  return workspace;
}

function listBinaries(workspace) {
  return readdirSync(workspace.resolvePath(ADDONS)).filter((file) => file.endsWith(".node"));
}

/** A package as a fresh clone has it. */
async function generateWithoutBinaries() {
  const workspace = await generateOutsideCheckout();
  for (const file of listBinaries(workspace)) rmSync(workspace.resolvePath(`${ADDONS}/${file}`));
  return workspace;
}

async function runDoctor(workspace) {
  return (await createShell(workspace.resolvePath("pkg"))({ nothrow: true })`node runtime/bin.js doctor`).stdout;
}

async function listDescriptions(workspace) {
  const server = await connectPackage(workspace.resolvePath("pkg"));
  onTestFinished(server.close);
  return (await server.client.listTools()).tools.map((tool) => tool.description);
}

test("a new package runs on isolated-vm with nothing installed", async () => {
  expect(await runDoctor(await generateOutsideCheckout())).toMatch(/^Sandbox +isolated-vm$/m);
});

test("Git ignores the binaries regardless of the maintainer's .gitignore", async () => {
  const workspace = await generateOutsideCheckout();
  workspace.write("pkg/.gitignore", "node_modules/\n");
  const { stdout } = await createShell(
    workspace.resolvePath("pkg"),
  )`git init -q && git add . && git ls-files runtime/addons`;
  expect(stdout.trim().replaceAll("runtime/addons/", "").split("\n")).toEqual([
    ".gitignore",
    ".npmignore",
    "manifest.json",
    "restore.js",
  ]);
});

test("--check passes in a clone", async () => {
  const workspace = await generateWithoutBinaries();
  expect((await workspace.regenerate({ check: true })).upToDate).toBe(true);
});

test("regenerating a clone restores isolated-vm", async () => {
  const workspace = await generateWithoutBinaries();
  await workspace.regenerate();
  expect(await runDoctor(workspace)).toMatch(/^Sandbox +isolated-vm$/m);
});

test("doctor in a clone reports how to restore the addon, and what programs lack", async () => {
  expect(await runDoctor(await generateWithoutBinaries())).toMatch(/Sandbox +quickjs, .*restore\.js"\n.*no Intl/);
});

test("doctor names a platform that has no addon", async () => {
  const workspace = await generateOutsideCheckout();
  workspace.edit(`${ADDONS}/manifest.json`, (manifest) => Object.assign(manifest, { addons: {} }));
  expect(await runDoctor(workspace)).toContain(`addon for Node ${process.versions.node} on ${process.platform}`);
});

test("tool descriptions state what programs lack when the addon fails to load", async () => {
  const workspace = await generateOutsideCheckout();
  for (const file of listBinaries(workspace)) workspace.write(`${ADDONS}/${file}`, "corrupt");
  const notice = expect.stringMatching(/^\/\/ Programs have no Intl/);
  expect(await listDescriptions(workspace)).toEqual([notice, notice]);
});

test("tool descriptions have no such notice on isolated-vm", async () => {
  expect((await listDescriptions(await generateOutsideCheckout())).join()).not.toContain("no Intl");
});

test("regeneration replaces a corrupt addon with a new file, not in place", async () => {
  const workspace = await generateOutsideCheckout();
  const file = `${ADDONS}/${listBinaries(workspace)[0]}`;
  const original = readFileSync(workspace.resolvePath(file));
  workspace.write(file, "corrupt");
  const { ino } = statSync(workspace.resolvePath(file));
  await workspace.regenerate();
  expect(readFileSync(workspace.resolvePath(file)).equals(original)).toBe(true);
  expect(statSync(workspace.resolvePath(file)).ino).not.toBe(ino);
});

test("regeneration removes the addon of another isolated-vm version", async () => {
  const workspace = await generateOutsideCheckout();
  const stale = `${ADDONS}/isolated-vm-6.0.0.linux-x64.abi147.glibc.node`;
  workspace.write(stale, "old");
  await workspace.regenerate();
  expect(existsSync(workspace.resolvePath(stale))).toBe(false);
});
