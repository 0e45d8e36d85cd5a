// Compares arguments with their schemas. Real schemas are often wrong, so a mismatch is only a warning. An integer that
// has lost precision, or a misspelled field in a write, is an error.

import { distance } from "fastest-levenshtein";
import { FileHandle } from "../../core/calls.ts";
import {
  type FlattenedSchema,
  getFieldSchema,
  getFlattenedSchema,
  getItemSchema,
} from "../../core/catalog/flattened-schema.ts";
import type { Schema, SchemaLookup, SchemaType } from "../../core/catalog/schema.ts";
import { CallError, formatExcerpt } from "../../core/errors.ts";
import { findClosestNames } from "../../core/utils/closest-names.ts";
import { stringifyExact } from "../../core/utils/exact-json.ts";
import { NumberLiteral } from "../../core/utils/number-literal.ts";
import { isContainer, isRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { isFileArgument, isFileContent } from "./file-arguments.ts";

/** Shorter names that differ by one character, such as `min` and `pin`, are usually different words. */
const MIN_TYPO_LENGTH = 5;
const MAX_WARNING_COUNT = 5;

/** Removes letter case, separators and a plural suffix. */
function normalizeName(name: string): string {
  const word = name.toLowerCase().replace(/[-_ ]/g, "").replace(/ies$/, "y");
  return word.replace(/(?<=s|x|ch|sh)es$/, "").replace(/s+$/, "");
}

/** Returns whether `name` differs from `declaredName` only by case, separators, a plural suffix or one typo. */
function isMisspelling(name: string, declaredName: string): boolean {
  const [a, b] = [normalizeName(name), normalizeName(declaredName)];
  if (a === b) return true;
  // Numbered fields, such as `line1` and `line2`, are distinct.
  if (Math.abs(a.length - b.length) > 1 || a.replace(/\D/g, "") !== b.replace(/\D/g, "")) return false;
  if (Math.max(name.length, declaredName.length) >= MIN_TYPO_LENGTH && distance(a, b) === 1) return true;
  // Checks for a transposition at the first difference.
  const index = a.split("").findIndex((character, position) => character !== b[position]);
  return b === a.slice(0, index) + a.charAt(index + 1) + a.charAt(index) + a.slice(index + 2);
}

function inferScalarTypes(text: string): SchemaType[] {
  if (text === "true" || text === "false") return ["boolean"];
  if (/^-?\d+$/.test(text)) return ["integer", "number"];
  return Number.isNaN(Number(text)) ? [] : ["number"];
}

function inferCompatibleTypes(value: unknown, asText: boolean): SchemaType[] {
  if (value === null) return ["null"];
  if (isContainer(value)) return [Array.isArray(value) ? "array" : "object"];
  if (asText) return ["string", "array", ...inferScalarTypes(String(value))];
  return typeof value === "string" ? ["string"] : inferScalarTypes(String(value));
}

/** Above 2^53, a number only approximates the intended integer, unless it is clearly a rounded quantity. */
function hasLostPrecision(value: number, types: Set<SchemaType>): boolean {
  if (!Number.isInteger(value) || Number.isSafeInteger(value)) return false;
  if (types.has("integer") && !types.has("number")) return true;
  if (Math.abs(value) >= 1e21) return false;
  return !types.has("number") || Number(value.toPrecision(15)) !== value;
}

function formatValue(value: unknown): string {
  return formatExcerpt(stringifyExact(value), 40);
}

/** Decides which undeclared fields a write may send although they resemble declared ones. */
export interface SpellingPolicy {
  /** The option `allowFields`. */
  allowedNames: unknown[];
  wasReturned(name: string, fields: UnknownRecord): boolean;
}

export class ArgumentValidator {
  readonly warnings: string[] = [];
  readonly #lookup: SchemaLookup;
  readonly #spellingPolicy: SpellingPolicy | undefined;

  /** A read has no `spellingPolicy`, and is never rejected for a misspelling. */
  constructor(lookup: SchemaLookup, spellingPolicy?: SpellingPolicy) {
    this.#lookup = lookup;
    this.#spellingPolicy = spellingPolicy;
  }

  /** Throws if the undeclared `name` in a write misspells one of `omittedNames`. `fields` is its parent object. */
  checkSpelling(name: string, omittedNames: string[], path: string, fields?: UnknownRecord): void {
    const policy = this.#spellingPolicy;
    if (!policy || policy.allowedNames.some((allowed) => String(allowed).toLowerCase() === name.toLowerCase())) return;
    const candidates = omittedNames.filter((declaredName) => isMisspelling(name, declaredName));
    if (candidates.length === 0 || (fields && policy.wasReturned(name, fields))) return;
    throw new CallError(
      `${formatExcerpt(path)} is not declared. Did you mean "${findClosestNames(name, candidates, 1)}"? To send it as it is, add the option { allowFields: [${formatValue(name)}] } as a second argument.`,
    );
  }

  addWarning(formatWarning: () => string): void {
    if (this.warnings.length < MAX_WARNING_COUNT) this.warnings.push(formatWarning());
  }

  /** With `asText`, `value` is sent as text, so `5` and `"5"` are equivalent. */
  validateValue(value: unknown, schema: Schema | undefined, path: string, asText: boolean): void {
    const flattened = getFlattenedSchema(schema, this.#lookup);
    if (typeof value === "number" && hasLostPrecision(value, flattened.types)) {
      throw new CallError(
        `${formatExcerpt(path)} is ${value}, above 2^53, where a number has already lost digits. Write it as a bigint (with n after its digits) or a string.`,
      );
    }
    if (value === undefined || (asText && value === null) || isFileContent(value)) return;
    const isBinary = flattened.formats.includes("binary");
    // JSON has no files, so one can only be the entire body.
    const mayBeFile = asText ? isBinary || flattened.formats.includes("uri") : isBinary && path === "body";
    if (isFileArgument(value) && (mayBeFile || value.data instanceof FileHandle)) return;
    this.#validateTypeAndEnum(value instanceof NumberLiteral ? Number(value.digits) : value, flattened, path, asText);
    if (isRecord(value)) this.#validateFields(value, flattened, path, asText);
    if (!Array.isArray(value)) return;
    for (const [index, item] of value.entries()) {
      this.validateValue(item, getItemSchema(flattened, index), `${path}[${index}]`, asText);
    }
  }

  #validateTypeAndEnum(value: unknown, { types, allowedValues }: FlattenedSchema, path: string, asText: boolean): void {
    if (types.size > 0 && !inferCompatibleTypes(value, asText).some((type) => types.has(type))) {
      this.addWarning(() => `${formatExcerpt(path)} should be ${[...types].join(" or ")}, not ${formatValue(value)}`);
      return;
    }
    if (!allowedValues || typeof value === "object") return;
    const comparesAsText = asText || typeof value === "bigint";
    if (allowedValues.some((allowed) => allowed === value || (comparesAsText && `${allowed}` === `${value}`))) return;
    this.addWarning(() => {
      const expected = [...new Set(allowedValues)].map((allowed) => stringifyExact(allowed)).join(", ");
      return `${formatExcerpt(path)} is ${formatValue(value)}, not one of ${formatExcerpt(expected, 300)}`;
    });
  }

  #validateFields(fields: UnknownRecord, flattened: FlattenedSchema, path: string, asText: boolean): void {
    const { required, properties } = flattened;
    for (const name of required) {
      if (!Object.hasOwn(fields, name)) this.addWarning(() => `${formatExcerpt(`${path}.${name}`)} is required`);
    }
    for (const [name, value] of Object.entries(fields)) {
      const fieldPath = `${path}.${name}`;
      const schema = getFieldSchema(flattened, name);
      if (!properties.has(name) && !required.includes(name)) {
        const omittedNames = [...properties.keys()].filter((key) => !Object.hasOwn(fields, key));
        if (!schema) this.checkSpelling(name, omittedNames, fieldPath, fields);
        // If the schema allows additional properties, a similar name is only a warning.
        const similarName = schema && omittedNames.find((key) => isMisspelling(name, key));
        const findClosestName = () => similarName ?? findClosestNames(name, properties.keys(), 1);
        if (!schema || similarName) {
          this.addWarning(() => `${formatExcerpt(fieldPath)} is not a known field (nearest: ${findClosestName()})`);
        }
      }
      this.validateValue(value, schema, fieldPath, asText);
    }
  }
}
