import { toExactArrayBuffer } from "../../core/utils/bytes.ts";
import { URL_PARTS, type UrlPart, type WebServices } from "../protocol/services.ts";
import { UNAVAILABLE_GLOBAL_HINTS } from "./source/errors.ts";

const LOCALE_VALUE_PARSERS = new Map<string, (text: string) => unknown>([
  ["date", (text) => new Date(Number(text))],
  ["string", String],
  ["number", Number],
  ["bigint", BigInt],
]);

/** Returns a version 4 UUID that is reproducible on replay, and unpredictable without `seed`. */
function generateSeededUuid(seed: string, count: number): string {
  const bytes = process.getBuiltinModule("node:crypto").createHash("sha256").update(`${seed}:${count}`).digest();
  // The version and variant bits (RFC 9562, 5.4).
  bytes[6] = (bytes.readUInt8(6) & 0x0f) | 0x40;
  bytes[8] = (bytes.readUInt8(8) & 0x3f) | 0x80;
  return bytes.toString("hex", 0, 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export function createWebServices(seed: string): WebServices {
  const decoders = new Map<number, InstanceType<typeof TextDecoder>>();
  let uuidCount = 0;
  return {
    randomUUID: () => generateSeededUuid(seed, uuidCount++),
    atob: (text) => atob(text),
    btoa: (text) => btoa(text),
    encodeText: (text, encoding) => toExactArrayBuffer(Buffer.from(`${text}`, encoding as BufferEncoding)),
    decodeText: (bytes, encoding) => Buffer.from(bytes).toString(encoding as BufferEncoding),
    createDecoder: (id, label, options) => {
      const decoder = new TextDecoder(label, options);
      decoders.set(id, decoder);
      return decoder.encoding;
    },
    runDecoder: (bytes, id, options) => decoders.get(id)?.decode(bytes, options) ?? "",
    parseQuery: (text) => [...new URLSearchParams(text)],
    formatQuery: (pairs) => new URLSearchParams(pairs).toString(),
    parseUrl: (input, base, part, value) => {
      const url = new URL(input, base ?? undefined);
      if (part && URL_PARTS.includes(part)) Reflect.set(url, part, value);
      return Object.fromEntries(URL_PARTS.map((name) => [name, url[name]])) as Record<UrlPart, string>;
    },
    callLocaleMethod: (typeName, method, text, other) => {
      if (!/^(toLocale\w+|localeCompare)$/.test(method)) throw new TypeError(`${method} is not a locale method.`);
      const value = LOCALE_VALUE_PARSERS.get(typeName)?.(text) as Record<string, (other?: string) => unknown>;
      return value[method]?.(other);
    },
    throwUnavailable: (name) => {
      throw new ReferenceError(`${name} is not available. ${UNAVAILABLE_GLOBAL_HINTS[name]}`);
    },
  };
}
