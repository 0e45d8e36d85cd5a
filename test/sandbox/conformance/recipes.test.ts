import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { $ } from "zx";
import { ENGINES } from "../../support/engines.ts";
import {
  createTestSpec,
  generateTestPackage,
  getPackageBin,
  prefixSettings,
  runGenerator,
} from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";
import { startMockApi } from "../../support/mock-api.ts";

const createJsonResponses = (schema) => ({ 200: { description: "OK", content: { "application/json": { schema } } } });
const createHiveSpec = (weightField = "kilos") =>
  createTestSpec(
    {
      "/hives": {
        get: {
          operationId: "listHives",
          responses: createJsonResponses({ type: "array", items: { $ref: "#/components/schemas/Hive" } }),
        },
        post: { operationId: "addHive", responses: { 204: { description: "Added" } } },
      },
      "/weather": { get: { operationId: "getWeather", responses: { 200: { description: "OK" } } } },
      "/log": { get: { operationId: "getLog", responses: createJsonResponses({}) } },
    },
    {
      components: {
        schemas: {
          Hive: {
            type: "object",
            required: ["id", weightField],
            properties: { id: { type: "string" }, [weightField]: { type: "number" }, queen: { type: "string" } },
          },
        },
      },
    },
  );

const RECIPES = {
  heavy: `import { api, type Hive } from "test-mcp/client";
import { isOver } from "./scales.js";

interface Args {
  /** The least weight that counts. */
  least: number;
  label?: string;
}

/** Find the hives that are ready for the honey harvest. */
export default async function ({ least }: Args): Promise<Hive[]> {
  return (await api.listHives()).filter((hive) => isOver(hive.kilos, least));
}
`,
  scales: `export function isOver(kilos: number, least: number): boolean {
  if (least < 0) throw new RangeError("No hive weighs less than nothing.");
  return kilos >= least;
}
`,
  "count-heavy": `\uFEFF/** Count the heavy hives. */\r
const count = async ({ least = 30 }: { least?: number }) => {\r
  const hives: Hive[] = await recipes.heavy({ least });\r
  return hives.length;\r
};\r
export default count;\r
`,
  split: `/** Start a new colony. */\nexport default async () => { await api.addHive(); return "split"; };\n`,
  stored: `export default async () => (await files.list()).map(({ size }) => size);\n`,
  echo: `export default async (args: { id: number | bigint }) => String(args.id);\n`,
  unruly: `import { readFile } from "node:fs";\nawait api.addHive();\nexport default async function () { return await readFile; }\n`,
  broken: `export default async function () {\n  return api.listWasps();\n}\n`,
};

let api;
let packageDirectory;
let report;
const writeRecipe = (directory, name, text) => {
  mkdirSync(join(directory, "recipes"), { recursive: true });
  writeFileSync(join(directory, "recipes", `${name}.ts`), text);
};
const regeneratePackage = (outputDirectory, ...args) => runGenerator(["--out", outputDirectory, ...args]);
const runCli = (...args) =>
  $({
    nothrow: true,
    quiet: true,
    env: { ...process.env, ...prefixSettings({ BASE_URL: api.url }) },
  })`${process.execPath} ${getPackageBin(packageDirectory)} ${args}`;

beforeAll(async () => {
  api = await startMockApi(({ url, method }, response) => {
    if (method === "POST") return response.writeHead(204).end();
    if (url === "/weather") return { today: { wind: 4, sky: "overcast" }, alerts: [{ kind: "frost" }, {}] };
    if (url === "/log") return { entries: Array.from({ length: 5000 }, () => ({ text: "inspected" })) };
    return [
      { id: "a", kilos: 41 },
      { id: "b", kilos: 12 },
    ];
  });
  packageDirectory = await generateTestPackage(createHiveSpec());
  for (const [name, text] of Object.entries(RECIPES)) writeRecipe(packageDirectory, name, text);
  report = JSON.parse((await regeneratePackage(packageDirectory, "--json")).stdout);
}, 60_000);
afterAll(() => api.close());

describe.each(ENGINES)("on %s", (engine) => {
  let server;
  beforeAll(async () => {
    server = await connectPackage(packageDirectory, { BASE_URL: api.url, SANDBOX: engine });
  });
  afterAll(() => server.close());

  test("a recipe uses imports or globals, and calls another", async () => {
    expect(await server.evaluate("async () => recipes.heavy({ least: 20 })")).toEqual([{ id: "a", kilos: 41 }]);
    expect(await server.evaluate('async () => recipes["count-heavy"]()')).toBe(1);
    expect(await server.evaluate('async () => { const name = "heavy"; return recipes[name]({ least: 99 }) }')).toEqual(
      [],
    );
  });

  test("an error includes its file and line", async () => {
    const { text } = await server.execute("async () => {\n  return recipes.heavy({ least: -1 });\n}");
    expect(text).toContain("At recipes/scales.ts, line 2: if (least < 0)");
  });

  test("an invalid argument is rejected before the recipe runs", async () => {
    const getErrorText = async (args) => (await server.execute(`async () => recipes.heavy(${args})`)).text;
    expect(await getErrorText("")).toContain("least is required");
    expect(await getErrorText("{ least: 1, lable: 'x' }")).toContain("no argument lable");
    expect(await getErrorText("{ least: '1' }")).toContain("least must be of type number");
  });

  test("a broken or unknown recipe stops a program before it writes", async () => {
    const requestCount = api.requests.length;
    const broken = await server.execute("async () => { await api.addHive(); return recipes.broken() }");
    expect(broken.text).toMatch(/recipes\/broken.ts does not compile.*Line 2/);
    expect((await server.execute("async () => recipes.haevy({})")).text).toContain("Nearest: heavy");
    expect(api.requests).toHaveLength(requestCount);
  });

  test("a program may have its own variable called recipes", async () => {
    expect(await server.evaluate("async () => { const recipes = [1]; return recipes.map((n) => n + 1) }")).toEqual([2]);
  });

  test("search shows recipes and cannot run them", async () => {
    const [hit] = await server.evaluate('async () => find("ready for harvest")', "search");
    expect(hit).toMatchObject({
      name: "recipes.heavy",
      signature: "recipes.heavy(args: { least: number; label?: string }): Promise<Hive[]>",
    });
    expect((await server.search('async () => describe("recipes.heavy")')).text).toContain(
      "The least weight that counts.",
    );
    const { text: list } = await server.search('async () => describe("recipes")');
    expect(list).toContain("Count the heavy hives");
    expect(list).not.toContain("scales");
    expect((await server.search("async () => recipes.split()")).text).toContain("cannot reach the API");
    expect((await server.search("async () => Object.keys(recipes)")).isError).toBe(true);
  });

  test("failing on a missing field shows the response's shape without its values", async () => {
    const { content } = await server.execute("async () => (await api.getWeather()).current.wind");
    const contentJson = JSON.stringify(content);
    expect(contentJson).toContain("{ today: { wind: number; sky: string }; alerts: Array<{ kind?: string }> }");
    expect(contentJson).not.toContain("overcast");
    const large = await server.execute("async () => { for (const line of (await api.getLog()).lines) return line }");
    expect(JSON.stringify(large.content)).toContain("{ entries: Array<{ text: string }> }");
  });

  test("undefined shows the shape only of a response that has no schema", async () => {
    const getNotes = async (code) => (await server.execute(`async () => ${code}`)).notes ?? "";
    expect(await getNotes("({ wind: (await api.getWeather()).wind })")).toContain("api.getWeather returned this shape");
    expect(await getNotes("(await api.getLog()).lines")).toContain("api.getLog returned this shape");
    expect(await getNotes("(await api.getWeather()).today")).not.toContain("shape");
    expect(await getNotes("(await api.listHives()).map((hive) => hive.queen)")).not.toContain("shape");
  });
});

test("the description names the recipes", async () => {
  expect((await runCli("tools")).stdout).toContain(
    'Record<"broken" | "count-heavy" | "echo" | "heavy" | "split" | "stored" | "unruly",',
  );
});

test("the description states the time limit and offers a dry run", async () => {
  const [search, execute] = (await runCli("tools")).stdout.split("# execute\n");
  expect(execute.slice(0, 2048)).toContain(
    "// After 45 s a waiting program pauses, and can be resumed\n// dryRun: true",
  );
  expect(search).not.toContain("dryRun");
});

test("a shell runs a recipe with its JSON argument", async () => {
  expect((await runCli("run", "echo", '{"id": 9007199254740993}')).stdout).toBe("9007199254740993\n");
  expect((await runCli("run", "heavy", "{least: 1}")).exitCode).toBe(2);
  expect((await runCli("run", "nothing")).exitCode).toBe(1);
  expect((await runCli("read", "async () => recipes.split()")).exitCode).toBe(1);
});

test("a stale version of an edited recipe never runs", async () => {
  writeRecipe(packageDirectory, "draft", "export default async () => 1;");
  const server = await connectPackage(packageDirectory, { BASE_URL: api.url });
  expect(await server.execute("async () => recipes.draft()")).toMatchObject({
    text: "1",
    notes: expect.stringContaining("regenerates"),
  });
  writeRecipe(packageDirectory, ".saving", "export default async () => 2;");
  renameSync(join(packageDirectory, "recipes/.saving.ts"), join(packageDirectory, "recipes/draft.ts"));
  expect((await server.execute("async () => recipes.draft()")).text).toContain("has changed since the server started");
  await server.close();
  expect((await runCli("run", "draft")).stdout).toBe("2\n");
  rmSync(join(packageDirectory, "recipes/draft.ts"));
});

test("the report has each file's errors, and --check fails on them", async () => {
  const broken = report.recipes.filter(({ errors }) => errors.length > 0);
  expect(broken).toMatchObject([
    { path: "recipes/broken.ts", errors: [{ line: 2 }] },
    {
      path: "recipes/unruly.ts",
      errors: [
        { line: 1, message: expect.stringContaining("only the package's client") },
        { line: 2, message: expect.stringContaining("await only inside") },
      ],
    },
  ]);
  const { exitCode, stdout } = await regeneratePackage(packageDirectory, "--check");
  expect(stdout).toContain("recipes/broken.ts does not compile");
  expect(exitCode).toBe(1);
}, 60_000);

test("recipes are published, count in --bump, and break when the spec changes", async () => {
  const outputDirectory = await generateTestPackage(createHiveSpec());
  const text = "export default async () => (await api.listHives()).map((hive) => hive.kilos);\n";
  writeRecipe(outputDirectory, "weights", text);
  expect(JSON.parse((await regeneratePackage(outputDirectory, "--bump", "--json")).stdout).version).toBe("1.1.0");
  expect(JSON.parse(readFileSync(join(outputDirectory, "package.json"), "utf8")).files).toContain("recipes");

  writeFileSync(join(outputDirectory, "../spec.json"), JSON.stringify(createHiveSpec("grams")));
  const { stdout } = await regeneratePackage(outputDirectory, "--markdown");
  expect(stdout).toContain("the recipe weights no longer compiles");
  expect(stdout).toMatch(/Line 1.*kilos/);
  expect(readFileSync(join(outputDirectory, "recipes/weights.ts"), "utf8")).toBe(text);
}, 60_000);
