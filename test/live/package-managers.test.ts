import { existsSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startGitea } from "../support/gitea.ts";
import { expectSearchAndWrite } from "../support/gitea-job.ts";
import { createIsolatedDirectory, createShell } from "../support/npm.ts";
import { installPackageManagers } from "../support/package-managers.ts";
import { startVerdaccio } from "../support/verdaccio.ts";
import { createWorkspace } from "../support/workspace.ts";

const NAME = "@example/gitea-mcp";
const SLOW = { timeout: 600_000 };

const workspace = createWorkspace({}, tmpdir());
let gitea;
let registry;
let managersDirectory;

// The package is published from a fresh clone, which has no binaries until its prepack script runs.
beforeAll(async () => {
  [gitea, registry, managersDirectory] = await Promise.all([
    startGitea(),
    startVerdaccio([NAME]),
    installPackageManagers(),
  ]);
  await workspace.generate({ spec: gitea.url, name: NAME });
  workspace.edit("pkg/package.json", (json) => Object.assign(json, { repository: "example/gitea-mcp" }));
  const shell = createShell(workspace.resolvePath("pkg"));
  await shell`git init && git add . && git -c user.name=Test -c user.email=test@example.com commit -m First`;
  const env = { ...registry.env, PATH: `${managersDirectory}:${registry.env.PATH}` };
  await createShell(await clonePackage(), env)`npm publish --no-ignore-scripts --registry ${registry.url}`;
}, SLOW.timeout);

afterAll(() => Promise.all([registry?.close(), gitea?.stop()]));

async function clonePackage() {
  const clone = createIsolatedDirectory();
  await createShell(clone)`git clone ${workspace.resolvePath("pkg")} .`;
  return clone;
}

/** Creates a home directory and an empty project. The package managers keep their default policy for install scripts. */
function createUser() {
  const home = createIsolatedDirectory();
  const cwd = createIsolatedDirectory();
  writeFileSync(join(cwd, "package.json"), '{ "name": "project", "private": true }');
  writeFileSync(join(home, ".npmrc"), `registry=${registry.url}\naudit=false\nupdate-notifier=false\n`);
  const env = {
    HOME: home,
    PATH: [managersDirectory, dirname(process.execPath), join(home, "pnpm/bin"), "/usr/bin", "/bin"].join(":"),
    PNPM_HOME: join(home, "pnpm"),
    YARN_NPM_REGISTRY_SERVER: registry.url,
    YARN_UNSAFE_HTTP_WHITELIST: "127.0.0.1",
    YARN_ENABLE_TELEMETRY: "false",
    // The package was published seconds ago.
    YARN_NPM_MINIMAL_AGE_GATE: "0",
  };
  return { home, cwd, env, shell: createShell(cwd, env) };
}

function expectToServe({ cwd, env }, command, ...args) {
  return expectSearchAndWrite(gitea, { command, args, cwd, env });
}

describe("a published package runs on isolated-vm", SLOW, () => {
  test.each(["npm", "pnpm"])("after %s add", async (manager) => {
    const user = createUser();
    await user.shell`${manager} add ${NAME}`;
    await expectToServe(user, join(user.cwd, "node_modules/.bin/gitea-mcp"));
  });

  test("from pnpm's global install", async () => {
    const user = createUser();
    await user.shell`pnpm add --global ${NAME}`;
    await expectToServe(user, join(user.home, "pnpm/bin/gitea-mcp"));
  });

  test("from pnpm's global virtual store", async () => {
    const user = createUser();
    writeFileSync(join(user.cwd, "pnpm-workspace.yaml"), "enableGlobalVirtualStore: true\n");
    await user.shell`pnpm add ${NAME}`;
    expect(realpathSync(join(user.cwd, "node_modules", NAME))).not.toContain(user.cwd);
    await expectToServe(user, join(user.cwd, "node_modules/.bin/gitea-mcp"));
  });

  test("under Yarn's Plug'n'Play", async () => {
    const user = createUser();
    await user.shell`yarn add ${NAME}`;
    expect(existsSync(join(user.cwd, ".pnp.cjs"))).toBe(true);
    await expectToServe(user, "yarn", "run", "gitea-mcp");
  });
});

test.each(["npx -y", "pnpm dlx", "yarn dlx -q"])("config under %s prints no temporary path", SLOW, async (runner) => {
  const { stdout } = await createUser().shell`${runner.split(" ")} ${NAME} config claude-code`;
  expect(stdout).toContain(`-- npx -y ${NAME}`);
});

test.each([
  ["npm", "npm pack", "example-gitea-mcp-1.0.0.tgz"],
  ["pnpm", "pnpm pack", "example-gitea-mcp-1.0.0.tgz"],
  ["Yarn", "yarn install && yarn pack", "package.tgz"],
])("%s packs every addon from a clone", SLOW, async (_, command, tarball) => {
  const { stdout } = await createShell(
    await clonePackage(),
    createUser().env,
  )`sh -c ${command} >&2 && tar -tf ${tarball}`;
  const expected = readdirSync(workspace.resolvePath("pkg/runtime/addons")).filter((file) => file.endsWith(".node"));
  expect(stdout.match(/[^/]+\.node$/gm)?.sort()).toEqual(expected.sort());
});

test("npm publish --dry-run works in a clone", SLOW, async () => {
  const shell = createShell(await clonePackage(), createUser().env);
  expect((await shell`npm publish --dry-run --force`).stderr).toMatch(/runtime\/addons\/.*\.node/);
});

test("packing a clone fails if a downloaded addon has the wrong checksum", SLOW, async () => {
  const clone = await clonePackage();
  const manifest = join(clone, "runtime/addons/manifest.json");
  writeFileSync(manifest, readFileSync(manifest, "utf8").replace(/"sha256": "\w+"/, '"sha256": "0"'));
  await expect(createShell(clone, createUser().env)`npm pack`).rejects.toThrow(/has SHA-256 \w+, expected 0/);
});
