import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { NumberLiteralRegistry } from "../../templates/runtime/client/api/number-literal-registry.ts";
import {
  markNumbers,
  parseVerbatim,
  stringifyExact,
  unmarkJson,
} from "../../templates/runtime/core/utils/exact-json.ts";
import {
  createObjectSchema,
  createParameter,
  createRequestBody,
  createTestClient,
  INTEGER_SCHEMA,
  sendMockResponse,
} from "../support/test-client.ts";

const createDigitsArbitrary = (maxLength) => fc.stringMatching(new RegExp(`^[0-9]{1,${maxLength}}$`));
const makeOptional = (text) => fc.oneof(fc.constant(""), text);
const anyLiteral = fc
  .tuple(
    fc.constantFrom("", "-"),
    createDigitsArbitrary(24).map((integerPart) => String(BigInt(integerPart))),
    makeOptional(fc.oneof(createDigitsArbitrary(3), createDigitsArbitrary(24)).map((fraction) => `.${fraction}`)),
    makeOptional(makeOptional(fc.stringMatching(/^[eE][+-]?[0-9]{1,3}$/))),
  )
  .map((parts) => parts.join(""));
// Several of these parse to the same number.
const collidingLiterals = [
  "1",
  "1.0",
  "1.00",
  "0",
  "-0",
  "0.0",
  "0.1",
  "0.10000000000000001",
  "0.0000001",
  "1e-7",
  "1e400",
  "2e400",
];
const literal = fc.oneof(anyLiteral, fc.constantFrom(...collidingLiterals, "88888888888888.88", "88888888888888.87"));
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    literal,
    fc.constantFrom("null", '"x, 1.0"', '"\\u00011.0"', '"\\": 2.50"'),
    fc.array(tie("json"), { maxLength: 4 }).map((items) => `[${items}]`),
    fc
      .dictionary(fc.constantFrom("a", "b", "c"), tie("json"))
      .map((fields) => `{${Object.entries(fields).map(([key, value]) => `"${key}":${value}`)}}`),
  ),
}));
const record = fc.tuple(json, json, literal).map(([a, b, c]) => `{"name":"old","a":${a},"b":${b},"c":${c}}`);

function createSandboxRegistry() {
  const registry = new NumberLiteralRegistry();
  registry.enableSandboxMode();
  return registry;
}

/** Starts an API whose GET returns the text that was last passed to `read`. */
async function startStore(schema = {}) {
  let text;
  const handleRequest = (_, response) =>
    void sendMockResponse(response, 200, { "content-type": "application/json" }, text);
  const parameters = [createParameter("query", "near", {})];
  const operations = {
    "read GET /it": { parameters },
    "write PUT /it": { requestBody: createRequestBody({ "application/json": schema }) },
  };
  const { api, getLastRequest } = await createTestClient(operations, { respond: handleRequest });
  const read = (responseText) => {
    text = responseText;
    return api.read();
  };
  const write = (body) => api.write({ body }).then(() => `${getLastRequest().body}`);
  return { api, getLastRequest, read, write };
}

describe("JSON with arbitrary number literals", () => {
  it("is sent back to the API unchanged, except for the modified field", async () => {
    const { read, write } = await startStore();
    const property = fc.property(record, async (text) => {
      const item = await read(text);
      item.name = "new";
      expect(await write(item)).toBe(text.replace("old", "new"));
    });
    await fc.assert(property, { seed: 7, numRuns: 150 });
  });

  it("is never rejected or changed within one program, whether it is copied or serialized and parsed", async () => {
    const property = fc.property(record, (text) => {
      const registry = createSandboxRegistry();
      const changed = { ...registry.parse(text), name: "new" };
      expect(registry.stringify(registry.parse(registry.stringify(changed)))).toBe(text.replace("old", "new"));
    });
    await fc.assert(property, { seed: 7, numRuns: 1500 });
  });

  it("passes through marking and verbatim parsing unchanged", async () => {
    const property = fc.property(json, (text) => {
      expect(unmarkJson(markNumbers(text))).toEqual(text);
      expect(stringifyExact(parseVerbatim(text))).toEqual(text);
    });
    await fc.assert(property, { seed: 7, numRuns: 1000 });
  });

  it("is not marked where every number is ordinary, nor repaired if it is invalid", () => {
    const ordinary = '{"a":[1,-20,0.25,0.30000000000000004,1e+21],"at":"10:30:00.000Z","v":" 1.0"}';
    expect(markNumbers(ordinary).text).toBe(ordinary);
    for (const text of ["[01.0]", "[1.0.0]", "[1.e3]", "{ 1.0:2}"])
      expect(() => parseVerbatim(text)).toThrow(SyntaxError);
  });
});

describe("a number that is copied out of its object", () => {
  it("keeps its digits in a copy, a new body and a query", async () => {
    const { api, getLastRequest, read, write } = await startStore();
    const item = await read('{"fee":7654321.000000000012345,"share":0.1234567890123456789,"price":4.50,"mass":3.0}');
    expect(Object.fromEntries(Object.entries(item))).toStrictEqual({
      fee: 7654321,
      share: Number("0.1234567890123456789"),
      price: 4.5,
      mass: 3,
    });
    expect(await write({ ...structuredClone(item), price: 4.75 })).toBe(
      '{"fee":7654321.000000000012345,"share":0.1234567890123456789,"price":4.75,"mass":3}',
    );
    expect(await write({ other: item.share })).toBe('{"other":0.1234567890123456789}');
    await api.read({ near: item.share });
    expect(getLastRequest().url).toBe("/it?near=0.1234567890123456789");
  });

  it("does not apply its literal to a program's own number in another field, or in an integer field", async () => {
    const { read, write } = await startStore(
      createObjectSchema({ seats: INTEGER_SCHEMA }, { additionalProperties: true }),
    );
    await read('{"seats":6.0,"load":8.0,"step":0.70000000000000001}');
    expect(await write({ seats: 6, rows: 8, limit: 0.7 })).toBe('{"seats":6,"rows":8,"limit":0.7}');
  });

  it("keeps its notation only in the array that it was parsed from", async () => {
    const { read, write } = await startStore();
    const { corner } = await read('{"corner":[[31.0,32.50]]}');
    expect(await write({ corner, ids: [31] })).toBe('{"corner":[[31.0,32.50]],"ids":[31]}');
    const registry = createSandboxRegistry();
    registry.parse('{"n":1.0}');
    expect(registry.stringify({ n: 1 })).toBe('{"n":1}');
  });

  it("does not apply its literal to an earlier or later record", () => {
    const registry = createSandboxRegistry();
    const [before, , after] = ['[{"v":1}]', '[{"v":1.0,"w":2.0}]', '[{"w":2}]'].map((text) => registry.parse(text));
    expect(registry.stringify([before, after])).toBe('[[{"v":1}],[{"w":2}]]');
  });

  it("is rejected if two different literals collide", () => {
    const registry = createSandboxRegistry();
    const rows = registry.parse('[{"sum":88888888888888.88},{"sum":88888888888888.87}]');
    expect(rows[0].sum).toBe(rows[1].sum);
    expect(() => registry.stringify({ sum: rows[0].sum })).toThrow("returned both");
  });

  it("keeps its value in a copy, after a long-lived registry has parsed many more", () => {
    const registry = new NumberLiteralRegistry();
    const texts = Array.from({ length: 70_000 }, (_, n) => `{"sum":${n}.123456789012345678901}`);
    const rows = registry.parse(`[${texts}]`);
    expect(registry.stringify(rows.map((row) => ({ ...row }))) === `[${texts}]`).toBe(true);
  });
});

describe("a colliding literal from an earlier response", () => {
  const createPadding = (length) => `"pad":"${"x".repeat(length)}"`;
  const longNumbers = Array.from({ length: 100_001 }, (_, n) => 1e15 + n);
  /** Each returns response texts in which `field` is surrounded by a large amount of data. */
  const scenarios = {
    "in a large response": (field) => [`{${field},${createPadding(1_100_000)}}`],
    "before many responses": (field) => [`{${field}}`, ...Array(30).fill(`{${createPadding(100_000)}}`)],
    "among more long numbers than are listed": (field) => [`{${field},"all":[${longNumbers}]}`],
  };
  const pairs = [["99999999999999.98", "99999999999999.99"]];

  it.each(Object.keys(scenarios))("never takes the digits of a later literal: %s", (scenario) => {
    for (const [earlier, later] of pairs) {
      const registry = createSandboxRegistry();
      const { sum } = scenarios[scenario](`"sum":${earlier}`)
        .map((text) => registry.parse(text))
        .find((read) => read.sum);
      const record = registry.parse(`{"sum":${later}}`);
      expect(() => registry.stringify({ sum })).toThrow("returned both");
      expect(registry.stringify({ ...record })).toBe(`{"sum":${later}}`);
    }
  });

  it("is rejected when it arrives later, in a large response and another field", () => {
    const registry = createSandboxRegistry();
    registry.parse('{"debit":99999999999999.99}');
    const { credit } = registry.parse(`{"credit":99999999999999.98,${createPadding(1_100_000)}}`);
    expect(() => registry.stringify({ credit })).toThrow("returned both");
  });

  it("is detected in a response from the server, and leaves a copy and other numbers usable", async () => {
    const { read, write } = await startStore();
    const first = await read(`{"sum":77777777777777.77,${createPadding(1_100_000)}}`);
    const second = await read('{"sum":77777777777777.76,"share":0.9876543210987654321}');
    expect(first.sum).toBe(second.sum);
    await expect(write({ sum: first.sum })).rejects.toThrow("returned both");
    expect(await write({ ...second })).toBe('{"sum":77777777777777.76,"share":0.9876543210987654321}');
    expect(await write({ part: second.share })).toBe('{"part":0.9876543210987654321}');
  });

  it("is not assumed for a long list in which every page has rounded numbers", () => {
    const registry = createSandboxRegistry();
    const prices = ["0.10000000000000001", "0.20000000000000001", "0.29999999999999999", "0.40000000000000002"];
    const pages = prices.map((price) => registry.parse(`{"price":${price},${createPadding(1_100_000)}}`));
    expect(registry.stringify(pages.map(({ price }) => ({ price })))).toBe(
      `[${prices.map((price) => `{"price":${price}}`)}]`,
    );
  });
});
