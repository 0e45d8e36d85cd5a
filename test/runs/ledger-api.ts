import { setTimeout as delay } from "node:timers/promises";
import { createTestSpec } from "../support/generate.ts";
import {
  createObjectSchema,
  createParameter,
  createPaths,
  createRequestBody,
  createResponses,
  INTEGER_SCHEMA,
  sendMockResponse,
} from "../support/test-client.ts";

/** A prompt has only one example of each operation, so each write uses its own copy of `create` or `remove`. */
export const OPERATION_COPY_COUNT = 100;

const createQuery = (...names) => ({ parameters: names.map((name) => createParameter("query", name, {})) });
const createWriteOperations = (_, index) => ({
  [`create${index} POST /entries/v${index}`]: {
    tags: ["entries"],
    requestBody: createRequestBody({ "application/json": { type: "object" } }),
    ...createResponses(createObjectSchema({ id: INTEGER_SCHEMA })),
  },
  [`remove${index} DELETE /entries/v${index}/{id}`]: {
    tags: ["entries"],
    ...createQuery("label", "key", "at"),
    ...createResponses({}),
  },
});

const READ_OPERATIONS = {
  "select GET /accounts/{name}": createResponses({}),
  "getCount GET /accounts/count": { ...createQuery("latency"), ...createResponses(INTEGER_SCHEMA) },
  "release GET /accounts/release": createResponses({}),
};

export const LEDGER_SPEC = createTestSpec(
  createPaths(
    Object.assign({}, READ_OPERATIONS, ...Array.from({ length: OPERATION_COPY_COUNT }, createWriteOperations)),
  ),
);

/**
 * A stateful API whose cookie selects an account. A write's `mode` selects its response: a number is a latency, `conflict`
 * is a 409 on the first attempt, and `held` waits for `release`.
 */
export class Ledger {
  /** Each write as `{ method, account, fields, id, target }`. `target` is the label of the entry that `id` names. */
  writes = [];
  entries = new Map();
  #lastId = 0;
  #heldWrite;

  async handleRequest({ method, url, headers, body }, response) {
    const { pathname, searchParams } = new URL(url, "http://localhost");
    const [, , name, id] = pathname.split("/");
    const account = headers.cookie;
    if (name === "count") {
      const entries = [...this.entries.values()].filter((entry) => entry.account === account);
      return delay(Number(searchParams.get("latency")), entries.length);
    }
    if (name === "release") this.#heldWrite?.resolve();
    else if (method === "GET") response.setHeader("set-cookie", `account=${name}; Path=/`);
    if (method === "GET") return {};

    const fields = method === "POST" ? JSON.parse(body) : Object.fromEntries(searchParams);
    const isFirstAttempt = !this.writes.some((write) => write.fields.label === fields.label);
    this.writes.push({ method, account, fields, id, target: this.entries.get(id)?.label });
    if (method === "DELETE") return { isDeleted: this.entries.delete(id) };
    if (fields.mode === "conflict" && isFirstAttempt) return sendMockResponse(response, 409, {}, { message: "Busy" });
    const entry = { id: ++this.#lastId, label: fields.label, account };
    this.entries.set(`${entry.id}`, entry);
    if (fields.mode === "held") this.#heldWrite = Promise.withResolvers();
    await (fields.mode === "held" ? this.#heldWrite.promise : delay(Number(fields.mode) || 0));
    return entry;
  }
}
