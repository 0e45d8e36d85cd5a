import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { runDoctorCommand } from "../../templates/runtime/cli/doctor.ts";
import { PackageCatalog } from "../../templates/runtime/core/catalog/package-catalog.ts";
import { PackageGateway } from "../../templates/runtime/gateway/package-gateway.ts";
import { createTestSpec, generateTestPackage, getPackageBin, prefixSettings } from "../support/generate.ts";
import { findFreePort } from "../support/mock-api.ts";
import {
  createObjectSchema,
  createPaths,
  createResponses,
  createTestClient,
  sendMockResponse,
  startMockApiForTest,
} from "../support/test-client.ts";

let packageDirectory;
beforeAll(async () => {
  packageDirectory = await generateTestPackage(
    createTestSpec(createPaths({ "list GET /a": {}, "me GET /account/me": {}, "wipe POST /wipe": {} })),
  );
});

function spawnDoctor(settings) {
  return promisify(execFile)(process.execPath, [getPackageBin(packageDirectory), "doctor"], {
    env: prefixSettings(settings),
  }).then(
    ({ stdout }) => ({ stdout, exitCode: 0 }),
    ({ stdout, code }) => ({ stdout, exitCode: code }),
  );
}

describe("doctor", () => {
  it("reports Node, the engine, the base URL, which credentials are set and that the API responds", async () => {
    const { url, requests } = await startMockApiForTest(({ headers }, response) =>
      headers.authorization ? {} : sendMockResponse(response, 401),
    );
    const { stdout, exitCode } = await spawnDoctor({ BASE_URL: url, TOKEN: "hunter2" });
    for (const expected of [process.version, url, "TEST_MCP_TOKEN is set", "GET /account/me returned 200"])
      expect(stdout).toContain(expected);
    expect(stdout).toMatch(/Sandbox +(isolated-vm|quickjs)/);
    expect(stdout).not.toContain("hunter2");
    expect(exitCode).toBe(0);
    expect(requests.length).toBe(2);
  });

  it("fails when the API rejects the credential, without printing the echoed value", async () => {
    const { url } = await startMockApiForTest(({ headers }, response) =>
      sendMockResponse(response, 401, {}, { bad: headers.authorization }),
    );
    const { stdout, exitCode } = await spawnDoctor({ BASE_URL: url, TOKEN: "hunter2" });
    expect(exitCode).toBe(1);
    expect(stdout).toMatch(/PROBLEM: .*401.*check TEST_MCP_TOKEN/s);
    expect(stdout).not.toContain("hunter2");
  });

  it("fails when the base URL is unset or unreachable", async () => {
    expect(await spawnDoctor({})).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining("must set TEST_MCP_BASE_URL"),
    });
    const BASE_URL = `http://127.0.0.1:${await findFreePort()}`;
    expect(await spawnDoctor({ BASE_URL })).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining("ECONNREFUSED"),
    });
  });
});

describe("doctor's credential check", () => {
  const securedSpec = {
    components: { securitySchemes: { a: { type: "http", scheme: "bearer" } } },
    security: [{ a: [] }],
  };
  const json = createResponses(createObjectSchema({ id: { type: "integer" } }));
  const PUBLIC = { "root GET /": json, "health GET /health": json };
  const LISTS = { ...PUBLIC, "plans GET /plans": json, "orders GET /orders/open": json };
  const BY_ID = { ...PUBLIC, "order GET /orders/{id}": json };

  const rejections = {
    401: (response) => sendMockResponse(response, 401),
    403: (response) => sendMockResponse(response, 403),
    "a login page": (response) =>
      sendMockResponse(response, 200, { "content-type": "text/html" }, "<html>Sign in</html>"),
    "an error under 200": (response) => sendMockResponse(response, 200, {}, { ok: false, error: "invalid_auth" }),
    "an error inside a large body": (response) =>
      sendMockResponse(
        response,
        200,
        {},
        { help: "h".repeat(20_000), ok: false, error: "invalid_auth", terms: "t".repeat(20_000) },
      ),
  };

  /** Runs doctor against an API in which only /orders requires the token, which is "right". */
  async function diagnose(operations, settings, reject = rejections[401], spec = securedSpec) {
    const handleRequest = ({ url, headers }, response) => {
      if (url.startsWith("/orders") && headers.authorization !== "Bearer right") return reject(response);
      return url === "/orders/1" ? sendMockResponse(response, 404) : { id: 1 };
    };
    const { catalog, client } = await createTestClient(operations, { respond: handleRequest, settings, spec });
    const lines = [];
    const log = vi.spyOn(console, "log").mockImplementation((line) => lines.push(line));
    onTestFinished(() => log.mockRestore());
    const gateway = new PackageGateway(new PackageCatalog(catalog.read), client.settings);
    onTestFinished(() => gateway.close());
    const exitCode = await runDoctorCommand({
      settings: client.settings,
      pool: { ready: Promise.resolve("none") },
      gateway,
    });
    return [exitCode, lines.join("\n")];
  }

  describe.each([
    { id: "r7", ok: false, error: "bad_token" },
    { meta: { code: 401 }, response: {} },
  ])("if the API rejects with status 200 and %j", (body) => {
    const reject = (response) => sendMockResponse(response, 200, {}, body);
    const operations = { "orders GET /orders/open": json };

    it("verifies a valid credential", async () => {
      const [, output] = await diagnose(operations, { TOKEN: "right" }, reject);
      expect(output).toContain("accepts the credential");
    });

    it("reports an invalid credential, although an anonymous request gets 401", async () => {
      const rejectByCredential = (response) =>
        response.req.headers.authorization ? reject(response) : sendMockResponse(response, 401);
      const [, output] = await diagnose(operations, { TOKEN: "wrong" }, rejectByCredential);
      expect(output).toMatch(/PROBLEM.*_TOKEN/);
    });
  });

  it.each(Object.keys(rejections))("skips public operations if the API rejects with %s", async (kind) => {
    const [valid, invalid] = [{ TOKEN: "right" }, { TOKEN: "wrong" }];
    expect(await diagnose(LISTS, valid, rejections[kind])).toEqual([
      0,
      expect.stringContaining("accepts the credential"),
    ]);
    for (const settings of [invalid, {}]) {
      expect(await diagnose(LISTS, settings, rejections[kind])).toEqual([1, expect.stringMatching(/PROBLEM.*_TOKEN/)]);
    }
  });

  it("tests a credential that the spec calls optional", async () => {
    const optional = { ...securedSpec, security: [{ a: [] }, {}] };
    expect((await diagnose(LISTS, { TOKEN: "wrong" }, undefined, optional))[0]).toBe(1);
  });

  it("uses a placeholder argument if every protected read needs one", async () => {
    expect(await diagnose(BY_ID, { TOKEN: "right" })).toEqual([0, expect.stringContaining("accepts the credential")]);
    expect((await diagnose(BY_ID, { TOKEN: "wrong" }))[0]).toBe(1);
  });

  it("reports an untested credential, and fails only if the spec requires one and none is set", async () => {
    const operations = { ...PUBLIC, "order POST /orders": {} };
    expect(await diagnose(operations, { TOKEN: "any" })).toEqual([0, expect.stringContaining("NOT TESTED")]);
    expect(await diagnose(operations, {})).toEqual([1, expect.stringContaining("must set TEST_MCP_TOKEN")]);
  });

  it.each([[securedSpec], [{}]])("passes an API that needs no credential, regardless of its spec", async (spec) => {
    const operations = { ...PUBLIC, "plans GET /plans": json };
    expect(await diagnose(operations, {}, undefined, spec)).toEqual([
      0,
      expect.stringContaining("without a credential"),
    ]);
  });

  it.each([
    ["“right”", "has quotes around it"],
    ["$SHOP_TOKEN", "nothing has expanded"],
  ])("reports the malformed value %s", async (TOKEN, problem) => {
    expect(await diagnose(LISTS, { TOKEN })).toEqual([1, expect.stringContaining(problem)]);
  });
});
