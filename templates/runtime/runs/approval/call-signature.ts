// Two calls are the same write if their signatures are equal.
import { hash } from "node:crypto";
import { stringifyExact } from "../../core/utils/exact-json.ts";
import { NumberLiteral } from "../../core/utils/number-literal.ts";
import type { PlannedCall } from "../../gateway/session/options.ts";
import { percentEncode } from "../../http/query.ts";

export interface CallSignature {
  /** The API name, the method and the URL. */
  line: string;
  /** The body and the headers as JSON, with numbers as strings, since an id may be returned as either. */
  content: string;
}

export function isNumericValue(value: unknown): boolean {
  return typeof value === "number" || typeof value === "bigint" || value instanceof NumberLiteral;
}

function canonicalizeValue(_key: string, value: unknown): unknown {
  if (value instanceof Uint8Array) return hash("sha256", value, "base64");
  return isNumericValue(value) ? String(value) : value;
}

export function computeCallSignature({ api, method, url, content }: PlannedCall): CallSignature {
  return { line: `${api} ${method} ${url}`, content: stringifyExact(content, canonicalizeValue) };
}

export function substituteMockToken({ line, content }: CallSignature, token: string, value: string): CallSignature {
  return {
    line: line.replaceAll(token, () => percentEncode(value)),
    content: content.replaceAll(token, () => JSON.stringify(value).slice(1, -1)),
  };
}
