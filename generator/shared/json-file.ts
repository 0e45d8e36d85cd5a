import { findClosestNames } from "../../templates/runtime/core/utils/closest-names.ts";
import { tryParseJson } from "../../templates/runtime/core/utils/parse-json.ts";
import { isRecord } from "../../templates/runtime/core/utils/records.ts";
import { InputError } from "./errors.ts";

/** Reuses the indentation of `original`, so that rewriting a file produces a minimal diff. */
export function formatJson(value: unknown, original = ""): string {
  const indent = /^[ \t]+(?=")/m.exec(original)?.[0] ?? 2;
  return `${JSON.stringify(value, null, indent)}\n`;
}

export function isValidJson(text: string): boolean {
  return tryParseJson(text) !== undefined;
}

/** Parses a data table, skipping lines that a manual edit or a merge conflict has corrupted. */
export function parseIntactRows<Value>(table = ""): [key: string, value: Value][] {
  const lines = table.split("\n").filter((line) => line.startsWith('["') && isValidJson(line));
  return lines.map((line) => JSON.parse(line));
}

export function parseJsonObject(text: string, source: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new InputError(`${source} is not valid JSON: ${(error as Error).message}`);
  }
  if (!isRecord(value)) throw new InputError(`${source} must contain a JSON object.`);
  return value;
}

/** `schema.properties` must list every allowed key. */
export async function assertMatchesSchema(
  value: object,
  schema: { properties: object },
  source: string,
): Promise<void> {
  const keys = Object.keys(schema.properties);
  const unknownKey = Object.keys(value).find((key) => !keys.includes(key));
  if (unknownKey !== undefined) {
    throw new InputError(
      `${source}: "${unknownKey}" is not known. Did you mean "${findClosestNames(unknownKey, keys, 1)}"?`,
    );
  }
  const { Validator } = await import("@cfworker/json-schema");
  const { errors } = new Validator(schema as object, { defaultDraft: "7" }).validate(value);
  // These keywords only wrap a nested error.
  const cause = errors.find(({ keyword }) => !["properties", "additionalProperties", "items"].includes(keyword));
  if (cause) throw new InputError(`${source}: ${cause.instanceLocation.slice(2) || "top level"}: ${cause.error}`);
}
