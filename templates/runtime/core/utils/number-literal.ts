/** The source text of a JSON number, which JavaScript may round (`99999999999999.99`) or reformat (`1.0`). */
export class NumberLiteral {
  /** Lets `stringifyExact` detect that `JSON.stringify` encountered a literal. */
  static toJsonCallCount = 0;
  readonly digits: string;

  constructor(digits: string) {
    this.digits = digits;
  }

  toString(): string {
    return this.digits;
  }

  toJSON(): NumberLiteral {
    NumberLiteral.toJsonCallCount++;
    return this;
  }
}

/** Matches a literal that may exceed the 15 significant digits that a double always preserves. */
export const LONG_NUMBER = /\d[\d.]{15}/;
export const MAX_LONG_NUMBER_COUNT = 100_000;

/** Returns `15` for `-0.01500e3`: the digits without sign, point, exponent, and leading or trailing zeros. */
export function getSignificantDigits(literal: string): string {
  const digits = literal.replace(/[eE].*|[-.]/g, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return digits.slice(0, end).replace(/^0+/, "");
}

/** Returns whether conversion to a number changes the value of `literal`, and not only its notation. */
export function isLossyLiteral(literal: string): boolean {
  // A double preserves 15 digits, unless an exponent takes it out of range.
  if (literal.length <= 15 && !/e/i.test(literal)) return false;
  return getSignificantDigits(literal) !== getSignificantDigits(String(Number(literal)));
}

/**
 * In a sandbox, an object refers to its source text under this key, which `{ ...object }` copies and JSON ignores.
 * The symbol is registered because each isolate bundle has its own copy of this module.
 */
export const DIGITS_KEY: unique symbol = Symbol.for("codemode.digits");
export const DIGITS_INDEX_KEY: unique symbol = Symbol.for("codemode.digitsIndex");
