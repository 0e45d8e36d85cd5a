// A dry run's mock responses are built from the request and the response schema.

import { randomInt } from "node:crypto";
import type { CallReply } from "../../core/calls.ts";
import { qualifyName } from "../../core/catalog/qualified-names.ts";
import {
  flattenSchema,
  getSchemaProperties,
  getSchemaTypes,
  type Schema,
  type SchemaLookup,
  type SchemaType,
} from "../../core/catalog/schema.ts";
import { markNumbers, parseVerbatim, stringifyExact } from "../../core/utils/exact-json.ts";
import { isJsonMediaType } from "../../core/utils/media-type.ts";
import { toRecord, type UnknownRecord } from "../../core/utils/records.ts";
import type { PlannedCall } from "../../gateway/session/options.ts";

/** Maps each token in a mock response to its key path. */
export type TokenPaths = Map<string, string[]>;

/** Such a field identifies a record, so a program passes it on and does not branch on it. */
const IDENTIFIER_FIELD_PATTERN =
  /^(_?id|uu?id|[gs]id|iid|number|key|name|full_?name|slug|login|username|sha|ts|self|href|ur[li])$|[_-](id|ur[li])$|[a-z](Id|ID|Url)$/;
const SUCCESS_FIELD_PATTERN = /^(ok|success)$/;
const MAX_MOCK_DEPTH = 3;
/** Limits the size of a mock response, since a dry run may need thousands. */
const MAX_MOCK_FIELD_COUNT = 200;
const MOCK_TOKEN_PREFIX = "dry-run-";

/** A token's last six digits are its sequence number. */
export function getMockTokenIndex(token: string): number {
  return Number(token.slice(-6));
}

/** What a schema allows in any of its branches. */
interface SchemaConstraints {
  types: Set<SchemaType>;
  properties: Map<string, Schema>;
  /** The subschema with `const` or `enum`. */
  enumSchema: Schema | undefined;
}

/** Each unknown id or string in a mock response is a token: a unique value that is recognizable in a later request. */
export class MockResponseFactory {
  /** A token is ten digits that start with these four, which keeps it within a 32-bit integer. */
  readonly #numericPrefix = randomInt(2_000, 2_147);
  readonly tokenPattern = new RegExp(`(?:${MOCK_TOKEN_PREFIX})?${this.#numericPrefix}\\d{6}`, "g");
  readonly #constraintCache = new Map<Schema | undefined, SchemaConstraints>();
  #tokenCount = 0;

  createResponse(call: PlannedCall): { reply: CallReply; tokens: TokenPaths } {
    const { lookup } = call;
    const results = call.operation?.results;
    const result = results?.find(({ mediaType }) => mediaType && isJsonMediaType(mediaType)) ?? results?.[0];
    const status = Number(result?.status) || 200;
    const operation = qualifyName(call.api, call.operation?.name ?? "request");
    const reply: CallReply = { body: "", format: "none", operation, status, headers: {}, trustedMockFields: [] };
    const tokens: TokenPaths = new Map();
    if (status === 204 || (result && !result.mediaType && call.method === "DELETE")) return { reply, tokens };

    const reliablePaths: string[] = [];
    let remainingFieldCount = MAX_MOCK_FIELD_COUNT;
    const createToken = (keys: string[], asNumber: boolean): string | number => {
      const digits = `${this.#numericPrefix}${String(this.#tokenCount++ % 1e6).padStart(6, "0")}`;
      const token = asNumber ? digits : MOCK_TOKEN_PREFIX + digits;
      tokens.set(token, keys);
      if (IDENTIFIER_FIELD_PATTERN.test(keys.at(-1) ?? "id")) reliablePaths.push(keys.join("."));
      return asNumber ? Number(token) : token;
    };

    const createObject = (schema: Schema | undefined, keys: string[], requestFields: UnknownRecord): UnknownRecord => {
      const { properties } = this.#getConstraints(schema, lookup);
      const object: UnknownRecord = Object.create(null);
      if (properties.size === 0 && keys.length === 0) object.id = createToken(["id"], false);
      for (const [name, value] of Object.entries(requestFields)) {
        // A request may represent a field differently from the response, such as labels by name.
        const isDeclared = properties.has(name) && this.#matchesSchema(value, properties.get(name), lookup);
        if (properties.size > 0 && !isDeclared) continue;
        object[name] = value;
        reliablePaths.push([...keys, name].join("."));
      }
      remainingFieldCount -= properties.size;
      for (const [name, property] of properties) {
        if (!Object.hasOwn(object, name))
          object[name] = createValue(property, [...keys, name], keys.length === 0 ? requestFields : {});
      }
      return object;
    };

    /** An envelope such as `{ data }` wraps the record, so `requestFields` apply one level down too. */
    const createValue = (schema: Schema | undefined, keys: string[], requestFields: UnknownRecord): unknown => {
      const name = keys.at(-1) ?? "";
      const { types, enumSchema } = this.#getConstraints(schema, lookup);
      if (types.has("boolean") && SUCCESS_FIELD_PATTERN.test(name)) return reliablePaths.push(keys.join(".")) > 0;
      if (enumSchema) return enumSchema.const ?? enumSchema.enum?.[0];
      if (types.has("boolean")) return false;
      if (types.has("array")) return [];
      if (types.has("integer") || types.has("number"))
        return IDENTIFIER_FIELD_PATTERN.test(name) ? createToken(keys, true) : 0;
      if (types.has("string")) return createToken(keys, false);
      if (keys.length >= MAX_MOCK_DEPTH || (keys.length > 1 && remainingFieldCount <= 0)) return {};
      return createObject(schema, keys, keys.length === 0 || /^(data|result|item)$/.test(name) ? requestFields : {});
    };

    const json = stringifyExact(call.content.body, (_key, value) => (value instanceof Uint8Array ? undefined : value));
    const value = createValue(result?.schema, [], toRecord(json && parseVerbatim(json)));
    const { text, marker } = markNumbers(stringifyExact(value));
    return { reply: { ...reply, body: text, marker, format: "json", trustedMockFields: reliablePaths }, tokens };
  }

  #getConstraints(schema: Schema | undefined, lookup: SchemaLookup): SchemaConstraints {
    return this.#constraintCache.getOrInsertComputed(schema, () => ({
      types: getSchemaTypes(schema, lookup),
      properties: getSchemaProperties(schema, lookup),
      enumSchema: flattenSchema(schema, lookup, true).find((part) => part.enum ?? part.const !== undefined),
    }));
  }

  #matchesSchema(value: unknown, schema: Schema | undefined, lookup: SchemaLookup): boolean {
    const { types } = this.#getConstraints(schema, lookup);
    if (typeof value !== "object")
      return types.size === 0 || [...types].some((type) => !/object|array|null/.test(type));
    if (!Array.isArray(value) || typeof value[0] === "object" || value.length === 0) return true;
    const items = flattenSchema(schema, lookup, true).find((part) => part.items)?.items;
    return this.#matchesSchema(value[0], items, lookup);
  }
}
