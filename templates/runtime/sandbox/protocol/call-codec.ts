// Calls are encoded as JSON. A non-JSON value becomes a string that starts with `TYPE_TAG` and a type code.

import { type ApiCall, FileHandle } from "../../core/calls.ts";
import { NumberLiteral } from "../../core/utils/number-literal.ts";
import type { UnknownRecord } from "../../core/utils/records.ts";

const TYPE_TAG = "\u0001";
const ESCAPED_TYPE_TAG = "\\u0001";
const JSON_NUMBER_PATTERN = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const { parse, stringify } = JSON;

export function encodeCall(call: ApiCall, sendAttachment: (bytes: Uint8Array) => void): string {
  let attachmentCount = 0;
  return stringify(call, function (this: UnknownRecord, key, value: unknown): unknown {
    // `value` is the result of `toJSON`, so a date is read from the parent object.
    const original = this[key];
    if (original instanceof Date) return `${TYPE_TAG}d${original.getTime()}`;
    if (value instanceof NumberLiteral) return `${TYPE_TAG}l${value.digits}`;
    if (value instanceof FileHandle) return `${TYPE_TAG}f${value.file}`;
    if (typeof value === "bigint") return `${TYPE_TAG}n${value}`;
    if (typeof value === "string" && value.startsWith(TYPE_TAG)) return `${TYPE_TAG}s${value}`;
    if (!(value instanceof Uint8Array)) return value;
    sendAttachment(value);
    return `${TYPE_TAG}b${attachmentCount++}`;
  });
}

function decodeTaggedValue(typeCode: string | undefined, text: string, attachments: Uint8Array[]): unknown {
  switch (typeCode) {
    case "n":
      return BigInt(text);
    case "b":
      return attachments[Number(text)];
    case "d":
      return new Date(Number(text));
    case "f":
      return new FileHandle(text);
    case "l":
      // The digits are written to a request verbatim, and the sandbox process is untrusted.
      return JSON_NUMBER_PATTERN.test(text) ? new NumberLiteral(text) : text;
    default:
      return text;
  }
}

export function decodeCall(text: string, attachments: Uint8Array[]): unknown {
  if (!text.includes(ESCAPED_TYPE_TAG)) return parse(text);
  return parse(text, (_key, value: unknown) => {
    const isTagged = typeof value === "string" && value.startsWith(TYPE_TAG);
    return isTagged ? decodeTaggedValue(value[1], value.slice(2), attachments) : value;
  });
}
