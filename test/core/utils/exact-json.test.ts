import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { markNumbers, parseMarkedJson, stringifyExact } from "../../../templates/runtime/core/utils/exact-json.ts";

const parseExact = (text) => parseMarkedJson(markNumbers(text));

describe("exact JSON", () => {
  it("keeps every value, and every digit", async () => {
    const long = fc.bigInt(2n ** 53n, 10n ** 40n).chain((digits) => fc.constantFrom(digits, -digits));
    const text = fc
      .array(fc.constantFrom('"', "\\", ":", ",", " ", "12345678901234567890", "é"))
      .map((parts) => parts.join(""));
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        long,
        text,
        fc.maxSafeInteger(),
        fc.constantFrom(null, true, 0.12345678901234568, 2 ** 133),
        fc.array(tie("value"), { maxLength: 4 }),
        fc.dictionary(text, tie("value"), { maxKeys: 4, noNullPrototype: true }),
      ),
    }));
    await fc.assert(
      fc.property(
        value,
        fc.constantFrom(0, 2),
        (original, space) => void expect(parseExact(stringifyExact(original, null, space))).toEqual(original),
      ),
      { seed: 1, numRuns: 500 },
    );
  });

  it("leaves long fractions as numbers, and a key named __proto__ as data", () => {
    expect(parseExact("[12345678901234567890.5, 1234567890123456789e2]")).toEqual([
      Number("12345678901234567890.5"),
      Number("1234567890123456789e2"),
    ]);
    expect(Object.entries(parseExact('{"__proto__":12345678901234567890}'))).toEqual([
      ["__proto__", 12345678901234567890n],
    ]);
  });

  it("otherwise behaves like JSON.stringify", () => {
    expect(stringifyExact({ a: 1n, b: 2, c: 3 }, ["c", "a"])).toBe('{"c":3,"a":1}');
    expect(stringifyExact({ a: 1n }, (_, value) => (typeof value === "bigint" ? `${value}` : value))).toBe('{"a":"1"}');
    expect(stringifyExact(undefined, (_, value) => value)).toBeUndefined();
    const cycle = { a: 1n };
    cycle.self = cycle;
    expect(() => stringifyExact(cycle)).toThrow(/circular/i);
  });
});
