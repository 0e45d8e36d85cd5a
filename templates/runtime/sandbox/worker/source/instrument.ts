// Instruments a program so that it reports thrown and caught errors to an `ErrorTracker`.

import type { AnyNode, BlockStatement, Function as FunctionNode } from "acorn";
import { simple } from "acorn-walk";
import { ERROR_TRACKER_VARIABLE, type ErrorTracker } from "../../protocol/services.ts";
import type { ParsedProgram } from "./parse.ts";

/** Replaces a range of a program's source. No edit adds or removes a line break, so errors keep their line numbers. */
export interface SourceEdit {
  start: number;
  end: number;
  text: string;
}

export function createInsertion(position: number, text: string): SourceEdit {
  return { start: position, end: position, text };
}

/** Applies non-overlapping `edits`. Insertions at the same position retain their order. */
export function applySourceEdits(source: string, edits: SourceEdit[]): string {
  let edited = "";
  let copied = 0;
  for (const { start, end, text } of edits.toSorted((a, b) => a.start - b.start)) {
    edited += source.slice(copied, start) + text;
    copied = Math.max(copied, end);
  }
  return edited + source.slice(copied);
}

interface WrapperEdits {
  openings: SourceEdit[];
  closings: SourceEdit[];
}

/** Returns the offset after the block's opening brace and its directives, such as "use strict". */
function findFirstStatementOffset(block: BlockStatement): number {
  const directives = block.body.filter((statement) => "directive" in statement);
  return directives.at(-1)?.end ?? block.start + 1;
}

export function createErrorTrackingEdits({ source, tree }: ParsedProgram): WrapperEdits {
  const wrappers: WrapperEdits = { openings: [], closings: [] };
  // The walk is post-order, which is the order in which wrappers close.
  const wrapRange = (start: number, opening: string, end: number, closing: string): void => {
    wrappers.openings.push(createInsertion(start, opening));
    wrappers.closings.push(createInsertion(end, closing));
  };
  const formatRethrow = (method: keyof ErrorTracker): string =>
    `} catch ($error) { throw ${ERROR_TRACKER_VARIABLE}.${method}($error) }`;
  const wrapBlock = (block: BlockStatement, method: keyof ErrorTracker): void =>
    wrapRange(findFirstStatementOffset(block), ";try {", block.end - 1, formatRethrow(method));

  simple(tree, {
    Function: ({ async, body, end }: FunctionNode) => {
      if (!async) return;
      if (body.type === "BlockStatement") return wrapBlock(body, "markUnhandled");
      const arrowEnd = source.lastIndexOf("=>", body.start) + 2;
      wrapRange(arrowEnd, "{ try { return (", end, `) ${formatRethrow("markUnhandled")} }`);
    },
    TryStatement: ({ block, handler }) => {
      if (handler) wrapBlock(block, "markHandled");
    },
    NewExpression: ({ callee, start, end }: AnyNode & { callee: AnyNode }) => {
      if (callee.type === "Identifier" && callee.name === "Promise")
        wrapRange(start, `${ERROR_TRACKER_VARIABLE}.trackPromise(`, end, ")");
    },
  });
  wrappers.openings.reverse();
  return wrappers;
}
