import { transform } from "sucrase";

/** Converts TypeScript to JavaScript, preserving line numbers. */
export function stripTypes(code: string): string {
  return transform(code, { transforms: ["typescript"], disableESTransforms: true, keepUnusedImports: true }).code;
}

/** Like `stripTypes`, and also converts imports and exports to CommonJS. */
export function toCommonJs(code: string): string {
  return transform(code, { transforms: ["typescript", "imports"], disableESTransforms: true }).code;
}
