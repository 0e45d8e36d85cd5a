// Makes the requests that WAPIIBench expects as typed calls, and compares what a loopback server receives.
// Usage: node test/corpus/requests.ts <parent of corpus/>
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { buildTestCatalog, createProgramContext, createTestGateway } from "../support/gateway.ts";
import { startMockApi } from "../support/mock-api.ts";

const [corpusParent] = process.argv.slice(2);
if (!corpusParent) throw new Error("Missing argument: the directory that contains corpus/.");
const tasks = JSON.parse(readFileSync(resolve(corpusParent, "corpus/queries/wapiibench-requests.json"), "utf8"));
const recorder = await startMockApi();

/** Returns the operation for `path`, with its path parameter values. Independent of the client's router. */
function findOperation(operations, method, path) {
  const matches = operations.flatMap((operation) => {
    const pattern = operation.path.replace(/[.:]/g, "\\$&").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)");
    const match = operation.method === method && new RegExp(`^${pattern}$`).exec(path);
    return match ? { operation, values: { ...match.groups } } : [];
  });
  const getLiteralLength = ({ operation }) => operation.path.replace(/\{\w+\}/g, "").length;
  return matches.sort((a, b) => getLiteralLength(b) - getLiteralLength(a))[0];
}

/** Converts the values to strings, so that a repeated parameter equals a comma-separated one. */
function flattenEntries(entries) {
  const flat = {};
  for (const [name, value] of entries) {
    const texts = [value].flat().map((item) => (typeof item === "object" ? JSON.stringify(item) : String(item)));
    flat[name] = [...(name in flat ? [flat[name]] : []), ...texts].join();
  }
  return flat;
}

async function isSameBody(request, data) {
  const type = request.headers["content-type"];
  if (data === undefined || type === undefined)
    return request.body.length === 0 && Object.keys(data ?? {}).length === 0;
  if (type.includes("json")) return isDeepStrictEqual(JSON.parse(request.body), data);
  const form = await new Response(request.body, { headers: { "content-type": type } }).formData();
  const fields = await Promise.all(
    [...form].map(async ([name, value]) => [name, value.text ? await value.text() : value]),
  );
  return isDeepStrictEqual(flattenEntries(fields), flattenEntries(Object.entries(data)));
}

async function runTask({ config }, client, basePath) {
  const url = new URL(config.url);
  const method = config.method.toUpperCase();
  const query = [...url.searchParams, ...Object.entries(config.params ?? {})];
  const match = findOperation(client.catalog.getOperations().values(), method, url.pathname.slice(basePath.length));
  if (!match) return "the spec has no such operation";
  const { operation, values } = match;
  const args = config.data === undefined ? {} : { body: config.data };
  for (const [name, value] of Object.entries(values)) args[name] = decodeURIComponent(value);
  for (const [name, value] of query)
    args[
      operation.parameters.find((parameter) => parameter.in === "query" && parameter.name === name)?.argument ?? name
    ] = value;
  try {
    await operation.name.split(".").reduce((group, name) => group[name], createProgramContext(client).api)(args);
  } catch (error) {
    return `rejected: ${error.message.split("\n")[0].replace(/^\S+ was not sent\. /, "")}`;
  }

  const request = recorder.requests.at(-1);
  const requestUrl = new URL(request.url, recorder.url);
  const [type, expectedType] = [request.headers["content-type"]?.split(";")[0], config.headers["Content-Type"]];
  const comparisons = {
    method: request.method === method,
    path: decodeURIComponent(requestUrl.pathname) === decodeURIComponent(url.pathname),
    query: isDeepStrictEqual(flattenEntries(requestUrl.searchParams), flattenEntries(query)),
    credential: request.headers.authorization === (config.headers.Authorization ?? "Bearer <token>"),
    body: await isSameBody(request, config.data),
  };
  const mismatches = Object.keys(comparisons).filter((part) => !comparisons[part]);
  if (mismatches.length > 0) return `WRONG ${mismatches.join(", ")}`;
  if (type === undefined || type === expectedType) return "as expected";
  const isDeclared = operation.body.contents.some(({ mediaType }) => mediaType === expectedType);
  return isDeclared
    ? `WRONG media type: ${type}`
    : `the same fields, as ${type}: the spec does not declare ${expectedType}`;
}

const outcomes = new Map();
for (const api of new Set(tasks.map((task) => task.api))) {
  const { catalog } = await buildTestCatalog(resolve(corpusParent, "corpus/specs/wapiibench", `${api}.yaml`));
  const basePath = new URL(catalog.getManifest().servers.main.url).pathname.replace(/\/$/, "");
  const client = createTestGateway(catalog, { BASE_URL: recorder.url + basePath, TOKEN: "<token>" });
  for (const task of tasks.filter((task) => task.api === api)) {
    const outcome = await runTask(task, client, basePath);
    outcomes.set(outcome, [...(outcomes.get(outcome) ?? []), `${api} ${task.index}`]);
  }
  await client.close();
}
await recorder.close();

for (const [outcome, cases] of outcomes) {
  console.log(`${String(cases.length).padStart(4)}  ${outcome}${cases.length < 10 ? `  (${cases.join(", ")})` : ""}`);
  if (outcome.startsWith("WRONG")) process.exitCode = 1;
}
