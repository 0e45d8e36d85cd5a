// Analyzes a recipe's source. This module loads the TypeScript compiler, so it is imported lazily.
import { type Symbol as Named, Node, type Signature, type SourceFile, type Type, TypeFormatFlags } from "ts-morph";
import type { RecipeRecord } from "../../../templates/runtime/core/catalog/format.ts";
import { escapeComment, formatPropertyKey, summarizeText } from "../../../templates/runtime/core/types/text.ts";
import { readParameterSchemas } from "./parameter-schemas.ts";

type RecipeUsage = Pick<RecipeRecord, "summary" | "signature" | "declaration" | "parameters">;

const TYPE_FORMAT = TypeFormatFlags.NoTruncation | TypeFormatFlags.UseAliasDefinedOutsideCurrentScope;
/** A longer result type is omitted from the signature, and available through `describe`. */
const MAX_INLINE_RESULT_LENGTH = 120;
const MAX_SUMMARY_LENGTH = 120;

function getTypeText(type: Type, location: Node): string {
  return type
    .getText(location, TYPE_FORMAT)
    .replace(/import\("[^"]*"\)\./g, "")
    .replaceAll("; }", " }");
}

/** Returns the doc comment of `node`, or of its nearest documented ancestor within the same statement. */
function findDocComment(node: Node | undefined): string {
  const candidates = node ? [node, ...node.getAncestors()] : [];
  return getOwnDocComment(candidates.find((candidate) => Node.isStatement(candidate) || getOwnDocComment(candidate)));
}

function getOwnDocComment(node: Node | undefined): string {
  return (Node.isJSDocable(node) && node.getJsDocs().at(-1)?.getInnerText().trim()) || "";
}

function formatDocComment(doc: string, separator: string): string {
  return doc && `/** ${escapeComment(doc)} */${separator}`;
}

/** Formats a parameter without doc comments (`short`) and with them (`long`). */
function readParameter(parameter: Named, location: Node): { short: string; long: string } {
  const node = parameter.getValueDeclaration();
  const isOptional = Node.isParameterDeclaration(node) && node.isOptional();
  const isDestructured = parameter.getName().startsWith("__");
  const label = `${isDestructured ? "args" : parameter.getName()}${isOptional ? "?" : ""}`;
  const type = parameter.getTypeAtLocation(location);
  const objectType = type.getNonNullableType();
  const isPlainObject = objectType.isObject() && !objectType.isArray() && !objectType.isTuple();
  const properties = isPlainObject && !objectType.getStringIndexType() ? objectType.getProperties() : [];
  if (properties.length === 0) {
    const code = `${label}: ${getTypeText(type, location)}`;
    return { short: code, long: code };
  }

  const members = properties.map((property) => {
    const name = property.getName();
    const required = !property.isOptional();
    const fieldType = property.getTypeAtLocation(location);
    const typeText = getTypeText(fieldType, location).replace(/ \| undefined$/, "");
    return {
      code: `${formatPropertyKey(name)}${required ? "" : "?"}: ${typeText}`,
      comment: formatDocComment(getOwnDocComment(property.getDeclarations()[0]), " "),
    };
  });
  return {
    short: `${label}: { ${members.map(({ code }) => code).join("; ")} }`,
    long: `${label}: { ${members.map(({ comment, code }) => comment + code).join("; ")} }`,
  };
}

function collectLocalTypes(text: string, sources: SourceFile[]): string[] {
  const declared = sources.flatMap((file) => [...file.getTypeAliases(), ...file.getInterfaces(), ...file.getEnums()]);
  const words = new Set(text.match(/[\w$]+/g));
  const declarations: string[] = [];
  for (const word of words) {
    const code = declared.find((node) => node.getName() === word)?.getText();
    if (code === undefined) continue;
    declarations.push(code.replace(/^export /, ""));
    for (const identifier of code.match(/[\w$]+/g) ?? []) words.add(identifier);
  }
  return declarations;
}

/** `sources` are the recipe's file, followed by the recipe files that it imports. */
export function readUsage(
  name: string,
  signatures: [Signature, ...Signature[]],
  sources: [SourceFile, ...SourceFile[]],
): RecipeUsage {
  const [call, ...overloads] = signatures;
  const [file] = sources;
  const parameters = call.getParameters().map((parameter) => readParameter(parameter, file));
  const result = getTypeText(call.getReturnType(), file);
  const doc =
    findDocComment(call.getDeclaration()) || findDocComment(file.getDefaultExportSymbol()?.getDeclarations()[0]);
  const inlineResult = result.length > MAX_INLINE_RESULT_LENGTH ? "Promise<object>" : result;
  const method = `${formatPropertyKey(name)}(${parameters.map(({ long }) => long).join(", ")}): ${result};`;
  const declaration = `declare const recipes: {\n${formatDocComment(doc, "\n")}${method}\n};`;
  return {
    summary: summarizeText(doc.split(/\n\s*\n|\n@/, 1)[0] ?? "", MAX_SUMMARY_LENGTH),
    signature: `(${parameters.map(({ short }) => short).join(", ")}): ${inlineResult}`,
    declaration: [declaration, ...collectLocalTypes(method, sources)].join("\n"),
    parameters: overloads.length === 0 ? readParameterSchemas(call) : undefined,
  };
}

const IMPORT_MESSAGE = "A recipe can import only the package's client and the files beside it";
const TOP_LEVEL_AWAIT_MESSAGE = "A recipe can use await only inside a function.";

export function findRuleViolations(file: SourceFile): RecipeRecord["errors"] {
  const unresolved = file.getImportDeclarations().filter((node) => !node.getModuleSpecifierSourceFile());
  const errors = unresolved.map((node) => ({
    line: node.getStartLineNumber(),
    message: `${IMPORT_MESSAGE}, and not ${node.getModuleSpecifierValue()}.`,
  }));
  file.forEachDescendant((node, traversal) => {
    if (Node.isFunctionLikeDeclaration(node) || Node.isFunctionExpression(node)) traversal.skip();
    const isAwait = Node.isAwaitExpression(node) || (Node.isForOfStatement(node) && node.isAwaited());
    if (isAwait) errors.push({ line: node.getStartLineNumber(), message: TOP_LEVEL_AWAIT_MESSAGE });
  });
  return errors;
}
