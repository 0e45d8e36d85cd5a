import { beforeAll, describe, expect, test } from "vitest";
import { ENGINES } from "../../support/engines.ts";
import { extractSavedId, useNotesFixture } from "../../support/notes-api.ts";

const notes = useNotesFixture();
const MAX_RESULT_LENGTH = 24_000;
const PNG = "iVBORw0KGgoAAAANSUhEUg==";

describe.each(ENGINES)("on %s", (SANDBOX) => {
  let server;
  beforeAll(async () => {
    server = await notes.start({ SANDBOX });
  });

  test.each([
    [`'a "b"\\n'`, 'a "b"\n'],
    ["''", ""],
    ["null", "null"],
    ["({ a: [1, undefined], b: undefined })", '{"a":[1,null]}'],
    ["new Map([['a', new Set([1])]])", '{"a":[1]}'],
    ["new Map([[1, 'a'], ['1', 'b']])", '[[1,"a"],["1","b"]]'],
    ["new Map([['a', 1]]).keys()", '["a"]'],
    [
      "[new Date(0), new Date(NaN), 2n ** 64n, NaN, /a/g]",
      '["1970-01-01T00:00:00.000Z","Invalid Date",18446744073709551616,"NaN","/a/g"]',
    ],
    ["Object.assign(new RangeError('no'), { code: 1 })", '{"name":"RangeError","message":"no","code":1}'],
    ["{ const a = { n: 1 }; a.self = a; return [a, a] }", '[{"n":1,"self":"[Circular]"},{"n":1,"self":"[Circular]"}]'],
    ["[new WeakMap(), function named() {}, new Float32Array([1])]", '["[object WeakMap]","[function named]",[1]]'],
    [`JSON.parse('{"__proto__":1}')`, '{"__proto__":1}'],
  ])("serializes %s", async (body, text) => {
    expect(await server.execute(`async () => ${body}`)).toMatchObject({ text, notes: undefined, isError: false });
  });

  test.each([
    ["{ 1 }", "undefined", /returned nothing/],
    ["({ data: new Uint8Array(3) })", '{"data":"[Uint8Array, 3 bytes]"}', /TextDecoder/],
    ["['1', 'slow'].map((id) => api.notes.get({ id }))", '[{"id":"1"},{"id":"slow"}]', /promises.*awaited/],
    ["{ const note = api.notes.get({ id: '1' }); return [note.id] }", "[null]", /notes\.get was never awaited/],
    ["{ api.notes.delete({ id: 'missing' }); return 1 }", "1", /not awaited failed.*404/],
    ["{ ['missing'].forEach(async (id) => { await api.notes.delete({ id }) }); return 1 }", "1", /failed.*404/],
    ["{ [null].forEach(async (item) => item.id); return 1 }", "1", /forEach neither awaits/],
    ["{ setTimeout(() => {}, 60000); return 1 }", "1", /timer was still waiting/],
  ])("adds a note for %s", async (body, text, note) => {
    expect(await server.execute(`async () => ${body}`)).toMatchObject({ text, notes: expect.stringMatching(note) });
  });

  test.each([
    ["'text'", 'Thrown: "text"'],
    ["{ code: 1 }", 'Thrown: {"code":1}'],
    ["null", "Thrown: null"],
  ])("serializes a thrown %s", async (value, text) => {
    expect(await server.execute(`async () => { throw ${value} }`)).toMatchObject({ text, isError: true });
  });

  test("an error includes its causes, and a missing await that may explain it", async () => {
    expect((await server.execute(`Promise.any([api.notes.get({ id: "missing" })])`)).text).toMatch(
      /Caused by ApiError.*404/,
    );
    expect((await server.execute("api.notes.list().map(String)")).notes).toMatch(/notes\.list was never awaited/);
  });

  const TICK = "await new Promise((resolve) => setTimeout(resolve, 5))";

  test.each([
    "(async () => null.id)()",
    `[1].map(async function () { ${TICK}; null.id })`,
    "Promise.resolve().then(() => null.id)",
    "Promise.all([(async () => null.id)()])",
    "new Promise(() => null.id)",
    "Promise.reject(new TypeError('no'))",
    "const inner = async () => null.id; (async () => inner())()",
    "new (class { async go() { try { null.id } catch (error) { throw error } } })().go()",
  ])("an error that nothing awaited is noted: %s", async (body) => {
    const { text, notes: note } = await server.execute(`async () => { ${body}; ${TICK}; ${TICK}; return 1 }`);
    expect([text, note]).toEqual(["1", expect.stringMatching(/^Note: .* nothing awaited it: TypeError[^\n]*$/)]);
  });

  test.each([
    `const late = fail(); ${TICK}; try { await late } catch {}`,
    "await fail().catch(() => {})",
    "await Promise.allSettled([fail(), fail()])",
    "await Promise.any([fail(), 1])",
    "try { await Promise.all([fail(), fail()]) } catch ({ message }) {}",
    "try { await new Promise((done, reject) => fail().then(done, reject)) } catch {}",
    "await (async () => fail())().finally(() => {}).then(undefined, console.groupEnd)",
    "await Promise.race([api.notes.list(), api.notes.get({ id: 'missing' })]).catch(() => {})",
  ])("an error that is handled gets no note: %s", async (body) => {
    const code = `async () => { const fail = async () => null.id; ${body}; await api.notes.get({ id: "slow" }); return 1 }`;
    expect(await server.execute(code)).toMatchObject({ text: "1", notes: undefined });
  });

  test("declarations inside a result follow it as plain text", async () => {
    const { text } = await server.search(`({ types: describe("notes.get"), n: 1 })`);
    expect(text).toMatch(/^\{"types":"\[description 1 below\]","n":1\}\n\n\/\/ Description 1\ndeclare const api/);
  });

  test("requests in flight, and those that follow from them, finish before the reply", async () => {
    await server.execute(`async () => { api.notes.get({ id: "slow" }).then(() => api.notes.delete({ id: "1" })) }`);
    expect(notes.listRequestLines()).toEqual(["GET /notes/slow", "DELETE /notes/1"]);
  });

  test("an image reaches the host as image content", async () => {
    notes.api.files.set("logo", Buffer.from(PNG, "base64"));
    const { content } = await server.execute(`async () => ({ logo: api.files.download({ name: "logo" }) })`);
    expect(content[0].text).toBe('{"logo":"[image/png, 16 bytes: image 1 below]"}');
    expect(content.filter(({ type }) => type === "image")).toEqual([
      { type: "image", mimeType: "image/png", data: PNG },
    ]);
  });

  test("an error lists the writes that were made, with those still in flight", async () => {
    const { text, isError } = await server.execute(`async () => {
      await api.notes.create({ body: {} }); await api.notes.list();
      await Promise.all([api.notes.delete({ id: "slow" }), api.notes.delete({ id: "missing" })]) }`);
    expect(isError).toBe(true);
    expect(text).toMatch(
      /Writes that failed \(1 of 3\):\nDELETE \/notes\/missing → 404.*\nWrites already made.*\nPOST \/notes → 201.*\nDELETE \/notes\/slow → 200$/,
    );
  });

  test("a long list of writes is truncated and saved", async () => {
    const { text } = await server.execute(`async () => {
      await Promise.all(Array.from({ length: 100 }, (_, n) => api.notes.delete({ id: "x".repeat(200) + n }))); throw 1 }`);
    expect(await server.evaluate(`async () => saved("${extractSavedId(text)}").length`)).toBe(100);
  });

  test("a 5 MB result is truncated to a preview, and saved", async () => {
    const { text, notes: note } = await server.execute(`async () => ({
      items: Array.from({ length: 10000 }, (_, id) => ({ id, text: "x".repeat(500) })), total: 9007199254740993n })`);
    expect(text.length + note.length).toBeLessThanOrEqual(MAX_RESULT_LENGTH);
    expect(text).toMatch(/"total":9007199254740993}$/);
    const { items } = JSON.parse(text);
    expect(items.map(({ id }) => id)).toEqual([...items.keys()]);
    expect(text.length).toBeLessThanOrEqual(MAX_RESULT_LENGTH / 4);
    expect(note).toMatch(
      new RegExp(`has 5218926 characters.*result\\.items: the first ${items.length} of 10000 items`),
    );
    const code = `async () => { const all = saved("${extractSavedId(note)}"); return [all.items.at(-1).id, String(all.total)] }`;
    expect(await server.evaluate(code, "search")).toEqual([9999, "9007199254740993"]);
  });

  test("a long string is truncated at code point boundaries, and saved", async () => {
    const { text, notes: note } = await server.execute(`async () => "a" + "😀".repeat(50000)`);
    expect(text).toMatch(/^a(😀)+…\[\d+ characters omitted\]…(😀)+$/u);
    expect(await server.evaluate(`async () => saved("${extractSavedId(note)}").length`)).toBe(100_001);
  });

  test("a result of exactly the maximum length is not truncated", async () => {
    expect(await server.execute(`async () => "x".repeat(${MAX_RESULT_LENGTH})`)).toMatchObject({
      text: "x".repeat(MAX_RESULT_LENGTH),
      notes: undefined,
    });
  });

  test("excessive logs do not truncate the result", async () => {
    const { text, notes: logs } = await server.execute(
      `async () => { for (let n = 0; n < 20000; n++) console.log("line", n, "-".repeat(80)); return "y".repeat(22000) }`,
    );
    expect(text).toHaveLength(22_000);
    expect(text.length + logs.length).toBeLessThanOrEqual(MAX_RESULT_LENGTH);
    expect(logs).toMatch(/^Logs:\nline 0 -.*truncated to \d+ of 20000 lines/s);
    expect(await server.evaluate(`async () => [saved("${extractSavedId(logs)}")[5000].slice(0, 9)]`)).toEqual([
      "line 5000",
    ]);
  });

  test("a small MAX_RESULT_CHARS still fits the saved id", async () => {
    const limitedServer = await notes.start({ SANDBOX, MAX_RESULT_CHARS: 300 });
    const { text, notes: note } = await limitedServer.execute(
      "async () => ({ first: Array(99).fill(1), second: Array(99).fill(2) })",
    );
    expect(text.length + note.length).toBeLessThanOrEqual(300);
    expect(await limitedServer.evaluate(`saved("${extractSavedId(note)}").second.length`)).toBe(99);
  });

  test("the oldest saved results are evicted, and a missing id reports the reason", async () => {
    const limitedServer = await notes.start({ SANDBOX, MAX_SAVED_MB: 1 });
    const saveResult = async (size) => (await limitedServer.execute(`async () => "x".repeat(${size})`)).notes;
    const [first, second] = [extractSavedId(await saveResult(600_000)), extractSavedId(await saveResult(600_000))];
    expect((await limitedServer.execute(`saved("${first}")`)).text).toMatch(/TEST_MCP_MAX_SAVED_MB/);
    expect(await limitedServer.evaluate(`saved("${second}").length`)).toBe(600_000);
    expect(await saveResult(2_000_000)).toMatch(/TEST_MCP_MAX_SAVED_MB.*not saved/);
    expect((await server.execute(`saved("${second}")`)).text).toMatch(/another replica/);
  });
});
