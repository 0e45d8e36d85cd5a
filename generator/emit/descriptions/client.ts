// The typed client in a tool description, in its full and summary forms.

import { groupMethodNames } from "../../../templates/runtime/core/catalog/catalog.ts";
import type { Operation, Parameter } from "../../../templates/runtime/core/catalog/operation.ts";
import { UNNAMED_API, unqualifyName } from "../../../templates/runtime/core/catalog/qualified-names.ts";
import {
  addMethod,
  buildShortMethodDoc,
  printDeclarations,
  printMethods,
} from "../../../templates/runtime/core/types/client.ts";
import type { TypeBuilder } from "../../../templates/runtime/core/types/from-schema.ts";
import { buildCallType } from "../../../templates/runtime/core/types/method-types.ts";
import { type OutlinePass, TypeOutline } from "../../../templates/runtime/core/types/outline.ts";
import { COMPACT_LAYOUT, createCompactLayout, printType } from "../../../templates/runtime/core/types/print.ts";
import { escapeComment, summarizeText } from "../../../templates/runtime/core/types/text.ts";
import { truncateArgumentsType, truncateResultType } from "../../../templates/runtime/core/types/truncate.ts";
import type { TypeField } from "../../../templates/runtime/core/types/type-node.ts";
import { estimateMaxTokens } from "../../../templates/runtime/core/utils/tokens.ts";
import { compareText } from "../../load/spec-node.ts";
import type { DescribedApi } from "./described-api.ts";
import { REQUEST_METHOD } from "./globals.ts";
import { sortByPriority } from "./priority.ts";

const MIN_COMMON_HEADER_RATIO = 0.8;
/** Below this count, repeating a header is shorter than the comment that explains it. */
const MIN_OPERATION_COUNT = 4;

function isOptionalHeader(parameter: Parameter): boolean {
  return parameter.in === "header" && !parameter.required;
}

/** Removes the optional headers that nearly every operation has, and returns a comment that declares each once. */
export function extractCommonHeaders(input: Operation[], types: TypeBuilder): [Operation[], comments: string[]] {
  const headers = input.flatMap(({ parameters }) => parameters.filter(isOptionalHeader));
  const common = new Set<string>();
  const comments: string[] = [];
  for (const [argument, group] of Map.groupBy(headers, (header) => header.argument)) {
    if (group.length < Math.max(MIN_OPERATION_COUNT, input.length * MIN_COMMON_HEADER_RATIO)) continue;
    common.add(argument);
    const header = group[0] as Parameter;
    const { args } = buildCallType({ ...(input[0] as Operation), parameters: [header], body: undefined }, types);
    const type = printType(truncateArgumentsType(args, types, common));
    const methods = group.length === input.length ? "Every method" : "Nearly every method";
    const summary = summarizeText(header.description ?? "", 100);
    comments.push(escapeComment(`// ${methods} also takes ${type} ${summary}`).trimEnd());
  }
  const isRetained = (parameter: Parameter): boolean => !isOptionalHeader(parameter) || !common.has(parameter.argument);
  return [input.map((operation) => ({ ...operation, parameters: operation.parameters.filter(isRetained) })), comments];
}

const LAYOUT_WITH_OPTIONS = createCompactLayout("options?: Options");
/** An upper bound on the characters that `TypeOutline.size` does not count. */
export const CLIENT_OVERHEAD_LENGTH = 400;
/** A lower bound per method, used to skip APIs that cannot fit. */
const MIN_METHOD_LENGTH = 60;
const MAX_GROUP_LINE_LENGTH = 600;
/** Limits the candidates, so that a short but low-priority method does not use up the remaining budget. */
const MAX_CANDIDATE_COUNT = 10;
/** The fraction of a summary's budget for methods. Group names use the remainder. */
const METHODS_BUDGET_RATIO = 0.9;

/** A model needs these parts in order to call the methods without looking anything up. */
const REQUIRED_PASSES: Pick<OutlinePass, "side" | "depth">[] = [
  { side: "call", depth: 0 },
  { side: "args", depth: Infinity },
  { side: "result", depth: 0 },
];

export interface ClientDeclaration {
  outline: TypeOutline;
  members: string[];
}

export function printClient({ outline, members }: ClientDeclaration): string {
  const api = ["declare const api: {", REQUEST_METHOD, ...members, "};"].join("\n");
  return [api, ...printDeclarations([outline], api)].join("\n");
}

/** Returns a comment that counts the omitted methods, and names as many of their groups as fit. */
export function formatOmittedMethods(
  { api, central }: DescribedApi,
  displayed: Operation[],
  isWithinBudget: (line: string) => boolean,
): string[] {
  const omitted = [...new Set(central).difference(new Set(displayed))];
  if (omitted.length === 0) return [];
  const groups = [...groupMethodNames(omitted.map(({ name }) => unqualifyName(api, name))).keys()].filter(Boolean);
  const prefix = `// ${omitted.length} ${api !== UNNAMED_API && displayed.length === 0 ? "" : "more "}methods`;

  function formatLine(count: number): string {
    if (groups.length === 0) return prefix;
    if (count === 0) return `${prefix} in ${groups.length} groups`;
    const line = `${prefix} in ${groups.slice(0, count).join(" ")}`;
    return count === groups.length ? line : `${line} and ${groups.length - count} more groups`;
  }

  let count = 0;
  while (count < groups.length && isWithinBudget(formatLine(count + 1))) count++;
  return [formatLine(count)];
}

/** Declares the `embedded` methods, or all if they fit in `budget` characters, with as much detail as fits. */
export function buildFullClient(described: DescribedApi, budget: number): ClientDeclaration | undefined {
  const { api, central, embedded, types } = described;
  if (!embedded && central.length * MIN_METHOD_LENGTH > budget) return undefined;
  const selected = central.filter((operation) => embedded?.has(operation) ?? true);
  selected.sort((a, b) => compareText(a.name, b.name));
  const footer = formatOmittedMethods(described, selected, (line) => line.length < MAX_GROUP_LINE_LENGTH);
  const [operations, comments] = extractCommonHeaders(selected, types);
  const outline = new TypeOutline(types, (text) => text.length, LAYOUT_WITH_OPTIONS);
  const methods = operations.map((operation) =>
    addMethod(outline, operation, buildCallType(operation, types), buildShortMethodDoc(operation)),
  );
  const limit = budget - CLIENT_OVERHEAD_LENGTH - [...comments, ...footer].join().length;
  for (const { side, depth } of REQUIRED_PASSES) {
    outline.expandTypes({ side, depth, limit: embedded ? Infinity : limit });
    if (!outline.isExpanded(side, depth)) return undefined;
  }
  const midpoint = (outline.size + limit) / 2;
  outline.documentFields({ side: "args", depth: Infinity, limit: midpoint }, { length: 100, informativeOnly: true });
  outline.documentUnits(limit);
  outline.documentFields({ side: "result", depth: 0, limit }, { length: 100, informativeOnly: true });
  outline.expandTypes({ side: "result", depth: Infinity, limit });
  outline.documentUnits(limit);
  outline.documentFields({ side: "args", depth: Infinity, limit }, { length: 300 });
  outline.documentFields({ side: "result", depth: Infinity, limit }, { length: 300 });
  const localMethods = methods.map((method) => ({ ...method, name: unqualifyName(api, method.name) }));
  return { outline, members: [...comments, ...printMethods(localMethods, LAYOUT_WITH_OPTIONS), ...footer] };
}

/** Declares the highest-priority methods that fit in both limits, followed by the names of the other groups. */
export function buildClientSummary(described: DescribedApi, maxLength: number, maxTokens: number): string {
  const { central, types } = described;
  function printSummary(displayed: Operation[], footer: string[]): string {
    const outline = new TypeOutline(types, (text) => text.length);
    const methods = displayed.map((operation): TypeField => {
      const call = buildCallType(operation, types);
      const truncated = truncateResultType(call.result, types, operation.pagination?.items);
      const location = { path: `${operation.name}.result`, side: "result", depth: 0 } as const;
      const result = outline.addType(truncated, location, "collapseIfLarge");
      return { name: operation.name, type: { ...call, args: truncateArgumentsType(call.args, types), result } };
    });
    return printClient({ outline, members: [...printMethods(methods, COMPACT_LAYOUT), ...footer] });
  }
  function isWithinBudget(displayed: Operation[], footer: string[], ratio = 1): boolean {
    const text = printSummary(displayed, footer);
    return text.length <= maxLength * ratio && estimateMaxTokens(text) <= maxTokens * ratio;
  }

  const displayed: Operation[] = [];
  for (const operation of sortByPriority(central, types.lookup).slice(0, MAX_CANDIDATE_COUNT)) {
    if (isWithinBudget([...displayed, operation], [], METHODS_BUDGET_RATIO)) displayed.push(operation);
  }
  const footer = formatOmittedMethods(described, displayed, (line) => isWithinBudget(displayed, [line]));
  return printSummary(displayed, footer);
}
