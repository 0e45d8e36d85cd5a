import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { publint } from "publint";
import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { startDrive } from "../demo/drive-server.ts";
import { REPOSITORY_ROOT } from "../support/directories.ts";
import { connectCommand } from "../support/mcp.ts";
import {
  createIsolatedDirectory,
  createProjectWithTarball,
  createShell,
  PREFER_OFFLINE_ENV,
  packDirectory,
  packGenerator,
} from "../support/npm.ts";
import { getTypeErrors } from "../support/typecheck.ts";

describe("from their tarballs, outside the checkout", () => {
  const tarballs = {};
  let generatorProject;
  let consumerProject;
  let summary;

  beforeAll(async () => {
    tarballs.generator = await packGenerator();
    generatorProject = await createProjectWithTarball(tarballs.generator);
    copyFileSync(join(REPOSITORY_ROOT, "specs/drive.yaml"), join(generatorProject, "drive.yaml"));
    const out = createIsolatedDirectory();
    summary = await createShell(
      generatorProject,
      PREFER_OFFLINE_ENV,
    )`node_modules/.bin/create-codemode-mcp --spec drive.yaml --out ${out} --install`;
    writeFileSync(
      join(out, "hooks.js"),
      'export function beforeRequest({ url }) { url.searchParams.set("hook", "1"); }',
    );
    tarballs.package = await packDirectory(out);
    consumerProject = await createProjectWithTarball(tarballs.package);
  }, 600_000);

  async function startDriveWithFile() {
    const directory = createIsolatedDirectory();
    writeFileSync(join(directory, "a.md"), "# One");
    const server = await startDrive(directory);
    onTestFinished(server.close);
    return { server, env: { DRIVE_MCP_BASE_URL: server.url, DRIVE_MCP_TOKEN: server.token } };
  }

  it("the generator generates, installs and tests a package", () => {
    expect(summary.stdout).toContain("Installed, and every tool responded");
  });

  it.each(["isolated-vm", "quickjs"])(
    "the package serves both tools, with its hooks and SANDBOX=%s",
    async (engine) => {
      const { server, env } = await startDriveWithFile();
      const mcp = await connectCommand({
        command: join(consumerProject, "node_modules/.bin/drive-mcp"),
        env: { ...env, DRIVE_MCP_SANDBOX: engine },
      });
      onTestFinished(mcp.close);
      expect(await mcp.evaluate('async () => find("read a file").map((hit) => hit.name)', "search")).toContain(
        "readFile",
      );
      expect(await mcp.evaluate('async () => api.readFile({ name: "a.md" as string })')).toMatchObject({
        content: "# One",
      });
      expect(server.requests.map(({ url }) => url)).toEqual(["/files/a.md?hook=1"]);
    },
  );

  it("the package's client is typed and works from Node", async () => {
    const script = 'import { api } from "drive-mcp/client"; export const { files } = await api.listFiles();';
    writeFileSync(join(consumerProject, "main.ts"), script);
    expect(await getTypeErrors(join(consumerProject, "main.ts"))).toBe("");
    const shell = createShell(consumerProject, { ...PREFER_OFFLINE_ENV, ...(await startDriveWithFile()).env });
    expect((await shell`node --input-type=module -e ${`${script} console.log(files[0].name)`}`).stdout).toBe("a.md\n");
  });

  it("the generator is a typed function", async () => {
    const script = `import { generate } from "create-codemode-mcp";
      export const { operations } = await generate({ spec: "drive.yaml", check: true, tools: "code" });`;
    writeFileSync(join(generatorProject, "right.ts"), script);
    writeFileSync(join(generatorProject, "wrong.ts"), script.replace('"code"', '"many"'));
    expect(await getTypeErrors(join(generatorProject, "right.ts"))).toBe("");
    expect(await getTypeErrors(join(generatorProject, "wrong.ts"))).toContain('"many"');
    expect(
      (await createShell(generatorProject)`node --input-type=module -e ${`${script} console.log(operations + "")`}`)
        .stdout,
    ).toBe("3\n");
  });

  it.each(["generator", "package"])("the %s passes publint", async (name) => {
    const tarball = new Uint8Array(readFileSync(tarballs[name])).buffer;
    expect((await publint({ pack: { tarball }, level: "warning" })).messages).toEqual([]);
  });
});
