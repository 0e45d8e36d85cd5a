import { encode } from "gpt-tokenizer";
import { beforeAll, describe, expect, test } from "vitest";
import { extractSavedId } from "../../support/notes-api.ts";
import { DELETE_ALL, useInvoices } from "./invoices.ts";

const billing = useInvoices();

describe("a program", () => {
  let server;
  const executeDryRun = (code) => server.callTool("execute", { code, dryRun: true });
  beforeAll(async () => {
    server = await billing.start();
  });

  test("a receipt ends every reply of a program that wrote, and costs under 30 tokens for one write", async () => {
    const single = await server.execute(`console.log("a"); await api.create({ body: {} }); 1`);
    expect(single.content[1].text).toBe("Logs:\na\nReceipt: create ×1 done (200).");
    expect(encode(single.receipt).length).toBeLessThan(30);
    const failed = await server.execute("await api.create({}); for (const id of [1, 2, 404]) await api.remove({ id })");
    expect(failed.receipt).toBe("Receipt: create ×1 done (200); remove ×3 2 done (204), 1 failed (404).");
    expect((await server.execute("(await api.list()).length")).content).toHaveLength(1);
  });

  test("reads are real, and writes are listed and not sent", async () => {
    const { text, notes, receipt } = await executeDryRun(DELETE_ALL);
    expect(text).toBe("ok");
    expect(receipt).toBe(undefined);
    expect(billing.listWrites()).toEqual([]);
    const [title, ...lines] = notes.split("\n");
    expect(title).toBe("Dry run: nothing was written. The program would make 69 writes (remove ×69):");
    expect(lines).toEqual(Array.from({ length: 69 }, (_, n) => `DELETE /invoices/${n + 1}`));
  });

  test("a mock response has the body's fields and a new id, which later writes may use", async () => {
    const { text, notes } =
      await executeDryRun(`async () => { const created = await api.create({ body: { title: "New" } });
      await new Promise((resolve) => setTimeout(resolve, 40000));
      await api.update({ id: created.id, body: { title: created.title + "er" } }); return created }`);
    expect(JSON.parse(text)).toEqual({ id: expect.any(Number), title: "New", status: "draft", total: 0 });
    expect(notes).toMatch(
      /:\nPOST \/invoices \{title: "New"\}\nPATCH \/invoices\/<id from write 1> \{title: "Newer"\}\n/,
    );
    expect(notes).toMatch(new RegExp(`mock value.*: ${JSON.parse(text).id} is <id from write 1>\\.$`));
    expect(billing.api.requests).toEqual([]);
  });

  test.each([
    [
      "const { id } = await api.create({}); await api.get({ id })",
      /incomplete after write 1: GET \/invoices\/<id from/,
    ],
    [
      "const { id } = await api.create({}); while ((await api.get({ id })).status !== 'sent');",
      /incomplete after write 1/,
    ],
    ["if ((await api.create({})).status === 'sent') await api.remove({ id: 1 })", /may be incomplete.*create: status/],
    [
      "for (let all; (all = await api.list()).length; ) await api.remove({ id: all[0].id })",
      /incomplete after write 1/,
    ],
    ["await api.create({}); await api.get({ id: 404 }).catch(() => {})", /incomplete after write 1.*404/],
    ["await api.create({}); throw 1", /incomplete: the program did not reach its end/],
  ])("the list reports where it becomes incomplete: %s", async (code, expected) => {
    expect((await executeDryRun(code)).notes).toMatch(expected);
    expect(billing.listWrites()).toEqual([]);
  });

  test("a value derived from a mock response gets a warning", async () => {
    expect((await executeDryRun("(await api.create({})).id + 0.5 > 0")).notes).toContain(
      "write's reply is a mock value",
    );
  });

  test("paginate over a POST that counts as a write fails instead of returning an empty list", async () => {
    const { text, notes } = await executeDryRun(
      "for (const { id } of await paginate(api.search)) await api.remove({ id })",
    );
    expect(text).toMatch(/cannot paginate api\.search: it counts as a write.*--reads/);
    expect(notes).toMatch(/incomplete.*pages of POST \/invoices\/search/);
    expect(billing.api.requests).toEqual([]);
  });

  test("a write that fails validation is listed separately", async () => {
    const { notes } = await executeDryRun("await api.remove({ id: 1 }); await api.remove({}).catch(() => {}); 1");
    expect(notes).toMatch(/would make 1 write .*\nDELETE \/invoices\/1\nWrites that were never sent.*missing/s);
  });

  test("a list of 2,000 writes is truncated and saved", async () => {
    const { notes } = await executeDryRun(
      "for (let id = 1; id <= 2000; id++) await api.update({ id, body: { total: id } })",
    );
    expect(notes).toMatch(/2000 writes \(update ×2000\)/);
    expect(await server.evaluate(`saved("${extractSavedId(notes)}").length`)).toBe(2000);
  });

  test.each([{ dry_run: true }, { dryrun: true }, { dryRun: "true" }])("%j does not start a real run", async (args) => {
    expect(await server.callTool("execute", { code: DELETE_ALL, ...args })).toMatchObject({ isError: true });
    expect(billing.api.requests).toEqual([]);
  });
});
