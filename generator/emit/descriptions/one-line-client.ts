// The medium form of the typed client: one line per method.

import { groupMethodNames, splitOperationName } from "../../../templates/runtime/core/catalog/catalog.ts";
import type { Operation } from "../../../templates/runtime/core/catalog/operation.ts";
import { unqualifyName } from "../../../templates/runtime/core/catalog/qualified-names.ts";
import { formatHitSignature } from "../../../templates/runtime/core/search/signature.ts";
import { buildShortMethodDoc } from "../../../templates/runtime/core/types/client.ts";
import type { TypeBuilder } from "../../../templates/runtime/core/types/from-schema.ts";
import { buildCallType } from "../../../templates/runtime/core/types/method-types.ts";
import { TypeOutline } from "../../../templates/runtime/core/types/outline.ts";
import { formatDocLine, ONE_LINE_LAYOUT, printField, printType } from "../../../templates/runtime/core/types/print.ts";
import { escapeComment, formatPropertyKey } from "../../../templates/runtime/core/types/text.ts";
import { truncateArgumentsType } from "../../../templates/runtime/core/types/truncate.ts";
import type { MethodTypeNode, TypeNode } from "../../../templates/runtime/core/types/type-node.ts";
import { compareText } from "../../load/spec-node.ts";
import { CLIENT_OVERHEAD_LENGTH, type ClientDeclaration, extractCommonHeaders } from "./client.ts";
import type { DescribedApi } from "./described-api.ts";
import { sortByPriority } from "./priority.ts";

/** A lower bound per line, used to skip APIs that cannot fit. */
export const MIN_METHOD_LINE_LENGTH = 30;
/** Optional arguments that exceed this many characters are omitted, and available through `describe`. */
const MAX_OPTIONAL_ARGUMENTS_LENGTH = 500;
const MAX_RESULT_LENGTH = 800;
/** Above this count, searching costs fewer tokens than a list that every conversation pays for. */
const MAX_SHORT_SIGNATURE_COUNT = 160;

interface MethodLine {
  operation: Operation;
  call: MethodTypeNode;
  args: TypeNode;
  result: TypeNode;
  comment: string;
}

function printLine({ operation, call, args, result, comment }: MethodLine): string {
  const { method: name } = splitOperationName(operation.name);
  const code = printField({ name, type: { ...call, args, result } }, ONE_LINE_LAYOUT);
  return comment ? `${code}; // ${comment}` : `${code};`;
}

function printLines(api: string, lines: MethodLine[]): string[] {
  const sorted = lines.toSorted((a, b) => compareText(a.operation.name, b.operation.name));
  const groups = Map.groupBy(sorted, ({ operation }) => splitOperationName(unqualifyName(api, operation.name)).group);
  return [...groups].flatMap(([group, methods]) =>
    group ? [`${formatPropertyKey(group)}: {`, ...methods.map(printLine), "};"] : methods.map(printLine),
  );
}

/** Adds each method's pagination note, and its summary if that is more informative than its name. */
function addComments(lines: MethodLine[], outline: TypeOutline, limit: number): void {
  for (const line of lines) {
    // The "writes" note is omitted, because the method's name nearly always implies it.
    const doc = buildShortMethodDoc({ ...line.operation, writes: false });
    const comment = doc ? formatDocLine(doc) : "";
    const added = comment && ` // ${comment}`;
    if (outline.size + added.length > limit) continue;
    outline.size += added.length;
    line.comment = comment;
  }
}

function addOptionalArguments(lines: MethodLine[], outline: TypeOutline, types: TypeBuilder, limit: number): void {
  for (const line of lines) {
    if (line.call.argsMode === "none") continue;
    const { name, summary } = line.operation;
    const location = { path: `${name}.args`, side: "args", depth: 0, context: `${name} ${summary}` } as const;
    const trialOutline = new TypeOutline(types, (text) => text.length, ONE_LINE_LAYOUT);
    trialOutline.addType(line.call.args, location);
    const shortLength = printType(line.args, ONE_LINE_LAYOUT).length;
    trialOutline.expandTypes({ side: "args", depth: 0, limit: shortLength + MAX_OPTIONAL_ARGUMENTS_LENGTH });
    if (!trialOutline.isExpanded("args", 0) || outline.size + trialOutline.size - shortLength > limit) continue;
    outline.size -= shortLength;
    line.args = outline.addType(line.call.args, location);
    outline.expandTypes({ side: "args", depth: 0, limit: Infinity });
  }
}

/** Expands top-level result fields in priority order, since the shortest types are seldom the most important. */
function addResults(lines: MethodLine[], outline: TypeOutline, limit: number): void {
  for (const { operation } of lines) {
    const resultLimit = Math.min(limit, outline.size + MAX_RESULT_LENGTH);
    outline.expandTypes({ side: "result", depth: 0, limit: resultLimit, operationName: operation.name });
  }
}

/** The fallback if declarations are too long: lists the methods in comments, in search-hit notation. */
function listShortSignatures(types: TypeBuilder, operations: Operation[]): string[] {
  const lines = ["// An argument with no type is a string, and describe(method) gives what … stands for."];
  const byName = new Map(operations.map((operation) => [operation.name, operation]));
  for (const [group, methods] of groupMethodNames([...byName.keys()].sort(compareText))) {
    lines.push(group ? `// In api.${group}:` : "// In api:");
    for (const method of methods) {
      const operation = byName.get(group ? `${group}.${method}` : method) as Operation;
      lines.push(`// ${method}${escapeComment(formatHitSignature(operation, types, new Set(), 0))}`);
    }
  }
  return lines;
}

/** Declares every method with its required arguments, and spends the rest of `budget` on details in priority order. */
export function buildOneLineClient(described: DescribedApi, budget: number): ClientDeclaration | undefined {
  const { api, central, types } = described;
  if (central.length * MIN_METHOD_LINE_LENGTH > budget) return undefined;
  const [operations, comments] = extractCommonHeaders(sortByPriority(central, types.lookup), types);
  const outline = new TypeOutline(types, (text) => text.length, ONE_LINE_LAYOUT);
  const lines = operations.map((operation): MethodLine => {
    const call = buildCallType(operation, types);
    const { name: operationName, pagination } = operation;
    const location = { path: `${operationName}.result`, side: "result", depth: 0, operationName } as const;
    const result = outline.addType(call.result, { ...location, items: pagination?.items }, "collapseIfLarge");
    return { operation, call, args: truncateArgumentsType(call.args, types), result, comment: "" };
  });
  outline.size = [...comments, ...printLines(api, lines)].join("\n").length;
  const limit = budget - CLIENT_OVERHEAD_LENGTH;
  if (outline.size > limit) {
    if (operations.length > MAX_SHORT_SIGNATURE_COUNT) return undefined;
    const members = [...comments, ...listShortSignatures(types, operations)];
    return members.join("\n").length > limit ? undefined : { outline: new TypeOutline(types, () => 0), members };
  }

  const getLimit = (ratio: number): number => outline.size + (limit - outline.size) * ratio;
  const docOptions = { length: 80, informativeOnly: true };
  addComments(lines, outline, getLimit(0.3));
  addOptionalArguments(lines, outline, types, getLimit(0.55));
  addResults(lines, outline, getLimit(0.8));
  outline.expandTypes({ side: "args", depth: Infinity, limit: getLimit(0.6) });
  outline.documentFields({ side: "args", depth: Infinity, limit: getLimit(0.8) }, docOptions);
  outline.documentFields({ side: "result", depth: Infinity, limit: getLimit(0.5) }, docOptions);
  outline.expandTypes({ side: "result", depth: Infinity, limit });
  return { outline, members: [...comments, ...printLines(api, lines)] };
}
