import { createTestSpec } from "../../support/generate.ts";

const STRING = { type: "string" };
const createJsonContent = (schema) => ({ content: { "application/json": { schema } } });
const createObjectSchema = (properties) => ({ type: "object", properties });

export const createRequestBody = (properties) => ({ requestBody: createJsonContent(createObjectSchema(properties)) });
export const createResponses = (schema) => ({
  responses: { 200: { description: "OK", ...createJsonContent(schema) } },
});
const LIST_RESPONSES = createResponses({ type: "array", items: createObjectSchema({ id: STRING }) });

/** Builds a spec from rows of `["METHOD /path", operationId, summary, other fields]`. */
export function createSpecFromRows(rows) {
  const paths = {};
  for (const [route, operationId, summary, rest] of rows) {
    const [method, path] = route.split(" ");
    const parameters = [...path.matchAll(/\{(.*?)\}/g)].map(([, name]) => ({
      name,
      in: "path",
      required: true,
      schema: STRING,
    }));
    const tags = operationId ? [operationId.split("/")[0]] : undefined;
    paths[path] = { ...paths[path], [method.toLowerCase()]: { operationId, summary, tags, parameters, ...rest } };
  }
  return createTestSpec(paths);
}

export const SHOP = [
  ["GET /account", "account/get", "Get the authenticated user"],
  ["GET /users/{user_id}", "users/get", "Get a user"],
  ["GET /users", "users/list", "List users", LIST_RESPONSES],
  ["POST /users/{user_id}/flag", "users/flag", "Flag a user"],
  ["GET /users/{user_id}/flag", "users/flagged", "Get whether a user is flagged"],
  ["GET /customers", "customers/list", "List customers", LIST_RESPONSES],
  ["GET /customers/search", "customers/search", "Search customers", LIST_RESPONSES],
  ["GET /customers/{id}", "customers/get", "Get a customer", createResponses(createObjectSchema({ birthday: STRING }))],
  ["GET /customers/{id}/vouchers", "vouchers/list", "List a customer's vouchers", LIST_RESPONSES],
  ["GET /tickets", "tickets/list", "List tickets", LIST_RESPONSES],
  ["POST /tickets", "tickets/create", "Create a ticket", createRequestBody({ title: STRING })],
  ["GET /tickets/{id}", "tickets/get", "Get a ticket"],
  ["GET /tickets/newest", "tickets/get-newest", "Get the newest ticket"],
  [
    "PATCH /tickets/{id}",
    "tickets/update",
    "Update a ticket",
    createRequestBody({ state: { enum: ["open", "escalated"] }, deadline: STRING }),
  ],
  ["DELETE /tickets/{id}", "tickets/delete", "Delete a ticket"],
  ["POST /tickets/{id}/attachments", "tickets/attach", "Create a ticket attachment"],
  ["POST /admin/archive/tickets", "admin/create-ticket", "Create a ticket in the archive"],
  ["POST /v1/invoices", "invoices/create-a", "Create an invoice", { deprecated: true }],
  ["POST /v2/invoices", "invoices/create-b", "Creates an invoice"],
  ["GET /invoices/{id}.pdf", "invoices/download", "Download an invoice"],
  ["GET /repositories", "repositories/list", "List repositories", LIST_RESPONSES],
  ["GET /pricelists", "pricelists/list", "", LIST_RESPONSES],
  ["GET /gift_cards", "cards/list", "List gift cards", LIST_RESPONSES],
];
