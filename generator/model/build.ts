import type { ApiInfo } from "../../templates/runtime/core/catalog/format.ts";
import type { Route } from "../../templates/runtime/core/catalog/operation.ts";
import type { LoadedSpec } from "../load/load.ts";
import type { SpecReader } from "../load/references.ts";
import { compareText, omitUndefined, SpecNode } from "../load/spec-node.ts";
import { InputError } from "../shared/errors.ts";
import type { Warning, WarningHandler } from "../shared/types.ts";
import { addLoginSettings, buildAuthModel } from "./auth.ts";
import { readEndpoints } from "./endpoints.ts";
import { findCsrfPath, proposeLogin, readLogin, selectLogin } from "./login.ts";
import type { Model, ModelOptions } from "./model.ts";
import { assignOperationNames } from "./names/operations.ts";
import { removeRepeatedWord } from "./normalize-text.ts";
import { readOperation } from "./operation.ts";
import { assignPagination } from "./pagination.ts";
import { SchemaReader } from "./schemas/schema-reader.ts";
import { selectOperations } from "./select-operations.ts";
import { readServers } from "./servers.ts";

function readApiInfo(reader: SpecReader, routes: Set<Route>): ApiInfo {
  const resolveNode = (node: SpecNode): SpecNode =>
    reader.followRefs(node, "It is ignored.") ?? new SpecNode(undefined);
  const info = resolveNode(reader.root.at("info"));
  const tags = resolveNode(reader.root.at("tags")).items().map(resolveNode);
  const getName = (tag: SpecNode): string | undefined => tag.at("name").text?.trim();
  const descriptions = new Map(tags.map((tag) => [getName(tag), reader.readText(tag.at("description"))]));
  const tagNames = [...new Set([...routes].flatMap((route) => route.tags))].sort();
  return {
    info: omitUndefined({
      title: removeRepeatedWord(reader.readText(info.at("title")) ?? "API"),
      version: reader.readText(info.at("version")) ?? "",
      description: reader.readText(info.at("description")),
    }),
    tags: tagNames.map((name) => omitUndefined({ name, description: descriptions.get(name) })),
  };
}

export function buildModel(spec: LoadedSpec, options: ModelOptions, warn: WarningHandler): Model {
  let firstWarning: Warning | undefined;
  const reader = new SchemaReader(spec, (warning) => {
    firstWarning ??= warning;
    warn(warning);
  });
  const endpoints = readEndpoints(reader);
  if (endpoints.length === 0) {
    const webhooks = reader.root.at("webhooks").keys().length > 0 ? " Its webhooks are calls that the API makes." : "";
    const detail = firstWarning ? ` At ${firstWarning.pointer}: ${firstWarning.message}` : webhooks;
    throw new InputError(`The spec has no operations under "paths", so there is nothing to call.${detail}`);
  }

  // Names and servers are assigned before operations are selected, so that selectors cannot change them.
  const routes = endpoints.map(({ route }) => route);
  assignOperationNames(routes, options.names);
  endpoints.sort((a, b) => compareText(a.route.name, b.route.name));
  const servers = readServers(reader, endpoints, spec.url, options.baseUrl);
  const login = options.login ? selectLogin(options.login, endpoints) : undefined;
  const { selected, ...selection } = selectOperations(endpoints, reader, options, login?.route);

  const selectedEndpoints = endpoints.filter(({ route }) => selected.has(route));
  const operations = selectedEndpoints.map((endpoint) => readOperation(endpoint, reader));
  const schemas = reader.named.resolveAll();
  const auth = buildAuthModel(reader, operations);
  const proposedLogin = login ? undefined : proposeLogin(endpoints, spec);
  if (login) {
    const csrfPath = findCsrfPath(routes, login.route);
    auth.login = omitUndefined({ ...readLogin(login, spec, auth), csrfPath });
    auth.settings = addLoginSettings(auth.settings);
  }
  for (const entry of operations) assignPagination(entry, (name) => schemas.get(name), warn);
  const excludedRoutes = endpoints.flatMap(({ route }) => (selected.has(route) ? [] : route));
  const excluded = excludedRoutes.map(({ method, path, server }) => omitUndefined({ method, path, server }));
  const about = readApiInfo(reader, selected);
  return { about, servers, auth, operations, excluded, schemas, proposedLogin, ...selection };
}
