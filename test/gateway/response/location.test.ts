import { expect, it } from "vitest";
import { LocationAllowlist } from "../../../templates/runtime/gateway/policy/location-allowlist.ts";
import { createProgramContext } from "../../support/gateway.ts";
import { createTestClient, sendMockResponse, startMockApiForTest } from "../../support/test-client.ts";

const acceptedOperation = { responses: { 202: { description: "", headers: { Location: { schema: {} } } } } };
const operations = { "start POST /renders": acceptedOperation, "keys GET /keys": {} };

function createClientWithLocation(location) {
  const handleRequest = ({ method, url }, response) =>
    method === "POST" ? sendMockResponse(response, 202, { location }) : { url };
  return createTestClient(operations, {
    respond: handleRequest,
    base: "/v1",
    model: { exclude: ["keys"] },
    session: { caller: "ann" },
  });
}

it("reports a Location, which only that caller may then read, and only by GET", async () => {
  const { api, client, catalog, notes } = await createClientWithLocation("queue/5?b=2&a=1");
  expect(catalog.getOperations().get("start").results).toEqual([{ status: "202", location: true }]);
  await api.start();
  expect(notes).toEqual([expect.stringMatching(/202.*path: "\/queue\/5\?b=2&a=1"/)]);

  const nextProgramApi = createProgramContext(client, { caller: "ann" }).api;
  expect(await nextProgramApi.request({ path: "/v1/queue/5", query: { a: 1, b: 2 } })).toEqual({
    url: "/v1/queue/5?a=1&b=2",
  });
  const path = "/queue/5?b=2&a=1";
  await expect(nextProgramApi.request({ method: "DELETE", path })).rejects.toThrow("not declared");
  await expect(nextProgramApi.request({ path: `${path}&cancel=1` })).rejects.toThrow("not declared");
  await expect(createProgramContext(client, { caller: "bob" }).api.request({ path })).rejects.toThrow("not declared");
});

it("allows neither an excluded operation nor another origin", async () => {
  const externalApi = await startMockApiForTest();
  for (const [location, message] of [
    ["/v1/keys", "excluded"],
    [`${externalApi.url}/v1/queue/5`, "outside the API"],
  ]) {
    const { api } = await createClientWithLocation(location);
    await api.start();
    await expect(api.request({ path: location })).rejects.toThrow(message);
  }
  expect(externalApi.requests).toEqual([]);
});

it("evicts the oldest URLs", () => {
  const locations = new LocationAllowlist();
  const createTarget = (index) => ({ base: { origin: "http://127.0.0.1", path: "" }, path: `/${index}`, query: "" });
  for (let index = 0; index <= 5000; index++) locations.add("ann", createTarget(index));
  expect([0, 1, 5000].map((index) => locations.has("ann", createTarget(index)))).toEqual([false, true, true]);
});
