import { describe, expect, it } from "vitest";
import { ApprovalInterceptor } from "../../../templates/runtime/runs/approval/approval-interceptor.ts";
import { DryRunInterceptor } from "../../../templates/runtime/runs/approval/dry-run.ts";
import { formatApprovalPrompt } from "../../../templates/runtime/runs/approval/prompt.ts";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createTestClient,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  sendMockResponse,
} from "../../support/test-client.ts";

const shelf = createObjectSchema({
  title: STRING_SCHEMA,
  tags: {},
  line1: STRING_SCHEMA,
  filter: createObjectSchema({ authors: {} }),
  extra: createObjectSchema({}),
});
const operations = {
  "list GET /shelves": { parameters: [createParameter("query", "limit", INTEGER_SCHEMA)] },
  "save PUT /shelves/{id}": { requestBody: createRequestBody({ "application/json": shelf }) },
  "clear DELETE /shelves": {
    parameters: [
      createParameter("query", "room"),
      createParameter("query", "range", createObjectSchema({ from: STRING_SCHEMA })),
      createParameter("header", "X-Branch"),
    ],
  },
};
const handleRequest = (_, response) => sendMockResponse(response, 200, {}, [{ id: 1, title: "Maps", tag: "old" }]);
const saveShelf = (api, body, options) => api.save({ id: 1, body }, options);

describe("a write", () => {
  it.each([
    ["a singular for a plural", (api) => saveShelf(api, { tag: "a" }), 'Did you mean "tags"'],
    ["a nested typo", (api) => saveShelf(api, { filter: { autors: [] } }), 'Did you mean "authors"'],
    ["a typo in JSON text", (api) => saveShelf(api, '{"titel":"a"}'), 'Did you mean "title"'],
    ["a misspelled header", (api) => api.clear({}, { headers: { "X-Brnach": "a" } }), 'Did you mean "x-branch"'],
    [
      "a misspelled query key",
      (api) => api.request({ method: "DELETE", path: "/shelves?rooms=2" }),
      'Did you mean "room"',
    ],
    ["an undefined parameter", (api) => api.clear({ room: undefined }), "args.room is undefined"],
    ["a null parameter", (api) => api.clear({ room: null }), "args.room is null"],
    ["null in an object parameter", (api) => api.clear({ range: { from: null, to: 1 } }), "args.range.from is null"],
    [
      "a null query value",
      (api) => api.request({ method: "DELETE", path: "/shelves", query: { room: null } }),
      "room is null",
    ],
  ])("is rejected for %s", async (_, call, message) => {
    const { api, requests } = await createTestClient(operations);
    await expect(call(api)).rejects.toThrow(message);
    expect(requests).toEqual([]);
  });

  it.each([
    ["an unrelated field", { colour: "red" }],
    ["a numbered field", { line2: "a" }],
    ["a free-form map", { extra: { titel: "a" } }],
    ["a similar field beside the declared one", { tag: "a", tags: [] }],
    ["null in a JSON body", { title: null }],
    ["a field in allowFields", { tag: "a" }, { allowFields: ["tag"] }],
  ])("sends %s", async (_, body, options = undefined) => {
    const { api, getLastRequest } = await createTestClient(operations);
    await saveShelf(api, body, options);
    expect(JSON.parse(getLastRequest().body)).toEqual(body);
  });

  it("sends a similar field only as part of the record that the API returned", async () => {
    const { api, getLastRequest } = await createTestClient(operations, { respond: handleRequest });
    const [record] = await api.list({ limit: undefined });
    await saveShelf(api, { ...record, title: "Atlases" });
    expect(JSON.parse(getLastRequest().body)).toEqual({ id: 1, title: "Atlases", tag: "old" });
    await expect(saveShelf(api, { tag: "old" })).rejects.toThrow('Did you mean "tags"');
  });
});

describe("validation warnings", () => {
  it("of a write are noted in a dry run", async () => {
    const { api, notes } = await createTestClient(operations, { session: { interceptor: new DryRunInterceptor() } });
    await saveShelf(api, { title: 5 });
    expect(notes).toEqual(["api.save: By the spec, body.title should be string, not 5."]);
  });

  it("of an earlier read are in the approval prompt", async () => {
    const interceptor = new ApprovalInterceptor(() => false);
    const { api } = await createTestClient(operations, { respond: handleRequest, session: { interceptor } });
    await api.list({ limit: true });
    const { warnings, recordLabels } = interceptor;
    const { summary } = formatApprovalPrompt({
      title: "Library",
      steps: [],
      needsApproval: () => true,
      warnings,
      recordLabels,
      replaceMockTokens: String,
    });
    expect(summary).toContain("list: limit should be integer, not true");
  });
});
