import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, it, vi } from "vitest";
import { createTempDirectory } from "../support/directories.ts";
import { createProgramContext } from "../support/gateway.ts";
import {
  createParameter,
  createRequestBody,
  createTestClient,
  getRejection,
  sendMockResponse,
} from "../support/test-client.ts";

const operations = {
  "read GET /at": { parameters: [createParameter("query", "q")] },
  "write POST /at": { requestBody: createRequestBody({ "application/json": {} }) },
};
const repeatCall = (count, callback) => Array.from({ length: count }, callback);

describe("a program's limits", () => {
  it("queue the calls that exceed the concurrency limit", async () => {
    let [activeCount, maxActiveCount] = [0, 0];
    const handleRequest = async ({ url }) => {
      maxActiveCount = Math.max(maxActiveCount, ++activeCount);
      await new Promise((resolve) => setTimeout(resolve, 1));
      activeCount--;
      return url;
    };
    const { api, session } = await createTestClient(operations, { respond: handleRequest });
    expect(await Promise.all(repeatCall(200, (_, q) => api.read({ q })))).toEqual(
      repeatCall(200, (_, q) => `/at?q=${q}`),
    );
    expect([maxActiveCount <= 8, session.completedCallCount]).toEqual([true, 200]);
  });

  it("cap its request count, but not the next program's or the exported client's", async () => {
    const { api, client } = await createTestClient(operations, { settings: { MAX_REQUESTS: 2 } });
    await Promise.all([api.read(), api.read()]);
    await expect(api.read()).rejects.toThrow("(2 requests; TEST_MCP_MAX_REQUESTS)");
    expect(await createProgramContext(client).api.read()).toEqual({});
    const longLived = createProgramContext(client, { isLongLived: true });
    expect(await Promise.all(repeatCall(3, () => longLived.api.write()))).toHaveLength(3);
  });

  it("cap the bytes of each request and the total", async () => {
    const payload = "x".repeat(800_000);
    const { api } = await createTestClient(operations, {
      respond: () => payload,
      settings: { MAX_RESPONSE_MB: 1, MAX_TRANSFER_MB: 2 },
    });
    await expect(api.write({ body: payload + payload })).rejects.toThrow("TEST_MCP_MAX_RESPONSE_MB");
    await api.write({ body: payload });
    await expect(api.read()).rejects.toThrow("(2 MB; TEST_MCP_MAX_TRANSFER_MB)");
  });

  it("time out a call that is made outside a program", async () => {
    const { api } = await createTestClient(operations, { respond: () => undefined, settings: { TIMEOUT_MS: 50 } });
    await expect(api.read()).rejects.toThrow("(50 ms; TEST_MCP_TIMEOUT_MS)");
  });
});

describe("a program's end", () => {
  it("lets the requests in flight finish, and sends no more", async () => {
    const { api, session, requests } = await createTestClient(operations, { settings: { MAX_CONCURRENT_REQUESTS: 2 } });
    const outcomes = Promise.allSettled(repeatCall(5, () => api.write()));
    await session.drain();
    expect(requests).toHaveLength(2);
    expect(session.writes.map(({ outcome }) => outcome)).toEqual(["done", "done", "unsent", "unsent", "unsent"]);
    expect((await outcomes).at(-1).reason.message).toContain("had already ended");
  });

  it("by a signal aborts the requests in flight, and retains the write records", async () => {
    const controller = new AbortController();
    const onClose = vi.fn();
    const handleRequest = ({ body }, response) => {
      if (body.length === 0) return {};
      response.on("close", onClose);
      controller.abort();
    };
    const { api, session } = await createTestClient(operations, {
      respond: handleRequest,
      session: { signal: controller.signal },
    });
    await api.read();
    await api.write();
    await expect(api.write({ body: 1 })).rejects.toThrow(/stopped.*outcome is unknown/);
    await expect(api.write()).rejects.toThrow("was not sent");
    expect(session.writes).toMatchObject([
      { method: "POST", path: "/at", outcome: "done", status: 200 },
      { outcome: "unknown", status: undefined },
      { outcome: "unsent" },
    ]);
    await vi.waitFor(() => expect(onClose).toHaveBeenCalled(), 10_000);
  });
});

describe("a paused program", () => {
  it("sends nothing until it resumes, and nothing if it ends first", async () => {
    for (const isEnded of [false, true]) {
      let resume;
      const pause = new Promise((resolve) => {
        resume = resolve;
      });
      const waitWhilePaused = vi.fn(() => pause);
      const { api, session, requests } = await createTestClient(operations, { session: { waitWhilePaused } });
      const call = api.write().catch(() => {});
      await vi.waitFor(() => expect(waitWhilePaused).toHaveBeenCalled());
      expect([requests.length, session.writes[0].outcome]).toEqual([0, "unsent"]);
      if (isEnded) void session.drain();
      resume();
      await call;
      expect([requests.length, session.writes[0].outcome]).toEqual(isEnded ? [0, "unsent"] : [1, "done"]);
    }
  });
});

describe("a response under backpressure", () => {
  const text = "0123456789".repeat(50_000);

  it.each([
    ["a length", { "content-length": text.length }, text],
    ["chunks", {}, text],
    ["gzip", { "content-encoding": "gzip" }, gzipSync(text)],
    ["a length and a closing connection", { "content-length": text.length, connection: "close" }, text],
    ["only a closing connection", { connection: "close" }, text],
  ])("is paused, and arrives complete: %s", async (_, headers, body) => {
    let [isWaiting, chunksWhileWaiting] = [false, 0];
    const onReceived = async () => {
      if (isWaiting) chunksWhileWaiting++;
      isWaiting = true;
      await new Promise((resolve) => setTimeout(resolve, 2));
      isWaiting = false;
    };
    const handleRequest = (_, response) => {
      if (headers.connection) response.useChunkedEncodingByDefault = false;
      sendMockResponse(response, 200, { "content-type": "text/plain", ...headers }, body);
    };
    const { api } = await createTestClient(operations, { respond: handleRequest, session: { onReceived } });
    expect((await api.read()) === text).toBe(true);
    // Data that is already buffered when a connection closes is delivered immediately.
    if (!headers.connection) expect(chunksWhileWaiting).toBe(0);
  });

  it("is complete even if the server closes the connection during the pause", async () => {
    const handleRequest = (_, response) => void response.socket.end("HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\n[1]");
    const onReceived = () => new Promise((resolve) => setTimeout(resolve, 30));
    expect(
      await (await createTestClient(operations, { respond: handleRequest, session: { onReceived } })).api.write(),
    ).toEqual([1]);
  });
});

describe("a session", () => {
  it("replies to any malformed message", async () => {
    const { client } = await createTestClient(operations);
    const anything = fc.anything({
      withBigInt: true,
      withTypedArray: true,
      withNullPrototype: true,
      maxDepth: 2,
      key: fc.constantFrom(
        "q",
        "body",
        "path",
        "method",
        "headers",
        "query",
        "contentType",
        "link",
        "max",
        "__proto__",
        "toString",
      ),
    });
    const call = fc.record(
      {
        name: fc.oneof(fc.constantFrom("read", "write", "request"), anything),
        args: anything,
        options: anything,
        page: anything,
      },
      { requiredKeys: [] },
    );
    await fc.assert(
      fc.property(fc.oneof(call, anything), async (message) => {
        const { failure, status } = await client.createSession().send(message);
        expect(status === 200 || failure.length > 0).toBe(true);
      }),
      { seed: 3, numRuns: 1000 },
    );
  });

  it.each([
    ["1", "takes a file's path, or stderr"],
    ["stdout", "takes a file's path, or stderr"],
    [join(createTempDirectory(), "absent", "audit.jsonl"), "does not exist"],
  ])("rejects an unusable AUDIT_LOG path: %#", async (AUDIT_LOG, reason) => {
    await expect(
      createTestClient(operations, { settings: { AUDIT_LOG } }).then(({ api }) => api.read()),
    ).rejects.toThrow(reason);
  });

  it("logs each request and rejected call to the audit log, without secrets", async () => {
    const file = join(createTempDirectory(), "audit.jsonl");
    const spec = { components: { securitySchemes: { key: { type: "apiKey", in: "query", name: "key" } } } };
    const { api } = await createTestClient(operations, {
      spec,
      settings: { AUDIT_LOG: file, TOKEN: "hunter2" },
      session: { caller: "ann" },
    });
    await api.read({ q: "hunter2" });
    await api.write({ body: "hunter2" });
    await getRejection(api.read({ hunter2: 1 }));
    const text = readFileSync(file, "utf8");
    expect(
      text
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line)),
    ).toMatchObject([
      {
        time: expect.any(String),
        caller: "ann",
        operation: "read",
        method: "GET",
        path: "/at",
        writes: false,
        status: 200,
        bytes: 2,
      },
      { operation: "write", sending: true },
      { operation: "write", writes: true, status: 200 },
      { caller: "ann", operation: "read", refused: true },
    ]);
    expect(text).not.toContain("hunter2");
  });
});
