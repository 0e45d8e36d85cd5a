import { afterAll, beforeAll, beforeEach } from "vitest";
import { createTestSpec, generateTestPackage } from "../../support/generate.ts";
import { connectPackage } from "../../support/mcp.ts";
import { startMockApi } from "../../support/mock-api.ts";
import {
  createObjectSchema,
  createPaths,
  createRequestBody,
  createResponses,
  INTEGER_SCHEMA,
  STRING_SCHEMA,
  sendMockResponse,
} from "../../support/test-client.ts";

const INVOICE = createObjectSchema({
  id: INTEGER_SCHEMA,
  title: STRING_SCHEMA,
  status: { enum: ["draft", "sent"] },
  total: { type: "number" },
});
const JSON_BODY = { requestBody: createRequestBody({ "application/json": { type: "object" } }) };

const SPEC = createTestSpec(
  createPaths({
    "list GET /invoices": createResponses({ type: "array", items: INVOICE }),
    "create POST /invoices": { summary: "Create an invoice", ...JSON_BODY, ...createResponses(INVOICE) },
    "get GET /invoices/{id}": createResponses(INVOICE),
    "update PATCH /invoices/{id}": { summary: "Update an invoice", ...JSON_BODY, ...createResponses(INVOICE) },
    "remove DELETE /invoices/{id}": { summary: "Delete an invoice", responses: { 204: { description: "" } } },
    "search POST /invoices/search": { ...JSON_BODY, ...createResponses({ type: "array", items: INVOICE }) },
    "purge POST /invoices/purge": { summary: "Purge old invoices", ...createResponses(INVOICE) },
  }),
  { info: { title: "Billing", version: "1" } },
);

export const DELETE_ALL =
  "async () => { for (const { id } of await api.list()) await api.remove({ id }); return 'ok' }";

/** An API of 69 invoices. Invoice 404 does not exist, and a write to 307 is redirected to invoice 1. */
export function useInvoices() {
  const servers = [];
  let invoices = [];
  const handleRequest = ({ method, url, body }, response) => {
    const id = Number(url.split("/")[2]);
    const fields = body.length > 0 ? JSON.parse(body) : {};
    if (id === 404) return sendMockResponse(response, 404, {}, { message: "No such invoice" });
    if (id === 307) return sendMockResponse(response, 307, { location: "/invoices/1" });
    if (method === "POST") return invoices[invoices.push({ id: 500 + invoices.length, status: "sent", ...fields }) - 1];
    if (method !== "DELETE") return id ? { ...invoices.find((invoice) => invoice.id === id), ...fields } : invoices;
    invoices = invoices.filter((invoice) => invoice.id !== id);
    return sendMockResponse(response, 204);
  };
  const billing = {
    createSettings: (overrides) => ({ BASE_URL: billing.api.url, ...overrides }),
    trackServer: (server) => servers[servers.push(server) - 1],
    start: async (settings, clientOptions) =>
      billing.trackServer(await connectPackage(billing.directory, billing.createSettings(settings), clientOptions)),
    listWrites: () =>
      billing.api.requests.filter(({ method }) => method !== "GET").map(({ method, url }) => `${method} ${url}`),
  };
  beforeAll(async () => {
    billing.directory = await generateTestPackage(SPEC);
    billing.api = await startMockApi(handleRequest);
  });
  beforeEach(() => {
    invoices = Array.from({ length: 69 }, (_, n) => ({ id: n + 1, title: `Invoice ${n + 1}`, status: "draft" }));
    billing.api.requests.length = 0;
  });
  afterAll(async () => {
    await Promise.all(servers.map((server) => server.close()));
    await billing.api.close();
  });
  return billing;
}
