import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { load } from "js-yaml";
import { expect, onTestFinished, test } from "vitest";
import { $ } from "zx";
import { startDrive } from "../demo/drive-server.ts";
import { REPOSITORY_ROOT } from "../support/directories.ts";
import { connectCommand } from "../support/mcp.ts";
import {
  createIsolatedDirectory,
  createProjectWithTarball,
  PREFER_OFFLINE_ENV,
  packGenerator,
} from "../support/npm.ts";

const readText = (...path) => readFileSync(join(...path), "utf8");
const getCodeBlocks = (language) =>
  [...readText(REPOSITORY_ROOT, "README.md").matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(
    ([, code]) => code,
  );

test("the README's commands and programs work as written", { timeout: 600_000 }, async () => {
  const [generate, contribute, fromShell, ...extraShellBlocks] = getCodeBlocks("sh");
  const [search, execute, ...extraJsBlocks] = getCodeBlocks("js");
  expect([...extraShellBlocks, ...extraJsBlocks]).toEqual([]);

  // With the generator installed in the project, npx does not ask the registry for it.
  const project = await createProjectWithTarball(await packGenerator());
  const runScript = async (script) =>
    (await $({ cwd: project, env: PREFER_OFFLINE_ENV, quiet: true })`bash -euc ${script}`).stdout;
  writeFileSync(join(project, "openapi.json"), JSON.stringify(load(readText(REPOSITORY_ROOT, "specs/drive.yaml"))));
  await runScript(generate);

  const directory = createIsolatedDirectory();
  writeFileSync(join(directory, "handbook.md"), "# One\ntext\n## Two\n");
  const drive = await startDrive(directory);
  onTestFinished(drive.close);
  const env = { DRIVE_MCP_BASE_URL: drive.url, DRIVE_MCP_TOKEN: drive.token };
  const server = await connectCommand({ command: join(project, "drive-mcp/runtime/bin.js"), env });
  onTestFinished(server.close);
  expect((await server.search(search)).text).toContain("}): Promise<TextFile>;");
  expect(await server.evaluate(execute)).toEqual({ headings: 2 });
  expect(readText(directory, "outline.md")).toBe("# One\n## Two");

  const output = await runScript(
    fromShell.replace("http://127.0.0.1:8787", drive.url).replace("your-token", drive.token),
  );
  expect(output).toContain('["handbook.md","outline.md"]');

  // `npm test` runs this test, and the demo has its own test.
  expect(contribute.replace(/ +#.*/g, "")).toBe("npm run demo\nnpm test\n");
});

const PAGES = ["README.md", ...readdirSync(join(REPOSITORY_ROOT, "docs")).map((file) => `docs/${file}`)].filter(
  (file) => file.endsWith(".md"),
);

test.each(PAGES)("the links and npm scripts in %s exist", (page) => {
  const text = readText(REPOSITORY_ROOT, page);
  const listAnchors = (file) =>
    [...readText(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...text.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
    const file = path ? join(REPOSITORY_ROOT, dirname(page), path) : join(REPOSITORY_ROOT, page);
    return !existsSync(file) || (anchor && !listAnchors(file).includes(anchor));
  });
  const { scripts } = JSON.parse(readText(REPOSITORY_ROOT, "package.json"));
  const unknown = [...text.matchAll(/npm run ([\w:-]+)/g)].filter(([, name]) => !scripts[name]);
  expect([...broken, ...unknown].map(([match]) => match)).toEqual([]);
});
