import { expect, test } from "vitest";
import { createFind } from "../../../templates/runtime/core/search/find.ts";
import { NOUN_EXPANSIONS_BY_DOMAIN } from "../../../templates/runtime/core/search/vocabulary/nouns.ts";
import { VERB_EXPANSIONS } from "../../../templates/runtime/core/search/vocabulary/verbs.ts";
import { buildSearchableCatalog } from "../../support/search.ts";
import { createSpecFromRows } from "./shop.ts";

const HOSTING = [
  ["GET /pebbles", "pebbles/list", "List pebbles"],
  ["POST /pebbles", "pebbles/create", "Create a pebble"],
  ["DELETE /pebbles/{id}", "pebbles/delete", "Delete a pebble"],
  ["POST /pebbles/{id}/rebuild", "pebbles/rebuild", "Rebuild a pebble"],
  ["POST /pebbles/{id}/disable", "pebbles/disable", "Disable a pebble"],
  ["GET /pebbles/{id}/vulns", "pebbles/vulns", ""],
  ["GET /pebbles/{id}/files/{name}", "files/get", "Get a file"],
  ["GET /balance", "billing/balance", "Get the balance"],
  ["GET /tasks", "tasks/list", "List tasks"],
  ["POST /tasks", "tasks/create", "Create a task"],
  ["PUT /quotas/{id}", "quotas/put", "Create or update a quota"],
  ["GET /quotas", "quotas/list", "List quotas"],
  ["POST /webhooks", "webhooks/create", "Create a webhook"],
  ["GET /webhooks", "webhooks/list", "List webhooks"],
];
const tags = [{ name: "pebbles", description: "A pebble is a rented computer." }];
const find = createFind(await buildSearchableCatalog({ ...createSpecFromRows(HOSTING), tags }));

test.each([
  ["a colloquial word for a noun", "what do I owe", "GET /balance"],
  ["a colloquial verb", "reinstall a pebble", "POST /pebbles/{id}/rebuild"],
  ["a rare verb for deletion", "decommission a pebble", "DELETE /pebbles/{id}"],
  ["a phrasal verb around its object", "switch a pebble off", "POST /pebbles/{id}/disable"],
  ["two stop words that form a noun", "add a to-do", "POST /tasks"],
  ["a word that the API abbreviates", "vulnerabilities of a pebble", "GET /pebbles/{id}/vulns"],
  ["a word that only a tag's description has", "list computers", "GET /pebbles"],
  ["the name of a file", "read notes.txt from a pebble", "GET /pebbles/{id}/files/{name}"],
  ["a notification request", "tell me when a task fails", "POST /webhooks"],
  ["creating, where one operation creates or updates", "new quota", "PUT /quotas/{id}"],
  ["updating, where one operation creates or updates", "change a quota", "PUT /quotas/{id}"],
])("understands %s", (_, query, route) => {
  const [{ method, path }] = find(query);
  expect(`${method} ${path}`).toBe(route);
});

test("each vocabulary entry has lowercase words on both sides of a colon", () => {
  const entries = [VERB_EXPANSIONS, ...Object.values(NOUN_EXPANSIONS_BY_DOMAIN)].flatMap((text) => text.split(/,\s+/));
  expect(entries.length).toBeGreaterThan(0);
  expect(entries.filter((entry) => !/^[a-z]+( [a-z]+)*:( [a-z]+)+$/.test(entry))).toEqual([]);
});
