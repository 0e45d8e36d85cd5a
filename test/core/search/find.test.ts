import * as fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { createFind } from "../../../templates/runtime/core/search/find.ts";
import { buildSearchableCatalog } from "../../support/search.ts";
import { createSpecFromRows, SHOP } from "./shop.ts";

const formatRoute = ({ method, path }) => `${method} ${path}`;

let find;
const findRoutes = (query, options) => find(query, options).map(formatRoute);
beforeAll(async () => {
  find = createFind(await buildSearchableCatalog(createSpecFromRows(SHOP)));
});

describe("ranks first", () => {
  test.each([
    ["the method that a verb means", "erase a ticket", "DELETE /tickets/{id}"],
    ["the method that a phrasal verb means", "set up a ticket", "POST /tickets"],
    ["the method that a last word means", "ticket remove", "DELETE /tickets/{id}"],
    ["the verb after a preamble", "how do I remove a ticket?", "DELETE /tickets/{id}"],
    ["a deletion for a verb with the prefix un-", "unfile a ticket", "DELETE /tickets/{id}"],
    ["a write by the API's own verb", "flag user", "POST /users/{user_id}/flag"],
    ["a read for a question", "is the user flagged?", "GET /users/{user_id}/flag"],
    ["a list for a plural", "show tickets", "GET /tickets"],
    ["one item for a singular", "show a ticket", "GET /tickets/{id}"],
    ["a write where open is a verb", "open a ticket", "POST /tickets"],
    ["a list where open is an adjective", "open tickets", "GET /tickets"],
    ["the caller's own account", "who am I", "GET /account"],
    ["by an enum value", "escalate a ticket", "PATCH /tickets/{id}"],
    ["an update for a verb with the prefix re-", "reprioritize a ticket", "PATCH /tickets/{id}"],
    ["an update when a property is added to its parent", "add a deadline to a ticket", "PATCH /tickets/{id}"],
    ["a read for a participle", "flagged user", "GET /users/{user_id}/flag"],
    ["by a body field", "deadline", "PATCH /tickets/{id}"],
    ["by a response field", "birthday", "GET /customers/{id}"],
    ["by a synonym", "list clients", "GET /customers"],
    ["by an abbreviation", "list repos", "GET /repositories"],
    ["by words that the API concatenates", "list price lists", "GET /pricelists"],
    ["by a word that the API splits", "list giftcards", "GET /gift_cards"],
    ["despite a missing letter", "list custmers", "GET /customers"],
    ["despite transposed letters", "delete a tikcet", "DELETE /tickets/{id}"],
    ["despite a value in quotes", 'create a ticket "user invoice archive"', "POST /tickets"],
    ["the match of an entirely quoted query", '"remove a ticket"', "DELETE /tickets/{id}"],
    ["the general operation, above its variants", "make a new ticket", "POST /tickets"],
    ["the variant that the query specifies", "make a ticket in the archive", "POST /admin/archive/tickets"],
    ["the successor of a deprecated operation", "create an invoice", "POST /v2/invoices"],
  ])("%s", (_, query, route) => {
    expect(findRoutes(query)[0]).toBe(route);
  });

  test("each operation by its name, operationId or route", () => {
    for (const [route, operationId] of SHOP) {
      const [hit] = find(route);
      expect(formatRoute(hit)).toBe(route);
      for (const query of [hit.name, `api.${hit.name}()`, operationId]) expect(find(query)[0]).toEqual(hit);
    }
  });

  test.each([
    ["get /tickets/42", "GET /tickets/{id}"],
    ["GET /tickets/{ticketId}/", "GET /tickets/{id}"],
    ["GET /tickets/newest?full=1", "GET /tickets/newest"],
    ["GET /invoices/7.pdf", "GET /invoices/{id}.pdf"],
    ["/tickets/:id/attachments", "POST /tickets/{id}/attachments"],
  ])("the route whose template matches %s", (query, route) => {
    expect(findRoutes(query)[0]).toBe(route);
  });
});

describe("includes an id provider", () => {
  test("as a search directly after the hit, if the query names an entity", () => {
    expect(findRoutes("vouchers of Ada Lovelace").slice(0, 2)).toEqual([
      "GET /customers/{id}/vouchers",
      "GET /customers/search",
    ]);
  });

  test("as the last hit otherwise", () => {
    const routes = findRoutes("list vouchers", { limit: 6 });
    expect([routes[0], routes.includes("GET /customers")]).toEqual(["GET /customers/{id}/vouchers", true]);
    expect(findRoutes("vouchers").at(-1)).toBe("GET /customers");
  });
});

test.each([
  ["Chinese", ["查询订单列表", "创建订单", "删除订单"], ["订单列表", "我想创建一个订单", "删除这个订单"]],
  [
    "Japanese",
    ["注文の一覧を取得", "注文を作成する", "注文をキャンセル"],
    ["注文一覧", "新しい注文の作成", "注文をｷｬﾝｾﾙしたい"],
  ],
  ["Korean", ["주문 목록 조회", "주문 생성", "주문 삭제"], ["주문 목록", "주문을 생성하기", "주문을 삭제"]],
  [
    "Russian",
    ["Список заказов", "Создать заказ", "Удалить заказ"],
    ["список заказов клиента", "создать новый заказ", "удалить заказы"],
  ],
  [
    "German",
    ["Aufträge auflisten", "Auftrag anlegen", "Auftrag löschen"],
    ["auftrage", "einen Auftrag anlegen", "den Auftrag loschen"],
  ],
])("searches a spec in %s", async (_, summaries, queries) => {
  const rows = ["GET /o", "POST /o", "DELETE /o/{id}"].map((route, index) => [route, undefined, summaries[index]]);
  const findLocalized = createFind(await buildSearchableCatalog(createSpecFromRows(rows)));
  expect(queries.map((query) => formatRoute(findLocalized(query)[0]))).toEqual(rows.map(([route]) => route));
});

test("returns eight hits of five fields, or as many as the limit", () => {
  expect(find("delete a ticket")[0]).toStrictEqual({
    name: "tickets.delete",
    method: "DELETE",
    path: "/tickets/{id}",
    summary: "Delete a ticket",
    signature: "({ id }): unknown",
  });
  const counts = [undefined, null, {}, { limit: 1 }, { limit: 10 }].map(
    (options) => find("ticket user", options).length,
  );
  expect(counts).toEqual([8, 8, 8, 1, 10]);
});

test.each(["zebra", "???", "the", "__proto__", "constructor", "x.md#y"])("finds nothing for %j", (query) => {
  expect(find(query)).toEqual([]);
});

test.each([
  [undefined, undefined, "non-empty query string"],
  [" ", undefined, "non-empty query string"],
  [{ query: "tickets" }, undefined, "non-empty query string"],
  ["ticket ".repeat(1e6), undefined, "at most 2000 characters"],
  ["tickets", 5, "one option, limit"],
  ["tickets", { method: "GET" }, "one option, limit"],
  ["tickets", { limit: 0 }, "positive integer"],
  ["tickets", { limit: "5" }, "positive integer"],
])("rejects invalid arguments %#", (query, options, message) => {
  expect(() => find(query, options)).toThrow(message);
});

test("accepts any text, and returns distinct hits that do not depend on earlier queries", async () => {
  const word = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("get", "my", "Ticket", "and", '"', "/tickets/1"),
  );
  const query = fc.array(word, { minLength: 1 }).map((words) => `${words.join(" ")}?`);
  const property = fc.property(query, query, (first, second) => {
    const names = find(first).map(({ name }) => name);
    find(second);
    expect(find(first).map(({ name }) => name)).toEqual([...new Set(names)]);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
