import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { emitCatalog, readCatalog } from "../../generator/emit/catalog.ts";
import { createClientGlobals } from "../../templates/runtime/client/api/client-globals.ts";
import { collectPages } from "../../templates/runtime/client/api/pagination/paginate.ts";
import { Settings } from "../../templates/runtime/core/settings/settings.ts";
import {
  explainUnknownMember,
  getMemberKind,
  listMembers,
} from "../../templates/runtime/core/types/describe/members.ts";
import { ApiGateway } from "../../templates/runtime/gateway/api-gateway.ts";
import { createTempDirectory } from "./directories.ts";
import { prefixSettings } from "./generate.ts";
import { loadSpecModel } from "./spec-model.ts";

let directory;

/** Builds the model and catalog of `test-mcp` from a spec's path or document, without writing a package. */
export async function buildTestCatalog(spec, options = {}) {
  // This module outlives a test file, whose temporary directories are removed when it ends.
  if (!directory || !existsSync(directory)) directory = createTempDirectory();
  const { model, warnings } = await loadSpecModel(spec, { cwd: directory, ...options });
  const { servers, auth } = model;
  const writes = model.operations.some(({ operation }) => operation.writes);
  const files = emitCatalog(model, { packageName: "test-mcp", envPrefix: "TEST_MCP_", writes, servers, auth });
  return { model, warnings, files, catalog: readCatalog((path) => files.get(path)) };
}

/** Creates a gateway that sees only `settings` and `env`. `hooks` is the source of its hooks.js. */
export function createTestGateway(catalog, settings, { env, hooks } = {}) {
  const hooksFile = join(directory, `${crypto.randomUUID()}.mjs`);
  if (hooks) writeFileSync(hooksFile, hooks);
  const variables = { HOME: directory, ...env, ...prefixSettings(settings) };
  return new ApiGateway(catalog, new Settings("TEST_MCP_", variables), pathToFileURL(hooksFile));
}

/** Returns one program's `api` and `paginate`, with its `session` and the `notes` that it has received. */
export function createProgramContext(gateway, options = {}) {
  const { catalog } = gateway;
  const session = gateway.createSession(options);
  const notes = [];
  const globals = createClientGlobals({
    listMembers: (group) => listMembers(catalog, group),
    getMemberKind: (name) => getMemberKind(catalog, name),
    explainUnknownMember: (name) => explainUnknownMember(catalog, name),
    sendCall: (call) => session.send(call),
    collectPages,
    addNote: (text) => notes.push(text),
  });
  return { ...globals, session, notes };
}
