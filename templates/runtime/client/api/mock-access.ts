// In a dry run a write resolves to a mock response. A program that reads a mock field may branch differently in a real
// run, so each such read is reported.
import { MOCK_ACCESS_NOTE_PREFIX } from "../../core/calls.ts";
import { isRecord } from "../../core/utils/records.ts";

/** `await` and value printing read these properties of any object. */
const PROBED_PROPERTIES = ["then", "constructor"];

/** `trustedPaths` lists the fields, such as `owner.login`, whose values are real or only identify the new record. */
export function trackMockAccess<Value>(
  value: Value,
  trustedPaths: string[],
  operation: string,
  addNote: (text: string) => void,
  prefix = "",
): Value {
  if (typeof value !== "object" || value === null) return value;
  return new Proxy(value, {
    get(target, key) {
      const field = Reflect.get(target, key);
      // Returning or logging a mock response does not affect control flow.
      if (key === "toJSON") return () => target;
      if (typeof key === "symbol" || PROBED_PROPERTIES.includes(key) || trustedPaths.includes(prefix + key))
        return field;
      if (isRecord(field)) return trackMockAccess(field, trustedPaths, operation, addNote, `${prefix}${key}.`);
      addNote(`${MOCK_ACCESS_NOTE_PREFIX} api.${operation}: ${prefix}${key}`);
      return field;
    },
  });
}
