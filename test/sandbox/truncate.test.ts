import * as fc from "fast-check";
import { expect, test } from "vitest";
import { truncateJson } from "../../templates/runtime/sandbox/worker/truncate.ts";

const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.jsonValue({ maxDepth: 1 }),
    fc.string({ unit: "binary", maxLength: 300, size: "max" }),
    fc.string({ unit: fc.constantFrom('"', "\n", "\u0001", "😀"), maxLength: 300, size: "max" }),
    fc.array(tie("value"), { maxLength: 8 }),
    fc.dictionary(fc.oneof(fc.string(), fc.constant("__proto__")), tie("value"), { maxKeys: 8 }),
  ),
}));

/** Whether all content of `truncated` is in `original`, at the same path. */
function isTruncationOf(truncated, original) {
  if (typeof truncated === "string") {
    const [, start, count, end] = /^(.*)…\[(\d+) characters omitted\]…(.*)$/s.exec(truncated) ?? [];
    if (count)
      return (
        original.startsWith(start) && original.endsWith(end) && original.length === (start + end).length + Number(count)
      );
    return truncated === original || (truncated.endsWith("…") && original.startsWith(truncated.slice(0, -1)));
  }
  if (typeof truncated !== "object" || truncated === null) return truncated === original;
  return Object.keys(truncated).every(
    (key) => Object.hasOwn(original, key) && isTruncationOf(truncated[key], original[key]),
  );
}

test("a truncated result is a valid JSON subset within maxLength, and lists its omissions", async () => {
  await fc.assert(
    fc.property(value, fc.integer({ min: 30, max: 3_000 }), (generated, maxLength) => {
      const original = JSON.stringify(generated);
      const { json, omissions } = truncateJson(original, maxLength);
      expect(json.length).toBeLessThanOrEqual(maxLength);
      expect(isTruncationOf(JSON.parse(json), JSON.parse(original))).toBe(true);
      expect(omissions.length > 0).toBe(original.length > maxLength);
    }),
    { seed: 11, numRuns: 1_500 },
  );
});

test("an object of many small entries drops entire entries", () => {
  const original = Object.fromEntries(Array.from({ length: 100 }, (_, n) => [`k${n}`, { n }]));
  expect(truncateJson(JSON.stringify(original), 60)).toEqual({
    json: '{"k0":{"n":0},"k1":{"n":1},"k2":{"n":2},"k3":{"n":3}}',
    omissions: ["result: 4 of 100 fields"],
  });
});

test("long strings are truncated in the middle, so that every item is retained", () => {
  const files = ["a", "b", "c", "d"].map((name) => ({ name, text: `start ${"x".repeat(20_000)} end`, size: 7 }));
  const { json, omissions } = truncateJson(JSON.stringify(files), 2_000);
  const text = expect.stringMatching(/^start x{200,}…\[\d+ characters omitted\]…x+ end$/);
  expect(JSON.parse(json)).toEqual(files.map(({ name }) => ({ name, text, size: 7 })));
  expect(omissions).toEqual(["result[*].text: the start and end of 4 strings"]);
});

test("the lists inside items are shortened before an item is dropped", () => {
  const teams = [1, 2, 3].map((id) => ({ members: Array.from({ length: 900 }, (_, n) => n), id }));
  const { json, omissions } = truncateJson(JSON.stringify({ teams }), 600);
  expect(JSON.parse(json).teams.map(({ id }) => id)).toEqual([1, 2, 3]);
  expect(omissions).toEqual(["result.teams[*].members: the first items of 3 lists"]);
});

test("a small field is retained although many larger ones precede it", () => {
  const entries = Array.from({ length: 200 }, (_, n) => [`user${n}`, { id: n, role: "member" }]);
  const { json } = truncateJson(JSON.stringify({ ...Object.fromEntries(entries), total: 200 }), 500);
  expect(JSON.parse(json)).toMatchObject({ user0: { id: 0 }, total: 200 });
});

test("a list that is too long for all its items keeps the first ones with all their fields", () => {
  const items = Array.from({ length: 500 }, (_, id) => ({ id, state: "open" }));
  const { json, omissions } = truncateJson(JSON.stringify({ items, next: "c2" }), 300);
  expect(JSON.parse(json)).toEqual({ items: items.slice(0, 11), next: "c2" });
  expect(omissions).toEqual(["result.items: the first 11 of 500 items"]);
});

test("a number keeps its digits", () => {
  const { json } = truncateJson(`{"sum":99999999999999.99,"rate":1.0,"text":"${"x".repeat(900)}"}`, 200);
  expect(json).toMatch(/^\{"sum":99999999999999\.99,"rate":1\.0,"text":"x/);
});
