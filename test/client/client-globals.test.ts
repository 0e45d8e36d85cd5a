import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { createTestSpec, generateTestPackage, prefixSettings } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { startMockApi } from "../support/mock-api.ts";
import {
  createObjectSchema,
  createParameter,
  createPaths,
  createRequestBody,
  createResponses,
  INTEGER_SCHEMA,
  sendMockResponse,
} from "../support/test-client.ts";

const paths = createPaths({
  "listNotes GET /notes": {
    tags: ["notes"],
    parameters: [createParameter("query", "page", { ...INTEGER_SCHEMA, default: 1 })],
    ...createResponses({ type: "array", items: createObjectSchema({ id: INTEGER_SCHEMA }) }),
  },
  "upload PUT /notes/{id}": { tags: ["notes"], requestBody: createRequestBody({ "application/octet-stream": {} }) },
});

let packageDirectory;
let mock;
beforeAll(async () => {
  packageDirectory = await generateTestPackage(createTestSpec(paths));
  mock = await startMockApi(({ url, body, headers }, response) => {
    if (url === "/notes/echo") return sendMockResponse(response, 200, { "content-type": "application/zip" }, body);
    if (url === "/notes/who") return [headers.authorization, headers["x-hooked"]];
    if (url.startsWith("/notes/") || url.endsWith("=9"))
      return sendMockResponse(response, 404, {}, { message: "No such note" });
    const page = Number(url.split("=")[1] ?? 1);
    if (page > 2) return [];
    sendMockResponse(
      response,
      200,
      { "content-type": "application/json", "x-total-count": 2 },
      `[{"id":900719925474099${page + 2}}]`,
    );
  });
});
afterAll(() => mock.close());

describe("api in a program", () => {
  let server;
  beforeAll(async () => {
    server = await connectPackage(packageDirectory, { BASE_URL: mock.url });
  });
  afterAll(() => server.close());

  it("transfers long integers, bytes and pages", async () => {
    expect((await server.execute("async () => paginate(api.notes.listNotes)")).text).toBe(
      '[{"id":9007199254740993},{"id":9007199254740994}]',
    );
    expect((await server.execute("async () => (await api.notes.listNotes()).length")).notes).toContain(
      "1 items of 2; more exist",
    );
    expect(
      await server.evaluate(
        'async () => [...await api.notes.upload({ id: "echo", body: new Uint8Array([1, 255, 0]).subarray(1) })]',
      ),
    ).toEqual([255, 0]);
  });

  it.each(['api.notes.upload({ id: "x" })', "paginate(api.notes.listNotes, { page: 9 })"])(
    "names the operation, status, message and line when %s fails",
    async (call) => {
      const { text, isError } = await server.execute(
        `async () => {\n  await api.notes.listNotes();\n  await ${call};\n}`,
      );
      expect(isError).toBe(true);
      for (const pattern of [/api\.notes\./, /404/, /No such note/, /line 3/]) expect(text).toMatch(pattern);
    },
  );

  it("can be listed, awaited and tested, and explains a wrong name", async () => {
    const code = `async () => {
      const caught = await api.notes.upload({ id: "x" }).catch((error) => [error instanceof ApiError, error.status]);
      return [Object.keys(api), Object.keys(await api.notes), "upload" in api.notes, "other" in api, JSON.stringify(api), caught];
    }`;
    expect(await server.evaluate(code)).toEqual([
      ["notes", "request"],
      ["listNotes", "upload"],
      true,
      false,
      '{"notes":{}}',
      [true, 404],
    ]);
    const { text } = await server.execute('async () => api.notes["list" + "Note"]()');
    expect(text).toMatch(/api.notes.listNote does not exist. Nearest: api.notes.listNotes.*listNotes\(/s);
  });
});

describe("<package>/client", () => {
  it("exposes the same client to Node, with the package's hooks, and lets the process exit", async () => {
    writeFileSync(
      join(packageDirectory, "hooks.js"),
      'export function beforeRequest({ headers }) { headers["x-hooked"] = "yes"; }',
    );
    writeFileSync(
      join(packageDirectory, "script.js"),
      `import { api, paginate, ApiError, createClient } from "test-mcp/client";
      console.log((await paginate(api.notes.listNotes)).map(({ id }) => typeof id + id).join());
      console.log(await api.notes.upload({ id: "x" }).catch((error) => error instanceof ApiError && /script.js:3/.test(error.stack)));
      console.log(...await api.notes.upload({ id: "who" }), ...await createClient({ TOKEN: "t2" }).api.notes.upload({ id: "who" }));`,
    );
    const { stdout } = await promisify(execFile)(process.execPath, [join(packageDirectory, "script.js")], {
      env: prefixSettings({ BASE_URL: mock.url, TOKEN: "t1" }),
    });
    expect(stdout).toBe("bigint9007199254740993,bigint9007199254740994\ntrue\nBearer t1 yes Bearer t2 yes\n");
  });
});
