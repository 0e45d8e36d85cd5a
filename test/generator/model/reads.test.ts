import { describe, expect, test } from "vitest";
import { buildModel } from "../../../generator/model/build.ts";
import { createTestSpec } from "../../support/generate.ts";
import { createNamedOperation, createWorkspace } from "../../support/workspace.ts";

const buildTestModel = (paths, options = {}) => buildModel({ document: createTestSpec(paths) }, options, () => {});

test.each([
  ["/tickets/archive", "ticketsArchive", "", false],
  ["/tickets/open", "tickets_open", "", false],
  ["/ledger/transfer/fees/yearly", "ledgerTransferFeesYearly", "", false],
  ["/chain/block-info", "chain_block_info", "", false],
  ["/repos/{id}/archive", "repos_archive", "Download the sources", false],
  ["/flows/account_remove/", "flows_account_remove_list", "", false],
  ["/users/password-reset-status", "passwordResetStatus", "", false],
  ["/tickets/{id}/archive", "archiveTicket", "", true],
  ["/tickets/archive", "ticketsArchive", "Archive all closed tickets", true],
  ["/bank/transfer/execute", "bankTransferExecute", "", true],
  ["/jobs/stop", "jobs_stop", "", true],
  ["/bots.request", "bots_request", "", true],
  ["/lists/{id}/delete", "deleteList", "", true],
  ["/users/{id}/gone", "deleteUser", "Get a user", true],
  ["/history/clear", "clearHistory", "", true],
])("GET %s, called %s and summarised as %j, writes: %s", (path, operationId, summary, writes) => {
  const { operations, writingGets } = buildTestModel({
    [path]: { get: { operationId, summary, tags: [path.split(/[/.]/)[1]] } },
  });
  expect(operations[0].operation.writes).toBe(writes);
  expect(writingGets).toEqual(writes ? [operations[0].operation.name] : []);
});

const SQL_BODY = { content: { "application/json": { schema: { properties: { sql: { type: "string" } } } } } };

test.each([
  ["/books/search", {}, true],
  ["/{shelf}/_count", { operationId: "count-2" }, true],
  ["/books/filter", { summary: "Run a filter" }, true],
  ["/books/scroll/{cursor}", {}, true],
  ["/books", { operationId: "get_books" }, true],
  ["/books.list", {}, true],
  ["/books", { operationId: "createBook" }, false],
  ["/books/search", { responses: { 201: { description: "" } } }, false],
  ["/books/search", { summary: "Save a search" }, false],
  ["/books/filter", { operationId: "addFilter" }, false],
  ["/books/_delete_by_query", {}, false],
  ["/books/lookup", { operationId: "getOrCreateBook" }, false],
  ["/auth/token", { operationId: "getToken" }, false],
  ["/letters/{id}/read", {}, false],
  ["/list", {}, false],
  ["/graphql", { operationId: "query" }, false],
  ["/stores/{id}/query", { requestBody: SQL_BODY }, false],
])("POST %s with %j is proposed as a read: %s", (path, post, proposed) => {
  const { operations, proposedReads } = buildTestModel({ [path]: { post } });
  expect([proposedReads.length, operations[0].operation.writes]).toEqual([proposed ? 1 : 0, true]);
});

test("where an operation is called auto, --reads auto selects it alone", () => {
  const paths = { "/a": { post: { operationId: "auto" } }, "/search": { post: { operationId: "search" } } };
  const { operations } = buildTestModel(paths, { reads: ["auto"], readOnly: true });
  expect(operations.map(({ operation }) => operation.name)).toEqual(["auto"]);
});

test("an accepted name does not select another operation that has it as its id", () => {
  const paths = { "/q": { post: { operationId: "query" } }, "/jobs/purge": { post: { operationId: "query" } } };
  const { operations } = buildTestModel(paths, { reads: ["query"], readOnly: true });
  expect(operations.map(({ operation }) => operation.path)).toEqual(["/q"]);
});

describe("an API that reads by POST", () => {
  const PATHS = {
    "/health": { get: createNamedOperation("health") },
    "/logout": { get: createNamedOperation("logout") },
    "/books/search": { post: createNamedOperation("searchBooks") },
    "/books/count": { post: createNamedOperation("countBooks") },
    "/books/similar": { post: createNamedOperation("similarBooks") },
  };
  const GENERATE_ARGS = ["--spec", "spec.json", "--out", "pkg", "--read-only"];

  test("has its reads proposed, and its GETs that write named, in the summary", async () => {
    const { stdout } = await createWorkspace(createTestSpec(PATHS)).run(GENERATE_ARGS);
    expect(stdout).toMatch(/GETs are named like writes, and are excluded.*: logout\./);
    expect(stdout).toMatch(/POSTs look like reads.*--reads auto: countBooks, searchBooks\./);
  });

  test("has them saved by name, with the earlier ones, so that a later spec adds none without review", async () => {
    const workspace = createWorkspace(createTestSpec(PATHS));
    await workspace.generate({ readOnly: true, reads: ["similarBooks"], writes: ["countBooks"] });
    expect((await workspace.run(["--reads", "auto"], "pkg")).stdout).toMatch(/now count as reads.*: searchBooks\./);
    expect(workspace.readJson("pkg/codemode.json")).toMatchObject({
      formatVersion: 1,
      reads: ["similarBooks", "searchBooks"],
    });

    workspace.write(
      "spec.json",
      createTestSpec({ ...PATHS, "/films/search": { post: createNamedOperation("searchFilms") } }),
    );
    expect(await workspace.regenerate()).toMatchObject({ operations: 3, proposedReads: ["searchFilms"] });
  });

  test("has an auto that was written into codemode.json replaced by the names", async () => {
    const workspace = createWorkspace(createTestSpec(PATHS));
    workspace.write("pkg/codemode.json", { spec: "../spec.json", reads: ["auto"] });
    await workspace.regenerate();
    expect(workspace.readJson("pkg/codemode.json").reads).toEqual(["countBooks", "searchBooks"]);
    expect(await workspace.regenerate()).toMatchObject({ upToDate: true });
  });
});
