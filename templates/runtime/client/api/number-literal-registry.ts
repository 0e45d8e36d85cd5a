// Programs get plain numbers, and an unchanged number must be sent back as the literal that it was parsed from.
// Each object refers to its source text, which is parsed for literals only when the object is serialized.
// A literal that loses precision is also indexed by its rounded value, so that it survives outside its object.
import {
  type MarkedJson,
  markNumbers,
  parseMarkedLiteral,
  parseVerbatim,
  type Replacer,
  stringifyExact,
  unmarkJson,
} from "../../core/utils/exact-json.ts";
import { createLazyValue } from "../../core/utils/functions.ts";
import {
  DIGITS_INDEX_KEY,
  DIGITS_KEY,
  getSignificantDigits,
  isLossyLiteral,
  LONG_NUMBER,
  MAX_LONG_NUMBER_COUNT,
  NumberLiteral,
} from "../../core/utils/number-literal.ts";
import { type JsonPosition, type UnknownRecord, visitContainers } from "../../core/utils/records.ts";

const { parse } = JSON;
/** Outside a sandbox, the oldest rounded values beyond this count are evicted. */
const MAX_ROUNDED_VALUES = 100_000;

/**
 * `DIGITS_KEY` returns the objects and arrays of one JSON text, with their literals, in the order of `visitContainers`.
 * Two keys on a parsed object cost less than a reference object for each.
 */
type SourceReference = { [DIGITS_KEY]?: () => UnknownRecord[]; [DIGITS_INDEX_KEY]?: number };

/** Two literals with different values were parsed to this number, and either could be meant. */
export class AmbiguousNumber extends TypeError {
  readonly literals: string[];

  constructor(value: number, literals: string[]) {
    const problem = `The API returned both ${literals.join(" and ").slice(0, 200)}, which are the same number ${value} in JavaScript`;
    super(`${problem}. Change and send the object that you read, or pass the intended digits with JSON.rawJSON.`);
    this.literals = literals;
  }
}

function listSourceContainers(json: MarkedJson): UnknownRecord[] {
  const containers: UnknownRecord[] = [];
  visitContainers({ "": parseVerbatim(unmarkJson(json)) }, (container) => containers.push(container));
  return containers;
}

/** A short value such as 0.1 may be the program's own, so it is restored only under the same property name. */
function getLookupKey(value: number, parent: object, key: string | number): string {
  const text = String(value);
  return LONG_NUMBER.test(text) ? text : `${text} ${Array.isArray(parent) ? "[]" : key}`;
}

export class NumberLiteralRegistry {
  #isSandboxed = false;
  #isEmpty = true;
  readonly #sources = new WeakMap<object, SourceReference>();
  /** Maps a rounded value to its literal, or to two literals if they collide. */
  readonly #literalsByValue = new Map<string, string[]>();
  /** Comma-separated long literals that lost no precision. A rounded literal may collide with one of them. */
  #exactLiterals = ",";
  #exactLiteralCount = 0;

  /** Disables eviction, and tags every object with symbols that `{ ...object }` copies. Node would print them. */
  enableSandboxMode(): void {
    this.#isSandboxed = true;
  }

  parseMarkedJson(json: MarkedJson): unknown {
    const { text, marker, hasNonCanonical } = json;
    const root = { "": parse(text) };
    this.addExactLiterals(json);
    if (!marker && !hasNonCanonical && this.#literalsByValue.size === 0) return root[""];
    this.#isEmpty = false;
    const isMarked = (value: unknown): value is string =>
      marker !== undefined && typeof value === "string" && value.startsWith(marker);
    // Rounded literals are registered first, so that the next pass detects each number that collides with one.
    if (marker) {
      visitContainers(root, (container) => {
        for (const [key, value] of Object.entries(container)) {
          if (isMarked(value)) this.#addRoundedLiteral(value.slice(marker.length), container, key);
        }
      });
    }
    const getContainers = createLazyValue(() => listSourceContainers(json));
    const needsScan = marker !== undefined || this.#literalsByValue.size > 0;
    let index = 0;
    visitContainers(root, (container) => {
      let needsSymbol = this.#isSandboxed;
      for (const key of needsScan ? Object.keys(container) : []) {
        const value = container[key];
        if (isMarked(value)) {
          container[key] = parseMarkedLiteral(value.slice(marker?.length));
          needsSymbol ||= typeof container[key] === "number";
        } else if (typeof value === "number" && this.#literalsByValue.size > 0) {
          const literals = this.#literalsByValue.get(getLookupKey(value, container, key));
          if (literals?.length === 1) literals.push(String(value));
          needsSymbol ||= literals !== undefined;
        }
      }
      const source: SourceReference = needsSymbol ? (container as object) : this.#sources.getOrInsert(container, {});
      source[DIGITS_KEY] = getContainers;
      source[DIGITS_INDEX_KEY] = index++;
    });
    return root[""];
  }

  /** JSON lines are marked together and parsed one by one, so their caller calls this once. */
  addExactLiterals({ longNumbers }: Pick<MarkedJson, "longNumbers">): void {
    if (!longNumbers) return;
    this.#exactLiteralCount += longNumbers.count;
    if (this.#exactLiteralCount <= MAX_LONG_NUMBER_COUNT) this.#exactLiterals += `${longNumbers.list},`;
  }

  parse(text: string): unknown {
    return this.parseMarkedJson(markNumbers(text));
  }

  stringify(root: unknown, replacer?: Replacer, space?: string | number): string {
    if (this.#isEmpty) return stringifyExact(root, replacer, space);
    const registry = this;
    function restoreMember(this: unknown, key: string, member: unknown): unknown {
      const value = typeof replacer === "function" ? replacer.call(this, key, member) : member;
      return typeof value === "number" ? registry.restoreLiteral(value, { parent: this as object, key }) : value;
    }
    if (!Array.isArray(replacer)) return stringifyExact(root, restoreMember, space);
    const text = stringifyExact(root, restoreMember);
    return text && stringifyExact(parseVerbatim(text), replacer, space);
  }

  /** Returns the literal that `value` was parsed from, or `value` itself if JavaScript prints it unchanged. */
  restoreLiteral(value: number, { parent, key }: JsonPosition): NumberLiteral | number {
    if (this.#isEmpty) return value;
    const source: SourceReference = this.#sources.get(parent) ?? parent;
    const original = source[DIGITS_KEY]?.()[source[DIGITS_INDEX_KEY] as number];
    // The items of an array whose length has changed may have moved.
    const member = Array.isArray(parent) && original?.length !== parent.length ? undefined : original?.[key];
    if (member === value) return value;
    if (member instanceof NumberLiteral && Object.is(Number(member.digits), value)) return member;

    const [literal, collision] = this.#literalsByValue.get(getLookupKey(value, parent, key)) ?? [];
    if (literal === undefined) return value;
    if (collision !== undefined || this.#canMatchExactLiteral(value)) {
      throw new AmbiguousNumber(value, [literal, collision ?? String(value)]);
    }
    return new NumberLiteral(literal);
  }

  #canMatchExactLiteral(value: number): boolean {
    if (!LONG_NUMBER.test(String(value))) return false;
    return this.#exactLiteralCount > MAX_LONG_NUMBER_COUNT || this.#exactLiterals.includes(`,${value},`);
  }

  #addRoundedLiteral(literal: string, container: UnknownRecord, key: string): void {
    const value = parseMarkedLiteral(literal);
    // A literal that underflows to 0 must not capture every 0 that the program sends.
    if (typeof value !== "number" || value === 0 || !isLossyLiteral(literal)) return;
    const literals = this.#literalsByValue.getOrInsert(getLookupKey(value, container, key), [literal]);
    const [first = literal] = literals;
    if (literals.length === 1 && getSignificantDigits(first) !== getSignificantDigits(literal)) literals.push(literal);
    if (!this.#isSandboxed && this.#literalsByValue.size > MAX_ROUNDED_VALUES) {
      this.#literalsByValue.delete(this.#literalsByValue.keys().next().value as string);
    }
  }
}

/** Each isolate has its own copy of this module, so in a sandbox the registry belongs to one program. */
export const numberLiteralRegistry = new NumberLiteralRegistry();
