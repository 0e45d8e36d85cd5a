import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { createDescribedApi } from "../../../generator/emit/descriptions/described-api.ts";
import { buildToolDescriptions } from "../../../generator/emit/descriptions/tool-descriptions.ts";
import { UNNAMED_API } from "../../../templates/runtime/core/catalog/qualified-names.ts";
import { describeNames } from "../../../templates/runtime/core/types/describe/describe.ts";
import {
  createJsonOperation,
  createObjectSchemaWithRequired,
  createSchemaRef,
  typeCheckDeclarations,
  typeCheckSources,
} from "../../support/declarations.ts";
import { REPOSITORY_ROOT } from "../../support/directories.ts";
import { buildTestCatalog } from "../../support/gateway.ts";
import { createTestSpec, generateTestPackage } from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";
import { startMockApi } from "../../support/mock-api.ts";

const DRIVE = join(REPOSITORY_ROOT, "specs/drive.yaml");
const string = { type: "string" };

/** An API of `count` resources, each with a list, a create and a get, and a large type nested in its result. */
function createStoreSpec(count) {
  const paths = {};
  const schemas = {};
  for (let index = 0; index < count; index++) {
    const [tag, Type] = [`shelf${index}`, `Shelf${index}`];
    const detail = Object.fromEntries(Array.from({ length: 70 }, (_, field) => [`detail${field}`, string]));
    schemas[`${Type}Detail`] = createObjectSchemaWithRequired(detail);
    schemas[Type] = createObjectSchemaWithRequired({
      id: string,
      size: string,
      tags: { type: "array" },
      detail: createSchemaRef(`${Type}Detail`),
    });
    const body = createObjectSchemaWithRequired(
      { kind: { enum: ["tall"] }, slots: { type: "integer", minimum: 3 }, note: string },
      ["kind", "slots"],
    );
    const parameters = [{ name: "id", in: "path", required: true, schema: string }];
    paths[`/${tag}`] = {
      get: createJsonOperation(`${tag}/list`, { type: "array", items: createSchemaRef(Type) }, undefined, {
        tags: [tag],
      }),
      post: createJsonOperation(`${tag}/create`, createSchemaRef(Type), body, { tags: [tag], summary: "Add a shelf" }),
    };
    paths[`/${tag}/{id}`] = {
      get: createJsonOperation(`${tag}/get`, createSchemaRef(Type), undefined, { tags: [tag], parameters }),
    };
  }
  return createTestSpec(paths, { components: { schemas } });
}

async function buildDescriptions(spec, { embed = ["auto"], ...options } = {}) {
  const { model } = await buildTestCatalog(spec);
  const { instructions, tools } = buildToolDescriptions([createDescribedApi(UNNAMED_API, model, embed)], {
    tools: "search-execute",
    hasDocs: false,
    ...options,
  });
  return { instructions, ...Object.fromEntries(tools.map(({ name, description }) => [name, description])) };
}

const countMethods = (text) => text.match(/\b(list|create|get)\(args\??: \{.*options\?: Options\)/g)?.length ?? 0;

test("a small API's execute contains its full typed client, which a program compiles against", async () => {
  const { instructions, execute } = await buildDescriptions(DRIVE);
  const program = `${execute}
    async () => {
      const [first] = await paginate(api.listFiles, { prefix: "a" });
      const { content } = await api.readFile({ name: first.name });
      const size: number = (await api.writeFile({ name: "b", body: { content } }, { headers: {} })).size;
      // @ts-expect-error
      await api.writeFile({ name: "b" });
      return [size, describe(find("read")), Object.values(spec.paths["/files"]).map((each) => each.tags)];
    };`;
  expect(instructions).toContain("Drive API");
  expect(execute).not.toContain("Describe<");
  expect(await typeCheckSources({ "execute.d.ts": execute, "program.ts": program })).toBe("");
});

test.each([2, 400])(
  "with %i groups, each description compiles and its first 2,048 characters are self-contained",
  async (count) => {
    const descriptions = [];
    for (const tools of ["search-execute", "code", "split"]) {
      const { instructions, search, ...callers } = await buildDescriptions(createStoreSpec(count), {
        tools,
        hasDocs: true,
      });
      const all = [...(search ? [search] : []), ...Object.values(callers)];
      for (const text of all) {
        for (const word of ["async () =>", "find", "describe", "any type not shown", "saved", "spec"]) {
          expect(text.slice(0, 2048)).toContain(word);
        }
        if (count > 2) expect(text.length).toBeLessThanOrEqual(2048);
      }
      for (const [name, text] of Object.entries(callers)) {
        expect(instructions).toContain(name);
        for (const word of ["function paginate", "request(", "ApiError", "full", "TextDecoder"])
          expect(text.slice(0, 2048)).toContain(word);
      }
      descriptions.push(...all);
    }
    expect(await typeCheckDeclarations(descriptions)).toBe("");
  },
);

test("nested result types are left to describe before any method is", async () => {
  const { execute } = await buildDescriptions(createStoreSpec(20));
  expect(execute.length).toBeLessThanOrEqual(16_000);
  expect(countMethods(execute)).toBe(60);
  expect(execute).toContain("type Shelf19 = { id?: string;");
  expect(execute).toMatch(/detail\?: Describe<"Shelf\d+Detail">/);
});

test("a large API shows central signatures and groups, counts the rest, and takes few tokens", async () => {
  const { search, execute } = await buildDescriptions(createStoreSpec(400));
  const displayedCount = execute.match(/\b(list|create|get)\((args|\))/g).length;
  const [, methods, names, groups] = /(\d+) more methods in (.*) and (\d+) more groups/.exec(execute);
  expect([displayedCount + Number(methods), names.split(" ").length + Number(groups)]).toEqual([1200, 400]);
  expect(countTokens(search + execute)).toBeLessThan(700);
});

test("--embed takes selectors or all, and rejects a selector that matches nothing", async () => {
  const { execute: some } = await buildDescriptions(createStoreSpec(100), { embed: ["tag:shelf7", "shelf8.get"] });
  expect(countMethods(some)).toBe(4);
  expect(some).toContain("296 more methods");
  const { execute: all } = await buildDescriptions(createStoreSpec(100), { embed: ["all"] });
  expect(countMethods(all)).toBe(300);
  expect(all).not.toContain("Describe<");
  expect(await typeCheckDeclarations([some, all])).toBe("");
  await expect(buildDescriptions(createStoreSpec(1), { embed: ["nothing.*"] })).rejects.toThrow("--embed");
});

test("the read tool shows no write", async () => {
  const { read, execute } = await buildDescriptions(DRIVE, { tools: "split" });
  expect([read.includes("readFile("), read.includes("writeFile("), execute.includes("writeFile(")]).toEqual([
    true,
    false,
    true,
  ]);
});

test("the example in each description runs as it is written", async () => {
  const api = await startMockApi(({ method }) => (method === "GET" ? [] : { id: "7" }));
  const server = await connectPackage(await generateTestPackage(createStoreSpec(2), ["--tools", "split"]), {
    BASE_URL: api.url,
  });
  const results = {};
  for (const { name, description } of (await server.client.listTools()).tools) {
    const { text, notes, isError } = await server.call(name, /async \(\) =>.*/.exec(description)[0]);
    expect({ isError, notes }, text).toEqual({ isError: false, notes: undefined });
    results[name] = text;
  }
  await Promise.all([server.close(), api.close()]);
  expect(results).toEqual({ search: expect.stringContaining("kind: 'tall', slots: number"), read: "[]", execute: "7" });
  expect(JSON.parse(api.requests.at(-1).body)).toEqual({ kind: "tall", slots: 3 });
});

test("a body too large for an example does not make the declarations exceed 2,048 characters", async () => {
  const names = Array.from({ length: 60 }, (_, index) => `part${index}`);
  const schemas = {
    Whole: createObjectSchemaWithRequired(
      Object.fromEntries(names.map((name) => [name, createSchemaRef("Whole")])),
      names,
    ),
  };
  const paths = {
    "/it": {
      post: createJsonOperation("create", string, createSchemaRef("Whole")),
      get: createJsonOperation("read", string),
    },
  };
  const { execute } = await buildDescriptions(createTestSpec(paths, { components: { schemas } }));
  expect(execute).toContain("// async () => api.read()\n");
  expect(execute.slice(0, 2048)).toContain("request(");
});

test("a large API's execute declares every global by itself", async () => {
  const { execute } = await buildDescriptions(createStoreSpec(400));
  const program = `${execute}
    async () => [describe(find("shelf", { limit: 1 })[0].name), saved("1"), Object.keys(spec.paths), paginate];`;
  expect(await typeCheckSources({ "program.ts": `${program}\nexport {};` })).toBe("");
});

test("an API of 150 operations shows every method on one line, which a program compiles against", async () => {
  const { execute } = await buildDescriptions(createStoreSpec(50));
  expect(execute.length).toBeLessThanOrEqual(16_000);
  expect(execute.match(/^(list|create|get)\(.*\): Promise<.*Shelf\d+.*>;/gm)).toHaveLength(150);
  expect(execute.match(/^create\(args: \{ body: \{ kind: "tall"; slots: number/gm)).toHaveLength(50);
  const program = `${execute}
    async () => {
      await api.shelf49.get({ id: "7" });
      // @ts-expect-error
      await api.shelf49.create({ body: { kind: "tall" } });
    };`;
  expect(await typeCheckSources({ "execute.d.ts": execute, "program.ts": program })).toBe("");
});

test("a large API shows lists and creates of its main resources, and not its shortest signatures", async () => {
  const spec = createStoreSpec(400);
  spec.paths["/hello"] = { get: createJsonOperation("hello/get", string, undefined, { tags: ["hello"] }) };
  const { execute } = await buildDescriptions(spec);
  const methods = execute.match(/\b(list|create|get)(?=\((args|\)))/g);
  expect(new Set(methods)).toEqual(new Set(["list", "create"]));
});

test.each([3, 50])(
  "with %i groups, an optional header that nearly every method has is declared once",
  async (count) => {
    const spec = createStoreSpec(count);
    const header = { name: "X-Tenant", in: "header", schema: string, description: "Acts for another tenant." };
    for (const operation of Object.values(spec.paths).flatMap(Object.values).slice(1)) {
      operation.parameters = [...(operation.parameters ?? []), header];
    }
    const { execute } = await buildDescriptions(spec);
    expect(execute.match(/.*X-Tenant.*/g)).toEqual([
      '// Nearly every method also takes { "X-Tenant"?: string } Acts for another tenant.',
    ]);
  },
);

test.each([2, 400])(
  "with %i groups, execute's description states how to write and that a POST may have pages",
  async (count) => {
    const { execute } = await buildDescriptions(createStoreSpec(count));
    expect(execute.slice(0, 2048)).toMatch(/only the fields to change.*all pages, also of a POST/s);
  },
);

test.each(["FastAPI", "Shop API", "Shop APIs", "Shop Api"])("the title %j is not followed by API", async (title) => {
  const { instructions } = await buildDescriptions({ ...createStoreSpec(1), info: { title, version: "1" } });
  expect(instructions).toContain(`The ${title} has`);
});

test("the unit of a result's field is documented, and a summary that only repeats the name is not", async () => {
  const parcel = createObjectSchemaWithRequired({ weight: { type: "integer", description: "In grams." } });
  const { execute } = await buildDescriptions(
    createTestSpec({
      "/parcel": { get: createJsonOperation("getParcel", parcel, undefined, { summary: "Get a parcel" }) },
    }),
  );
  expect(execute).toContain("weight?: number; // In grams");
  expect(execute).not.toContain("Get a parcel");
});

test("150 methods that are too long to declare are each listed by a short signature", async () => {
  const spec = createStoreSpec(50);
  const parameters = ["account", "region"].map((name) => ({ name, in: "query", required: true, schema: string }));
  for (const operation of Object.values(spec.paths).flatMap(Object.values)) {
    operation.parameters = [...(operation.parameters ?? []), ...parameters];
  }
  const { execute } = await buildDescriptions(spec);
  expect(execute.length).toBeLessThanOrEqual(16_000);
  expect(execute.match(/^\/\/ (list|create|get)\(\{ .*account, region.*\): Shelf\d+/gm)).toHaveLength(150);
  expect(await typeCheckDeclarations([execute])).toBe("");
});

test("a number's unit is on every type that has the field, and other comments appear once", async () => {
  const fields = {
    price: { type: "integer", description: "In pence." },
    label: { type: "string", description: "Printed on the shelf edge beside each barcode." },
  };
  const schemas = {
    Item: createObjectSchemaWithRequired({ id: string, ...fields }),
    ItemChange: createObjectSchemaWithRequired(fields),
  };
  const paths = {
    "/item": { put: createJsonOperation("setItem", createSchemaRef("Item"), createSchemaRef("ItemChange")) },
  };
  const spec = createTestSpec(paths, { components: { schemas } });
  const { catalog } = await buildTestCatalog(spec);
  for (const text of [(await buildDescriptions(spec)).execute, describeNames(catalog, ["setItem"])]) {
    expect(text.match(/price\?: number; \/\/ In pence/g)).toHaveLength(2);
    expect(text.match(/shelf edge/g)).toHaveLength(1);
  }
});
