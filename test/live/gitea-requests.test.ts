import { createHash } from "node:crypto";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { generateTestPackage } from "../support/generate.ts";
import { startGitea } from "../support/gitea.ts";
import { connectPackage } from "../support/mcp.ts";

const REPO = 'const repo = { owner: "tester", repo: "wire" };';

let gitea;
let server;

/** Returns the `api` method of a route, as a program would write it. */
function findApiMethod(verb, path) {
  return server.search(`async () => "api." + spec.paths["${path}"].${verb}.name`).then(({ text }) => text);
}

async function downloadFile(url) {
  const response = await fetch(url, { headers: { authorization: `token ${gitea.token}` } });
  expect(response.status).toBe(200);
  return Buffer.from(await response.arrayBuffer());
}

beforeAll(async () => {
  gitea = await startGitea();
  server = await connectPackage(await generateTestPackage(`${gitea.url}/swagger.v1.json`), { TOKEN: gitea.token });
  await server.evaluate(
    `async () => ${await findApiMethod("post", "/user/repos")}({ body: { name: "wire", auto_init: true, private: true } })`,
  );
});

afterAll(async () => {
  await server?.close();
  await gitea?.stop();
});

describe("requests to a real Gitea", () => {
  it("count 120 items despite its silent page size limit", async () => {
    const [create, list] = await Promise.all(
      ["post", "get"].map((verb) => findApiMethod(verb, "/repos/{owner}/{repo}/issues")),
    );
    const { text, notes } = await server.execute(`async () => {
      ${REPO}
      for (let n = 0; n < 120; n++) await ${create}({ ...repo, body: { title: "Issue " + n } });
      const all = await paginate(${list}, { ...repo, limit: 100 });
      return [(await ${list}({ ...repo, limit: 100 })).length, all.length, new Set(all.map(({ id }) => id)).size];
    }`);
    expect(text).toBe("[50,120,120]");
    expect(notes).toEqual(expect.stringContaining("50 items of 120; more exist"));
  });

  it("count 120 items when it sends a total and no Link header", async () => {
    const [create, list] = await Promise.all(
      ["post", "get"].map((verb) => findApiMethod(verb, "/repos/{owner}/{repo}/labels")),
    );
    const code = `async () => {
      ${REPO}
      await Promise.all(Array.from({ length: 120 }, (_, n) => ${create}({ ...repo, body: { name: "Label " + n, color: "#00aabb" } })));
      return (await paginate(${list}, { ...repo, limit: 100 })).length;
    }`;
    expect(await server.evaluate(code)).toBe(120);
  });

  it("upload a file by multipart", async () => {
    const asset = await server.evaluate(`async () => {
      ${REPO}
      const { number } = await ${await findApiMethod("post", "/repos/{owner}/{repo}/issues")}({ ...repo, body: { title: "With a file" } });
      const attachment = { name: "all bytes é.zip", data: Uint8Array.from({ length: 256 }, (_, byte) => byte) };
      return ${await findApiMethod("post", "/repos/{owner}/{repo}/issues/{index}/assets")}({ ...repo, index: number, body: { attachment } });
    }`);
    expect(asset.name).toBe("all bytes é.zip");
    expect([...(await downloadFile(asset.browser_download_url))]).toEqual(
      Array.from({ length: 256 }, (_, byte) => byte),
    );
  });

  it.each(["main.zip", "main.tar.gz"])("download %s byte for byte", async (archive) => {
    const get = await findApiMethod("get", "/repos/{owner}/{repo}/archive/{archive}");
    const bytes = await server.evaluate(
      `async () => { ${REPO} return [...await ${get}({ ...repo, archive: "${archive}" })]; }`,
    );
    const computeHash = (data) => createHash("sha256").update(Buffer.from(data)).digest("hex");
    expect(computeHash(bytes)).toBe(
      computeHash(await downloadFile(`${gitea.url}/api/v1/repos/tester/wire/archive/${archive}`)),
    );
  });

  it("name the declared field for a misspelled one, before the write is sent", async () => {
    const create = await findApiMethod("post", "/repos/{owner}/{repo}/issues");
    const { text } = await server.execute(
      `async () => {\n${REPO}\nawait ${create}({ ...repo, body: { titel: "Typo" } });\n}`,
    );
    expect(text).toMatch(/was not sent.*titel.*title/s);
  });

  it("explain a 422", async () => {
    const create = await findApiMethod("post", "/repos/{owner}/{repo}/issues");
    const { text, isError } = await server.execute(
      `async () => {\n${REPO}\nawait ${create}({ ...repo, body: { titel: "Typo" } }, { allowFields: ["titel"] });\n}`,
    );
    expect(isError).toBe(true);
    for (const expected of [create, "422", "[Title]: Required", "body.title is required", "nearest: title", "line 3"])
      expect(text).toContain(expected);
  });
});
