import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createTestSpec, generateTestPackage, runGenerator } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { createObjectSchema, createPaths, createResponses, STRING_SCHEMA } from "../support/test-client.ts";

const TYPES = `enum Speed { Slow = "slow", Fast = "fast" }
interface Tree { size: number; children?: Tree[] }
type Nested<T> = { value: T; next?: Nested<T[]> };
type Target = { kind: "room"; floor: number } | { kind: "desk"; code: string };`;
const PARAMETERS = {
  literal: `args: { shift: "early" | "late"; level?: 1 | 2 | 3; speed?: Speed; urgent?: boolean }`,
  nested: "args: { filter: { owner?: string; age: { days: number } } }",
  list: "args: { ids?: readonly string[]; pair?: [string, number?]; rows?: { id: number }[] }",
  record: "args: { quotas: Record<string, number | null> }",
  nullable: "args: { until: string | null; note: string | undefined }",
  union: "args: { target: Target }",
  tree: "args: Tree",
  expanding: "args: Nested<string>",
  positional: `mode: "on" | "off", count = 1, ...tags: string[]`,
  optional: "args?: { owner: string }",
  opaque: "args: { when: Date; format: (n: number) => string; id: string & { brand: 1 }; extra?: unknown }",
  declared: "args: { desk: Desk }",
};
const DESK = createObjectSchema({ code: STRING_SCHEMA, wood: { enum: ["oak", "ash"] }, user: STRING_SCHEMA });
const SPEC = createTestSpec(
  createPaths({ "getDesk GET /desk": createResponses({ $ref: "#/components/schemas/Desk" }) }),
  {
    components: { schemas: { Desk: DESK } },
  },
);

async function regenerateWithRecipes(directory, parametersByName) {
  mkdirSync(join(directory, "recipes"), { recursive: true });
  for (const [name, parameters] of Object.entries(parametersByName))
    writeFileSync(join(directory, `recipes/${name}.ts`), `${TYPES}\nexport default async (${parameters}) => "ran";`);
  return JSON.parse((await runGenerator(["--out", directory, "--json"])).stdout);
}

describe("a recipe", () => {
  let server;
  beforeAll(async () => {
    const directory = await generateTestPackage(SPEC);
    await regenerateWithRecipes(directory, PARAMETERS);
    server = await connectPackage(directory, { BASE_URL: "http://127.0.0.1:9" });
  }, 60_000);
  afterAll(() => server.close());
  const callRecipe = async (call) => (await server.execute(`async () => recipes.${call}`)).text;

  test.each([
    ["literal({ shift: 'lates' })", 'shift must be "early" or "late", not "lates"'],
    ["literal({ shift: 'late', level: 4 })", "level must be one of 1, 2, 3, not 4"],
    ["literal({ shift: 'late', speed: 'Fast' })", 'speed must be "slow" or "fast"'],
    ["literal({ shift: 'late', urgent: 'false' })", "urgent must be of type boolean, not string"],
    ["literal({ shift: 'late', urgent: null })", "urgent must be of type boolean, not null"],
    ["nested({ filter: { age: {} } })", "filter.age.days is required"],
    ["nested({ filter: { ownr: 'a', age: { days: 1 } } })", "no argument filter.ownr"],
    ["list({ ids: ['a', 2] })", "ids[1] must be of type string"],
    ["list({ ids: [undefined] })", "ids[0] is required"],
    ["list({ pair: ['a', 1, 2] })", "pair has 3 items"],
    ["list({ rows: [{ id: '1' }] })", "rows[0].id must be of type number"],
    ["record({ quotas: { ann: '5' } })", "quotas.ann must be"],
    ["nullable({})", "until is required"],
    ["union({ target: { kind: 'desk', code: 7 } })", "not run: target.code must be of type string, not number."],
    ["tree({ size: 1, children: [{ size: 1, children: [{}] }] })", "children[0].children[0].size is required"],
    ["expanding({ value: 'a', next: { value: 'b' } })", "next.value must be of type array"],
    ["positional()", "argument 1 is required"],
    ["positional('on', 2, 'a', 3)", "argument 4 must be of type string"],
    ["optional({})", "owner is required"],
    ["declared({ desk: { wood: 'elm' } })", "desk.wood must be"],
  ])("rejects %s", async (call, expected) => expect(await callRecipe(call)).toContain(expected));

  test.each([
    "literal({ shift: 'early', level: undefined, speed: 'fast', urgent: false })",
    "nested({ filter: { age: { days: 9007199254740993n } } })",
    "list()",
    "list({ ids: [], pair: ['a'], rows: [{ id: 1, title: 'a wider record' }] })",
    "record({ quotas: { ann: 5, bob: null } })",
    "nullable({ until: null })",
    "union({ target: { kind: 'room', floor: 0 } })",
    "tree(((tree) => Object.assign(tree, { children: [tree] }))({ size: 1 }))",
    "positional('off')",
    "optional()",
    "opaque({ when: new Date(), format: String, id: 'a', extra: [null] })",
    "declared({ desk: { wood: 'oak', user: null, undeclared: 1 } })",
  ])("accepts %s", async (call) => expect(await callRecipe(call)).toBe("ran"));
});

test("a change to a recipe's parameters is breaking only if it may reject an earlier call", async () => {
  const directory = await generateTestPackage(SPEC);
  const changes = {
    narrowed: ["args: { a: { b: 1 | 2 } }", "args: { a: { b: 1 } }"],
    required: ["", "args: { a: string }"],
    second: ["a: string", "a: string, b: string"],
    widened: ["args: { a: { b: 1 } }", "args: { a: { b: 1 | 2 }; c?: string }"],
    optional: ["", "args: { a?: string }"],
  };
  const selectVersion = (index) =>
    Object.fromEntries(Object.entries(changes).map(([name, pair]) => [name, pair[index]]));
  await regenerateWithRecipes(directory, selectVersion(0));
  const report = await regenerateWithRecipes(directory, selectVersion(1));
  const breaking = report.changes.server.filter(({ level }) => level === "major").map(({ message }) => message);
  expect(breaking).toEqual(
    ["narrowed", "required", "second"].map((name) => `the recipe ${name} takes other arguments`),
  );
}, 60_000);
