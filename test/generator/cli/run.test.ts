import { chmodSync, existsSync, readdirSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { startMockApi } from "../../support/mock-api.ts";
import { createNamedOperation, createPetSpec, createWorkspace } from "../../support/workspace.ts";

const INITIAL_ARGS = ["--spec", "spec.json", "--out", "pkg"];

/** Runs the command on a mock TTY. Each answer is typed once its question has been printed. */
function answerWizard(workspace, answers) {
  workspace.write(
    "terminal.cjs",
    `const { WriteStream } = require("node:tty");
     const { cursorTo, clearLine } = WriteStream.prototype;
     for (const stream of [process.stdin, process.stdout, process.stderr]) {
       Object.assign(stream, { isTTY: true, columns: 200, setRawMode() {}, cursorTo, clearLine });
     }`,
  );
  const env = {
    ...process.env,
    TERM: "xterm",
    NODE_OPTIONS: `--require ${JSON.stringify(workspace.resolvePath("terminal.cjs"))}`,
  };
  const running = workspace.run([], ".", { env, stdio: "pipe", timeout: "40s" }).run();
  let pendingOutput = "";
  running.stdout.on("data", (text) => {
    pendingOutput += text;
    if (answers.length === 0 || !pendingOutput.match(answers[0][0])) return;
    pendingOutput = "";
    running.stdin.write(answers.shift()[1]);
    if (answers.length === 0) running.stdin.end();
  });
  return running;
}

describe("the command", () => {
  it("names the package and its directory after the title, and ends with a summary and the next commands", async () => {
    const workspace = createWorkspace(createPetSpec({}, { info: { title: "Café Crème API", version: "1" } }));
    const { exitCode, stdout, stderr } = await workspace.run(["--spec", "spec.json"]);
    expect([exitCode, stderr]).toEqual([0, ""]);
    expect(workspace.readJson("cafe-creme-api-mcp/package.json")).toMatchObject({
      name: "cafe-creme-api-mcp",
      version: "1.0.0",
    });
    expect(stdout).toMatch(/Operations +2 \(1 writing\)/);
    expect(stdout).toMatch(/CAFE_CREME_API_MCP_BASE_URL, CAFE_CREME_API_MCP_TOKEN/);
    expect(stdout).toMatch(/about [\d,]+ tokens in the descriptions, against about [\d,]+ in the spec/);
    expect(stdout).toContain("cd cafe-creme-api-mcp\n  node runtime/bin.js search");
    expect(stdout).not.toContain("npm install");
    expect(stdout).not.toContain("npx");
  });

  it("saves every persisted option, and regenerates with none", async () => {
    const workspace = createWorkspace(
      createPetSpec({
        "/toys": { get: createNamedOperation("listToys") },
        "/vets": { get: createNamedOperation("listVets") },
      }),
    );
    workspace.write("guides/pets.md", "# Pets\n\nFeed them.");
    workspace.write("fix.json", {
      overlay: "1.0.0",
      info: { title: "Fix", version: "1" },
      actions: [{ target: "$.info", update: { title: "Fixed" } }],
    });
    const options =
      "--name @acme/pets-mcp --base-url http://127.0.0.1:1/v1 --include list* --include addPet --exclude listVets --read-only --reads addPet --writes listToys --embed all --tools split --docs guides --overlay fix.json --allow-ref guides --workflow";
    expect((await workspace.run([...INITIAL_ARGS, ...options.split(" ")])).stderr).toBe("");
    expect(workspace.readJson("pkg/codemode.json")).toEqual({
      $schema: "./codemode.schema.json",
      formatVersion: 1,
      spec: "../spec.json",
      name: "@acme/pets-mcp",
      baseUrl: "http://127.0.0.1:1/v1",
      include: ["list*", "addPet"],
      exclude: ["listVets"],
      readOnly: true,
      reads: ["addPet"],
      writes: ["listToys"],
      embed: ["all"],
      tools: "split",
      docs: "../guides",
      overlays: ["../fix.json"],
      allowRefs: ["../guides"],
      workflow: true,
    });
    expect(workspace.readJson("pkg/data/manifest.json")).toMatchObject({ title: "Fixed", envPrefix: "ACME_PETS_MCP_" });
    const before = workspace.readPackageFiles();
    expect((await workspace.run([], "pkg")).stdout).toContain("is up to date");
    expect(workspace.readPackageFiles()).toEqual(before);
    const { stdout } = await workspace.run(["--no-read-only", "--json"], "pkg");
    expect(JSON.parse(stdout).changes.added).toMatchObject([{ name: "listToys", newlyWrites: true }]);
  });

  it.each([
    [[], /No spec was specified/],
    [["--spec", "missing.json"], /missing\.json/],
    [["--spec", "spec.json", "--name", "Not Valid"], /cannot be the package's name/],
    [["--spec", "spec.json", "--name", "../up"], /cannot be the package's name/],
    [["--spec", "spec.json", "--tools", "many"], /search-execute, code, split/],
    [["--spec", "spec.json", "--include", "nothing"], /--include/],
    [["--spec", "spec.json", "--docs", "missing"], /missing/],
    [["--spec", "spec.json", "--out", "spec.json/pkg"], /spec\.json/],
    [["--spec", "spec.json", "--docs", "pkg", "--out", "pkg"], /the package's own directory/],
    [["--spce", "spec.json"], /Did you mean --spec/],
    [["spec.json"], /pass it with --spec/],
  ])("exits 2 and writes nothing for %j", async (args, message) => {
    const workspace = createWorkspace();
    const { exitCode, stderr } = await workspace.run(args);
    expect([exitCode, readdirSync(workspace.root)]).toEqual([2, ["spec.json"]]);
    expect(stderr).toMatch(message);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  it("exits 1 from --check when the package would change, and writes nothing", async () => {
    const workspace = createWorkspace();
    expect((await workspace.run([...INITIAL_ARGS, "--check"])).exitCode).toBe(1);
    expect(existsSync(workspace.resolvePath("pkg"))).toBe(false);
    await workspace.generate();
    expect((await workspace.run(["--check"], "pkg")).exitCode).toBe(0);
    const before = workspace.readPackageFiles();
    workspace.write("spec.json", createPetSpec({ "/pets/all": { delete: createNamedOperation("dropPets") } }));
    const { exitCode, stdout } = await workspace.run(["--check", "--bump"], "pkg");
    expect(exitCode).toBe(1);
    expect(stdout).toContain("New operations that WRITE:\n  dropPets  DELETE /pets/all");
    expect((await workspace.run(["--check", "--markdown"], "pkg")).stdout).toContain(
      "- `dropPets` (`DELETE /pets/all`)",
    );
    expect(workspace.readPackageFiles()).toEqual(before);
  });

  it("reports that an invalid option came from codemode.json", async () => {
    const workspace = createWorkspace(createPetSpec({ "/toys": { get: createNamedOperation("listToys") } }));
    await workspace.generate({ exclude: ["listToys"] });
    workspace.write("spec.json", createPetSpec());
    expect((await workspace.run([], "pkg")).stderr).toMatch(
      /matches no operation.* saved as "exclude" in codemode\.json/,
    );
  });

  it("groups and counts warnings, and lists them all under --json", async () => {
    const broken = [1, 2, 3, 4, 5].map((n) => [
      `/p${n}`,
      { get: createNamedOperation(`get${n}`, { $ref: `#/missing/${n}` }) },
    ]);
    const workspace = createWorkspace(createPetSpec(Object.fromEntries(broken)));
    const { stderr } = await workspace.run(INITIAL_ARGS);
    expect(stderr).toMatch(/^5 warnings:\n {2}[\w-]+ \(5\)\n/);
    expect(stderr).toContain("/paths/~1p1/get/responses/200");
    expect(stderr).toContain("and 2 more");
    const json = await workspace.run([...INITIAL_ARGS, "--json"]);
    expect([JSON.parse(json.stdout).warnings.length, json.stderr]).toEqual([5, ""]);
  });

  it("reads the spec from standard input, and asks for it again to regenerate", async () => {
    const workspace = createWorkspace();
    expect((await workspace.run(["--spec", "-"], ".", { input: workspace.read("spec.json") })).exitCode).toBe(0);
    const { exitCode, stderr } = await workspace.run([], "test-mcp");
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining("Pass the spec again with --spec")]);
  });

  it("regenerates every package below a directory, continuing after a failure", async () => {
    const workspace = createWorkspace();
    for (const out of ["apis/a", "apis/b", "c", "node_modules/d"]) await workspace.generate({ out });
    workspace.edit("apis/b/codemode.json", (config) => Object.assign(config, { spec: "./gone.json" }));
    workspace.write("spec.json", createPetSpec({ "/toys": { get: createNamedOperation("listToys") } }));
    const { exitCode, stdout } = await workspace.run([".", "--bump", "--json"]);
    expect(exitCode).toBe(2);
    expect(JSON.parse(stdout)).toMatchObject([
      { out: workspace.resolvePath("apis/a"), version: "1.1.0" },
      { out: workspace.resolvePath("apis/b"), error: expect.stringContaining("gone.json") },
      { out: workspace.resolvePath("c"), version: "1.1.0" },
    ]);
    expect((await workspace.run([".", "--spec-header", "Authorization: for-one-host"])).exitCode).toBe(2);
  });

  it("prompts for options and shows progress on a TTY", async () => {
    const workspace = createWorkspace();
    const { exitCode, stderr } = await answerWizard(workspace, [
      ["--spec", "spec.json\r"],
      ["--name", "prompted-mcp\r"],
      ["--out", "\r"],
      ["--read-only", "y"],
      ["--workflow", "\r"],
      ["--install", "n"],
    ]);
    expect([exitCode, stderr]).toEqual([0, expect.stringContaining("Reading the spec")]);
    expect(workspace.readJson("prompted-mcp/codemode.json")).toMatchObject({ spec: "../spec.json", readOnly: true });
  });

  it("validates each answer immediately, and proposes options from the spec", async () => {
    const createObjectSchema = (...names) => ({
      type: "object",
      properties: Object.fromEntries(names.map((name) => [name, { type: "string" }])),
    });
    const requestBody = { content: { "application/json": { schema: createObjectSchema("username", "password") } } };
    const spec = createPetSpec({
      "/login": { post: createNamedOperation("login", createObjectSchema("token"), { requestBody }) },
      "/pets/search": { post: createNamedOperation("searchPets", { type: "array" }) },
      "/pets/all": { delete: createNamedOperation("dropPets") },
    });
    const api = await startMockApi(({ url, headers }, response) => {
      if (url !== "/openapi.json") return response.writeHead(404).end();
      return headers["x-key"] === "k" ? spec : response.writeHead(401).end();
    });
    onTestFinished(api.close);
    const workspace = createWorkspace();
    workspace.write("taken/notes.txt", "mine");
    const { exitCode, stdout } = await answerWizard(workspace, [
      ["--spec", `${api.url}/wrong.json\r`],
      [/returned 404.*--spec/s, `${api.url}\r`],
      ["Which header", "X-Key: k\r"],
      ["--name", "\r"],
      ["--out", "taken\r"],
      [/is not empty.*Which directory/s, "pkg\r"],
      ["--login", "y"],
      [/searchPets.*--reads/s, "y"],
      ["--read-only", "n"],
      ["CONFIRM=deletes", "y"],
      ["--workflow", "n"],
      ["--install", "n"],
    ]);
    expect(exitCode).toBe(0);
    const saved = { spec: `${api.url}/openapi.json`, login: "login", reads: ["searchPets"] };
    expect(workspace.readJson("pkg/codemode.json")).toMatchObject(saved);
    expect(stdout).toMatch(/claude mcp add .*--env TEST_MCP_CONFIRM=deletes /);
    expect(stdout).toContain("config <host> --confirm deletes");
  });

  it.each([
    ["pnpm-workspace.yaml", "packages: [pkg]", "pnpm install --ignore-scripts"],
    ["yarn.lock", "", "yarn install --ignore-scripts"],
    ["package.json", { packageManager: "yarn@4.5.0" }, "yarn install --mode=skip-build"],
  ])("installs with the package manager of a workspace that has %s", async (file, content, command) => {
    const workspace = createWorkspace();
    workspace.write(file, content);
    for (const name of ["npm", "pnpm", "yarn"]) {
      workspace.write(`bin/${name}`, `#!/bin/sh\necho ${name} "$@"; exit 1`);
      chmodSync(workspace.resolvePath(`bin/${name}`), 0o755);
    }
    const env = { ...process.env, PATH: `${workspace.resolvePath("bin")}:${process.env.PATH}` };
    expect((await workspace.run([...INITIAL_ARGS, "--install"], ".", { env })).stderr).toContain(command);
  });

  it("exits 3 with npm's error output when --install fails", async () => {
    const workspace = createWorkspace();
    workspace.write("bin/npm", "#!/bin/sh\necho No network >&2; exit 1");
    chmodSync(workspace.resolvePath("bin/npm"), 0o755);
    const env = { ...process.env, PATH: `${workspace.resolvePath("bin")}:${process.env.PATH}` };
    const { exitCode, stderr } = await workspace.run([...INITIAL_ARGS, "--install"], ".", { env });
    expect([exitCode, stderr]).toEqual([3, expect.stringMatching(/was written, but npm install failed.*No network/s)]);
  });

  it("strips a spec's control characters from terminal output", async () => {
    const hostile = "\u001b[2J\u009b31m\u202e\rx";
    const workspace = createWorkspace(createPetSpec({}, { info: { title: hostile, version: "1" } }));
    const outputs = [await workspace.run(INITIAL_ARGS)];
    workspace.edit("spec.json", ({ paths }) =>
      Object.assign(paths, { [`/${hostile}`]: { get: createNamedOperation("odd", { $ref: `#/${hostile}` }) } }),
    );
    for (const format of [[], ["--markdown"], ["--json"]])
      outputs.push(await workspace.run(["--check", ...format], "pkg"));
    for (const { stdall } of outputs) {
      expect(stdall).toContain("31m");
      expect(stdall.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    }
  });
});

it.each(["--spec", "--out", "--exclude"])("reports that %s is empty, as an unset variable leaves it", async (flag) => {
  const { exitCode, stderr } = await createWorkspace().run([flag, ""]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(`${flag} is empty`)]);
});

it.each([
  ["--spec", "a.json", "b.json"],
  ["--out", "a", "b"],
  ["--tools", "code", "split"],
])("rejects %s twice, and does not drop the first", async (flag, first, second) => {
  const { exitCode, stderr } = await createWorkspace().run([flag, first, `${flag}=${second}`]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining(`${flag} is repeated`)]);
});
