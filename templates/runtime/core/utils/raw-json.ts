// `JSON.rawJSON` and the `JSON.stringify` that supports it, with a polyfill for QuickJS, which has neither.
type ReplacerFunction = (this: unknown, key: string, value: unknown) => unknown;

const { parse, stringify } = JSON;
/** The symbol is registered because each isolate bundle has its own copy of this module. */
const POLYFILL_BRAND = Symbol.for("codemode.rawJSON");

function createRawJson(source: string): RawJSON {
  const text = `${source}`;
  if (/^[\s[{]|\s$/.test(text)) throw new SyntaxError(`JSON.rawJSON takes the JSON of a primitive, not ${text}`);
  parse(text);
  return Object.freeze(
    Object.create(null, { rawJSON: { value: text, enumerable: true }, [POLYFILL_BRAND]: { value: true } }),
  );
}

export const rawJSON = JSON.rawJSON ?? createRawJson;
export const isRawJSON = JSON.isRawJSON ?? ((value: unknown): value is RawJSON => POLYFILL_BRAND in Object(value));
export const HAS_NATIVE_RAW_JSON = !(POLYFILL_BRAND in rawJSON("0"));

export function stringifyWithRawJson(root: unknown, replacer: ReplacerFunction, space?: string | number): string {
  if (HAS_NATIVE_RAW_JSON) return stringify(root, replacer, space);
  // Each raw value is serialized as `false`, and each `false` outside a string is then replaced in order.
  const replacements: string[] = [];
  function replaceMember(this: unknown, key: string, member: unknown): unknown {
    const value = replacer.call(this, key, member);
    const isFalse = value === false || (value instanceof Boolean && !value.valueOf());
    if (!isFalse && !isRawJSON(value)) return value;
    replacements.push(isRawJSON(value) ? value.rawJSON : "false");
    return false;
  }
  const text = stringify(root, replaceMember, space);
  if (replacements.length === 0) return text;
  let index = 0;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|false/g, (token) =>
    token === "false" ? (replacements[index++] as string) : token,
  );
}
