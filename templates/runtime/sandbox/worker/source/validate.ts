// Rejects, before it has side effects, a program that calls an unknown method or contains an imprecise id.

import type { AnyNode, CallExpression, Literal, Program } from "acorn";
import { type AncestorVisitors, ancestor } from "acorn-walk";
import type { CatalogView } from "../../../core/catalog/catalog.ts";
import { explainUnknownMember, getMemberKind } from "../../../core/types/describe/members.ts";
import { ProgramError, UNAVAILABLE_GLOBAL_HINTS } from "./errors.ts";

/** The initializer of a variable that is assigned once, with the destructured key if there is one. */
interface Binding {
  value: AnyNode;
  key?: string;
}

export function getStaticPropertyName(key: AnyNode, computed: boolean): string | undefined {
  if (key.type === "Literal") return String(key.value);
  return key.type === "Identifier" && !computed ? key.name : undefined;
}

function resolveBinding(name: AnyNode, ancestors: AnyNode[]): Binding | undefined {
  const parent = ancestors.at(-2);
  const grandparent = ancestors.at(-3);
  if (parent?.type === "VariableDeclarator") return parent.init ? { value: parent.init } : undefined;
  if (parent?.type !== "ObjectPattern" || grandparent?.type !== "VariableDeclarator" || !grandparent.init) return;
  const property = parent.properties.find((entry) => entry.type === "Property" && entry.value === name);
  const key = property?.type === "Property" ? getStaticPropertyName(property.key, property.computed) : undefined;
  return key === undefined ? undefined : { value: grandparent.init, key };
}

/** Statically resolves expressions to members of `api`. */
class ApiPathResolver {
  /** The binding is undefined if the variable's value is unknown or is assigned twice. */
  readonly #bindings = new Map<string, Binding | undefined>();

  /** Records a declaration or an assignment. `ancestors` ends with `node`. */
  declareVariable(node: AnyNode, ancestors: AnyNode[]): void {
    if (node.type !== "Identifier") return;
    this.#bindings.set(node.name, this.#bindings.has(node.name) ? undefined : resolveBinding(node, ancestors));
  }

  /** Returns the property path from `api` to the value of `node`. */
  resolvePath(node: AnyNode, seen: string[] = []): string[] | undefined {
    if (node.type === "MemberExpression") {
      const key = getStaticPropertyName(node.property, node.computed);
      if (key === undefined) return undefined;
      const path = this.resolvePath(node.object, seen);
      return path && [...path, key];
    }
    if (node.type !== "Identifier" || seen.includes(node.name)) return undefined;
    if (!this.#bindings.has(node.name)) return node.name === "api" ? [] : undefined;
    const binding = this.#bindings.get(node.name);
    const path = binding && this.resolvePath(binding.value, [...seen, node.name]);
    return path && binding.key !== undefined ? [...path, binding.key] : path;
  }
}

const LITERAL_NODE_PATTERN = /^(Literal|Property|ObjectExpression|ArrayExpression)$/;
const ASYNC_FOR_EACH_WARNING =
  "forEach neither awaits an async function nor reports its errors. Use for…of or Promise.all.";

interface ProgramAnalysis {
  paths: ApiPathResolver;
  callees: AnyNode[];
  /** The literals other than property names, which the program may use to test whether a method exists. */
  literalValues: Set<unknown>;
  /** Maps each integer that a double cannot represent to its closest ancestor that is not an object or an array. */
  impreciseLiterals: Map<Literal, AnyNode | undefined>;
  /** Whether the program uses `in`, `Object.keys` or similar. */
  usesReflection: boolean;
  hasAsyncForEach: boolean;
}

function throwProgramError(node: AnyNode, name: string, message: string): never {
  throw new ProgramError(name, `${message} Nothing was run.`, node.loc?.start.line);
}

function throwImportError(node: AnyNode): never {
  throwProgramError(node, "SyntaxError", UNAVAILABLE_GLOBAL_HINTS.import);
}

export function getCalledMethodName({ callee }: CallExpression): string | undefined {
  return callee.type === "MemberExpression" ? getStaticPropertyName(callee.property, callee.computed) : undefined;
}

function isImpreciseIntegerLiteral({ raw = "", value }: Literal): boolean {
  return /^[1-9]\d{15,99}$/.test(raw) && BigInt(raw) !== BigInt(value as number);
}

function analyzeProgram(tree: Program): ProgramAnalysis {
  const analysis: ProgramAnalysis = {
    paths: new ApiPathResolver(),
    callees: [],
    literalValues: new Set(),
    impreciseLiterals: new Map(),
    usesReflection: false,
    hasAsyncForEach: false,
  };
  // acorn-walk visits each declared name as a VariablePattern, which its types omit.
  const visitors: AncestorVisitors<unknown> & { VariablePattern: AncestorVisitors<unknown>["Identifier"] } = {
    ImportDeclaration: throwImportError,
    ImportExpression: throwImportError,
    ExportAllDeclaration: throwImportError,
    VariablePattern: (node, _state, ancestors) => analysis.paths.declareVariable(node, ancestors),
    Literal: (node, _state, ancestors) => {
      if (ancestors.at(-2)?.type !== "MemberExpression") analysis.literalValues.add(node.value);
      if (!isImpreciseIntegerLiteral(node)) return;
      const enclosingNode = ancestors.findLast(({ type }) => !LITERAL_NODE_PATTERN.test(type));
      analysis.impreciseLiterals.set(node, enclosingNode);
    },
    BinaryExpression: ({ operator }) => {
      analysis.usesReflection ||= operator === "in";
    },
    CallExpression: (node) => {
      const { callee } = node;
      const [first] = node.arguments;
      const method = getCalledMethodName(node) ?? "";
      analysis.usesReflection ||= /^(has|hasOwn|hasOwnProperty|keys|ownKeys)$/.test(method);
      analysis.hasAsyncForEach ||= method === "forEach" && first !== undefined && "async" in first && first.async;
      analysis.callees.push(callee);
      if (callee.type === "Identifier" && callee.name === "paginate" && first) analysis.callees.push(first);
    },
  };
  ancestor(tree, visitors);
  return analysis;
}

function assertMethodExists(callee: AnyNode, analysis: ProgramAnalysis, catalog: CatalogView, hasApi: boolean): void {
  const path = analysis.paths.resolvePath(callee);
  if (!path) return;
  if (!hasApi) throwProgramError(callee, "ReferenceError", UNAVAILABLE_GLOBAL_HINTS.api);
  const getKindAt = (depth: number): string | undefined => getMemberKind(catalog, path.slice(0, depth + 1).join("."));
  let depth = 0;
  while (depth < path.length && getKindAt(depth) === "group") depth++;
  if (getKindAt(depth) === "method") return;
  const missingName = path[depth] ?? "";
  if (missingName in Object.prototype) return;
  // After `if ("archive" in api.notes)`, the call may never be reached.
  if (analysis.usesReflection && analysis.literalValues.has(missingName)) return;
  throwProgramError(callee, "TypeError", explainUnknownMember(catalog, path.join(".")));
}

/** Returns warnings for the model, or throws a `ProgramError`. */
export function validateProgram(tree: Program, catalog: CatalogView, hasApi: boolean): string[] {
  const analysis = analyzeProgram(tree);
  for (const callee of analysis.callees) assertMethodExists(callee, analysis, catalog, hasApi);
  for (const [node, enclosingNode] of analysis.impreciseLiterals) {
    // The client rejects such an argument itself. Elsewhere, as in a path string, it would silently become another id.
    if (enclosingNode?.type === "CallExpression" && analysis.paths.resolvePath(enclosingNode.callee)) continue;
    const message = `${node.raw} loses digits as a number. Write it as ${node.raw}n, or in quotes.`;
    throwProgramError(node, "RangeError", message);
  }
  return analysis.hasAsyncForEach ? [ASYNC_FOR_EACH_WARNING] : [];
}
