import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

/** Decodes UTF-8, or UTF-16 with a BOM as Windows PowerShell writes it. With `fatal`, invalid bytes throw a `TypeError`. */
export function decodeFile(bytes: Uint8Array, { fatal = true } = {}): string {
  return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal }).decode(bytes);
}

/** Normalizes the BOM and line endings. Returns `undefined` for an unsupported encoding. */
export function decodeRecipe(bytes: Uint8Array): string | undefined {
  try {
    return decodeFile(bytes).replaceAll("\r\n", "\n");
  } catch {
    return undefined;
  }
}
