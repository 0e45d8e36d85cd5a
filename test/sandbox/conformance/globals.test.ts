import { beforeAll, describe, expect, test } from "vitest";
import { ENGINES } from "../../support/engines.ts";
import { getPackageBin, prefixSettings } from "../../support/generate.ts";
import { connectCommand } from "../../support/mcp.ts";
import { useNotesFixture } from "../../support/notes-api.ts";

const notes = useNotesFixture();

/** Each case also runs in Node, which provides the expected value. */
const NODE_PARITY_CASES = [
  `const u = new URL("../b?x=1 2#h", "https://me:pw@exämple.test:8443/a/c/d"); return [u, u.origin, u.pathname, u.port, u.searchParams.get("x")]`,
  `const u = new URL("http://a.test/?a=1&b=2&a=3"); u.searchParams.set("a", "é &"); u.searchParams.append("c", 4); u.pathname = "x y"; return u.href`,
  `const u = new URL("http://a.test/?a=1"); const p = u.searchParams; u.search = "z=9"; return [[...p], URL.canParse("x"), URL.canParse("x", u)]`,
  `const p = new URLSearchParams({ b: 1, a: "x y" }); p.append("b", 2); p.sort(); p.delete("b", "1"); return [String(p), p.size, p.has("a"), p.getAll("b"), [...p.keys()], p.get("z")]`,
  `return [btoa("é\\0"), atob("aGk="), atob("AAE=").length]`,
  `try { btoa("€") } catch (error) { return error.name }`,
  `return [[...new TextEncoder().encode("é😀\\0")], new TextDecoder().decode(new Uint8Array([97, 0, 195, 169]).subarray(1))]`,
  `const d = new TextDecoder(); return [d.decode(new Uint8Array([195]), { stream: true }) + d.decode(new Uint8Array([169])), new TextDecoder("utf-16le").decode(new Uint8Array([172, 32]).buffer)]`,
  `try { new TextDecoder("utf-8", { fatal: true }).decode(new Uint8Array([255])) } catch (error) { return error.name }`,
  `return [Buffer.from("aMOp\\nbGxv", "base64").toString(), Buffer.from("hé").toString("base64"), Buffer.from([1, 255]).toString("hex"), Buffer.byteLength("é")]`,
  `return [Buffer.concat([Buffer.from("ab"), Buffer.from("cd")]).slice(1, 3).toString(), Buffer.isBuffer(Buffer.alloc(1)), Buffer.from("a") instanceof Uint8Array]`,
  `const b = Buffer.from("hello"); return [b.includes("ell"), b.indexOf("l"), b.lastIndexOf("l"), b.indexOf("l", -2), b.indexOf(Buffer.from("lo")), b.includes("6c6f", "hex"), b.indexOf("z"), b.lastIndexOf("h", 0), b.includes(104)]`,
  `const b = Buffer.alloc(5, "ab"); b.slice(1, 3).fill("z"); return [String(b), Buffer.concat([b, b], 7).length, JSON.stringify(b), String(Buffer.from(new Uint8Array([97, 98, 99]).buffer, 1, 1))]`,
  `class Day extends Date {}; const d = new Date(); return [d instanceof Date, d.constructor === Date, new Day() instanceof Day, typeof Date(), Math.abs(d - Date.now()) < 1000, new Date(2020, 0).getFullYear(), Date.UTC(2020, 0)]`,
  `const end = Date.now() + 30; while (Date.now() < end); const all = Array.from({ length: 2000 }, Math.random); return [new Set(all).size, all.every((x) => x >= 0 && x < 1), Math.round(all.reduce((a, b) => a + b) / 200)]`,
  `const a = { m: new Map([[1, { d: new Date(5) }]]), s: new Set([/x/g]), b: new Uint16Array([7]), e: new RangeError("r") }; a.self = a;
   const c = structuredClone(a); a.b[0] = 0; return [c.self === c, c !== a, c.m.get(1).d.getTime(), String([...c.s]), c.b[0], String(c.e)]`,
  `return /^[0-9a-f]{8}-[0-9a-f]{4}-4/.test(crypto.randomUUID()) && crypto.randomUUID() !== crypto.randomUUID()`,
  `const order = []; const never = setTimeout(() => order.push("never"), 5); clearTimeout(never);
   setTimeout((x) => order.push(x), 1, "soon"); queueMicrotask(() => order.push("first"));
   await new Promise((done) => { const id = setInterval(() => order.push("tick") > 3 && done(clearInterval(id)), 20) }); return order`,
  `return [["b", "A", "a", "É"].sort((a, b) => a.localeCompare(b)), (1234.5).toLocaleString()]`,
];

describe.each(ENGINES)("on %s", (SANDBOX) => {
  let server;
  beforeAll(async () => {
    server = await notes.start({ SANDBOX });
  });

  test.each(NODE_PARITY_CASES)("matches Node: %s", async (body) => {
    const expected = await new Function(`return (async () => { ${body} })()`)();
    expect(await server.evaluate(`async () => [await (async () => { ${body} })()]`)).toEqual([
      JSON.parse(JSON.stringify(expected)),
    ]);
  });

  test("a locale is applied or rejected, never ignored", async () => {
    const result = await server.execute(`async () => new Date(0).toLocaleString("de", { timeZone: "Asia/Tokyo" })`);
    expect(result.text).toMatch(SANDBOX === "quickjs" ? /takes no locale or options/ : "1.1.1970, 09:00:00");
  });

  test("dates are in the server's time zone", async () => {
    const env = { ...prefixSettings(notes.createSettings({ SANDBOX })), TZ: "Asia/Tokyo" };
    const tokyoServer = await connectCommand({
      command: process.execPath,
      args: [getPackageBin(notes.directory)],
      env,
    });
    const code =
      "[new Date(0).getHours(), new Date(2020, 0).toISOString(), new Date(0).toLocaleTimeString().slice(0, 4)]";
    expect(await tokyoServer.evaluate(code)).toEqual([9, "2019-12-31T15:00:00.000Z", "9:00"]);
    await tokyoServer.close();
  });

  test("web globals load after a program has replaced the JSON methods", async () => {
    expect((await server.execute(`JSON.parse = JSON.stringify = null; btoa("hi")`)).text).toBe("aGk=");
  });

  test("console lines follow the result", async () => {
    const code = `async () => { console.log("a", 1, { b: new Set([2n]) }); console.error("%d left", 3); return "ok" }`;
    expect(await server.execute(code)).toMatchObject({ text: "ok", notes: 'Logs:\na 1 {"b":[2]}\nerror: 3 left' });
  });

  test("a plain loop over spec.paths filters on tags", async () => {
    const code = `async () => { const found = [];
      for (const [path, item] of Object.entries(spec.paths)) for (const [method, op] of Object.entries(item))
        if (op.tags?.includes("files")) found.push([method, path, op.name, op.summary]);
      return found }`;
    expect(await server.evaluate(code, "search")).toEqual([
      ["get", "/files/{name}", "files.download", "Download a file"],
      ["put", "/files/{name}", "files.upload", "Upload a file"],
    ]);
  });

  test("an operation has its OpenAPI fields, with references resolved as they are read", async () => {
    const code = `async () => { const op = spec.paths["/notes/{id}"].get;
      const note = op.responses[200].content["application/json"].schema;
      return [op.description, op.operationId, op.parameters.map((p) => p.name), "responses" in op, { ...op }.description,
        Object.keys(note.properties.parent.properties.parent.properties.author.properties), spec.info.title, spec.tags[0].name] }`;
    const text = "Gives the note with its parent.";
    expect(await server.evaluate(code, "search")).toEqual([
      text,
      "notes/get",
      ["id"],
      true,
      text,
      ["login"],
      "Notes",
      expect.any(String),
    ]);
  });

  test.each(["op", "JSON.parse(JSON.stringify(op))"])(
    "a cycle prints as a $ref and a second use does not: %s",
    async (expression) => {
      const operation = await server.evaluate(
        `async () => { const op = spec.paths["/notes/{id}"].get; return ${expression} }`,
        "search",
      );
      const { author, editor, parent } = operation.responses[200].content["application/json"].schema.properties;
      const user = { type: "object", properties: { login: { type: "string" } } };
      expect({ author, editor, parent }).toEqual({
        author: user,
        editor: user,
        parent: { $ref: "#/components/schemas/Note" },
      });
    },
  );

  test("describe accepts the results of find", async () => {
    const { text } = await server.search(`async () => describe(find("delete a note", { limit: 1 }))`);
    expect(text).toContain("DELETE /notes/{id}");
  });
});
