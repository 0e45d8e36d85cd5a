import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { ts } from "ts-morph";
import { beforeAll, expect, test } from "vitest";
import { emitTypes } from "../../../generator/emit/types.ts";
import { UNNAMED_API } from "../../../templates/runtime/core/catalog/qualified-names.ts";
import {
  createJsonContent,
  createJsonOperation,
  createObjectSchemaWithRequired,
  createSchemaRef,
  typeCheckSources,
} from "../../support/declarations.ts";
import { buildTestCatalog } from "../../support/gateway.ts";
import { createTestSpec, generateTestPackage } from "../../support/generate.ts";

const string = { type: "string" };
const binary = { type: "string", format: "binary" };
const tags = ["pets"];
const id = { name: "id", in: "path", required: true, schema: { type: "integer", format: "int64" } };
const createContentOperation = (operationId, content) => ({
  operationId,
  tags,
  responses: { 200: { description: "", content } },
});

const spec = createTestSpec(
  {
    "/pets": {
      get: createJsonOperation(
        "list",
        createObjectSchemaWithRequired({ data: { type: "array", items: createSchemaRef("Pet") }, next_cursor: string }),
        undefined,
        {
          tags,
          parameters: [
            { name: "cursor", in: "query", schema: string },
            { name: "status", in: "query", schema: { enum: ["new", "sold"] } },
          ],
        },
      ),
      post: createJsonOperation("create", createSchemaRef("Pet"), createSchemaRef("Pet"), {
        tags,
        summary: "Add a pet",
      }),
    },
    "/pets/{id}": {
      parameters: [id],
      get: createJsonOperation("get", createSchemaRef("Pet"), undefined, { tags }),
      delete: { operationId: "remove", tags, deprecated: true, responses: { 204: { description: "" } } },
      patch: {
        operationId: "patch",
        tags,
        requestBody: {
          content: {
            "application/merge-patch+json": { schema: createObjectSchemaWithRequired({ name: string }) },
            "application/json-patch+json": { schema: { type: "object" } },
          },
        },
        responses: { 200: { description: "", ...createJsonContent(createSchemaRef("Pet")) } },
      },
    },
    "/photo": {
      get: createContentOperation("photo", { "image/png": { schema: binary } }),
      post: {
        ...createContentOperation("upload", { "text/plain": {} }),
        requestBody: {
          required: true,
          content: { "multipart/form-data": { schema: createObjectSchemaWithRequired({ file: binary }, ["file"]) } },
        },
      },
    },
    "/events": { get: createContentOperation("watch", { "text/event-stream": {} }) },
    "/ping": { get: createJsonOperation("ping", { type: "array", items: string }, undefined, { tags: ["status"] }) },
  },
  {
    components: {
      schemas: {
        Pet: createObjectSchemaWithRequired(
          {
            id: { type: "integer", format: "int64", readOnly: true },
            name: { ...string, description: "What it answers to." },
            chip: { ...string, writeOnly: true },
            nick: { ...string, deprecated: true },
            friends: { type: "array", items: createSchemaRef("Pet") },
          },
          ["id", "name"],
        ),
      },
    },
  },
);

let directory;
let declarations;
beforeAll(async () => {
  directory = await generateTestPackage(spec);
  declarations = readFileSync(join(directory, "api.d.ts"), "utf8");
});

const IMPORT = 'import { api, ApiError, createClient, paginate, type Api, type Pet, type PetInput } from "./api.js";';

test("valid calls compile with their actual result types", async () => {
  const program = `${IMPORT}
    const input: PetInput = { name: "Rex", chip: "1", friends: [{ name: "Tom" }] };
    const pet: Pet = await api.pets.create({ body: input });
    const next: number = pet.id + 1;
    await api.pets.get({ id: 2n ** 60n }, { headers: { a: "b" } });
    await api.pets.patch({ id: pet.id, body: { name: "Max" } });
    await api.pets.patch({ id: pet.id, body: [{ op: "remove", path: "/nick" }] });
    const full = await api.pets.get({ id: next }, { full: true });
    const parts: [number, string, string] = [full.status, full.headers.etag, full.body.name];
    const all: Pet[] = await paginate(api.pets.list, { status: "sold" }, { max: 5 });
    const pings: string[] = await paginate(api.status.ping);
    const none: undefined = await api.pets.remove({ id: 1 });
    const bytes: Uint8Array = await api.pets.photo();
    const text: string = await api.pets.upload({ body: { file: { name: "a.png", data: bytes } } });
    const events: { data: unknown }[] = await api.pets.watch();
    const status: number = (await api.request({ method: "GET", path: "/pets" }, { full: true })).status;
    const own: Api = createClient({ TOKEN: "t" }).api;
    await own.pets.list().catch((error) => error instanceof ApiError && error.status === 404);`;
  expect(await typeCheckSources({ "api.d.ts": declarations, "right.mts": program })).toBe("");
});

test("invalid calls do not compile", async () => {
  const wrong = [
    "api.pets.get()",
    "api.pets.get({})",
    'api.pets.get({ id: "1" })',
    'api.pets.list({ status: "lost" })',
    'api.pets.list({ state: "sold" })',
    "api.pets.lisst()",
    'api.pets.create({ name: "Rex" })',
    "api.pets.create({ body: {} })",
    'api.pets.create({ body: { id: 1, name: "Rex" } })',
    "api.status.ping({ loud: true })",
    "(await api.pets.get({ id: 1 })).nmae",
    "(await api.pets.get({ id: 1 })).chip",
    "(await api.pets.get({ id: 1 }, { full: true })).name",
    "(await paginate(api.pets.list))[0].nmae",
    'paginate(api.pets.list, { status: "lost" })',
    "paginate(api.pets.get)",
  ];
  const errors = await typeCheckSources({ "api.d.ts": declarations, "wrong.mts": [IMPORT, ...wrong].join(";\n") });
  const lines = new Set([...errors.matchAll(/wrong\.mts\((\d+),/g)].map(([, line]) => wrong[line - 2]));
  expect([...lines]).toEqual(wrong);
});

test("declares exactly the values that the client exports", async () => {
  const client = await import(pathToFileURL(join(directory, "runtime/client/index.js")).href);
  const declared = [...declarations.matchAll(/^export declare (?!namespace)\w+ (\w+)/gm)].map(([, name]) => name);
  expect(declared.sort()).toEqual(Object.keys(client).sort());
});

test("includes documentation and deprecations, and never uses the any type", () => {
  expect(declarations).toContain("/** What it answers to. */\n  name: string;");
  expect(declarations).toContain("/** @deprecated */\n  nick?: string;");
  expect(declarations).toMatch(/Add a pet\s+\*\s+\* `POST \/pets`\s+\*\/\s+create:/);
  expect(declarations).toMatch(/@deprecated\s+\*\/\s+remove:/);
  const kinds = [];
  const visit = (node) => {
    kinds.push(node.kind);
    node.forEachChild(visit);
  };
  visit(ts.createSourceFile("api.d.ts", declarations, ts.ScriptTarget.Latest));
  expect(kinds).toContain(ts.SyntaxKind.UnknownKeyword);
  expect(kinds).not.toContain(ts.SyntaxKind.AnyKeyword);
});

test("schemas that TypeScript could not take as written still compile", async () => {
  const createUnion = (name) => ({
    oneOf: Array.from({ length: 30 }, (_, index) => createObjectSchemaWithRequired({ [`${name}${index}`]: string })),
  });
  const schemas = {
    Animal: {
      ...createObjectSchemaWithRequired({ kind: string }),
      oneOf: [createSchemaRef("Cat")],
      discriminator: { propertyName: "kind" },
    },
    Cat: { allOf: [createSchemaRef("Animal"), createObjectSchemaWithRequired({ lives: { type: "number" } })] },
    Tree: {
      oneOf: [string, { type: "object", additionalProperties: createSchemaRef("Tree") }, createSchemaRef("Tree")],
    },
    Node: createObjectSchemaWithRequired({ next: createSchemaRef("Node") }),
    SubNode: {
      allOf: [
        createSchemaRef("Node"),
        createObjectSchemaWithRequired({
          next: { allOf: [createSchemaRef("SubNode"), createSchemaRef("Node"), { required: ["next"] }] },
        }),
      ],
    },
    Bag: createObjectSchemaWithRequired(
      { size: { type: "number" }, part: createObjectSchemaWithRequired({ a: string }) },
      [],
      { additionalProperties: string },
    ),
    Wide: { allOf: [..."abcd"].map(createUnion), ...createObjectSchemaWithRequired({ name: string }) },
    Item: createObjectSchemaWithRequired({ id: { ...string, readOnly: true } }),
    ItemInput: createObjectSchemaWithRequired({ id: { ...string, readOnly: true }, other: string }),
  };
  const all = createObjectSchemaWithRequired(
    Object.fromEntries(Object.keys(schemas).map((name) => [name, createSchemaRef(name)])),
  );
  const paths = { "/all": { post: createJsonOperation("new", all, all) } };
  const { model } = await buildTestCatalog(createTestSpec(paths, { components: { schemas } }));
  const program = `import { api } from "./api.js";
    const all = await api.new({ body: { Tree: { a: { b: "c" } }, Wide: { name: "x", a1: "y" }, ItemInput: { other: "z" } } });
    const found: (string | number | undefined)[] = [all.Wide?.name, all.Animal?.lives, all.Item?.id, all.Bag?.size];`;
  expect(
    await typeCheckSources({
      "api.d.ts": emitTypes([{ name: UNNAMED_API, model }]).get("api.d.ts"),
      "use.mts": program,
    }),
  ).toBe("");
});

test("a request does not demand a nullable field whose type is read-only", async () => {
  const schemas = {
    Stamp: { type: "string", readOnly: true },
    Note: createObjectSchemaWithRequired(
      { text: { type: "string" }, seen: { ...createSchemaRef("Stamp"), nullable: true } },
      ["text", "seen"],
    ),
  };
  const spec = createTestSpec(
    { "/notes": { post: createJsonOperation("add", createSchemaRef("Note"), createSchemaRef("Note")) } },
    { components: { schemas } },
  );
  const files = emitTypes([{ name: UNNAMED_API, model: (await buildTestCatalog(spec)).model }]);
  const program = `import { api } from "./api.js";
    api.add({ body: { text: "a" } }).then(({ seen }): string | null => seen);`;
  expect(await typeCheckSources({ "api.d.ts": files.get("api.d.ts"), "program.ts": program })).toBe("");
});
