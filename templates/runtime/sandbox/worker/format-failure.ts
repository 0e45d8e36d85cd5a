// Formats a program's error for the model.

import { truncateText } from "../../core/utils/text.ts";
import { PROGRAM_FILENAME } from "./engines/engine.ts";
import type { LinkedRecipeFile } from "./recipes.ts";
import { UNAVAILABLE_GLOBAL_HINTS } from "./source/errors.ts";

export const OUT_OF_MEMORY_PATTERN =
  /out of memory|memory limit|allocation failed|invalid (string|(typed )?array( buffer)?) length|string too long|bigint.* too (large|big)|maximum .*size exceeded/i;
const STACK_OVERFLOW_PATTERN = /call stack size|stack overflow/i;
const MAX_QUOTED_LINE_LENGTH = 160;

export function getFailureHint(name: string, message: string, memoryLimit: string): string | undefined {
  const globalName = name === "ReferenceError" ? /^'?(\w+)'? is not defined/.exec(message)?.[1] : undefined;
  if (globalName === "WebAssembly" || globalName === "SharedArrayBuffer")
    return `It is disabled, as it bypasses ${memoryLimit}.`;
  if (globalName && Object.hasOwn(UNAVAILABLE_GLOBAL_HINTS, globalName))
    return UNAVAILABLE_GLOBAL_HINTS[globalName as keyof typeof UNAVAILABLE_GLOBAL_HINTS];
  if (name !== "RangeError" && name !== "InternalError") return undefined;
  if (STACK_OVERFLOW_PATTERN.test(message)) return "The program exceeded the limit on the depth of calls: use a loop.";
  return OUT_OF_MEMORY_PATTERN.test(message) ? `The value exceeds ${memoryLimit}.` : undefined;
}

export function findProgramLineNumber(stack: string): number | undefined {
  const line = new RegExp(`^\\s+at (?:.*[( ])?${PROGRAM_FILENAME}:(\\d+)`, "m").exec(stack)?.[1];
  return line === undefined ? undefined : Number(line);
}

/** Quotes `line` of the linked script, which belongs to `code` or to one of `recipes`. */
export function formatFailureLocation(line: number, code: string, recipes: LinkedRecipeFile[]): string | undefined {
  const recipe = recipes.findLast(({ firstLine }) => firstLine <= line);
  const lineNumber = recipe ? line - recipe.firstLine + 1 : line;
  const lineText = (recipe?.text ?? code).split(/\r\n?|\n/)[lineNumber - 1]?.trim();
  const file = recipe ? `${recipe.path}, ` : "";
  return lineText && `At ${file}line ${lineNumber}: ${truncateText(lineText, MAX_QUOTED_LINE_LENGTH)}`;
}
