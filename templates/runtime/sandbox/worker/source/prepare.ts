// Determines a program's entry point, and rejects a program in which it is ambiguous.

import type { AnyNode, ExportDefaultDeclaration, ExpressionStatement, Function as FunctionNode, Program } from "acorn";
import { findNodeAt, recursive, simple } from "acorn-walk";
import type { CatalogView } from "../../../core/catalog/catalog.ts";
import { ERROR_TRACKER_VARIABLE } from "../../protocol/services.ts";
import { ProgramError } from "./errors.ts";
import { applySourceEdits, createErrorTrackingEdits, createInsertion, type SourceEdit } from "./instrument.ts";
import { type ParsedProgram, parseProgram } from "./parse.ts";
import { validateProgram } from "./validate.ts";

/** The edits that turn a program's statements into a function body that returns its result. */
interface EntryPoint {
  /** At equal positions, `leadingEdits` precede all other edits, and `trailingEdits` follow them. */
  leadingEdits: SourceEdit[];
  trailingEdits: SourceEdit[];
  returnStatement: string;
}

type FunctionsByName = Map<string, FunctionNode>;

const PROGRAM_GLOBALS = new Set(["api", "spec", "find", "describe", "paginate", "saved", "recipes"]);

function isFunctionNode(node: AnyNode | null | undefined): node is AnyNode & FunctionNode {
  return node?.type.includes("Function") ?? false;
}

/** `async (api) => …` and `async ({ api }) => …` receive the globals that they name. */
function formatEntryArgument(parameter: AnyNode): string {
  if (parameter.type === "ObjectPattern") return "globalThis";
  const isGlobal = parameter.type === "Identifier" && PROGRAM_GLOBALS.has(parameter.name);
  return isGlobal ? `globalThis.${parameter.name}` : "undefined";
}

/** Returns the argument list that calls `node`, or "" if it is not statically known to be a function. */
function formatCallSuffix(node: AnyNode, functions: FunctionsByName): string {
  const target = node.type === "Identifier" ? (functions.get(node.name) as AnyNode | undefined) : node;
  return isFunctionNode(target) ? `(${target.params.map(formatEntryArgument).join(", ")})` : "";
}

function listDeclaredFunctions(statement: AnyNode): [string, FunctionNode][] {
  if (statement.type === "FunctionDeclaration" && statement.id) return [[statement.id.name, statement]];
  if (statement.type !== "VariableDeclaration") return [];
  return statement.declarations.flatMap(({ id, init }) =>
    id.type === "Identifier" && isFunctionNode(init) ? [[id.name, init]] : [],
  );
}

function hasTopLevelNode(statement: AnyNode, type: "ReturnStatement" | "AwaitExpression"): boolean {
  let found = false;
  const onMatch = (): void => {
    found = true;
  };
  recursive(statement, undefined, { Function: () => {}, [type]: onMatch });
  return found;
}

function usesGlobalOrAsyncFunction(statement: AnyNode, functions: FunctionsByName): boolean {
  const isMatch = (type: string, node: AnyNode): boolean =>
    type === "Identifier" && "name" in node && (PROGRAM_GLOBALS.has(node.name) || !!functions.get(node.name)?.async);
  return findNodeAt(statement, undefined, undefined, isMatch) !== undefined;
}

function throwAmbiguousEntryPoint(message: string, node: AnyNode | FunctionNode | undefined): never {
  const hint = "Write one async arrow function, with any helpers inside it. Nothing was run.";
  throw new ProgramError("SyntaxError", `${message} ${hint}`, node?.loc?.start.line);
}

/** Returns the name of the entry function, among the declared functions that no other code references. */
function findUncalledFunction({ tree }: ParsedProgram, functions: FunctionsByName): string | undefined {
  const uncalled = new Map(functions);
  simple(tree, {
    Identifier: ({ name, start }) => {
      const declaration = functions.get(name);
      if (declaration && (start < declaration.start || start >= declaration.end)) uncalled.delete(name);
    },
  });
  if (uncalled.has("main")) return "main";
  const needsNoArguments = ({ params }: FunctionNode): boolean =>
    params.every((parameter) => parameter.type !== "Identifier" || PROGRAM_GLOBALS.has(parameter.name));
  const runnable = [...uncalled].filter(([, node]) => needsNoArguments(node));
  const names = (runnable.length > 0 ? runnable : [...uncalled]).map(([name]) => name);
  if (names.length <= 1) return names[0];
  const message = `It is not clear which to run of ${names.slice(0, 5).join(", ")}.`;
  return throwAmbiguousEntryPoint(message, functions.get(names[0] as string));
}

function findEntryPoint(parsed: ParsedProgram): EntryPoint {
  const { source, tree } = parsed;
  const entry: EntryPoint = { leadingEdits: [], trailingEdits: [], returnStatement: "" };
  const replaceRange = (start: number, end: number, text: string): void => {
    entry.leadingEdits.push({ start, end, text: text + source.slice(start, end).replace(/[^\n]/g, "") });
  };

  const statements: AnyNode[] = [];
  let exported: ExportDefaultDeclaration | undefined;
  for (const node of tree.body) {
    if (node.type === "ExportDefaultDeclaration") exported = node;
    else if (node.type === "ExportNamedDeclaration") {
      replaceRange(node.start, node.declaration?.start ?? node.end, "");
      if (node.declaration) statements.push(node.declaration);
    } else if (node.type !== "EmptyStatement") statements.push(node);
  }
  const functions = new Map(statements.flatMap(listDeclaredFunctions));
  const expressions = statements.filter((node) => node.type === "ExpressionStatement");
  const hasReturn = statements.some((node) => hasTopLevelNode(node, "ReturnStatement"));

  const createReturn = (name: string, value: AnyNode): EntryPoint => ({
    ...entry,
    returnStatement: `return ${name}${formatCallSuffix(value, functions)}`,
  });
  /** A function is called after the last statement, so that it can use later declarations. */
  const createExpressionReturn = ({ start, end, expression }: ExpressionStatement): EntryPoint => {
    entry.leadingEdits.push(createInsertion(start, ";const $result = ("));
    entry.trailingEdits.push(createInsertion(source[end - 1] === ";" ? end - 1 : end, ");"));
    return createReturn("$result", expression);
  };

  // A function expression that is a statement by itself must be the entry point.
  const [standalone, secondStandalone] = expressions.filter(({ expression }) => isFunctionNode(expression));
  if (standalone && (secondStandalone || exported || hasReturn))
    throwAmbiguousEntryPoint("It is not clear whether to run this function.", secondStandalone ?? standalone);
  if (standalone) return createExpressionReturn(standalone);

  if (exported) {
    const keywords = /^export\s+default/.exec(source.slice(exported.start))?.[0] ?? "";
    replaceRange(exported.start, exported.start + keywords.length, "const $default =");
    entry.trailingEdits.push(createInsertion(exported.end, ";"));
    return createReturn("$default", exported.declaration as AnyNode);
  }

  const last = statements.findLast((node) => listDeclaredFunctions(node).length === 0);
  const lastExpression = last?.type === "ExpressionStatement" ? last : undefined;
  const isScript =
    hasReturn ||
    statements.some((node) => hasTopLevelNode(node, "AwaitExpression")) ||
    (lastExpression && (last === statements.at(-1) || usesGlobalOrAsyncFunction(lastExpression, functions)));
  const uncalled = isScript ? undefined : findUncalledFunction(parsed, functions);
  if (uncalled) return createReturn(uncalled, functions.get(uncalled) as AnyNode);
  return lastExpression ? createExpressionReturn(lastExpression) : entry;
}

/** Converts `code` to the source of one async function with the same line numbers, or throws a `ProgramError`. */
export function prepareSource(
  code: string,
  hasApi: boolean,
  catalog: CatalogView,
  stripTypes: (code: string) => string,
): { source: string; tree: Program; warnings: string[] } {
  const parsed = parseProgram(code, stripTypes);
  const warnings = validateProgram(parsed.tree, catalog, hasApi);
  const { leadingEdits, trailingEdits, returnStatement } = findEntryPoint(parsed);
  const { openings, closings } = createErrorTrackingEdits(parsed);
  const body = applySourceEdits(parsed.source, [...leadingEdits, ...openings, ...closings, ...trailingEdits]);
  const source = `(async (${ERROR_TRACKER_VARIABLE}) => {${body}\n;${returnStatement}})`;
  return { source, tree: parsed.tree, warnings };
}
