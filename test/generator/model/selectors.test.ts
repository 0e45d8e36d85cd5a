import { expect, test } from "vitest";
import { createTestSpec } from "../../support/generate.ts";
import { loadSpecModel } from "../../support/spec-model.ts";

const createOperation = (tag, operationId) => ({ tags: [tag], operationId });
const SPEC = createTestSpec({
  "/issues": { get: createOperation("Bug Reports", "list"), post: createOperation("Bug Reports", "create") },
  "/issues/{id}": { get: createOperation("Bug Reports", "bugs/fetch-one") },
  "/issues/{id}/files/{name}.zip?raw=1": { delete: createOperation("files", "remove") },
  "/search(all)": { post: createOperation("files", "search") },
});

test.each([
  ["tag:bug reports", ["bugReports.create", "bugReports.fetchOne", "bugReports.list"]],
  ["files.*", ["files.remove", "files.search"]],
  ["*.list", ["bugReports.list"]],
  ["bugs/fetch-one", ["bugReports.fetchOne"]],
  ["get /issues/**", ["bugReports.fetchOne", "bugReports.list"]],
  ["* /issues/*", ["bugReports.fetchOne"]],
  ["GET /issues/{number}", ["bugReports.fetchOne"]],
  ["DELETE /issues/{id}/files/{name}.zip", ["files.remove"]],
  ["* /**/files/*", ["files.remove"]],
  ["POST /search(all)", ["files.search"]],
  ["POST /**", ["bugReports.create", "files.search"]],
])("--include %s", async (selector, names) => {
  expect((await loadSpecModel(SPEC, { include: [selector] })).names).toEqual(names);
});

test("a final ** matches every descendant path, including irregular ones", async () => {
  const spec = createTestSpec({
    "/": { get: {} },
    "/.well-known/keys": { get: {} },
    "/a//b": { get: {} },
    "/a/../c": { get: {} },
    "/a/": { get: {} },
  });
  expect((await loadSpecModel(spec, { include: ["GET /**"] })).names).toHaveLength(5);
  expect((await loadSpecModel(spec, { include: ["GET /a/**"] })).names).toHaveLength(3);
  expect((await loadSpecModel(spec, { include: ["GET /a"] })).names).toHaveLength(1);
});

test("--exclude overrides --include, and the excluded routes are recorded", async () => {
  const { names, model } = await loadSpecModel(SPEC, { include: ["tag:files"], exclude: ["DELETE /**"] });
  expect(names).toEqual(["files.search"]);
  expect(model.excluded).toHaveLength(4);
  expect(model.excluded).toContainEqual({ method: "POST", path: "/issues" });
  expect(model.about.tags).toEqual([{ name: "files" }]);
});

test("--reads and --writes correct what --read-only keeps", async () => {
  const { names } = await loadSpecModel(SPEC, {
    readOnly: true,
    reads: ["files.*"],
    writes: ["files.remove", "*.list"],
  });
  expect(names).toEqual(["bugReports.fetchOne", "files.search"]);
});

test.each([
  [{ exclude: ["tag:file"] }, '--exclude "tag:file" matches no operation. Nearest: "tag:files"'],
  [{ reads: ["files"] }, /--reads "files" matches no operation.*"files\.\*"/],
  [{ include: [""] }, "matches no operation"],
  [{ include: ["files.*"], readOnly: true }, "leave no operation"],
])("%j is an error", async (options, message) => {
  await expect(loadSpecModel(SPEC, options)).rejects.toThrow(message);
});

test.each([
  ["/auth.revoke", "auth_revoke", true],
  ["/views.open", "views_open", true],
  ["/session", "logoutUser", true],
  ["/logout", "getLogout", true],
  ["/users/{id}/delete", undefined, true],
  ["/delete/{id}", undefined, true],
  ["/users/{id}/delete", "getDeletePreview", false],
  ["/update-system/status", "UpdateSystem_GetStatus", false],
  ["/updates", "listUpdates", false],
  ["/errors", "import_errors", false],
  ["/transfers/{id}", undefined, false],
  ["/tokens/verify", "verify_token", false],
])("GET %s, called %s, writes: %s", async (path, operationId, writes) => {
  const tags = [path.split(/[/.]/)[1]];
  const { model } = await loadSpecModel(createTestSpec({ [path]: { get: { operationId, tags } } }));
  expect(model.operations[0].operation.writes).toBe(writes);
});
