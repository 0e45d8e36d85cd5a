// npm run bench:wide -- <parent of corpus/>: every feature through every interface, on small and large APIs.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { ENGINES } from "../support/engines.ts";
import {
  GENERATOR_BIN,
  generateInChildProcess,
  generateTestPackage,
  getPackageBin,
  prefixSettings,
} from "../support/generate.ts";
import { connectHttp, createBearerHeaders, startHttpServer } from "../support/http.ts";
import { connectPackage } from "../support/mcp.ts";
import { startBenchApi } from "./api.ts";
import { getCorpusSpecPath, measureDuration, measureMedians, printHeader, printRow } from "./measure.ts";

/** Each API's spec, and the path of a GET that takes only path parameters. */
const APIS = {
  Drive: ["specs/drive.yaml", "/files/{name}"],
  Stripe: [getCorpusSpecPath("stripe.yaml"), "/v1/customers/{customer}"],
  GitHub: [getCorpusSpecPath("github.json"), "/users/{username}"],
  Cloudflare: [getCorpusSpecPath("cloudflare-2024-08.json"), "/zones/{zone_id}"],
  Graph: [getCorpusSpecPath("msgraph.json"), "/users/{user-id}"],
};
const VERBS = ["list", "create", "delete", "update", "get", "search", "move"];
const NOUNS = ["files", "a user", "group members", "payment methods", "access rules", "comments"];
const buildQuery = (run) => `${VERBS[run % VERBS.length]} ${NOUNS[run % NOUNS.length]}`;
const EVERY_OPERATION = "Object.values(spec.paths).flatMap(Object.values)";

const mock = await startBenchApi();
const settings = { BASE_URL: mock.url, TOKEN: "benchmark-token-0123456789" };
const runNode = (args, options) => promisify(execFile)(process.execPath, args, options);
const createCallTask = (server, tool, code) => async (run) => {
  const { text, isError } = await server.call(tool, code(run));
  assert(!isError, text);
};

const apis = [];
for (const [spec, path] of Object.values(APIS)) {
  const api = { path };
  api.generateMs = await measureDuration(async () => {
    api.directory = await generateTestPackage(spec, [], generateInChildProcess);
  });
  apis.push(api);
}
const measureRow = async (title, createTask, options) =>
  printRow(title, ...(await measureMedians(apis.map(createTask), options)));
const FEW_RUNS = { runs: 5, warmUps: 1 };
const MANY_RUNS = { runs: 41, warmUps: 10, pauseMs: 10 };

printHeader("Median (ms)", ...Object.keys(APIS));
printRow("Generate (one run)", ...apis.map(({ generateMs }) => generateMs));
await measureRow(
  "`--check`",
  ({ directory }) =>
    () =>
      runNode([GENERATOR_BIN, "--check"], { cwd: directory }),
  { runs: 3, warmUps: 0 },
);

for (const SANDBOX of ENGINES) {
  for (const api of apis) {
    api.server = await connectPackage(api.directory, { ...settings, SANDBOX });
    [api.name] = await api.server.evaluate(`[spec.paths["${api.path}"].get.name]`, "search");
    api.args = (run) => ({ [/\{(.*)\}/.exec(api.path)[1]]: `x${run}` });
    api.get = (run) => `async () => (await api.${api.name}(${JSON.stringify(api.args(run))})).title`;
  }
  const measureProgram = (title, tool, code, options = MANY_RUNS) =>
    measureRow(`${title}, ${SANDBOX}`, (api) => createCallTask(api.server, tool, (run) => code(run, api)), options);
  if (SANDBOX === ENGINES[0])
    await measureRow(
      "`tools/list`",
      ({ server }) =>
        () =>
          server.client.listTools(undefined, { cacheMode: "bypass" }),
      MANY_RUNS,
    );
  await measureProgram("`find`", "search", (run) => `async () => find("${buildQuery(run)}")`);
  await measureProgram(
    "`describe(find(…)[0])`",
    "search",
    (run) => `async () => describe(find("${buildQuery(run)}")[0] ?? [])`,
  );
  await measureProgram("Typed GET", "execute", (run, api) => api.get(run));
  const backToBack = [];
  for (const api of apis)
    backToBack.push(
      ...(await measureMedians([createCallTask(api.server, "execute", api.get)], { runs: 200, pauseMs: 0 })),
    );
  printRow(`Typed GET with no pause, ${SANDBOX}`, ...backToBack);
  await measureProgram(
    "Scan tags",
    "search",
    (run) => `${EVERY_OPERATION}.filter((op) => op.tags.includes("t${run}")).length`,
    FEW_RUNS,
  );
  await measureProgram(
    "Scan descriptions and parameters",
    "search",
    (run) =>
      `${EVERY_OPERATION}.filter((op) => op.description?.includes("w${run}") || op.parameters?.some((p) => p.name === "limit")).length`,
    FEW_RUNS,
  );
  await Promise.all(apis.map(({ server }) => server.close()));
}

for (const api of apis) {
  api.http = await startHttpServer(api.directory, { ...settings, HTTP_TOKEN: "wide" });
  api.server = await connectHttp(api.http.url, createBearerHeaders("wide"), { versionNegotiation: { mode: "auto" } });
}
await measureRow("Typed GET over HTTP", (api) => createCallTask(api.server, "execute", api.get), MANY_RUNS);
await Promise.all(apis.map(({ server, http }) => server.close().then(http.stop)));

const runCli = (api, ...args) => runNode([getPackageBin(api.directory), ...args], { env: prefixSettings(settings) });
await measureRow(
  "`search` from a shell",
  (api) => (run) => runCli(api, "search", `find("${buildQuery(run)}")`),
  FEW_RUNS,
);
await measureRow("`execute` from a shell", (api) => (run) => runCli(api, "execute", api.get(run)), FEW_RUNS);

const importClient = async (directory) =>
  (await import(pathToFileURL(join(directory, "runtime/client/index.js")))).createClient(settings);
for (const api of apis)
  api.method = api.name.split(".").reduce((parent, key) => parent[key], (await importClient(api.directory)).api);
await measureRow("Typed GET, exported client", (api) => (run) => api.method(api.args(run)), MANY_RUNS);

/** Each has an expression that uses `{ api, paginate }`, and a predicate for its value. */
const BULK_CASES = {
  "`paginate`, 10,000 items in 100 pages": [
    `(await paginate(api.issues.listForRepo, { owner: "o", repo: "paged" })).length`,
    (run) => run === 10_000,
  ],
  "A 50 MB JSON response": [
    `(await api.issues.listForRepo({ owner: "o", repo: "mb50" })).length`,
    (run) => run > 90_000,
  ],
  "A 20 MB upload": [
    `(await api.markdown.renderRaw({ body: new Uint8Array(2e7) }, { contentType: "text/plain" })).id`,
    (id) => id === 1,
  ],
};
const github = apis[Object.keys(APIS).indexOf("GitHub")];
const servers = await Promise.all(ENGINES.map((SANDBOX) => connectPackage(github.directory, { ...settings, SANDBOX })));
const client = await importClient(github.directory);
printHeader("Median on GitHub (ms)", ...ENGINES, "Exported client");
for (const [title, [expression, isExpected]] of Object.entries(BULK_CASES)) {
  const code = `async ({ api, paginate }) => ${expression}`;
  const executors = [
    ...servers.map((server) => () => server.evaluate(code)),
    () => new Function(`return ${code}`)()(client),
  ];
  printRow(
    title,
    ...(await measureMedians(
      executors.map((execute) => async () => assert(isExpected(await execute()))),
      { ...FEW_RUNS, pauseMs: 300 },
    )),
  );
}
await Promise.all(servers.map((server) => server.close()));
mock.close();
process.exit();
