import { describe, expect, it } from "vitest";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createTestClient,
  STRING_SCHEMA,
} from "../../support/test-client.ts";

const book = createObjectSchema({ title: STRING_SCHEMA, genre: STRING_SCHEMA, where: {}, tags: {} });
const json = { requestBody: createRequestBody({ "application/json": book }) };
const multipart = { requestBody: createRequestBody({ "multipart/form-data": book }) };
const form = { requestBody: createRequestBody({ "application/x-www-form-urlencoded": book }) };
const operations = {
  "add POST /books": { ...json, parameters: [createParameter("query", "rooms", { type: "array" })] },
  "edit PATCH /books/{id}": json,
  "editSome PATCH /books": json,
  "purge POST /books/purge": json,
  "reindex POST /books/reindex": json,
  "lend POST /books/{id}/loan": {},
  "getProfile GET /profile": {},
  "editProfile PATCH /profile": json,
  "editCover PUT /covers/{id}": multipart,
  "editLabel POST /labels/{id}": form,
  "removeLabels POST /labels/remove": form,
};
const partialBody = { title: "Maps", genre: undefined };

describe("a write with a missing value", () => {
  it.each([
    ["a create", (api) => api.add({ body: partialBody })],
    ["an update of one record", (api) => api.edit({ id: 1, body: partialBody })],
    ["an update of a singleton", (api) => api.editProfile({ body: partialBody })],
    ["a multipart update", (api) => api.editCover({ id: 1, body: { title: "Maps", genre: null } })],
  ])("is sent with a note for %s", async (_, call) => {
    const { api, getLastRequest, notes } = await createTestClient(operations);
    await call(api);
    expect(String(getLastRequest().body)).not.toContain("genre");
    expect(notes.join()).toContain("omitted: body.genre");
  });

  it.each([
    ["an unused body", (api) => api.lend({ id: 1, body: undefined }), ""],
    ["an array item", (api) => api.purge({ body: { tags: [undefined] } }), '{"tags":[null]}'],
    ["null in a form update", (api) => api.editLabel({ id: 1, body: { genre: null } }), "genre="],
  ])("is sent without a note for %s", async (_, call, expectedBody) => {
    const { api, getLastRequest, notes } = await createTestClient(operations);
    await call(api);
    expect(String(getLastRequest().body)).toBe(expectedBody);
    expect(notes).toEqual([]);
  });

  const manyFields = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`field${index}`, undefined]));
  it.each([
    ["a bulk update", (api) => api.editSome({ body: partialBody }), "body.genre is undefined"],
    ["a delete by POST", (api) => api.purge({ body: partialBody }), "body.genre is undefined"],
    ["an action", (api) => api.reindex({ body: partialBody }), "body.genre is undefined"],
    ["an undefined body", (api) => api.purge({ body: undefined }), "args.body is undefined"],
    ["an empty update", (api) => api.edit({ id: 1, body: { genre: undefined } }), "leave args.body empty"],
    ["an empty multipart update", (api) => api.editCover({ id: 1, body: { genre: null } }), "leave args.body empty"],
    ["an empty filter", (api) => api.edit({ id: 1, body: { title: "a", where: { a: undefined } } }), "where empty"],
    ["a null form filter", (api) => api.removeLabels({ body: { title: "a", genre: null } }), "body.genre is null"],
    ["a query list item", (api) => api.add({ rooms: [undefined], body: { title: "a" } }), "rooms[] is null"],
    ["a parameter after many fields", (api) => api.add({ body: manyFields, rooms: undefined }), "rooms is undefined"],
  ])("is rejected for %s", async (_, call, message) => {
    const { api, requests } = await createTestClient(operations);
    await expect(call(api)).rejects.toThrow(message);
    expect(requests).toEqual([]);
  });
});
