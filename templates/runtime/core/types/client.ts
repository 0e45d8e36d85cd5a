// Prints the members of `api` for a model, in tool descriptions and in `describe`.

import { type CatalogView, splitOperationName } from "../catalog/catalog.ts";
import { formatRoute, type Operation } from "../catalog/operation.ts";
import { groupByApi } from "../catalog/qualified-names.ts";
import { summarizeDoc } from "./docs.ts";
import { TypeBuilder } from "./from-schema.ts";
import { buildCallType, listResultNotes } from "./method-types.ts";
import { TypeOutline } from "./outline.ts";
import { formatDocLine, printField, printType, type TypeLayout } from "./print.ts";
import { formatPropertyKey, summarizeText } from "./text.ts";
import type { MethodTypeNode, TypeDoc, TypeField, TypeNode } from "./type-node.ts";

const FILE_PART_DECLARATION = "type FilePart = { name: string; type?: string; data: string | Uint8Array };";
const DESCRIBE_DECLARATION = "type Describe<Name> = unknown; // call describe(Name)";
const MORE_DECLARATION = "type More = unknown; // describe the method for these";
/** Matches `More` only in a type position, since it needs no declaration in a comment or a string. */
const USES_MORE = /(?:[:&|] |<)More\b/;

const typesByCatalog = new WeakMap<CatalogView, TypeBuilder>();

export function getTypeBuilder(catalog: CatalogView): TypeBuilder {
  return typesByCatalog.getOrInsertComputed(catalog, () => new TypeBuilder(catalog.schema));
}

export function buildMethodDoc(operation: Operation, paginationNote = "Paginates"): TypeDoc {
  const { summary, writes, pagination, deprecated } = operation;
  const notes = [writes ? "Writes" : "", pagination ? paginationNote : "", ...listResultNotes(operation)].filter(
    Boolean,
  );
  return { text: summarizeText(summary || formatRoute(operation), 120), notes, deprecated };
}

/** Like `buildMethodDoc`, but omits a summary that only repeats the method's name. */
export function buildShortMethodDoc(operation: Operation): TypeDoc | undefined {
  const context = `${operation.name} get create add update delete all new`;
  return summarizeDoc({ ...buildMethodDoc(operation), text: operation.summary }, context, { length: 120 });
}

function printCommentLine(doc: TypeDoc | undefined): string {
  return doc ? `// ${formatDocLine(doc)}\n` : "";
}

/** The returned field has the operation's full name. */
export function addMethod(outline: TypeOutline, operation: Operation, call: MethodTypeNode, doc?: TypeDoc): TypeField {
  const { name, summary, path } = operation;
  const { group, method } = splitOperationName(name);
  outline.countText(`${printCommentLine(doc)}${method};\n`);
  outline.countTextOnce(`${group}: {\n};\n`);
  const location = { path: name, items: operation.pagination?.items, context: `${name} ${summary} ${path}` };
  return { name, doc, type: outline.addType(call, { ...location, side: "call", depth: 0 }) };
}

/** Prints the members of `api`, one method per line. */
export function printMethods(methods: TypeField[], layout: TypeLayout): string[] {
  const printMethod = (field: TypeField): string =>
    `${printCommentLine(field.doc)}${printField({ ...field, name: splitOperationName(field.name).method }, layout)};`;
  return [...Map.groupBy(methods, ({ name }) => splitOperationName(name).group)].map(([group, fields]) => {
    const text = fields.map(printMethod).join("\n");
    if (!group) return text;
    return `${formatPropertyKey(group)}: {${text.includes("\n") ? `\n${text}\n` : ` ${text.slice(0, -1)} `}};`;
  });
}

function printAlias({ name, type }: { name: string; type: TypeNode }): string {
  return `type ${name} = ${printType(type)};`;
}

/** A type with a qualified name, such as `billing.Invoice`, is declared in the namespace of its API. */
function printAliases(outline: TypeOutline): string[] {
  const aliases = [...outline.declarations].map(([name, type]) => ({ name, type }));
  if (!aliases.some(({ name }) => name.includes("."))) return aliases.map(printAlias);
  return [...groupByApi(aliases)].flatMap(([api, list]) => [
    `declare namespace ${api} {`,
    ...list.map(printAlias),
    "}",
  ]);
}

/** Prints the named types of `outlines`, and the helper types that they or `code` reference. */
export function printDeclarations(outlines: TypeOutline[], code: string): string[] {
  const lines = outlines.flatMap(printAliases);
  const text = [code, ...lines].join("\n");
  const hasNamedTypes = lines.length > 0;
  if (text.includes("FilePart")) lines.push(FILE_PART_DECLARATION);
  if (text.includes('Describe<"')) lines.push(DESCRIBE_DECLARATION);
  if (USES_MORE.test(text)) lines.push(MORE_DECLARATION);
  // `export {}` makes the text a module, so that an API's `Event` or `File` shadows the global type.
  if (hasNamedTypes) lines.push("export {};");
  return lines;
}

const MAX_SIGNATURE_LENGTH = 500;

export function formatCallSignature(catalog: CatalogView, name: string): string {
  const operation = catalog.getOperations().get(name);
  if (!operation) return `api.${name}(…)`;
  const types = getTypeBuilder(catalog);
  const call = buildCallType(operation, types);
  if (call.argsMode === "none") return `api.${name}()`;
  const outline = new TypeOutline(types, (text) => text.length);
  const args = outline.addType(call.args, { path: `${name}.args`, side: "args", depth: 0 });
  outline.expandTypes({ side: "args", depth: 0, limit: MAX_SIGNATURE_LENGTH, allowPartial: true });
  const aliases = [...outline.declarations].map(([alias, type]) => `${alias} = ${printType(type)}`);
  return `api.${name}(${printType(args)})${aliases.length > 0 ? ` where ${aliases.join(", ")}` : ""}`;
}
