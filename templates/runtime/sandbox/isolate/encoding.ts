import { toByteView, toExactArrayBuffer } from "../../core/utils/bytes.ts";
import { callDataService, callRawService, callService } from "./host-bridge.ts";

let decoderCount = 0;

export class TextEncoder {
  readonly encoding = "utf-8";

  encode(text: unknown = ""): Uint8Array {
    return new Uint8Array(callRawService("encodeText", String(text), "utf8"));
  }
}

export class TextDecoder {
  readonly #id = decoderCount++;
  readonly encoding: string;

  constructor(label = "utf-8", options: object = {}) {
    this.encoding = callService("createDecoder", this.#id, label, options);
  }

  decode(value: unknown = new Uint8Array(), options: object = {}): string {
    const bytes = toByteView(value);
    if (!bytes) throw new TypeError(`Expected bytes (a Uint8Array), not ${value === null ? value : typeof value}.`);
    return callDataService("runDecoder", toExactArrayBuffer(bytes), this.#id, options);
  }
}

function encodeText(text: string, encoding: unknown): ArrayBuffer {
  return callRawService("encodeText", text, String(encoding ?? "utf8"));
}

function toBytes(value: unknown, encoding: unknown): Uint8Array {
  if (typeof value === "string") return new Uint8Array(encodeText(value, encoding));
  if (typeof value === "number") return Uint8Array.of(value);
  const bytes = toByteView(value);
  if (!bytes) throw new TypeError("Expected a string, a number or bytes.");
  return bytes;
}

/** Searches forwards (`step` is 1) or backwards (-1) from the offset `from`, which may instead be the encoding. */
function findBytes(bytes: Uint8Array, step: number, value: unknown, from: unknown, encoding: unknown): number {
  const pattern = toBytes(value, typeof from === "string" ? from : encoding);
  const last = bytes.length - pattern.length;
  let start = step > 0 ? 0 : last;
  if (typeof from === "number") start = Math.trunc(from < 0 ? bytes.length + from : from);
  start = step > 0 ? Math.max(start, 0) : Math.min(start, last);
  for (let offset = start; offset >= 0 && offset <= last; offset += step) {
    if (pattern.every((byte, index) => byte === bytes[offset + index])) return offset;
  }
  return -1;
}

/**
 * Implements the subset of Node's `Buffer` that converts between text and bytes. It also overrides the `Uint8Array`
 * methods whose semantics differ in Node, so that a program gets Node's result or an error.
 */
export class Buffer extends Uint8Array {
  static override from(value: unknown, encodingOrOffset?: unknown, length?: unknown): Buffer {
    if (typeof value === "string") return new Buffer(encodeText(value, encodingOrOffset));
    if (value instanceof ArrayBuffer) return new Buffer(value, encodingOrOffset as number, length as number);
    const { type, data } = Object(value);
    if (type === "Buffer" && Array.isArray(data)) return new Buffer(data);
    if (typeof value === "object" && value !== null && "length" in value) return new Buffer(value as number[]);
    throw new TypeError("Buffer.from takes a string, an array or bytes.");
  }

  static alloc(size: number, fill: unknown = 0, encoding?: string): Buffer {
    return new Buffer(size).fill(fill, 0, size, encoding);
  }

  static isBuffer(value: unknown): boolean {
    return value instanceof Buffer;
  }

  static byteLength(value: unknown, encoding?: string): number {
    return toBytes(value, encoding).length;
  }

  static concat(parts: Uint8Array[], length?: number): Buffer {
    if (!parts.every((part) => part instanceof Uint8Array)) throw new TypeError("Buffer.concat takes only bytes.");
    const result = new Buffer(length ?? parts.reduce((size, part) => size + part.length, 0));
    let offset = 0;
    for (const part of parts) {
      const chunk = part.subarray(0, result.length - offset);
      result.set(chunk, offset);
      offset += chunk.length;
    }
    return result;
  }

  equals(other: Uint8Array): boolean {
    if (!(other instanceof Uint8Array)) throw new TypeError("equals takes bytes.");
    return this.length === other.length && this.every((byte, index) => byte === other[index]);
  }

  override fill(value: unknown, start?: unknown, end?: unknown, encoding?: unknown): this {
    const toOffset = (argument: unknown): number | undefined => (typeof argument === "number" ? argument : undefined);
    const encodingName = [start, end, encoding].find((argument) => typeof argument === "string");
    const pattern = toBytes(value, encodingName);
    if (pattern.length <= 1) return super.fill(pattern[0] ?? 0, toOffset(start), toOffset(end));
    const part = this.subarray(toOffset(start), toOffset(end));
    for (let offset = 0; offset < part.length; offset++) part[offset] = pattern[offset % pattern.length] as number;
    return this;
  }

  override indexOf(value: unknown, from?: unknown, encoding?: unknown): number {
    return findBytes(this, 1, value, from, encoding);
  }

  override lastIndexOf(value: unknown, from?: unknown, encoding?: unknown): number {
    return findBytes(this, -1, value, from, encoding);
  }

  override includes(value: unknown, from?: unknown, encoding?: unknown): boolean {
    return this.indexOf(value, from, encoding) >= 0;
  }

  /** As in Node, the slice shares this buffer's memory. */
  override slice(start?: number, end?: number): Uint8Array<ArrayBuffer> {
    return this.subarray(start, end);
  }

  override toString(encoding = "utf8", start = 0, end = this.length): string {
    const bytes = this.subarray(Math.max(start, 0), Math.max(end, 0));
    return callDataService("decodeText", toExactArrayBuffer(bytes), encoding);
  }

  override toLocaleString(): string {
    return this.toString();
  }

  toJSON(): object {
    return { type: "Buffer", data: [...this] };
  }
}
