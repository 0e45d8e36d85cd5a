import { onTestFinished } from "vitest";
import { buildTestCatalog, createProgramContext, createTestGateway } from "./gateway.ts";
import { createTestSpec } from "./generate.ts";
import { startMockApi } from "./mock-api.ts";

export const STRING_SCHEMA = { type: "string" };
export const INTEGER_SCHEMA = { type: "integer" };

export function createObjectSchema(properties, rest = {}) {
  return { type: "object", properties, ...rest };
}

export function createParameter(location, name, schema = STRING_SCHEMA, rest = {}) {
  return { in: location, name, schema, required: location === "path", ...rest };
}

export function createRequestBody(schemas, rest = {}) {
  return { content: Object.fromEntries(Object.entries(schemas).map(([type, schema]) => [type, { schema, ...rest }])) };
}

export function createResponses(schema, type = "application/json") {
  return { responses: { 200: { description: "", ...createRequestBody({ [type]: schema }) } } };
}

/** A spec's `paths`, from `{ "name METHOD /path": fields }`. A placeholder that has no parameter gets a string one. */
export function createPaths(operations) {
  const paths = {};
  for (const [key, { parameters = [], ...fields }] of Object.entries(operations)) {
    const [operationId, method, path] = key.split(" ");
    const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => name);
    const implied = names.filter(
      (name) => !parameters.some((parameter) => parameter.in === "path" && parameter.name === name),
    );
    const all = [...implied.map((name) => createParameter("path", name)), ...parameters];
    paths[path] = { ...paths[path], [method.toLowerCase()]: { operationId, parameters: all, ...fields } };
  }
  return paths;
}

/** A mock server that is closed when the test ends. */
export async function startMockApiForTest(respond) {
  const mock = await startMockApi(respond);
  onTestFinished(mock.close);
  return mock;
}

/** Ends a mock's response. An object is sent as JSON. */
export function sendMockResponse(response, status, headers = {}, body = "") {
  const isJson = typeof body === "object" && !Buffer.isBuffer(body);
  response.writeHead(status, { ...(isJson && { "content-type": "application/json" }), ...headers });
  response.end(isJson ? JSON.stringify(body) : body);
}

/**
 * Returns a program's globals for an API with `operations`, served by a loopback mock under `base`. `spec` has further
 * fields of the document and `model` the generator's options. `getLastRequest()` returns the last request.
 */
export async function createTestClient(operations, options = {}) {
  const { respond, settings, spec, model, session, base = "" } = options;
  const mock = await startMockApiForTest(respond);
  const names = Object.fromEntries(Object.keys(operations).map((key) => [key.replace(/^\S+ /, ""), key.split(" ")[0]]));
  const { catalog, warnings } = await buildTestCatalog(createTestSpec(createPaths(operations), spec), {
    names,
    ...model,
  });
  const client = createTestGateway(catalog, { BASE_URL: mock.url + base, ...settings }, options);
  onTestFinished(() => client.close());
  const { url, requests } = mock;
  return {
    ...createProgramContext(client, session),
    client,
    catalog,
    warnings,
    url,
    requests,
    getLastRequest: () => requests.at(-1),
  };
}

/** The error that a call rejects with. */
export function getRejection(promise) {
  return promise.then(
    (value) => Promise.reject(new Error(`Expected a failure, got ${String(value)}`)),
    (error) => error,
  );
}
