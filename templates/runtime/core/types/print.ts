import { escapeComment, formatPropertyKey } from "./text.ts";
import type { MethodTypeNode, ObjectTypeNode, TypeDoc, TypeField, TypeNode } from "./type-node.ts";

/** The parts of printing that differ between output formats. */
export interface TypeLayout {
  /** Prints an object type, including its braces. */
  printMembers(members: PrintedMember[], depth: number): string;
  /** Prints what follows a method's name. */
  printCall(call: MethodTypeNode, depth: number): string;
}

interface PrintedMember {
  code: string;
  doc?: TypeDoc;
}

export function printType(type: TypeNode, layout: TypeLayout = COMPACT_LAYOUT, depth = 0): string {
  const printChild = (child: TypeNode): string => printType(child, layout, depth);
  const printOperand = (child: TypeNode): string =>
    child.kind === "union" || child.kind === "intersection" ? `(${printChild(child)})` : printChild(child);
  switch (type.kind) {
    case "atom":
      return type.text;
    case "ref":
      return type.name;
    case "array":
      return `${printOperand(type.item)}[]`;
    case "tuple": {
      const items = type.items.map((item, index) =>
        index < type.minLength ? printChild(item) : `${printOperand(item)}?`,
      );
      if (type.rest) items.push(`...${printOperand(type.rest)}[]`);
      return `[${items.join(", ")}]`;
    }
    case "object":
      return printObjectType(type, layout, depth);
    case "union":
      return type.members.map(printChild).join(" | ");
    case "intersection":
      return type.members.map(printOperand).join(" & ");
    case "method":
      return layout.printCall(type, depth);
  }
}

function printObjectType({ fields, index }: ObjectTypeNode, layout: TypeLayout, depth: number): string {
  // `Record` is used only for atomic values, because an alias may not reference itself through it.
  if (fields.length === 0 && index?.kind === "atom") return `Record<string, ${index.text}>`;
  const members = fields.map(
    (field): PrintedMember => ({ code: printField(field, layout, depth + 1), doc: field.doc }),
  );
  if (index) members.push({ code: `[key: string]: ${printType(index, layout, depth + 1)}` });
  return members.length === 0 ? "{}" : layout.printMembers(members, depth);
}

export function printField({ name, optional, type }: TypeField, layout: TypeLayout, depth = 0): string {
  const label = `${formatPropertyKey(name)}${optional ? "?" : ""}`;
  return `${label}${type.kind === "method" ? "" : ": "}${printType(type, layout, depth)}`;
}

export function formatDocLine({ text, notes, deprecated }: TypeDoc): string {
  const sentences = [text, ...notes].filter(Boolean).map((sentence) => sentence.replace(/[.:]$/, ""));
  const line = escapeComment(`${sentences.join(". ")}${deprecated ? " @deprecated" : ""}`);
  return line.replace(/\s+/g, " ").trim();
}

/** Only documented members are printed on their own lines. */
function printCompactMembers(members: PrintedMember[]): string {
  let text = "{";
  let isLineStart = false;
  for (const [index, { code, doc }] of members.entries()) {
    const comment = doc ? formatDocLine(doc) : "";
    if (!isLineStart) text += comment ? "\n" : " ";
    if (comment) text += code.includes("\n") ? `// ${comment}\n${code};\n` : `${code}; // ${comment}\n`;
    else text += index < members.length - 1 ? `${code};` : code;
    isLineStart = comment !== "";
  }
  return isLineStart ? `${text}}` : `${text} }`;
}

function printMembersOnOneLine(members: PrintedMember[]): string {
  const codes = members.map(({ code, doc }) => (doc ? `${code} /* ${formatDocLine(doc)} */` : code));
  return `{ ${codes.join("; ")} }`;
}

/** Creates a token-efficient layout for a model. Each method has `lastParameter` after its arguments. */
export function createCompactLayout(lastParameter = "", printMembers = printCompactMembers): TypeLayout {
  const layout: TypeLayout = {
    printMembers,
    printCall({ args, argsMode, result }) {
      const argsParameter = `args${argsMode === "required" ? "" : "?"}: ${printType(args, layout)}`;
      const parameters = lastParameter ? `${argsParameter}, ${lastParameter}` : argsMode !== "none" && argsParameter;
      return `(${parameters || ""}): Promise<${printType(result, layout)}>`;
    },
  };
  return layout;
}

export const COMPACT_LAYOUT: TypeLayout = createCompactLayout();
export const ONE_LINE_LAYOUT: TypeLayout = createCompactLayout("", printMembersOnOneLine);
