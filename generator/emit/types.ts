import { groupMethodNames } from "../../templates/runtime/core/catalog/catalog.ts";
import { formatRoute, type Operation } from "../../templates/runtime/core/catalog/operation.ts";
import { ONLY_API, unqualifyName } from "../../templates/runtime/core/catalog/qualified-names.ts";
import { createUnion } from "../../templates/runtime/core/types/combine.ts";
import type { TypeBuilder, TypeDeclaration } from "../../templates/runtime/core/types/from-schema.ts";
import {
  buildCallType,
  isSerializedContent,
  listResultNotes,
} from "../../templates/runtime/core/types/method-types.ts";
import { printType, type TypeLayout } from "../../templates/runtime/core/types/print.ts";
import { escapeComment } from "../../templates/runtime/core/types/text.ts";
import {
  collectRefs,
  createAtomicType,
  type ObjectTypeNode,
  type TypeDoc,
  type TypeField,
  type TypeNode,
} from "../../templates/runtime/core/types/type-node.ts";
import type { Model } from "../model/model.ts";
import { type QualifiedModel, qualifyModel } from "../model/qualified-model.ts";
import type { FileMap } from "./files.ts";
import { CLIENT_DECLARATIONS, REQUEST_MEMBER } from "./preamble.ts";

/** JSDoc would read this `@` as the start of a tag, such as `@deprecated` or `@internal`. */
const JSDOC_TAG_START = /(?<=^|[\s*{])@/g;

function printDocComment(doc: TypeDoc | undefined, indent: string): string {
  if (!doc) return "";
  const paragraphs = [doc.text.trim(), doc.facts.join(". ")]
    .filter(Boolean)
    .map((text) => escapeComment(text).replace(JSDOC_TAG_START, "\\@"));
  const text = [...paragraphs, ...(doc.deprecated ? ["@deprecated"] : [])].join("\n\n");
  if (!text.includes("\n")) return text && `${indent}/** ${text} */\n`;
  const lines = text.split("\n").map((line) => `${indent} * ${line}`.trimEnd());
  return `${indent}/**\n${lines.join("\n")}\n${indent} */\n`;
}

/** People and their editors get a member to a line, with all its documentation. */
const READABLE_LAYOUT: TypeLayout = {
  printMembers(members, depth) {
    const indent = "  ".repeat(depth);
    const lines = members.map(({ code, doc }) => `${printDocComment(doc, `${indent}  `)}${indent}  ${code};\n`);
    return `{\n${lines.join("")}${indent}}`;
  },
  printCall({ args, takes, result, item }, depth) {
    const [sent, ...received] = [args, result, ...(item ? [item] : [])].map((type) =>
      printType(type, READABLE_LAYOUT, depth),
    );
    const first = takes === "none" ? "Record<string, never>" : sent;
    return `: Method<${first}${takes === "required" ? "" : " | undefined"}, ${received.join(", ")}>`;
  },
};

function buildOperationDoc(operation: Operation): TypeDoc {
  const { summary, description = "", deprecated } = operation;
  const text = description.includes(summary) ? description : `${summary}\n\n${description}`;
  return { text, facts: [`\`${formatRoute(operation)}\``, ...listResultNotes(operation)], deprecated };
}

/** A body of text or bytes may also be a file. The tools' descriptions leave that out, because it needs `FILES`. */
function buildMethodType(operation: Operation, types: TypeBuilder): TypeNode {
  const call = buildCallType(operation, types);
  const takesWholeFile = operation.body?.contents.some((content) => !isSerializedContent(content, types));
  if (!takesWholeFile || call.args.kind !== "shape") return call;
  const fields = call.args.fields.map((field) =>
    field.name === "body" ? { ...field, type: createUnion([field.type, createAtomicType("FilePart")]) } : field,
  );
  return { ...call, args: { ...call.args, fields } };
}

function buildApiType({ api, operations: all, types }: QualifiedModel): ObjectTypeNode {
  const operations = new Map(all.map((operation) => [unqualifyName(api, operation.name), operation]));
  const fields = [...groupMethodNames(operations.keys())].flatMap(([group, names]): TypeField[] => {
    const methods = names.map((name): TypeField => {
      const operation = operations.get(group ? `${group}.${name}` : name) as Operation;
      return { name, type: buildMethodType(operation, types), doc: buildOperationDoc(operation) };
    });
    return group ? [{ name: group, type: { kind: "shape", fields: methods } }] : methods;
  });
  return { kind: "shape", fields: [REQUEST_MEMBER, ...fields] };
}

/** Gives every named schema's type, and the request view of each that a request needs. */
function collectDeclarations(api: TypeNode, { schemaNames, types }: QualifiedModel): TypeDeclaration[] {
  const names = new Set(schemaNames);
  collectRefs(api, names);
  for (const name of names) collectRefs((types.getDeclaration(name) as TypeDeclaration).type, names);
  return [...names].sort().map((name) => types.getDeclaration(name) as TypeDeclaration);
}

/** `depth` is 1 within a namespace. */
function printAlias({ name, type, doc }: TypeDeclaration, depth = 0): string {
  const indent = "  ".repeat(depth);
  return `${printDocComment(doc, indent)}${indent}export type ${name} = ${printType(type, READABLE_LAYOUT, depth)};`;
}

/** Writes `api.d.ts`, which types the exports of `<package>/client`. A named API's types are in its namespace. */
export function emitTypes(apis: { name: string; model: Model }[]): FileMap {
  const fields: TypeField[] = [];
  const statements = apis.flatMap(({ name, model }) => {
    const fullModel = qualifyModel(name, model);
    const type = buildApiType(fullModel);
    const isNamespaced = name !== ONLY_API;
    fields.push(...(isNamespaced ? [{ name, type }] : type.fields));
    const aliases = collectDeclarations(type, fullModel).map((declaration) =>
      printAlias({ ...declaration, name: unqualifyName(name, declaration.name) }, isNamespaced ? 1 : 0),
    );
    return isNamespaced ? `export declare namespace ${name} {\n${aliases.join("\n\n")}\n}` : aliases;
  });
  const apiAlias = printAlias({ name: "Api", type: { kind: "shape", fields } });
  // Without `export {}`, a declaration file exports even what is not marked as exported.
  return new Map([["api.d.ts", `${[CLIENT_DECLARATIONS, apiAlias, ...statements, "export {};"].join("\n\n")}\n`]]);
}
