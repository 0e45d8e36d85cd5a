import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startDrive } from "../demo/drive-server.ts";
import { createTempDirectory } from "../support/directories.ts";
import { startGitea } from "../support/gitea.ts";
import { connectPackage } from "../support/mcp.ts";
import { generateMultiApiPackage } from "../support/multi-api.ts";

const PLAN = "# Umzug ins neue Büro\n\nText.\n\n## Pack the boxes\n\n## Hand in the keys\n";

test("one program reads a file from Drive and opens a Gitea issue for each heading", async () => {
  const driveDirectory = createTempDirectory();
  writeFileSync(join(driveDirectory, "plan.md"), PLAN);
  const drive = await startDrive(driveDirectory);
  onTestFinished(drive.close);
  const gitea = await startGitea();
  onTestFinished(gitea.stop);

  const packageDirectory = await generateMultiApiPackage({
    drive: "specs/drive.yaml",
    gitea: `${gitea.url}/swagger.v1.json`,
  });
  const server = await connectPackage(packageDirectory, {
    DRIVE_BASE_URL: drive.url,
    DRIVE_TOKEN: drive.token,
    GITEA_TOKEN: gitea.token,
  });
  onTestFinished(server.close);
  const [createRepo, createIssue] = await server.evaluate(
    `async () => ["/user/repos", "/repos/{owner}/{repo}/issues"].map((path) => spec.gitea.paths[path].post.name)`,
    "search",
  );
  const { text, receipt } = await server.execute(`async () => {
    const { content } = await api.drive.readFile({ name: "plan.md" });
    const { owner, name, full_name } = await api.${createRepo}({ body: { name: "move" } });
    for (const [, title] of content.matchAll(/^#+ (.*)/gm)) {
      await api.${createIssue}({ owner: owner.login, repo: name, body: { title } });
    }
    return { full_name };
  }`);

  expect(receipt, text).toContain(`${createIssue} ×3 done`);
  const issues = await (await fetch(`${gitea.url}/api/v1/repos/${JSON.parse(text).full_name}/issues`)).json();
  expect(issues.map(({ title }) => title).sort()).toEqual([
    "Hand in the keys",
    "Pack the boxes",
    "Umzug ins neue Büro",
  ]);
}, 180_000);
