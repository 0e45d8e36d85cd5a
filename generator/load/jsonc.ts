// jsonc-parser reports line numbers but is slower than `JSON.parse`, so it is used only for errors and comments.
import { printParseErrorCode, stripComments, visit } from "jsonc-parser";
import { InputError } from "../shared/errors.ts";
import { createSpecDepthError, MAX_SPEC_DEPTH } from "./limits.ts";

/** Removes comments and trailing commas. Any other syntax error is thrown with its line and column. */
export function toStrictJson(text: string, label: string): string {
  const json = stripComments(text, " ");
  let depth = 0;
  let lastComma = -1;
  const trailing: number[] = [];
  const onBegin = (): void => {
    if (++depth > MAX_SPEC_DEPTH) throw createSpecDepthError(label);
  };
  const onEnd = (offset: number): void => {
    depth--;
    if (lastComma >= 0 && json.slice(lastComma + 1, offset).trim() === "") trailing.push(lastComma);
    lastComma = -1;
  };
  const onError = (code: number, offset: number, _length: number, line: number, column: number): never => {
    const cause = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
    const reason = offset < json.length ? cause.toLowerCase() : "unexpected end of input";
    throw new InputError(`${label} is not valid JSON: ${reason} at line ${line + 1}, column ${column + 1}.`);
  };
  const onSeparator = (character: string, offset: number): void => {
    lastComma = character === "," ? offset : -1;
  };
  const handlers = { onObjectBegin: onBegin, onArrayBegin: onBegin, onObjectEnd: onEnd, onArrayEnd: onEnd };
  visit(json, { ...handlers, onSeparator, onError }, { allowTrailingComma: true });
  const starts = [0, ...trailing.map((offset) => offset + 1)];
  return starts.map((start, index) => json.slice(start, trailing[index])).join("");
}

/** Returns a message with the line of the first key that satisfies `isTracked` and occurs twice in one object. */
export function findDuplicateKey(text: string, label: string, isTracked: (key: string) => boolean): string | undefined {
  const keyStack: Set<string>[] = [];
  let message: string | undefined;
  visit(text, {
    onObjectBegin: () => void keyStack.push(new Set()),
    onObjectEnd: () => void keyStack.pop(),
    onObjectProperty: (key, _offset, _length, line) => {
      if (keyStack.at(-1)?.has(key)) message ??= `${label} repeats the key ${JSON.stringify(key)} at line ${line + 1}.`;
      if (isTracked(key)) keyStack.at(-1)?.add(key);
    },
  });
  return message;
}
