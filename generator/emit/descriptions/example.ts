// Builds the example program of a tool description, with minimal arguments.

import type { Operation } from "../../../templates/runtime/core/catalog/operation.ts";
import { flattenSchema, type Schema, type SchemaLookup } from "../../../templates/runtime/core/catalog/schema.ts";
import {
  getEnumValues,
  getPropertySchemas,
  getUnionBranches,
  inferSchemaTypes,
  isBinarySchema,
} from "../../../templates/runtime/core/types/composition.ts";
import type { TypeBuilder } from "../../../templates/runtime/core/types/from-schema.ts";
import { buildCallType, isSerializedContent } from "../../../templates/runtime/core/types/method-types.ts";
import { formatPropertyKey, quoteLiteral } from "../../../templates/runtime/core/types/text.ts";
import { isMultipart } from "../../../templates/runtime/core/utils/media-type.ts";

const MAX_VALUE_LENGTH = 36;
const MAX_VALUE_COUNT = 30;
/** If an object has no required field, the example uses one of these. */
const PREFERRED_FIELD = /^(name|title|text|data|metadata|displayName|description)$/i;
/** A spec's example is used only if it is neither a placeholder nor a path. */
const PLAIN_TEXT = /^[\w#][^/]*$/;
const SAMPLES_BY_FORMAT = new Map([
  ["date", "2025-01-31"],
  ["date-time", "2025-01-31T12:00:00Z"],
  ["email", "user@example.com"],
  ["uri", "https://example.com"],
  ["url", "https://example.com"],
  ["uuid", "00000000-0000-4000-8000-000000000000"],
  ["byte", "aGk="],
]);

function printObjectLiteral(entries: [string, string][]): string {
  // In an object literal, only a computed `__proto__` is an ordinary key.
  const formatKey = (name: string): string => (name === "__proto__" ? '["__proto__"]' : formatPropertyKey(name));
  return entries.length === 0 ? "{}" : `{ ${entries.map(([name, code]) => `${formatKey(name)}: ${code}`).join(", ")} }`;
}

/** Returns the schemas that a value must satisfy, taking the first non-null branch of each union. */
function selectSchemaParts(schema: Schema, lookup: SchemaLookup): Schema[] {
  const parts = new Set(flattenSchema(schema, lookup));
  for (const part of parts) {
    for (const branches of getUnionBranches(part)) {
      const branch = branches.find(({ type }) => type !== "null");
      for (const branchPart of flattenSchema(branch, lookup)) parts.add(branchPart);
    }
  }
  return [...parts];
}

function generateNumber(schema: Schema): number {
  const { minimum = 1, maximum = Infinity, exclusiveMinimum = 0, exclusiveMaximum = Infinity } = schema;
  return Math.min(Math.max(minimum, exclusiveMinimum + 1, 1), maximum, exclusiveMaximum - 1);
}

class SampleArguments {
  readonly code: string;
  /** The number of generated values that the API may reject. */
  uncertainValueCount = 0;
  valueCount = 0;
  readonly #types: TypeBuilder;
  #isMultipart = false;

  constructor({ parameters, body }: Operation, types: TypeBuilder) {
    this.#types = types;
    const entries = parameters
      .filter(({ required }) => required)
      .map(({ argument, schema }): [string, string] => [argument, this.#generateValue(schema, argument)]);
    const content = body?.contents[0];
    if (content) {
      this.#isMultipart = isMultipart(content.mediaType);
      const code = isSerializedContent(content, types) ? this.#generateValue(content.schema, "body") : '"text"';
      entries.push(["body", code]);
    }
    this.code = entries.length > 0 ? printObjectLiteral(entries) : "";
  }

  #generateValue(schema: Schema, name: string): string {
    if (++this.valueCount > MAX_VALUE_COUNT) return "";
    const parts = selectSchemaParts(schema, this.#types.lookup);
    const merged: Schema = Object.assign({}, ...parts.toReversed());
    const enumValues = getEnumValues(merged);
    if (enumValues) return quoteLiteral(enumValues.find((value) => value !== null) ?? null);
    if (isBinarySchema(merged) && this.#isMultipart) return '{ name: "a.txt", data: "text" }';
    const type = inferSchemaTypes(merged).find((kind) => kind !== "null");
    if (type === "boolean") return "true";
    if (type === "integer" || type === "number") return String(generateNumber(merged));
    if (type === "object") return this.#generateObject(parts);
    if (type !== "array") return quoteLiteral(this.#generateString(merged, name));
    const { prefixItems, minItems, items = {} } = merged;
    const itemSchemas = prefixItems ?? Array(Math.min(minItems || 1, MAX_VALUE_COUNT)).fill(items);
    return `[${itemSchemas.map((item) => this.#generateValue(item, name)).join(", ")}]`;
  }

  /** Without an example, a default or a known format, the value is the field's `name`. */
  #generateString(schema: Schema, name: string): string {
    const { format = "", pattern, minLength = 0, maxLength = Infinity } = schema;
    const sample = schema.example ?? schema.default;
    if (typeof sample === "string" && sample.length <= MAX_VALUE_LENGTH && PLAIN_TEXT.test(sample)) return sample;
    const text = SAMPLES_BY_FORMAT.get(format) ?? name.replace(/\W/g, "").slice(0, MAX_VALUE_LENGTH).padEnd(1, "x");
    if (pattern || text.length < minLength || text.length > maxLength) this.uncertainValueCount++;
    return text;
  }

  #generateObject(parts: Schema[]): string {
    const getSchema = (key: string): Schema => ({ allOf: getPropertySchemas(key, parts) });
    const isSendable = (key: string): boolean => !this.#types.views.isHidden(getSchema(key), "request");
    const required = [...new Set(parts.flatMap((part) => part.required ?? []))].filter(isSendable);
    const declared = parts.flatMap((part) => Object.keys(part.properties ?? {}));
    const preferred = declared.filter((key) => PREFERRED_FIELD.test(key) && isSendable(key));
    const keys = required.length > 0 ? required : preferred.slice(0, 1);
    if (keys.length === 0) this.uncertainValueCount++;
    return printObjectLiteral(keys.map((key) => [key, this.#generateValue(getSchema(key), key)]));
  }
}

const MAX_CANDIDATE_COUNT = 60;
/** An example's cost is its length in characters plus these penalties. */
const PENALTIES = { perRank: 2, perUncertainValue: 80, modifies: 100, nonObjectBody: 120, deletes: 1000 };
const CREATE_METHOD_NAME = /(^|\.)(create|add|post|new)|Create/;

export interface ExampleProgram {
  operation: Operation;
  code: string;
}

/** Finds `id` or `name` in the result, to demonstrate returning only the needed field. */
function findResultField(operation: Operation, types: TypeBuilder): string | undefined {
  const [resultType, ...others] = types.getLeafTypes(buildCallType(operation, types).result);
  const fields = resultType?.kind === "object" && others.length === 0 ? resultType.fields : [];
  return ["id", "name"].find((key) => fields.some(({ name }) => name === key));
}

/** A model may run the example, so a create is preferred to an update or a delete. */
function getRiskPenalty({ name, method, writes }: Operation): number {
  if (method === "DELETE") return PENALTIES.deletes;
  const creates = method === "POST" && CREATE_METHOD_NAME.test(name);
  return writes && !creates ? PENALTIES.modifies : 0;
}

function selectBestExample(operations: Operation[], types: TypeBuilder, maxLength: number): ExampleProgram | undefined {
  const examples = operations.slice(0, MAX_CANDIDATE_COUNT).flatMap((operation, rank) => {
    const { code: args, uncertainValueCount, valueCount } = new SampleArguments(operation, types);
    const call = `api.${operation.name}(${args})`;
    const field = findResultField(operation, types);
    const code = field ? `async () => (await ${call}).${field}` : `async () => ${call}`;
    if (valueCount > MAX_VALUE_COUNT || code.length > maxLength) return [];
    let cost = call.length + rank * PENALTIES.perRank + getRiskPenalty(operation);
    cost += uncertainValueCount * PENALTIES.perUncertainValue;
    if (operation.body && !args.includes("body: {")) cost += PENALTIES.nonObjectBody;
    return { operation, code, cost };
  });
  return examples.sort((a, b) => a.cost - b.cost)[0];
}

/** Builds a runnable program of at most `maxLength` characters, preferring an operation with a request body. */
export function buildExample(central: Operation[], types: TypeBuilder, maxLength: number): ExampleProgram | undefined {
  const withBody = central.filter(({ body, method }) => body && /^(POST|PUT|PATCH|QUERY)$/.test(method));
  return selectBestExample(withBody, types, maxLength) ?? selectBestExample(central, types, maxLength);
}
