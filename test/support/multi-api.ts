import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { onTestFinished } from "vitest";
import { PackageCatalog } from "../../templates/runtime/core/catalog/package-catalog.ts";
import { Settings } from "../../templates/runtime/core/settings/settings.ts";
import { PackageGateway } from "../../templates/runtime/gateway/package-gateway.ts";
import { createTempDirectory } from "./directories.ts";
import { createTestSpec, generateInProcess, prefixSettings } from "./generate.ts";
import { createObjectSchema, createPaths, createRequestBody, createResponses, STRING_SCHEMA } from "./test-client.ts";

/**
 * Generates `test-mcp` from several APIs, and returns its directory. Each API is a path, a URL or a document, or an array
 * of one of those and the API's flags: `{ billing: spec, helpdesk: [spec, "--read-only"] }`. The settings of `billing`
 * start with `TEST_MCP_BILLING_`, so `connectPackage` takes them as `BILLING_TOKEN`.
 */
export async function generateMultiApiPackage(apis, args = []) {
  const directory = createTempDirectory();
  const apiArgs = Object.entries(apis).flatMap(([name, api]) => {
    const [spec, ...flags] = [api].flat();
    const source = typeof spec === "string" ? spec : join(directory, `${name}.json`);
    if (source !== spec) writeFileSync(source, JSON.stringify(spec));
    return ["--api", `${name}=${source}`, ...flags];
  });
  const out = join(directory, "package");
  await generateInProcess(["--out", out, "--name", "test-mcp", ...apiArgs, ...args]);
  return out;
}

export const TOKENS = { BILLING_TOKEN: "billing-secret-5f1c9e77", DESK_TOKEN: "desk-secret-a03b6d42" };

const createRecordOperation = (field) => ({
  requestBody: createRequestBody({ "application/json": createObjectSchema({}) }),
  ...createResponses(createObjectSchema({ [field]: STRING_SCHEMA })),
});

/** Generates a package of the APIs `billing` and `desk`, with `rest` added to both specs. */
export function generateTwoApis(rest = {}) {
  const billing = {
    "list GET /invoices": {},
    "add POST /invoices": createRecordOperation("invoice_id"),
    "report GET /report": {},
    "inSection GET /{section}/tickets": {},
  };
  const desk = {
    "list GET /tickets": {},
    "add POST /tickets": createRecordOperation("ticket_id"),
    "attach PUT /attachment": {
      requestBody: createRequestBody({ "application/octet-stream": { type: "string", format: "binary" } }),
    },
  };
  return generateMultiApiPackage({
    billing: createTestSpec(createPaths(billing), rest),
    desk: createTestSpec(createPaths(desk), rest),
  });
}

export function openPackageCatalog(directory) {
  return new PackageCatalog((file) => readFileSync(join(directory, "data", file)));
}

/** The gateway of a generated package, in this process. `hooks` is the text of its hooks.js. */
export function createPackageGateway(directory, settings, { hooks, env } = {}) {
  const home = createTempDirectory();
  const hooksFile = join(home, "hooks.mjs");
  if (hooks) writeFileSync(hooksFile, hooks);
  const packageSettings = new Settings("TEST_MCP_", { HOME: home, ...env, ...prefixSettings(settings) });
  const gateway = new PackageGateway(openPackageCatalog(directory), packageSettings, pathToFileURL(hooksFile));
  onTestFinished(() => gateway.close());
  return gateway;
}
