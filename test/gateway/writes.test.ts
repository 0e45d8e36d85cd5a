import { describe, expect, it } from "vitest";
import { formatToolResult } from "../../templates/runtime/runs/format-result.ts";
import { createRequestBody, createTestClient, getRejection, sendMockResponse } from "../support/test-client.ts";

const TOKEN = "kq7-token-9fB2xw41";
const operations = { "add POST /shelves/{shelf}": { requestBody: createRequestBody({ "application/json": {} }) } };

describe("the record of a write", () => {
  it.each([
    [201, "done"],
    [409, "failed"],
    [500, "unknown"],
    [501, "failed"],
    [502, "unknown"],
    [504, "unknown"],
  ])("maps status %i to the outcome %s", async (status, outcome) => {
    const { api, session } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, status),
    });
    await api.add({ shelf: "a" }).catch(() => {});
    expect(session.writes).toMatchObject([{ operation: "add", method: "POST", path: "/shelves/a", status, outcome }]);
  });

  it.each([
    [{}, '{"id":12345678901234567890}', "12345678901234567890"],
    [{}, '{"ok":true,"book":{"uuid":"b-1"}}', "b-1"],
    [{}, `{"id":"big","text":"${"x".repeat(40_000)}"}`, "big"],
    [{ location: "/books/8" }, "", "/books/8"],
  ])("has the created id %#", async (headers, body, id) => {
    const handleRequest = (_, response) =>
      sendMockResponse(response, 201, { "content-type": "application/json", ...headers }, body);
    const { api, session } = await createTestClient(operations, { respond: handleRequest });
    await api.add({ shelf: "a" });
    expect(session.writes[0].id).toBe(id);
  });

  it("has truncated arguments, without secrets or passwords", async () => {
    const { api, session } = await createTestClient(operations, { settings: { TOKEN } });
    const body = { note: `${"x".repeat(30)}${TOKEN}${"y".repeat(99)}7`, password: "p", by: { name: "Io" }, tags: [1] };
    await api.add({ shelf: "a", body });
    expect(session.writes[0].arguments).toEqual({
      note: `"${"x".repeat(30)}__REDACTE…${"y".repeat(19)}7"`,
      password: "(not shown)",
      "by.name": '"Io"',
      "tags[0]": "1",
    });
  });

  it("is created for a rejected call", async () => {
    const { api, session } = await createTestClient(operations);
    await getRejection(api.add({ body: { title: "Emma" } }));
    await getRejection(api.request({ method: "put", path: "/nowhere" }));
    await getRejection(api.request({ path: "/nowhere" }));
    expect(session.writes).toMatchObject([
      { outcome: "unsent", arguments: { title: '"Emma"' }, reason: expect.stringContaining("missing") },
      { outcome: "unsent", method: "PUT", path: "/nowhere" },
    ]);
  });
});

describe("the report of writes", () => {
  const layout = { maxLength: 3000, saveOverflow: () => "The rest was saved." };
  const createRunResult = (ok, text) => ({ ok, text, logs: [], droppedLogs: 0, notes: [], images: [] });
  const createWrite = (outcome, number) => ({
    operation: "add",
    method: "POST",
    path: "/books",
    arguments: { a: "1", b: "1", c: "1", number: `${number}` },
    outcome,
  });

  it("is only a receipt if the program succeeds and every write is done", () => {
    const { content } = formatToolResult(createRunResult(true, "1"), [createWrite("done", 1)], layout);
    expect(content[1].text).toMatch(/^Receipt: .* ×1 done\.$/);
  });

  it("includes a failed write even if the result fills the budget", () => {
    const { content } = formatToolResult(
      createRunResult(true, "x".repeat(3000)),
      [createWrite("done", 1), createWrite("failed", 2)],
      layout,
    );
    expect(content[1].text).toContain("Note: Writes that failed (1 of 2):\nPOST /books {number: 2}\nReceipt:");
  });

  it("counts every outcome within the budget, for any number of writes", () => {
    const outcomes = ["done", "failed", "unknown", "unsent"];
    const writes = Array.from({ length: 2000 }, (_, number) => createWrite(outcomes[number % 4], number));
    const [{ text }] = formatToolResult(createRunResult(false, "x".repeat(9000)), writes, layout).content;
    expect([text.match(/\(500 of 2000\)/g).length, text.endsWith("The rest was saved.")]).toEqual([4, true]);
  });
});
