import { InputError } from "../shared/errors.ts";
import type { WarningHandler } from "../shared/types.ts";
import { isMarkup, SPEC_URL_HINT } from "./docs-page.ts";
import { createAliasLimitError, createSpecDepthError, MAX_ALIASED_BYTES, MAX_SPEC_DEPTH } from "./limits.ts";
import { type JsonObject, markRawNumbers, parseMarkedNumber, setOwnProperty } from "./raw-scalar.ts";

/** JSON starts with a comment, an object with a quoted key, or an array. YAML may also start with a brace. */
const JSON_START = /^\s*(\/[/*]|\{\s*("|\/[/*])|\[\s*[[{"])/;

/** Paths and common methods. If such a key is duplicated, parsers silently drop all but the last operation. */
const COMMON_METHODS = new Set(["get", "put", "post", "delete", "patch"]);
const isOperationKey = (key: string): boolean => key.startsWith("/") || COMMON_METHODS.has(key);
const JSON_OPERATION_KEYS = /"(\/[^"\\]*|get|put|post|delete|patch)"\s*:/g;
const YAML_OPERATION_KEYS = /^ *["']?(\/\S*|get|put|post|delete|patch)["']?:(?!\S)/gm;

/** Checks the limits, restores marked numbers and returns the number of operation keys, in one pass for speed. */
function inspectValues(root: unknown, text: string, label: string): number {
  // A value costs at most four times its source length, so only aliases can exhaust `budget`.
  let budget = text.length * 4 + MAX_ALIASED_BYTES;
  let operationKeyCount = 0;
  const visitNode = (node: JsonObject, depth: number): void => {
    if (depth > MAX_SPEC_DEPTH) throw createSpecDepthError(label);
    if (budget < 0) throw createAliasLimitError(label);
    const isArray = Array.isArray(node);
    for (const key of Object.keys(node)) {
      const child = node[key];
      budget -= 8;
      if (!isArray) budget -= key.length;
      if (!isArray && isOperationKey(key)) operationKeyCount++;
      if (typeof child === "object" && child !== null) visitNode(child as JsonObject, depth + 1);
      else if (typeof child === "string") {
        budget -= child.length;
        const number = parseMarkedNumber(child);
        if (number !== undefined) setOwnProperty(node, key, number);
      }
    }
  };
  if (typeof root === "object" && root !== null) visitNode(root as JsonObject, 1);
  if (budget < 0) throw createAliasLimitError(label);
  return operationKeyCount;
}

function createDuplicateOperationError(duplicate: string): InputError {
  return new InputError(`${duplicate} Merge the two, or an operation would be lost.`);
}

async function readJson(text: string, label: string): Promise<unknown> {
  let value: unknown;
  try {
    value = JSON.parse(markRawNumbers(text));
  } catch {
    const { toStrictJson } = await import("./jsonc.ts");
    value = JSON.parse(markRawNumbers(toStrictJson(text, label)));
  }
  // `JSON.parse` does not report duplicate keys, but its result then has fewer keys than the text.
  if (inspectValues(value, text, label) < (text.match(JSON_OPERATION_KEYS)?.length ?? 0)) {
    const { findDuplicateKey } = await import("./jsonc.ts");
    const duplicate = findDuplicateKey(text, label, isOperationKey);
    if (duplicate) throw createDuplicateOperationError(duplicate);
  }
  return value;
}

async function readYaml(text: string, label: string, warn: WarningHandler): Promise<unknown> {
  const { parseYaml } = await import("./yaml.ts");
  const { value, duplicate } = parseYaml(text, label);
  const keyCount = inspectValues(value, text, label);
  if (!duplicate) return value;
  if (keyCount < (text.match(YAML_OPERATION_KEYS)?.length ?? 0)) throw createDuplicateOperationError(duplicate);
  warn({ kind: "repeated-key", pointer: "", message: `${duplicate} The last is used.` });
  return value;
}

/** Parses JSON or YAML, detected from `text` and not from the file extension. */
export async function parseSpecText(text: string, label: string, warn: WarningHandler): Promise<unknown> {
  if (isMarkup(text)) throw new InputError(`${label} is an HTML or XML page, possibly a login page. ${SPEC_URL_HINT}`);
  if (/^\s*```/.test(text)) throw new InputError(`${label} starts with a Markdown code fence. Remove both fences.`);
  return JSON_START.test(text) ? readJson(text, label) : readYaml(text, label, warn);
}
