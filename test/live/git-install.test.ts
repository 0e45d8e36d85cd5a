import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { getPackageBin } from "../support/generate.ts";
import { startGitea } from "../support/gitea.ts";
import { expectSearchAndWrite } from "../support/gitea-job.ts";
import {
  copyGeneratorSource,
  createIsolatedDirectory,
  createShell,
  getUserEnv,
  packGenerator,
} from "../support/npm.ts";
import { installPackageManagers } from "../support/package-managers.ts";

let gitea;
let env;

beforeAll(async () => {
  gitea = await startGitea();
  env = { ...getUserEnv(), PATH: `${await installPackageManagers()}:${getUserEnv().PATH}` };
});

afterAll(() => gitea?.stop());

async function createGitUrl() {
  const repository = copyGeneratorSource();
  const shell = createShell(repository);
  await shell`git init && git add . && git -c user.name=Test -c user.email=test@example.com commit -m Source`;
  return `git+file://${repository}`;
}

test.each([
  ["its tarball", packGenerator, []],
  ["a git URL", createGitUrl, ["--allow-git=root"]],
])(
  "the generator installed from %s makes a Gitea package that runs on isolated-vm with no install",
  { timeout: 600_000 },
  async (_, createSource, flags) => {
    const project = createIsolatedDirectory();
    writeFileSync(join(project, "package.json"), "{}");
    const shell = createShell(project, env);
    await shell`npm install --prefer-offline --no-audit ${flags} ${await createSource()}`;
    const out = createIsolatedDirectory();
    await shell`node_modules/.bin/create-codemode-mcp --spec ${gitea.url} --name @example/gitea-mcp --out ${out}`;
    expect(existsSync(join(out, "node_modules"))).toBe(false);
    await expectSearchAndWrite(gitea, { command: process.execPath, args: [getPackageBin(out)] });
  },
);
