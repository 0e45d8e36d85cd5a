import { createHmac } from "node:crypto";
import { describe, expect, it } from "vitest";
import { createRequestBody, createTestClient } from "../support/test-client.ts";

const operations = { "write POST /at": { requestBody: createRequestBody({ "application/json": {} }) } };

describe("hooks.js", () => {
  it("signs the final request, and the signature stays secret", async () => {
    const hooks = `import { createHmac } from "node:crypto";
      export async function beforeRequest({ operation, method, url, headers, body }) {
        url.searchParams.set("for", operation);
        headers["X-Signature"] = createHmac("sha256", headers.authorization).update(method + url.pathname).update(body).digest("hex");
      }`;
    const { api, getLastRequest } = await createTestClient(operations, {
      hooks,
      settings: { TOKEN: "t" },
      respond: ({ headers }) => [headers["x-signature"]],
    });
    expect(await api.write({ body: 1 })).toEqual(["__REDACTED_SECRET__"]);
    expect(getLastRequest()).toMatchObject({
      url: "/at?for=write",
      headers: { "x-signature": createHmac("sha256", "Bearer t").update("POST/at1").digest("hex") },
    });
  });

  it.each([
    ['export function beforeRequest() { throw new Error("Not on Fridays."); }', "hooks.js refused it: Not on Fridays."],
    ["export function beforeRequests() {}", "must export a function named beforeRequest"],
    ["export function (", "hooks.js cannot be loaded"],
  ])("stops the request: %s", async (hooks, message) => {
    const { api, requests, session } = await createTestClient(operations, { hooks });
    await expect(api.write()).rejects.toThrow(message);
    expect([...requests, ...session.writes.filter(({ outcome }) => outcome !== "unsent")]).toEqual([]);
  });
});
