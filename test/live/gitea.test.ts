import { afterAll, beforeAll, expect, test } from "vitest";
import { generateTestPackage } from "../support/generate.ts";
import { startGitea } from "../support/gitea.ts";
import { connectPackage } from "../support/mcp.ts";

let gitea;
beforeAll(async () => {
  gitea = await startGitea();
});
afterAll(() => gitea?.stop());

const PLAN = "# Plan für 2027\n\nText.\n\n## Write it\n\n## Ship it\n";

test("a dry run lists all of a program's writes and changes nothing, and one approval then covers them", async () => {
  const packageDirectory = await generateTestPackage(`${gitea.url}/swagger.v1.json`);
  const server = await connectPackage(packageDirectory, { TOKEN: gitea.token, CONFIRM: "writes" });
  const createProgram = (contentExpression) => `async () => {
    const created = await api.request({ method: "POST", path: "/user/repos", body: { name: "dry", auto_init: true } });
    const repo = "/repos/" + created.owner.login + "/" + created.name;
    const content = Buffer.from(${JSON.stringify(PLAN)}).toString("base64");
    await api.request({ method: "POST", path: repo + "/contents/plan.md", body: { content } });
    for (const [, title] of Buffer.from(${contentExpression}, "base64").toString().matchAll(/^#+ (.*)/gm)) {
      await api.request({ method: "POST", path: repo + "/issues", body: { title } });
    }
  }`;
  const completeRun = await server.callTool("execute", { code: createProgram("content"), dryRun: true });
  expect(completeRun.notes).toMatch(
    /would make 5 writes.*POST \/user\/repos.*contents\/plan.md.*Plan für.*Write it.*Ship it/s,
  );
  expect(completeRun.notes).not.toMatch(/incomplete/);
  const readBack = `(await api.request({ path: repo + "/contents/plan.md" })).content`;
  expect((await server.callTool("execute", { code: createProgram(readBack), dryRun: true })).notes).toMatch(
    /incomplete after write 2/,
  );
  const searchRepositories = async () => (await (await fetch(`${gitea.url}/api/v1/repos/search?q=dry`)).json()).data;
  expect(await searchRepositories()).toEqual([]);

  const paused = await server.execute(createProgram("content"));
  const approved = await server.callTool("approve", JSON.parse(paused.text.split("\n")[2]));
  await server.close();
  expect(approved).toMatchObject({ isError: false, receipt: expect.stringMatching(/×1 done.*×1 done.*×3 done/) });
  expect(await searchRepositories()).toMatchObject([{ name: "dry", open_issues_count: 3 }]);
});

test("from its spec's URL and with only TOKEN set, a program turns a file's headings into issues", async () => {
  const server = await connectPackage(await generateTestPackage(`${gitea.url}/swagger.v1.json`), {
    TOKEN: gitea.token,
  });
  const names = await server.evaluate(
    `async () => [["post", "/user/repos"], ["post", "/repos/{owner}/{repo}/contents/{filepath}"],
      ["get", "/repos/{owner}/{repo}/contents/{filepath}"], ["post", "/repos/{owner}/{repo}/issues"]]
      .map(([method, path]) => spec.paths[path][method].name)`,
    "search",
  );
  const [createRepo, createFile, getFile, createIssue] = names.map((name) => `api.${name}`);
  const result = await server.evaluate(`async () => {
    const created = await ${createRepo}({ body: { name: "plans", auto_init: true } });
    const target = { owner: created.owner.login, repo: created.name };
    await ${createFile}({ ...target, filepath: "docs/plan.md", body: { content: Buffer.from(${JSON.stringify(PLAN)}).toString("base64") } });
    const text = Buffer.from((await ${getFile}({ ...target, filepath: "docs/plan.md" })).content, "base64").toString();
    for (const [, title] of text.matchAll(/^#+ (.*)/gm)) await ${createIssue}({ ...target, body: { title } });
    return { text, repository: created.full_name };
  }`);
  await server.close();

  expect(result.text).toBe(PLAN);
  const issues = await (await fetch(`${gitea.url}/api/v1/repos/${result.repository}/issues`)).json();
  expect(issues.map(({ title }) => title).sort()).toEqual(["Plan für 2027", "Ship it", "Write it"]);
});
