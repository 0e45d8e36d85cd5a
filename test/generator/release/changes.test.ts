import { rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { formatChangesAsMarkdown } from "../../../dist/generator/index.js";
import { createTestSpec } from "../../support/generate.ts";
import { createNamedOperation, createPetSpec, createWorkspace } from "../../support/workspace.ts";

const text = { type: "string" };
const createRef = (name) => ({ $ref: `#/components/schemas/${name}` });
const createObject = (properties, required = []) => ({ type: "object", properties, required });
const createQuery = (name, rest = {}) => ({ name, in: "query", schema: text, ...rest });
const createBodyFields = (schema) => ({ requestBody: { required: true, content: { "application/json": { schema } } } });
const createResponseFields = (schema) => createNamedOperation(undefined, schema);

async function regenerateWithSpec(before, after, options = {}) {
  const workspace = createWorkspace(before);
  await workspace.generate();
  workspace.write("spec.json", after);
  return { workspace, ...(await workspace.regenerate(options)) };
}

/** A schema before and after, and the level of that change in a request and in a response. */
const SCHEMAS = {
  "an optional field is added": [createObject({ a: text }), createObject({ a: text, b: text }), "minor", "minor"],
  "a required field is added": [createObject({ a: text }), createObject({ a: text, b: text }, ["b"]), "major", "minor"],
  "a required readOnly field is added": [
    createObject({ a: text }),
    createObject({ a: text, b: { ...text, readOnly: true } }, ["b"]),
    "patch",
    "minor",
  ],
  "a field is removed": [createObject({ a: text, b: text }), createObject({ a: text }), "major", "major"],
  "a field becomes required": [createObject({ a: text }), createObject({ a: text }, ["a"]), "major", "minor"],
  "a field becomes optional": [createObject({ a: text }, ["a"]), createObject({ a: text }), "minor", "major"],
  "a field named __proto__ is removed": [
    createObject(JSON.parse('{"__proto__":{},"a":{}}')),
    createObject({ a: {} }),
    "major",
    "major",
  ],
  "a type changes": [text, { type: "integer" }, "major", "major"],
  "an integer becomes a number": [{ type: "integer" }, { type: "number" }, "minor", "major"],
  "null is allowed": [text, { type: ["string", "null"] }, "minor", "major"],
  "null is written another way": [{ type: ["string", "null"] }, { anyOf: [text, { type: "null" }] }, "patch", "patch"],
  "an enum gains a value": [{ enum: ["a"] }, { enum: ["a", "b"] }, "minor", "minor"],
  "an enum loses a value": [{ enum: ["a", "b"] }, { enum: ["a"] }, "major", "minor"],
  "an enum's value is renamed": [{ enum: ["a", "b"] }, { enum: ["a", "c"] }, "major", "major"],
  "an enum is reordered": [{ enum: ["a", "b"] }, { enum: ["b", "a"] }, "patch", "patch"],
  "a bound tightens": [{ ...text, maxLength: 9 }, { ...text, maxLength: 3 }, "major", "patch"],
  "a bound loosens": [{ type: "integer", minimum: 1 }, { type: "integer" }, "minor", "patch"],
  "an array's items change": [
    { type: "array", items: createObject({ a: text }) },
    { type: "array", items: createObject({ b: text }) },
    "major",
    "major",
  ],
  "a map's values change": [
    { type: "object", additionalProperties: text },
    { type: "object", additionalProperties: { type: "boolean" } },
    "major",
    "major",
  ],
  "an object is split with allOf": [
    createObject({ a: text, b: text }),
    { allOf: [createObject({ a: text }), createObject({ b: text })] },
    "patch",
    "patch",
  ],
  "an inline object becomes a named schema": [createObject({ purrs: text }), createRef("Cat"), "patch", "patch"],
  "a union is reordered": [
    { oneOf: [createRef("Cat"), createRef("Dog")] },
    { oneOf: [createRef("Dog"), createRef("Cat")] },
    "patch",
    "patch",
  ],
  "a union gains a branch": [createRef("Dog"), { oneOf: [createRef("Cat"), createRef("Dog")] }, "minor", "minor"],
  "a union loses a branch": [{ oneOf: [createRef("Cat"), createRef("Dog")] }, createRef("Dog"), "major", "minor"],
  "a branch demands more": [
    { oneOf: [createRef("Cat"), createObject({ a: text })] },
    { oneOf: [createObject({ a: text }, ["a"]), createRef("Cat")] },
    "major",
    "minor",
  ],
};

/** An operation's fields before and after, and the level of that change. */
const OPERATIONS = {
  "an optional parameter is added": [{}, { parameters: [createQuery("a")] }, "minor"],
  "a required parameter is added": [{}, { parameters: [createQuery("a", { required: true })] }, "major"],
  "a parameter is removed": [{ parameters: [createQuery("a")] }, {}, "major"],
  "a parameter becomes required": [
    { parameters: [createQuery("a")] },
    { parameters: [createQuery("a", { required: true })] },
    "major",
  ],
  "a required body is added": [{}, createBodyFields(text), "major"],
  "the response loses its body": [{}, { responses: { 204: { description: "" } } }, "major"],
  "it is deprecated": [{}, { deprecated: true }, "minor"],
  "its summary changes": [{ summary: "Old" }, { summary: "New" }, "patch"],
};

const CASES = [
  ...Object.entries(OPERATIONS).map(([name, [before, after, level]]) => ({ name, before, after, level })),
  ...Object.entries(SCHEMAS).flatMap(([name, [before, after, request, response]]) => [
    { name: `in a request, ${name}`, before: createBodyFields(before), after: createBodyFields(after), level: request },
    {
      name: `in a response, ${name}`,
      before: createResponseFields(before),
      after: createResponseFields(after),
      level: response,
    },
  ]),
];

describe("the level of a change", async () => {
  const components = { schemas: { Cat: createObject({ purrs: text }), Dog: createObject({ barks: text }) } };
  const createSpec = (side) => {
    const paths = CASES.map((testCase, index) => [
      `/${index}`,
      { post: { ...createResponseFields(text), ...testCase[side], operationId: `case${index}` } },
    ]);
    return createTestSpec(Object.fromEntries(paths), { components });
  };
  const { changes } = await regenerateWithSpec(createSpec("before"), createSpec("after"));

  it.each(CASES.map((testCase, index) => [testCase.level, testCase.name, index]))(
    "is %s when %s",
    (level, _, index) => {
      const change = changes.changed.find(({ path }) => path === `/${index}`);
      const levels = change?.details.map((detail) => detail.level) ?? ["patch"];
      expect(["major", "minor", "patch"].find((candidate) => levels.includes(candidate))).toBe(level);
      expect(change?.breaking ?? false).toBe(level === "major");
    },
  );
});

describe("the report", () => {
  it("follows a change through a cycle of named types to each operation that reaches it", async () => {
    const createSpec = (ownerFields) =>
      createTestSpec(
        {
          "/pet": { get: createNamedOperation("getPet", createRef("Pet")) },
          "/owner": { get: createNamedOperation("getOwner", createRef("Owner")) },
          "/time": { get: createNamedOperation("getTime") },
        },
        {
          components: {
            schemas: {
              Pet: createObject({ owner: createRef("Owner") }),
              Owner: createObject({ pets: { type: "array", items: createRef("Pet") }, ...ownerFields }),
            },
          },
        },
      );
    const { changes } = await regenerateWithSpec(createSpec({ email: text }), createSpec({}));
    const details = [{ level: "major", message: "response: Owner.email was removed" }];
    expect(changes.changed).toMatchObject([
      { name: "getOwner", details },
      { name: "getPet", details },
    ]);
  });

  it("finds one breaking change among many that are not", async () => {
    const many = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`field${n}`, text]));
    const createSpec = (fields, last) =>
      createPetSpec({
        "/a": {
          get: createNamedOperation("a", {
            type: "array",
            items: createObject({ ...fields, deep: createObject(last) }),
          }),
        },
      });
    const { changes } = await regenerateWithSpec(createSpec({}, { gone: text }), createSpec(many, {}));
    const messages = changes.changed[0].details.map(({ message }) => message);
    expect(messages).toContain("response: body[].deep.gone was removed");
    expect(messages).toContain("further compatible changes in the types that it uses");
  });

  it("puts new writing operations first, and keeps a spec's text out of the Markdown's markup", async () => {
    const after = createTestSpec({
      "/pets": { get: createNamedOperation("listPets", undefined, { parameters: [createQuery("<img> [a](b) @all")] }) },
      "/a`b": { get: createNamedOperation("peek"), delete: createNamedOperation("drop") },
    });
    const { changes } = await regenerateWithSpec(createPetSpec(), after);
    expect(formatChangesAsMarkdown(changes).split("\n\n")).toEqual([
      "2 operations added, 1 removed, 1 changed. This breaks callers.",
      "### New operations that WRITE",
      "- `drop` (`` DELETE /a`b ``)",
      "### Removed (breaking)",
      "- `addPet` (`POST /pets`)",
      "### Added",
      "- `peek` (`` GET /a`b ``)",
      "### Changed",
      "- `listPets` (`GET /pets`)\n  - request: \\<img\\> \\[a\\](b) @<!---->all is new",
    ]);
  });

  it("shows an operation that starts to write, a removed tool and a changed base URL", async () => {
    const moved = createPetSpec({}, { servers: [{ url: "http://127.0.0.1:2" }] });
    const { changes } = await regenerateWithSpec(createPetSpec(), moved, { writes: ["listPets"], tools: "code" });
    expect(changes.changed).toMatchObject([{ name: "listPets", newlyWrites: true, breaking: true }]);
    expect(changes.server).toContainEqual({ level: "major", message: "the tool execute was removed" });
    expect(changes.server).toContainEqual({
      level: "minor",
      message: "the default of BASE_URL is now http://127.0.0.1:2",
    });
  });

  it("reports a major change when the old data is missing and the spec has changed", async () => {
    const workspace = createWorkspace();
    await workspace.generate();
    rmSync(workspace.resolvePath("pkg/data"), { recursive: true });
    workspace.write("spec.json", createPetSpec({ "/toys": { get: createNamedOperation("listToys") } }));
    expect(await workspace.regenerate()).toMatchObject({ level: "major", changes: { added: [{ name: "listToys" }] } });
  });
});

describe("a published name", () => {
  it("stays with its operation when the spec is reordered and gains a colliding id", async () => {
    const zebras = { "/zebras": { get: createNamedOperation("list") } };
    const after = createTestSpec({ "/ants": { get: createNamedOperation("list") }, ...zebras });
    const { changes, workspace } = await regenerateWithSpec(createTestSpec(zebras), after);
    expect(changes).toMatchObject({ added: [{ path: "/ants" }], removed: [], changed: [], breaking: false });
    expect(workspace.readJson("pkg/codemode.lock.json").names["GET /zebras"]).toBe("list");
  });

  it("stays when a path parameter is renamed as another operation asks for it", async () => {
    const after = createTestSpec({
      "/a": { get: createNamedOperation("find") },
      "/zebras/{zebraId}": { get: createNamedOperation("find") },
    });
    const { changes } = await regenerateWithSpec(
      createTestSpec({ "/zebras/{id}": { get: createNamedOperation("find") } }),
      after,
    );
    expect(changes).toMatchObject({
      added: [{ path: "/a" }],
      removed: [],
      changed: [{ name: "find", breaking: true }],
    });
  });

  it("stays with an operation that is excluded by it, so that a colliding id does not expose it", async () => {
    const workspace = createWorkspace(createPetSpec({ "/everything": { delete: createNamedOperation("purge") } }));
    await workspace.generate({ exclude: ["purge"] });
    workspace.edit("spec.json", ({ paths }) =>
      Object.assign(paths, { "/tmp": { delete: createNamedOperation("purge") } }),
    );
    workspace.edit("spec.json", ({ paths }) => Object.assign(paths["/everything"].delete, { operationId: "purge_" }));
    await workspace.regenerate();
    expect(workspace.readJson("pkg/codemode.lock.json").names).not.toHaveProperty(["DELETE /everything"]);
  });
});

describe("--bump", () => {
  it("counts a change to the spec that was regenerated before the first bump, but not a trial of options", async () => {
    const workspace = createWorkspace(createPetSpec({ "/toys": { get: createNamedOperation("listToys") } }));
    await workspace.generate();
    await workspace.regenerate({ readOnly: true });
    expect(await workspace.regenerate({ bump: true })).toMatchObject({ version: "1.0.0" });
    workspace.edit("spec.json", ({ paths }) => delete paths["/toys"]);
    await workspace.regenerate();
    expect(await workspace.regenerate({ bump: true })).toMatchObject({ version: "2.0.0" });
  });

  it("counts what a run without it has changed since the last release, unless the maintainer raised the version", async () => {
    const workspace = createWorkspace(
      createPetSpec({ "/toys": { get: createNamedOperation("listToys"), post: createNamedOperation("addToy") } }),
    );
    await workspace.generate({ workflow: true });
    workspace.edit("spec.json", ({ paths }) => delete paths["/toys"].post);
    expect(await workspace.regenerate()).toMatchObject({ version: "1.0.0", deferred: true });
    expect(await workspace.regenerate({ check: true })).toMatchObject({ upToDate: true });
    expect(await workspace.regenerate({ bump: true })).toMatchObject({ version: "2.0.0", changes: { breaking: true } });
    expect(workspace.read("pkg/CHANGELOG.md")).toContain("addToy was removed (breaking)");

    workspace.edit("spec.json", ({ paths }) => delete paths["/toys"]);
    await workspace.regenerate({ workflow: false });
    workspace.edit("pkg/package.json", (json) => Object.assign(json, { version: "3.0.0" }));
    expect(await workspace.regenerate({ bump: true })).toMatchObject({ version: "3.0.0" });
  });

  it("increments the version by each change's semver level, and logs it, newest first", async () => {
    const workspace = createWorkspace();
    expect(await workspace.generate({ bump: true })).toMatchObject({ version: "1.0.0" });
    const bump = async (change) => {
      workspace.edit("spec.json", change);
      return (await workspace.regenerate({ bump: true })).version;
    };
    expect(await bump(() => {})).toBe("1.0.0");
    expect(await bump(({ info }) => Object.assign(info, { description: "Pets." }))).toBe("1.0.1");
    workspace.write("pkg/CHANGELOG.md", workspace.read("pkg/CHANGELOG.md").replace("\n", "\n\nMy introduction.\n"));
    expect(
      await bump(({ paths }) => Object.assign(paths, { "/toys": { get: createNamedOperation("listToys") } })),
    ).toBe("1.1.0");
    expect(await bump(({ paths }) => delete paths["/pets"].post)).toBe("2.0.0");
    expect(await bump(() => {})).toBe("2.0.0");
    expect(workspace.read("pkg/CHANGELOG.md")).toMatch(
      /^# Changelog\n\nMy introduction.\n\n## 2.0.0\n.*addPet.*\n## 1.1.0\n.*listToys.*\n## 1.0.1\n/s,
    );
    expect([workspace.readJson("pkg/package.json").version, workspace.readJson("pkg/server.json").version]).toEqual([
      "2.0.0",
      "2.0.0",
    ]);
  });
});
