// Validates a recipe's arguments. A program's call is not type-checked, and a recipe that receives a misspelt filter
// could modify every record.

import { isRecord, type UnknownRecord } from "../utils/records.ts";
import { formatTruncatedList, truncateText } from "../utils/text.ts";
import type { RecipeParameters } from "./format.ts";
import { getRefName, type Schema } from "./schema.ts";

const MAX_LISTED_VALUE_COUNT = 20;
const MAX_ALTERNATIVE_COUNT = 3;

function getValueType(value: unknown): string {
  if (value === null) return "null";
  if (typeof value === "bigint") return "number";
  return Array.isArray(value) ? "array" : typeof value;
}

function formatAllowedValues({ enum: values, type }: Schema): string[] {
  return values?.map((value) => JSON.stringify(value)) ?? (type ? [`of type ${type}`] : []);
}

/** Checks `value` without its children. */
function matchesShallowly(value: unknown, { not, enum: values, type }: Schema): boolean {
  if (not) return value === undefined;
  return values ? values.includes(value) : type === undefined || type === getValueType(value);
}

export class RecipeArgumentValidator {
  readonly #parameters: RecipeParameters;
  /** The containers on the current path, so that a cyclic value ends the recursion. */
  readonly #ancestors = new Set<unknown>();

  constructor(parameters: RecipeParameters) {
    this.#parameters = parameters;
  }

  /** Passes `{}` for an omitted object, because a recipe whose fields are all optional may still destructure it. */
  applyDefault(args: unknown[]): unknown[] {
    const [first = {}] = this.#parameters.tuple.prefixItems ?? [];
    return args[0] === undefined && this.#resolveRef(first).type === "object" ? [{}, ...args.slice(1)] : args;
  }

  findError(args: unknown[]): string | undefined {
    const { prefixItems = [], items } = this.#parameters.tuple;
    for (let index = 0; index < Math.max(prefixItems.length, args.length); index++) {
      const error = this.#findValueError(args[index], prefixItems[index] ?? items ?? {}, index, []);
      if (error) return error;
    }
  }

  #resolveRef(schema: Schema): Schema {
    return schema.$ref === undefined ? schema : (this.#parameters.schemas[getRefName(schema.$ref)] ?? {});
  }

  /** `path` leads from the argument at `index` to `value`. */
  #findValueError(value: unknown, schema: Schema, index: number, path: string[]): string | undefined {
    if (this.#ancestors.has(value)) return;
    const branches = (schema.anyOf ?? [schema]).map((branch) => this.#resolveRef(branch));
    const candidates = branches.filter((branch) => matchesShallowly(value, branch));
    if (candidates.length === 0) {
      const location = formatLocation(index, path);
      if (value === undefined) return `${location} is required`;
      const allowed = [...new Set(branches.flatMap(formatAllowedValues))];
      // A value is quoted only beside literal types, since any other may be a secret.
      const isLiteral = branches.some((branch) => branch.enum?.some((literal) => typeof literal === typeof value));
      const actual = isLiteral ? truncateText(JSON.stringify(value), 60) : getValueType(value);
      const expected =
        allowed.length > 2 ? `one of ${formatTruncatedList(allowed, MAX_LISTED_VALUE_COUNT)}` : undefined;
      return `${location} must be ${expected ?? (allowed.join(" or ") || "omitted")}, not ${actual}`;
    }
    if (!isRecord(value) && !Array.isArray(value)) return;

    const tagged = candidates.filter((branch) => matchesDiscriminants(value, branch));
    const errors = new Set<string>();
    this.#ancestors.add(value);
    const isValid = (tagged.length > 0 ? tagged : candidates).some((branch) => {
      const error = Array.isArray(value)
        ? this.#findItemError(value, branch, index, path)
        : this.#findFieldError(value, branch, index, path);
      if (error) errors.add(error);
      return !error;
    });
    this.#ancestors.delete(value);
    return isValid ? undefined : [...errors].slice(0, MAX_ALTERNATIVE_COUNT).join(", or ");
  }

  #findItemError(values: unknown[], schema: Schema, index: number, path: string[]): string | undefined {
    const { prefixItems = [], items = {}, maxItems = Number.POSITIVE_INFINITY } = schema;
    if (values.length > maxItems) return `${formatLocation(index, path)} has ${values.length} items, not ${maxItems}`;
    for (let position = 0; position < Math.max(prefixItems.length, values.length); position++) {
      const itemSchema = prefixItems[position] ?? items;
      const error = this.#findValueError(values[position], itemSchema, index, [...path, `[${position}]`]);
      if (error) return error;
    }
  }

  #findFieldError(fields: UnknownRecord, schema: Schema, index: number, path: string[]): string | undefined {
    const { properties, required = [], additionalProperties } = schema;
    if (!properties) return;
    const names = Object.keys(properties);
    const extraNames = Object.keys(fields).filter((name) => !Object.hasOwn(properties, name));
    const isNested = path.length > 0;
    // A record from the API often has fields and nulls that its spec does not declare.
    const isApiRecord = isNested && additionalProperties === true;
    // A nested object may be a wider record, unless an extra field could be a misspelling of an omitted one.
    const allowsExtraNames = isApiRecord || (isNested && names.every((name) => name in fields));
    for (const name of extraNames) {
      const fieldPath = [...path, `.${name}`];
      if (typeof additionalProperties === "object") {
        const error = this.#findValueError(fields[name], additionalProperties, index, fieldPath);
        if (error) return error;
      } else if (!allowsExtraNames) return `it has no argument ${formatLocation(index, fieldPath)}`;
    }
    for (const [name, property] of Object.entries(properties)) {
      const value = fields[name];
      if (value === undefined && required.includes(name))
        return `${formatLocation(index, [...path, `.${name}`])} is required`;
      if (value === undefined || (value === null && isApiRecord)) continue;
      const error = this.#findValueError(value, property, index, [...path, `.${name}`]);
      if (error) return error;
    }
  }
}

function formatLocation(index: number, path: string[]): string {
  const text = truncateText(path.join(""), 200);
  return index === 0 && text.startsWith(".") ? text.slice(1) : `argument ${index + 1}${text}`;
}

/** Whether `value` has the literal of each field that allows only one, as the tag of a union's branch does. */
function matchesDiscriminants(value: object, { properties = {}, required = [] }: Schema): boolean {
  return required.every((name) => {
    const literals = properties[name]?.enum;
    return literals?.length !== 1 || literals[0] === Reflect.get(value, name);
  });
}
