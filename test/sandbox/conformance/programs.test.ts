import { beforeAll, describe, expect, test } from "vitest";
import { ENGINES } from "../../support/engines.ts";
import { useNotesFixture } from "../../support/notes-api.ts";

const notes = useNotesFixture();
const WRITE = "(await api.notes.create({ body: { n: 7 } })).n";

describe.each(ENGINES)("on %s", (SANDBOX) => {
  let server;
  beforeAll(async () => {
    server = await notes.start({ SANDBOX });
  });

  test.each([
    `async () => ${WRITE}`,
    `async () => { return ${WRITE}; };`,
    `// why\n/* how */ async () => ${WRITE} // done`,
    `\`\`\`js\nasync () => ${WRITE}\n\`\`\``,
    `\n\`\`\`typescript\r\nconst n: number = ${WRITE};\r\nreturn n;\r\n\`\`\`\n`,
    `\`\`\`async () => ${WRITE}\`\`\``,
    `export default async () => ${WRITE};`,
    `export default async function () { return ${WRITE} }`,
    `export default async function run() { return ${WRITE} }`,
    `const main = async () => ${WRITE};\nexport default main;`,
    `export async function main() { return ${WRITE} }`,
    `async function () { return ${WRITE} }`,
    `async function job() { return ${WRITE} }`,
    `async function job() { return helper() }\nasync function helper() { return ${WRITE} }`,
    `async function main() { return ${WRITE} }\nmain();`,
    `async function main() { return ${WRITE} }\nawait main()`,
    `async function main() { return ${WRITE} }\nreturn main()`,
    `const main = async () => ${WRITE}`,
    `const one = 1\nasync () => one * ${WRITE}`,
    `async () => helper();\nasync function helper() { return ${WRITE} }`,
    `const n = ${WRITE};\nreturn n`,
    `const n = ${WRITE}\nn`,
    `const n = ${WRITE};\nreturn n;\nasync function unused() { return ${WRITE} }`,
    `(async () => ${WRITE})()`,
    `(async function () { return ${WRITE} })();`,
    `async () => { return ${WRITE} }()`,
    `async () => helper();\nconst helper = async () => ${WRITE};`,
    `async () => ${WRITE};\nconst unused = () => 1;`,
    `async function job() { return ${WRITE} }\nfunction unused(item) { return item }`,
    `async function job() { return N * ${WRITE} }\nconst N = 1;`,
    `async function job() { return ${WRITE} }\njob();\nasync function unused() { return ${WRITE} }`,
    `const seen = [];\nseen.push(1);\nasync function job() { return seen[0] * ${WRITE} }`,
    `async function () { return ${WRITE} }; // done`,
    `const N = 1;\nasync function () { return N * await helper() }\nconst helper = async () => ${WRITE}`,
    `async () => { return ${WRITE} }(); // done`,
    `#!/usr/bin/env node\nasync () => ${WRITE}`,
    `async () => { if ("archive" in api.notes) await api.notes.archive(); return ${WRITE} }`,
    `async () => ({ n: await new Promise(async (done) => done(${WRITE})) }).n`,
    `async (api) => ${WRITE}`,
    `async ({ api }) => ${WRITE}`,
    `async (): Promise<number> => { interface N { n: number }; const m = new Map<string, N>(); return ${WRITE} as number }`,
    `async () => { const same = (x) => x; return same<number>(${WRITE}) }`,
  ])("runs once: %j", async (code) => {
    expect(await server.execute(code)).toMatchObject({ text: "7", notes: undefined, isError: false });
    expect(notes.listRequestLines()).toEqual(["POST /notes"]);
  });

  test("a full response without a body adds no shape note", async () => {
    const { text, content } = await server.execute('api.files.upload({ name: "b", body: "b" }, { full: true })');
    expect(JSON.parse(text).status).toBe(204);
    expect(JSON.stringify(content)).not.toContain("shape");
  });

  test("a natural-language query fails with the equivalent find program", async () => {
    const { text, isError } = await server.search("delete a note");
    expect(isError).toBe(true);
    expect(await server.evaluate(/send: (.*)/.exec(text)[1], "search")).toContainEqual(
      expect.objectContaining({ name: "notes.delete" }),
    );
  });

  test.each([
    ["async () => {\n  const a = null;\n  return a.b;\n}", 3, /^TypeError/],
    [
      "```ts\nasync () => {\n  type T = {\n    a: 1 };\n  throw new Error('mine' as string);\n}\n```",
      5,
      /^Error: mine/,
    ],
    ["async () => {\n  let a = 1;\n  let b = ;\n}", 3, /^SyntaxError/],
    ["async () => {\n  let a: number = 1;\n  let b = ;\n}", 3, /^SyntaxError/],
    [
      "async () => {\n  await api.notes.list();\n  await api.notes.get({ id: 'missing' });\n}",
      3,
      /notes\.get.*404.*No such/s,
    ],
    ["async () => {\n\n  new URL('nonsense');\n}", 3, /^TypeError: Invalid URL/],
    ["async () => {\n  await new Promise(() => setTimeout(() => {\n    oops();\n  }));\n}", 3, /^ReferenceError/],
  ])("an error quotes the original line: %j", async (code, line, message) => {
    const { text, isError } = await server.execute(code);
    expect(isError).toBe(true);
    expect(text).toMatch(message);
    expect(text).toContain(`At line ${line}: ${code.split("\n")[line - 1].trim()}`);
    expect(text).not.toMatch(/node:|guest|\.js\b/);
  });

  test.each([
    "await api.notes.remove({ id: '1' })",
    "await api['note'].get({ id: '1' })",
    "await paginate(api.notes.lists)",
    "const { notes } = api; await notes.remove({ id: '1' })",
    "const group = api.notes; await group.remove({ id: '1' })",
  ])("rejects an unknown method before any write: %s", async (invalidCall) => {
    const { text, isError } = await server.execute(`async () => { ${WRITE};\n${invalidCall} }`);
    expect(isError).toBe(true);
    expect(text).toMatch(/does not exist.*api\.notes\..*Nothing was run.*At line 2/s);
    expect(notes.listRequestLines()).toEqual([]);
  });

  test.each([
    `async function first() { return ${WRITE} }\nasync function second() { return ${WRITE} }`,
    `async () => ${WRITE};\nasync () => ${WRITE}`,
    `async () => ${WRITE};\nreturn 1`,
  ])("rejects an ambiguous entry point: %j", async (code) => {
    expect(await server.execute(code)).toMatchObject({
      isError: true,
      text: expect.stringMatching(/not clear.*Nothing/),
    });
    expect(notes.listRequestLines()).toEqual([]);
  });

  test("a program's own variable named api is not checked", async () => {
    expect(await server.evaluate("async () => [{ own: () => 1 }].map((api) => api.own())")).toEqual([1]);
  });

  test("a method that is only referenced is not called", async () => {
    expect((await server.execute("api.notes.create")).text).toMatch(/function/);
    expect(notes.listRequestLines()).toEqual([]);
  });

  test("search cannot reach the API", async () => {
    for (const code of ["async () => api.notes.list()", "async () => eval('api').notes.list()"]) {
      expect(await server.search(code)).toMatchObject({ isError: true, text: expect.stringMatching(/execute tool/) });
    }
    expect(notes.listRequestLines()).toEqual([]);
  });

  test("nothing of the host is reachable", async () => {
    const types = await server.evaluate(`async () => {
      const viaConstructor = (f) => f.constructor.constructor("return typeof process")();
      let thrown; try { describe(1n) } catch (error) { thrown = error }
      const all = [find, console.log, api.notes.get, setTimeout, spec, thrown, await api.notes.list(), new URL("a:b")];
      return [typeof process, typeof WebAssembly, typeof Deno, ...all.map(viaConstructor)];
    }`);
    expect(new Set(types)).toEqual(new Set(["undefined"]));
    expect((await server.execute(`async () => eval('import("node:fs")')`)).isError).toBe(true);
  });

  test.each([
    ["fetch('http://127.0.0.1/')", /api\.request/],
    ["require('fs')", /no modules.*api/],
    ["await import('fs')", /no modules.*api/],
    ["process.env", /server adds the credential/],
  ])("%s fails with a hint", async (expression, hint) => {
    expect(await server.execute(`async () => ${expression}`)).toMatchObject({
      isError: true,
      text: expect.stringMatching(hint),
    });
  });

  test("a program sees nothing that an earlier one changed", async () => {
    await server.execute(`async () => { globalThis.left = 1; Object.prototype.bad = 1; Array.prototype.map = null;
      spec.paths["/notes"].get.tags.push("x"); api.notes.list = null; JSON.parse = null; return 1 }`);
    const code = `async () => [typeof left, typeof {}.bad, spec.paths["/notes"].get.tags, (await api.notes.list()).map((n) => n.id)]`;
    expect(await server.evaluate(code)).toEqual(["undefined", "undefined", ["notes"], ["1", "2"]]);
  });

  test("text, bytes and long integers reach the API and come back unchanged", async () => {
    const texts = ["\u0001n12", "a\u0000b", "\ufeffx", "😀é", "!x", "\ud800"];
    const { text } = await server.execute(`async () => {
      await api.files.upload({ name: "a", body: new Uint8Array([9, 0, 255, 1, 9]).subarray(1, 4) });
      const note = await api.notes.create({ body: { texts: ${JSON.stringify(texts)}, id: 9007199254740993n } });
      return [[...(await api.files.download({ name: "a" }))], note, JSON.stringify(note.id)];
    }`);
    expect(text).toBe(`[[0,255,1],{"texts":${JSON.stringify(texts)},"id":9007199254740993},"9007199254740993"]`);
  });

  test("a long id keeps its digits through JSON, and is rejected as a number literal", async () => {
    expect((await server.execute("JSON.parse(JSON.stringify([9007199254740993n, 1]))")).text).toBe(
      "[9007199254740993,1]",
    );
    for (const id of ["9007199254740993", "String(9007199254740993)", "`${9007199254740993}`"]) {
      expect((await server.execute(`api.notes.delete({ id: ${id} })`)).text).toMatch(/(loses|lost) digits/);
    }
    expect(notes.listRequestLines()).toEqual([]);
  });

  test("a rejection that is awaited late can still be caught", async () => {
    const code = `async () => { const late = api.notes.get({ id: "missing" }); await api.notes.get({ id: "slow" });
      try { await late } catch (error) { return [error instanceof ApiError, error.status, error.body] } }`;
    expect(await server.execute(code)).toMatchObject({
      text: '[true,404,{"message":"No such note"}]',
      notes: undefined,
    });
  });
});
