import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { load } from "js-yaml";
import { describe, expect, onTestFinished, test } from "vitest";
import { $ } from "zx";
import { HOST_NAMES } from "../../templates/runtime/core/utils/mcp-hosts.ts";
import { REPOSITORY_ROOT } from "../support/directories.ts";
import { createTestSpec, getPackageBin, prefixSettings } from "../support/generate.ts";
import { connectCommand } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import { createNamedOperation, createPetSpec, createWorkspace } from "../support/workspace.ts";

const PACKAGE_DIRECTORY = `Ann's "pets" $HOME`;
const workspace = createWorkspace(createPetSpec({}, { info: { title: "Pets: <b> --- #1", version: "1" } }));
await workspace.generate({ out: PACKAGE_DIRECTORY, name: "test-mcp" });

function runConfig(args, settings = {}, directory = workspace.resolvePath(PACKAGE_DIRECTORY)) {
  const shell = $({
    cwd: workspace.root,
    env: { PATH: process.env.PATH, ...prefixSettings(settings) },
    nothrow: true,
    quiet: true,
  });
  return shell`${process.execPath} ${getPackageBin(directory)} config ${args}`;
}

const parseJsonConfig = (text) => JSON.parse(text).mcpServers["test-mcp"];

/** Each parses the output for one host into `{ command, args, env }`. */
const PARSERS = {
  "claude-desktop": parseJsonConfig,
  cursor: parseJsonConfig,
  gemini: parseJsonConfig,
  vscode: (text) => JSON.parse(text).servers["test-mcp"],
  codex: (text) => {
    const pairs = [...text.matchAll(/^(\w+) = (.*)$/gm)].map(([, name, value]) => [name, JSON.parse(value)]);
    const { command, args, ...env } = Object.fromEntries(pairs);
    return { command, args, env };
  },
  "claude-code": async (text) => {
    const words = await $`bash -c ${`claude() { printf '%s\\n' "$@"; }; ${text}`}`.lines();
    const [command, ...args] = words.slice(words.indexOf("--") + 1);
    const variables = words.filter((_word, index) => words[index - 1] === "--env");
    return { command, args, env: Object.fromEntries(variables.map((variable) => variable.split("="))) };
  },
};

describe("config", () => {
  test.each(HOST_NAMES)("prints a configuration for %s that starts this package", async (host) => {
    const api = await startMockApi(({ url }) => ({ url }));
    onTestFinished(api.close);
    const { stdout } = await runConfig([host], { BASE_URL: api.url });
    const { command, args, env } = await PARSERS[host](stdout);
    expect(Object.keys(env).sort()).toEqual(["TEST_MCP_BASE_URL", "TEST_MCP_TOKEN"]);
    const server = await connectCommand({ command, args, env });
    onTestFinished(server.close);
    expect(await server.evaluate("api.listPets()")).toEqual({ url: "/pets" });
  });

  test.each(HOST_NAMES)("prints no secret for %s", async (host) => {
    const names = ["TOKEN", "USERNAME", "PASSWORD", "HEADERS", "TOKEN_COMMAND", "TOKEN_FOR_KEY", "HOOK_KEY"];
    const settings = { ...Object.fromEntries(names.map((name) => [name, "s3cret"])), BASE_URL: "http://u:s3cret@h" };
    const { stdall, exitCode } = await runConfig([host], settings);
    expect(exitCode).toBe(0);
    expect(stdall.includes("s3cret")).toBe(false);
    expect(stdall.includes("TEST_MCP_HOOK_KEY")).toBe(true);
  });

  test("includes the shell's other settings with absolute paths, and no placeholder for a secret in a file", async () => {
    const settings = { TOKEN_FILE: "token.txt", FILES: "inbox", READ_ONLY: "1" };
    expect(parseJsonConfig((await runConfig(["cursor", "--confirm", "deletes"], settings)).stdout).env).toEqual(
      prefixSettings({
        BASE_URL: "https://api.example.com",
        CONFIRM: "deletes",
        FILES: workspace.resolvePath("inbox"),
        READ_ONLY: "1",
        TOKEN_FILE: workspace.resolvePath("token.txt"),
      }),
    );
  });

  test("uses npx only for a published package in npx's cache directory", async () => {
    const copy = workspace.resolvePath("_npx/test-mcp");
    cpSync(workspace.resolvePath(PACKAGE_DIRECTORY), copy, { recursive: true });
    expect(parseJsonConfig((await runConfig(["cursor"], {}, copy)).stdout).args).toEqual([getPackageBin(copy)]);
    workspace.edit("_npx/test-mcp/package.json", (json) => Object.assign(json, { repository: "acme/pets" }));
    expect(parseJsonConfig((await runConfig(["cursor"], {}, copy)).stdout).args).toEqual(["-y", "test-mcp"]);
  });

  test("lists the supported hosts for an unknown host", async () => {
    const { exitCode, stderr } = await runConfig(["emacs"]);
    expect(exitCode).toBe(2);
    expect(stderr).toEqual(expect.stringContaining(HOST_NAMES.join(", ")));
  });
});

describe("the skill", () => {
  const skill = workspace.read(`${PACKAGE_DIRECTORY}/skills/test-mcp/SKILL.md`);

  test("is in the Agent Skills format, and is published", async () => {
    const frontMatter = load(skill.split("---")[1]);
    expect(Object.keys(frontMatter)).toEqual(["name", "description", "compatibility"]);
    expect(frontMatter.name).toBe("test-mcp");
    expect(frontMatter.description).toEqual(expect.stringMatching(/^[^<>]{1,1024}$/));
    expect(workspace.readJson(`${PACKAGE_DIRECTORY}/package.json`).files).toContain("skills");
    const scoped = createWorkspace();
    await scoped.generate({ name: `@acme/pets._${"v".repeat(53)}-mcp` });
    expect(readdirSync(scoped.resolvePath("pkg/skills"))).toEqual([`acme-pets-${"v".repeat(53)}`]);
  });

  test("has commands that work", async () => {
    const api = await startMockApi(() => ["Rex"]);
    onTestFinished(api.close);
    workspace.write(`${PACKAGE_DIRECTORY}/program.js`, "async () => api.listPets()");
    const script = [...skill.matchAll(/^```sh\n(.*?)^```/gms)].map(([, code]) => code).join("");
    const env = { ...process.env, ...prefixSettings({ BASE_URL: api.url }) };
    const { stdout } = await $({ cwd: workspace.resolvePath(PACKAGE_DIRECTORY), env, quiet: true })`bash -ec ${script}`;
    expect(stdout).toContain('"name":"listPets"');
    expect(stdout.match(/^\["Rex"\]$/gm)).toHaveLength(3);
  });
});

test.each([
  ["nothing to list", createTestSpec({ "/sms": { post: createNamedOperation("sendMessage") } })],
  ["a name of common words", createTestSpec({ "/x": { get: createNamedOperation("getAll") } })],
  ["a name of one word", createTestSpec({ "/a": { get: createNamedOperation("the") } })],
  ["groups", join(REPOSITORY_ROOT, "specs/drive.yaml")],
])("the summary's example finds something in an API with %s", async (_name, spec) => {
  const project = typeof spec === "string" ? createWorkspace() : createWorkspace(spec);
  const { stdout } = await project.run(["--spec", typeof spec === "string" ? spec : "spec.json", "--out", "pkg"]);
  const commands = stdout.split("Next:\n")[1].split("\n").slice(0, 2).join("\n");
  expect(JSON.parse((await $({ cwd: project.root, quiet: true })`bash -ec ${commands}`).stdout)).not.toEqual([]);
});

test("the summary names the credential that renews itself", async () => {
  const flows = { clientCredentials: { tokenUrl: "/token", scopes: {} } };
  const project = createWorkspace(
    createPetSpec({}, { components: { securitySchemes: { oauth: { type: "oauth2", flows } } } }),
  );
  expect((await project.run(["--spec", "spec.json"])).stdout).toContain(
    "With TEST_MCP_CLIENT_ID and TEST_MCP_CLIENT_SECRET, the server gets a token and renews it by itself.",
  );
});
