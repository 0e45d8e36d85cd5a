import { isBuiltin } from "node:module";
import { parse } from "acorn";
import { full } from "acorn-walk";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { load } from "js-yaml";
import { marked } from "marked";
import { describe, expect, it } from "vitest";
import { SETTING_NAMES } from "../../../templates/runtime/core/settings/definitions.ts";
import { createPetSpec, createWorkspace } from "../../support/workspace.ts";

/** What a module imports, re-exports, requires or resolves. */
function listImports(code) {
  const found = [];
  full(parse(code, { ecmaVersion: "latest", sourceType: "module" }), (node) => {
    const callee = node.callee ? code.slice(node.callee.start, node.callee.end) : "";
    const loads = /^(require|createRequire\(import\.meta\.url\)|import\.meta)(\.resolve)?$/.test(callee);
    const specifier = (loads ? node.arguments[0] : node.source)?.value;
    if (specifier) found.push(specifier);
  });
  return found;
}

function listCodeBlocks(markdown, language) {
  const blocks = marked.lexer(markdown).filter(({ type, lang }) => type === "code" && (!language || lang === language));
  return blocks.map(({ text }) => text);
}

describe("a package", async () => {
  const flows = { password: { tokenUrl: "/token", scopes: {} }, clientCredentials: { tokenUrl: "/token", scopes: {} } };
  const workspace = createWorkspace(
    createPetSpec({}, { components: { securitySchemes: { oauth: { type: "oauth2", flows } } } }),
  );
  const report = await workspace.generate({ name: "@acme/pets.v2-mcp", workflow: true });
  const files = workspace.readPackageFiles();
  const runtime = Object.keys(files).filter((path) => /^runtime\/.*\.js$/.test(path));

  it("needs no library, and asks Yarn to keep it on the disk", () => {
    const specifiers = runtime.flatMap((path) => listImports(files[path]));
    const libraries = specifiers.filter((name) => !name.startsWith(".") && !isBuiltin(name));
    expect(libraries).toEqual([]);
    const { dependencies, optionalDependencies, preferUnplugged } = workspace.readJson("pkg/package.json");
    expect([dependencies, preferUnplugged]).toEqual([undefined, true]);
    expect(optionalDependencies).toBeUndefined();
  });

  it("has one declaration file, and no source of the generator", () => {
    expect(Object.keys(files).filter((path) => /\.ts$|generator/.test(path))).toEqual(["api.d.ts"]);
  });

  it("agrees with its server.json", () => {
    const { name, version, mcpName } = workspace.readJson("pkg/package.json");
    expect(mcpName).toBe("io.github.acme/pets.v2-mcp");
    const server = workspace.readJson("pkg/server.json");
    expect(server).toMatchObject({
      name: mcpName,
      version,
      packages: [{ identifier: name, version, transport: { type: "stdio" } }],
    });
    expect(server.packages[0].environmentVariables).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ name: "ACME_PETS_V2_MCP_TOKEN", isSecret: true }),
        expect.objectContaining({ name: "ACME_PETS_V2_MCP_BASE_URL", isSecret: false, isRequired: true }),
      ]),
    );
  });

  it("has a README with each host's configuration", () => {
    const readme = files["README.md"];
    const [desktop, vscode] = listCodeBlocks(readme, "json").map((text) => JSON.parse(text));
    const launch = { command: "node", args: ["/path/to/pets.v2-mcp/runtime/bin.js"] };
    expect(desktop.mcpServers["acme-pets-v2-mcp"]).toMatchObject({
      ...launch,
      env: { ACME_PETS_V2_MCP_TOKEN: "your-token" },
    });
    expect(Object.values(vscode.servers["acme-pets-v2-mcp"].env)).toEqual(
      vscode.inputs.map(({ id }) => `\${input:${id}}`),
    );
    expect(listCodeBlocks(readme, "sh")[1]).toMatch(
      /^claude mcp add --env .* acme-pets-v2-mcp -- node \/path\/to\/pets.v2-mcp\/runtime\/bin.js$/,
    );
    expect(listCodeBlocks(readme, "toml")[0]).toContain('[mcp_servers.acme-pets-v2-mcp]\ncommand = "node"');
  });

  it("lists in its README only settings of the runtime's table", () => {
    const listed = [...files["README.md"].matchAll(/^\| `ACME_PETS_V2_MCP_(\w+)`/gm)].map(([, name]) => name);
    expect(listed).toEqual(expect.arrayContaining(["TOKEN", "BASE_URL", "SANDBOX", "HTTP_PORT", "TIMEOUT_MS"]));
    expect(listed.filter((name) => !SETTING_NAMES.includes(name))).toEqual([]);
  });

  it("publishes from a workflow that has no schedule, and whose one job alone can get an OIDC token", () => {
    const texts = ["yml", "update.yml"].map((end) => files[`.github/workflows/acme-pets-v2-mcp.${end}`]);
    const [publish, update] = texts.map((text) => load(text));
    expect(Object.keys(publish.on)).toEqual(["push", "workflow_dispatch"]);
    expect(Object.keys(update.on)).toEqual(["push", "schedule", "workflow_dispatch"]);
    const jobs = [publish, update].flatMap((workflow) => Object.entries(workflow.jobs));
    expect(jobs.filter(([, job]) => job.permissions["id-token"]).map(([name]) => name)).toEqual(["publish"]);
    expect(texts.join()).not.toMatch(/NPM_TOKEN|NODE_AUTH_TOKEN/);
  });

  it("is summarised with token counts that are within a fifth of the tokenizer's", () => {
    const { instructions, tools } = workspace.readJson("pkg/data/manifest.json").presentation;
    const descriptions = countTokens([instructions, ...tools.map((tool) => tool.description)].join("\n"));
    expect(Math.abs(report.tokens.descriptions / descriptions - 1)).toBeLessThan(0.2);
    expect(Math.abs(report.tokens.spec / countTokens(workspace.read("spec.json")) - 1)).toBeLessThan(0.2);
  });
});

describe("a README", () => {
  const RUNS_FROM_NPM = /npx\W+(args\W+)?(-y\W+)?test-mcp/;

  it("runs the package from npm only once its maintainer shows that it is published", async () => {
    const workspace = createWorkspace();
    await workspace.generate();
    expect(workspace.read("pkg/README.md")).not.toMatch(RUNS_FROM_NPM);
    workspace.edit("pkg/package.json", (json) => Object.assign(json, { repository: "acme/pets", private: true }));
    await workspace.regenerate();
    expect(workspace.read("pkg/README.md")).not.toMatch(RUNS_FROM_NPM);
    workspace.edit("pkg/package.json", (json) => delete json.private);
    await workspace.regenerate();
    const snippets = listCodeBlocks(workspace.read("pkg/README.md")).filter((code) =>
      /TEST_MCP_TOKEN|doctor/.test(code),
    );
    expect(snippets).toEqual(Array(5).fill(expect.stringMatching(RUNS_FROM_NPM)));
  });

  it("that the maintainer has edited, and that runs an unpublished name from npm, is reported", async () => {
    const workspace = createWorkspace();
    await workspace.generate();
    workspace.write("pkg/README.md", "Run `npx -y test-mcp`.");
    expect((await workspace.run([], "pkg")).stdout).toContain(
      "sends credentials to whoever registers the name test-mcp",
    );
  });
});

describe("a package's name", () => {
  it("never makes a secret's name start with GITHUB_, which GitHub rejects", async () => {
    const workspace = createWorkspace();
    await workspace.generate({ name: "github-mcp", workflow: true });
    expect(workspace.read("pkg/.github/workflows/github-mcp.update.yml").match(/\w*SPEC_\w+(?= \}\})/g)).toEqual([
      "CODEMODE_GITHUB_MCP_SPEC_HEADER",
      "CODEMODE_GITHUB_MCP_SPEC_URL",
    ]);
  });

  it.each([
    ["Kiln Kiln REST API", "Kiln REST API"],
    ["Kiln API API", "Kiln API"],
    ["Walla Walla Transit API", "Walla Walla Transit API"],
  ])("and title omit an accidentally repeated word: %s", async (written, title) => {
    const report = await createWorkspace(createPetSpec({}, { info: { title: written, version: "1" } })).generate({
      check: true,
    });
    expect(report).toMatchObject({ title, name: `${title.toLowerCase().replaceAll(" ", "-")}-mcp` });
  });

  it.each([
    ["Почта", "pochta-mcp", "POCHTA_MCP_"],
    ["1Vault's API (v2)", "1vaults-api-v2-mcp", "_1VAULTS_API_V2_MCP_"],
    ["../..", "api-mcp", "API_MCP_"],
  ])("for the title %s is %s", async (title, name, prefix) => {
    const workspace = createWorkspace(createPetSpec({}, { info: { title, version: "1" } }));
    const report = await workspace.generate({ out: undefined });
    expect(report).toMatchObject({
      name,
      out: workspace.resolvePath(name),
      settings: expect.arrayContaining([`${prefix}TOKEN`]),
    });
  });

  it("in the MCP registry follows the repository, once that is known", async () => {
    const workspace = createWorkspace();
    await workspace.generate();
    workspace.edit("pkg/package.json", (json) =>
      Object.assign(json, { repository: { url: "git+https://github.com/Acme/pets.git" } }),
    );
    await workspace.regenerate();
    expect([workspace.readJson("pkg/package.json").mcpName, workspace.readJson("pkg/server.json").name]).toEqual(
      Array(2).fill("io.github.Acme/test-mcp"),
    );
  });
});

describe("a spec's text", () => {
  it("stays text in the README, the workflow and the JSON files", async () => {
    const hostile = "*/ `a` ${b} {{c}} ${{ d }} \"e' | <script>f</script> [g](h) $(i) www.k.test/<b>\n```\n# j \\";
    const components = { securitySchemes: { [hostile]: { type: "apiKey", in: "query", name: hostile } } };
    const createSpec = (text) =>
      createPetSpec(
        {},
        {
          info: { title: text + "😀".repeat(80), version: text },
          servers: [{ url: `https://example.com/${text}` }],
          components,
        },
      );
    const [plain, injected] = [createWorkspace(createSpec("{plain}")), createWorkspace(createSpec(hostile))];
    for (const workspace of [plain, injected]) await workspace.generate({ name: "test-mcp", workflow: true });

    for (const workflow of ["pkg/.github/workflows/test-mcp.yml", "pkg/.github/workflows/test-mcp.update.yml"]) {
      expect(injected.read(workflow)).toBe(plain.read(workflow));
    }
    const listTags = (workspace) => marked.parse(workspace.read("pkg/README.md")).match(/<\w+/g);
    expect(listTags(injected)).toEqual(listTags(plain));
    expect(marked.parse(injected.read("pkg/README.md"))).toContain("&lt;script&gt;f&lt;/script&gt; [g](h) $(i)");
    expect(listCodeBlocks(injected.read("pkg/README.md"))).toEqual(listCodeBlocks(plain.read("pkg/README.md")));
    for (const text of [injected.readJson("pkg/server.json").description, injected.readJson("pkg/server.json").title]) {
      expect(text).toContain('${b} {{c}} ${{ d }} "e');
      expect([text.length <= 100, text.isWellFormed()]).toEqual([true, true]);
    }
  });
});
