import { expect, it } from "vitest";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createTestClient,
  STRING_SCHEMA,
} from "../../support/test-client.ts";

const LIST = { type: "array", items: STRING_SCHEMA };
const operations = {
  "purge DELETE /rows": {
    parameters: [
      createParameter("query", "state"),
      createParameter("query", "range", createObjectSchema({})),
      createParameter("query", "tags", LIST, { style: "pipeDelimited", explode: false }),
      createParameter("query", "towns", LIST, { style: "spaceDelimited", explode: false }),
    ],
  },
  "store POST /rows": { requestBody: createRequestBody({ "application/json": {} }) },
  "play POST /sound": { requestBody: createRequestBody({ "audio/l16": {} }) },
};

it.each([
  ["purge", { state: { not: "open" } }, "takes no object"],
  ["purge", { tags: ["a|b", "c"] }, "as several"],
  ["purge", { towns: ["Den Haag"] }, "as several"],
  ["store", { body: { vector: new Float32Array([0.5]) } }, "a plain array of its numbers"],
])("rejects a value that the API would misinterpret: %s %#", async (name, args, reason) => {
  const { api, requests } = await createTestClient(operations);
  await expect(api[name](args)).rejects.toThrow(reason);
  expect(requests).toEqual([]);
});

it("sends a declared object, an already joined list, and a typed array as the body", async () => {
  const { api, getLastRequest } = await createTestClient(operations);
  await api.purge({ range: { from: 1 }, tags: "a|b" });
  expect(getLastRequest().url).toBe("/rows?from=1&tags=a%7Cb");
  await api.play({ body: new Int16Array([1]) });
  expect([...getLastRequest().body]).toEqual([1, 0]);
});
