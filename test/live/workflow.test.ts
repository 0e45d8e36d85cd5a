import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { describe, expect, it } from "vitest";
import { $ } from "zx";
import { installCondaPackages } from "../support/conda.ts";
import { GENERATOR_BIN } from "../support/generate.ts";
import { createNamedOperation, createPetSpec, createWorkspace } from "../support/workspace.ts";

const PACKAGE_DIRECTORY = "repo/apis/my pets";
const WORKFLOWS = ["yml", "update.yml"].map(
  (extension) => `${PACKAGE_DIRECTORY}/.github/workflows/acme-pets-mcp.${extension}`,
);

/** Creates a repository with a package in a subdirectory, a bare remote, and stubs of the commands that need a network. */
async function createRepository() {
  const workspace = createWorkspace();
  workspace.write("repo/spec.json", createPetSpec());
  await workspace.generate({ spec: "repo/spec.json", out: PACKAGE_DIRECTORY, name: "@acme/pets-mcp", workflow: true });
  const stubs = {
    npx: `shift 2; exec "${process.execPath}" "${GENERATOR_BIN}" "$@"`,
    gh: 'echo "gh $*" >> "$RUNNER_TEMP/calls"',
    npm: 'echo "npm $*" >> "$RUNNER_TEMP/calls"; if [ "$1 $2" = "view @acme/pets-mcp@1.0.0" ]; then echo 1.0.0; fi',
  };
  for (const [name, script] of Object.entries(stubs)) {
    workspace.write(`bin/${name}`, `#!/bin/sh\n${script}\n`);
    chmodSync(workspace.resolvePath(`bin/${name}`), 0o755);
  }
  const git = $({ cwd: workspace.resolvePath("repo"), quiet: true });
  await git`git init --bare ../remote && git init && git remote add origin ${workspace.resolvePath("remote")}`;
  await git`git add . && git -c user.name=Test -c user.email=test@example.com commit -m First`;

  const workflows = WORKFLOWS.map((path) => load(workspace.read(path)));
  const runner = {
    PATH: `${workspace.resolvePath("bin")}:${process.env.PATH}`,
    GITHUB_REPOSITORY: "acme/apis",
    GITHUB_WORKFLOW_REF: "acme/apis/.github/workflows/pets.update.yml@refs/heads/main",
    RUNNER_TEMP: workspace.root,
    GITHUB_OUTPUT: workspace.resolvePath("output"),
  };
  /** Runs a job's scripts as GitHub would, with every expression empty. Returns its calls to the stubs. */
  const runJob = async (job, directory) => {
    workspace.write("calls", "");
    const workflow = workflows.find(({ jobs }) => jobs[job]);
    for (const { run, env = {} } of workflow.jobs[job].steps.filter((step) => step.run)) {
      const values = Object.entries(env).map(([name, value]) => [name, value.startsWith("${{") ? "" : value]);
      const options = {
        cwd: workspace.resolvePath(directory),
        env: { ...runner, ...workflow.env, ...Object.fromEntries(values) },
      };
      await $({ ...options, quiet: true })`bash -e -c ${run}`;
    }
    return workspace.read("calls");
  };
  return { workspace, git, runJob };
}

describe("the workflow", () => {
  it("passes actionlint, with shellcheck", async () => {
    const binDirectory = await installCondaPackages("actionlint", "shellcheck");
    expect(existsSync(join(binDirectory, "shellcheck"))).toBe(true);
    const { workspace } = await createRepository();
    const lint = await $({
      nothrow: true,
    })`${binDirectory}/actionlint -shellcheck ${binDirectory}/shellcheck ${WORKFLOWS.map(workspace.resolvePath)}`;
    expect(lint.stdall).toBe("");
    expect(lint.exitCode).toBe(0);
  });

  it("enables itself again on each scheduled run, under whatever name it was copied", async () => {
    const { runJob } = await createRepository();
    expect(await runJob("stay-enabled", "repo")).toBe(
      "gh api --method PUT repos/acme/apis/actions/workflows/pets.update.yml/enable\n",
    );
  });

  it("finds its package, proposes a change only when there is one, and publishes only a new version", async () => {
    const { workspace, git, runJob } = await createRepository();
    await runJob("locate", "repo");
    expect(workspace.read("output")).toBe("directory=apis/my pets\n");
    expect(await runJob("regenerate", PACKAGE_DIRECTORY)).not.toContain("pr create");
    expect(await runJob("publish", PACKAGE_DIRECTORY)).not.toContain("npm publish");

    workspace.write("repo/spec.json", createPetSpec({ "/toys": { post: createNamedOperation("addToy") } }));
    expect(await runJob("regenerate", PACKAGE_DIRECTORY)).toContain(
      "gh pr create --head codemode/acme-pets-mcp --title Update @acme/pets-mcp to 1.1.0",
    );
    expect(workspace.read("report.md")).toContain("### New operations that WRITE\n\n- `addToy`");
    expect((await git`git -C ../remote show ${"codemode/acme-pets-mcp:apis/my pets/CHANGELOG.md"}`).stdout).toContain(
      "## 1.1.0",
    );
    expect(await runJob("publish", PACKAGE_DIRECTORY)).toContain("npm publish");
  });
});
