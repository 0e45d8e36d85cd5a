import { expect, test } from "vitest";
import { createTestClient, getRejection, sendMockResponse } from "../support/test-client.ts";

const OPERATIONS = { "read GET /notes": {}, "write POST /notes": {} };

test("afterResponse sees a response, and its retry passes through beforeRequest", async () => {
  const hooks = `let nonce = "none";
    export function beforeRequest(request) { request.headers["x-nonce"] = nonce; }
    export function afterResponse(response, request) {
      if (response.status !== 409) return;
      nonce = request.operation + JSON.parse(response.body).nonce;
      return { retry: true };
    }`;
  const handleRequest = ({ headers }, response) =>
    headers["x-nonce"] === "write7" ? { made: true } : sendMockResponse(response, 409, {}, { nonce: 7 });
  const { api } = await createTestClient(OPERATIONS, { hooks, respond: handleRequest });
  expect(await api.write()).toEqual({ made: true });
});

test("afterResponse gets one retry, and none of a write that may have been applied", async () => {
  const { api, requests } = await createTestClient(OPERATIONS, {
    hooks: "export const afterResponse = () => ({ retry: true });",
  });
  await api.read();
  await api.write();
  expect(requests.map(({ method }) => method)).toEqual(["GET", "GET", "POST"]);
});

test("an unknown export of hooks.js is an error that names it", async () => {
  const hooks = "export function beforeRequest() {} export function afterRespone() {}";
  const { api, requests } = await createTestClient(OPERATIONS, { hooks });
  expect((await getRejection(api.read())).message).toContain("exports afterRespone");
  expect(requests).toEqual([]);
});
