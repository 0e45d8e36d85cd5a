import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { getUserEnv } from "../support/npm.ts";
import { installPackageManagers } from "../support/package-managers.ts";
import { createPetSpec, createWorkspace } from "../support/workspace.ts";

test("--install in a pnpm workspace installs with pnpm", { timeout: 600_000 }, async () => {
  const workspace = createWorkspace(createPetSpec(), tmpdir());
  workspace.write("package.json", { name: "project", private: true });
  workspace.write("pnpm-workspace.yaml", "packages: [pkg]\n");
  const searchPaths = [await installPackageManagers(), getUserEnv().PATH];
  const env = { ...getUserEnv(), PATH: searchPaths.join(":") };
  const { stdall } = await workspace.run(["--spec", "spec.json", "--out", "pkg", "--install"], ".", { env });
  expect(stdall).toContain("Installed, and every tool responded");
  expect(existsSync(workspace.resolvePath("pnpm-lock.yaml"))).toBe(true);
  expect(existsSync(workspace.resolvePath("pkg/package-lock.json"))).toBe(false);
});
