import { existsSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { parse } from "yaml";
import { $ } from "zx";
import { generate } from "../../dist/generator/index.js";
import { createTestSpec } from "../support/generate.ts";
import { startMockApi } from "../support/mock-api.ts";
import { createNamedOperation, createPetSpec, createWorkspace } from "../support/workspace.ts";

function createTicketSpec(paths = {}) {
  const tickets = { get: createNamedOperation("listTickets"), post: createNamedOperation("openTicket") };
  return createTestSpec({ "/tickets": tickets, ...paths }, { info: { title: "Tickets", version: "1" } });
}

/** A workspace with two specs. `join` generates the package from both. */
function createTwoSpecWorkspace() {
  const workspace = createWorkspace();
  workspace.write("desk.json", createTicketSpec());
  const apis = { shop: { spec: "spec.json" }, desk: { spec: "desk.json" } };
  const join = (options = {}) => generate({ cwd: workspace.root, out: "pkg", name: "work-mcp", apis, ...options });
  return { ...workspace, join };
}

const TWO_API_ARGS = ["--out", "pkg", "--api", "shop=spec.json", "--api", "desk=desk.json"];
const listNames = (changes) => changes.map(({ name }) => name);

describe("the command", () => {
  it("assigns API options to the preceding --api, and accepts package options at any position", async () => {
    const workspace = createTwoSpecWorkspace();
    const shop = ["--api", "shop=spec.json", "--base-url", "https://shop.test", "--tools", "code", "--reads", "addPet"];
    const desk = ["--api", "helpDesk", "--spec", "desk.json", "--base-url", "https://desk.test", "--read-only"];
    const { stdout } = await workspace.run([...shop, "--no-read-only", ...desk]);
    expect(workspace.readJson("shop-helpdesk-mcp/codemode.json")).toEqual({
      $schema: "./codemode.schema.json",
      formatVersion: 2,
      name: "shop-helpdesk-mcp",
      tools: "code",
      apis: {
        shop: { spec: "../spec.json", baseUrl: "https://shop.test", reads: ["addPet"], readOnly: false },
        helpDesk: { spec: "../desk.json", baseUrl: "https://desk.test", readOnly: true },
      },
    });
    expect(stdout).toMatch(/helpDesk \(Tickets\)\n.*1 excluded, read-only\)\n.*SHOP_HELPDESK_MCP_HELPDESK_TOKEN/);
  });

  it.each([
    [["--read-only", ...TWO_API_ARGS], /--read-only belongs to one of them.*--api shop --read-only/],
    [[...TWO_API_ARGS, "--read-only"], /could mean desk alone, or shop too.*--no-read-only/],
    [["--spec-header", "A: b", ...TWO_API_ARGS], /--spec-header belongs to one of them/],
    [[...TWO_API_ARGS, "--spec", "spec.json"], /desk has two specs/],
    [[...TWO_API_ARGS, "--api", "shop"], /--api shop is repeated/],
    [[...TWO_API_ARGS, "--docs", "a", "--docs", "b"], /--docs is repeated/],
    [["--api", "https://me:hush@a.test/?v=1"], /^error: --api takes a name first, as in [^@]*$/],
    [["--api", "shop="], /--api shop= is empty/],
    [["--api", "shop=-", "--api", "desk=-"], /Only one API's spec/],
  ])("rejects %j and writes nothing", async (args, message) => {
    const workspace = createTwoSpecWorkspace();
    const { exitCode, stderr } = await workspace.run(args);
    expect([exitCode, existsSync(workspace.resolvePath("pkg"))]).toEqual([2, false]);
    expect(stderr).toMatch(message);
  });

  it("names the API of each warning and each violation", async () => {
    const workspace = createTwoSpecWorkspace();
    workspace.write(
      "desk.json",
      createTicketSpec({ "/notes": { get: createNamedOperation("listNotes", { $ref: "#/nowhere" }) } }),
    );
    expect((await workspace.run(TWO_API_ARGS)).stderr).toContain("API desk: dangling-ref (1)");
    const { exitCode, stdout } = await workspace.run(["--validate"], "pkg");
    expect(exitCode).toBe(1);
    expect(stdout).toMatch(/^API shop: The spec is valid.*\nAPI desk: The spec has 1 violation/);
  });

  it("names the codemode.json key of an invalid saved option", async () => {
    const workspace = createTwoSpecWorkspace();
    await workspace.join();
    workspace.edit("pkg/codemode.json", ({ apis }) => Object.assign(apis.desk, { exclude: ["tag:gone"] }));
    expect((await workspace.run([], "pkg")).stderr).toMatch(/API desk: --exclude.*saved as "apis.desk.exclude"/s);
  });
});

describe("an API's name", () => {
  it.each(["Shop", "my-shop", "my_shop", "2fa", "request", "then", "constructor", "class", "string", "token", "nul"])(
    "cannot be %s",
    async (name) => {
      const attempt = createTwoSpecWorkspace().join({ apis: { [name]: { spec: "spec.json" } } });
      await expect(attempt).rejects.toThrow(/cannot be an API's name/);
    },
  );

  it("must differ from the others in more than letter case", async () => {
    const workspace = createTwoSpecWorkspace();
    await workspace.join();
    await expect(workspace.join({ apis: { sHop: { spec: "spec.json" } } })).rejects.toThrow(
      /would share their settings/,
    );
  });
});

describe("downloads", () => {
  it("send each header to its own API's spec alone, and save none", async () => {
    const workspace = createTwoSpecWorkspace();
    const host = await startMockApi(() => createPetSpec());
    onTestFinished(host.close);
    await workspace.join({
      apis: {
        shop: { spec: `${host.url}/shop.json`, specHeaders: ["X-Key: shop-secret"] },
        desk: { spec: `${host.url}/desk.json` },
      },
    });
    const keys = Object.fromEntries(host.requests.map(({ url, headers }) => [url, headers["x-key"]]));
    expect(keys).toStrictEqual({ "/shop.json": "shop-secret", "/desk.json": undefined });
    expect(Object.values(workspace.readPackageFiles()).join()).not.toContain("shop-secret");
  });

  it("write nothing if one spec cannot be read, and name its API", async () => {
    const workspace = createTwoSpecWorkspace();
    await workspace.join();
    const before = workspace.readPackageFiles();
    workspace.write("spec.json", createPetSpec({ "/toys": { get: createNamedOperation("listToys") } }));
    workspace.write("desk.json", "{");
    await expect(workspace.regenerate()).rejects.toThrow(/^API desk: /);
    expect(workspace.readPackageFiles()).toEqual(before);
  });
});

describe("a later run", () => {
  it("adds, changes and removes one API, and leaves the others as they were", async () => {
    const workspace = createTwoSpecWorkspace();
    await workspace.join({ apis: { shop: { spec: "spec.json", reads: ["addPet"] } } });
    const readShopFiles = () =>
      Object.entries(workspace.readPackageFiles()).filter(([path]) => path.startsWith("data/shop/"));
    const before = readShopFiles();

    const added = await workspace.join({ apis: { desk: { spec: "desk.json" } }, bump: true });
    expect([added.version, ...listNames(added.changes.added)]).toEqual([
      "1.1.0",
      "desk.listTickets",
      "desk.openTicket",
    ]);

    const changed = await workspace.regenerate({ apis: { desk: { readOnly: true } }, bump: true });
    expect([changed.version, ...listNames(changed.changes.removed)]).toEqual(["2.0.0", "desk.openTicket"]);
    expect(await workspace.regenerate({ check: true })).toMatchObject({ upToDate: true });

    const removed = await workspace.regenerate({ removeApis: ["desk"], bump: true });
    expect(removed.version).toBe("3.0.0");
    expect(workspace.read("pkg/CHANGELOG.md")).toContain("the API desk was removed (breaking)");
    expect(existsSync(workspace.resolvePath("pkg/data/desk"))).toBe(false);
    expect(workspace.read("pkg/server.json")).not.toContain("DESK");
    expect(workspace.readJson("pkg/codemode.json").apis).toEqual({ shop: { spec: "../spec.json", reads: ["addPet"] } });
    expect(readShopFiles()).toEqual(before);
  });

  it("keeps each API's published names apart, and reports a change under its API's name", async () => {
    const workspace = createTwoSpecWorkspace();
    workspace.write("desk.json", createTestSpec({ "/pets": { get: createNamedOperation("findMascots") } }));
    await workspace.join();
    const limit = { name: "limit", in: "query", required: true, schema: { type: "integer" } };
    const renamed = { "/pets": { get: createNamedOperation("renamed", undefined, { parameters: [limit] }) } };
    workspace.write("desk.json", createTestSpec(renamed, { servers: [{ url: "https://desk.test" }] }));
    const { changes } = await workspace.regenerate();
    expect(changes).toMatchObject({ added: [], removed: [], changed: [{ name: "desk.findMascots", breaking: true }] });
    expect(changes.server).toEqual([{ level: "minor", message: expect.stringMatching(/^API desk: the default of/) }]);
  });

  it.each([
    [{ spec: "../spec.json" }, /--spec belongs to one of them/],
    [{ apis: { dsk: { readOnly: true } } }, /no API named dsk. It has shop, desk/],
    [{ removeApis: ["dsk"] }, /no API named dsk/],
    [{ removeApis: ["shop", "desk"] }, /would have no API/],
    [{ joinAs: "other" }, /have names already/],
    [{ apis: { desk: { readonly: true } } }, /apis.desk: "readonly" is not known. Did you mean "readOnly"/],
    [{ apis: { desk: { tools: "code" } } }, /"tools" is a package-level option/],
  ])("rejects %j", async (options, message) => {
    const workspace = createTwoSpecWorkspace();
    await workspace.join();
    await expect(workspace.regenerate(options)).rejects.toThrow(message);
  });
});

describe("a package of one API", () => {
  async function createWorkspaceWithLockedName() {
    const workspace = createTwoSpecWorkspace();
    await workspace.generate({ readOnly: true });
    workspace.write("spec.json", createTestSpec({ "/pets": { get: createNamedOperation("renamed") } }));
    return workspace;
  }

  it("is converted to a multi-API package only on request, and retains its options and names in a major release", async () => {
    const workspace = await createWorkspaceWithLockedName();
    const apis = { desk: { spec: "../desk.json" } };
    await expect(workspace.regenerate({ apis })).rejects.toThrow(/add --join-as <name>/);
    const report = await workspace.regenerate({ apis, joinAs: "shop", bump: true });
    expect(report.version).toBe("2.0.0");
    expect(report.config.apis).toEqual({ shop: { spec: "../spec.json", readOnly: true }, ...apis });
    expect(listNames(report.changes.added)).toContain("shop.listPets");
    expect(existsSync(workspace.resolvePath("pkg/data/routes.jsonl"))).toBe(false);
    expect(await workspace.regenerate({ apis, joinAs: "shop" })).toMatchObject({ upToDate: true });
  });

  it("retains its names when its codemode.json is converted manually", async () => {
    const workspace = await createWorkspaceWithLockedName();
    workspace.write("pkg/codemode.json", {
      formatVersion: 1,
      name: "test-mcp",
      apis: { shop: { spec: "../spec.json" } },
    });
    await expect(workspace.regenerate()).rejects.toThrow(/--join-as <name>/);
    await workspace.regenerate({ joinAs: "shop" });
    expect(workspace.readJson("pkg/codemode.json").formatVersion).toBe(2);
    expect(workspace.readJson("pkg/codemode.lock.json").apis.shop.names).toEqual({ "GET /pets": "listPets" });
  });
});

describe("the package's own files", () => {
  it("lead with each API's settings, and list no credential under the package's prefix", async () => {
    const workspace = createTwoSpecWorkspace();
    await workspace.join();
    const files = workspace.readPackageFiles();
    expect(files["README.md"]).toContain("| `api.desk` | Tickets | `WORK_MCP_DESK_BASE_URL`, `WORK_MCP_DESK_TOKEN` |");
    expect(files["README.md"]).toContain("`WORK_MCP_<API>_HEADERS`");
    expect(files["README.md"]).toContain("`WORK_MCP_AUDIT_LOG`");
    expect(files["skills/work-mcp/SKILL.md"]).toContain("`api.shop` is Test. Its settings start with `WORK_MCP_SHOP_`");
    for (const file of ["README.md", "server.json", "data/host-entry.json"]) {
      expect(files[file]).toContain("WORK_MCP_SHOP_TOKEN");
      expect(files[file]).not.toMatch(/WORK_MCP_(TOKEN|HEADERS|BASE_URL)/);
    }
  });

  it.skipIf(process.platform === "win32")("have a workflow with separate secrets for each API", async () => {
    const workspace = createTwoSpecWorkspace();
    await workspace.join({ workflow: true });
    const { steps } = parse(workspace.read("pkg/.github/workflows/work-mcp.update.yml")).jobs.regenerate;
    const { env, run } = steps.find(({ name }) => name === "Regenerate");
    expect(env.DESK_SPEC_HEADER).toContain("secrets.WORK_MCP_DESK_SPEC_HEADER");
    const script = `${run.slice(0, run.indexOf("npx"))} echo "\${options[*]}"`;
    const secrets = { PATH: process.env.PATH, SHOP_SPEC_URL: "https://shop.test", DESK_SPEC_HEADER: "A: b" };
    const { stdout } = await $({ env: secrets, quiet: true })`bash -c ${script}`;
    expect(stdout).toBe("--bump --markdown --api shop --spec https://shop.test --api desk --spec-header A: b\n");
  });
});
