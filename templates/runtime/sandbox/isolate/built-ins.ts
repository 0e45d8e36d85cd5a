import { callService } from "./host-bridge.ts";

export function defineGlobals(values: object): void {
  for (const [name, value] of Object.entries(values)) {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
}

/** Defers `load` until a program first reads one of `names`. */
export function defineLazyGlobals(names: string[], load: () => Record<string, unknown>): void {
  let values: Record<string, unknown> | undefined;
  for (const name of names) {
    const set = (value: unknown): void => defineGlobals({ [name]: value });
    const get = (): unknown => {
      values ??= load();
      set(values[name]);
      return values[name];
    };
    Object.defineProperty(globalThis, name, { get, set, configurable: true });
  }
}

/**
 * QuickJS has no Intl: its locale methods silently ignore their arguments and compare by code point. The patched
 * methods reject locale arguments, and delegate other calls to the host's V8.
 */
export function patchLocaleMethods(): void {
  const patchMethod = (prototype: object, typeName: string, method: string, operandCount = 0): void => {
    const value = function (this: object, ...args: unknown[]): unknown {
      if (args.slice(operandCount).some((arg) => arg !== undefined)) {
        throw new Error(`${method} takes no locale or options in this sandbox. Format or compare the value by hand.`);
      }
      const operand = operandCount > 0 ? [String(args[0])] : [];
      return callService("callLocaleMethod", typeName, method, String(this.valueOf()), ...operand);
    };
    Object.defineProperty(prototype, method, { value, writable: true, configurable: true });
  };
  for (const part of ["", "Date", "Time"]) patchMethod(Date.prototype, "date", `toLocale${part}String`);
  for (const letterCase of ["Lower", "Upper"]) patchMethod(String.prototype, "string", `toLocale${letterCase}Case`);
  patchMethod(String.prototype, "string", "localeCompare", 1);
  patchMethod(Number.prototype, "number", "toLocaleString");
  patchMethod(BigInt.prototype, "bigint", "toLocaleString");
}

/** Creates a deterministic `Math.random` from a `seed` of 32 hex digits, using Doty-Humphrey's sfc32 generator. */
export function createSeededRandom(seed: string): () => number {
  let [a = 0, b = 0, c = 0, counter = 0] = (seed.match(/.{8}/g) ?? []).map((word) => Number.parseInt(word, 16) | 0);

  function generateUint32(): number {
    const bits = (a + b + counter) | 0;
    counter = (counter + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + bits) | 0;
    return bits >>> 0;
  }

  // A double has 53 significand bits: 21 from one word and 32 from the next.
  return () => ((generateUint32() >>> 11) * 2 ** 32 + generateUint32()) / 2 ** 53;
}
