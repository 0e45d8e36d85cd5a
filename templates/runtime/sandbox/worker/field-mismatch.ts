// Detects a response whose fields may have been renamed since the spec was read. A program would see `undefined`.

import type { CatalogView } from "../../core/catalog/catalog.ts";
import { getFieldSchema, getFlattenedSchema } from "../../core/catalog/flattened-schema.ts";
import { flattenSchema, type Schema, type SchemaLookup } from "../../core/catalog/schema.ts";
import { isRecord } from "../../core/utils/records.ts";
import { formatTruncatedList, truncateText } from "../../core/utils/text.ts";

const MAX_MISMATCH_COUNT = 2;
const MAX_LISTED_FIELD_COUNT = 6;
const MAX_NAME_LENGTH = 40;

function formatName(name: string): string {
  const text = truncateText(name, MAX_NAME_LENGTH);
  return /^[\w$]+$/.test(text) ? text : JSON.stringify(text);
}

function formatNames(names: string[]): string {
  return formatTruncatedList(names.map(formatName), MAX_LISTED_FIELD_COUNT);
}

/** Lists the parts of `schema` that apply to an object with `keys`. Of a union, that is the branch that fits best. */
function selectParts(schema: Schema, keys: Set<string>, lookup: SchemaLookup, ancestors: Schema[] = []): Schema[] {
  const parts = flattenSchema(schema, lookup).filter((part) => !ancestors.includes(part));
  const unions = parts.flatMap(({ anyOf, oneOf }) => [anyOf ?? [], oneOf ?? []]);
  const branchParts = unions.flatMap((branches) => {
    const candidates = branches.map((branch) => {
      const selected = selectParts(branch, keys, lookup, [...ancestors, ...parts]);
      const names = new Set(selected.flatMap(({ properties = {} }) => Object.keys(properties)));
      // A branch without fields, such as `null`, is the last choice.
      return { selected, matchCount: names.size > 0 ? names.intersection(keys).size : -1, fieldCount: names.size };
    });
    return candidates.sort((a, b) => b.matchCount - a.matchCount || a.fieldCount - b.fieldCount)[0]?.selected ?? [];
  });
  return [...parts, ...branchParts];
}

/** Lists the declared fields that are not in `keys`, the required ones first. */
function listMissingFields(schema: Schema, keys: Set<string>, lookup: SchemaLookup): string[] {
  const { properties, additionalProperties } = getFlattenedSchema(schema, lookup);
  const parts = selectParts(schema, keys, lookup);
  const required = parts.flatMap((part) => part.required ?? []);
  // If the schema expects further fields, they do not suggest that an optional field was renamed.
  const optional = additionalProperties ? [] : parts.flatMap((part) => Object.keys(part.properties ?? {}));
  const isWriteOnly = (name: string) => flattenSchema(properties.get(name), lookup).some((part) => part.writeOnly);
  return [...new Set([...required, ...optional])].filter((name) => !keys.has(name) && !isWriteOnly(name));
}

/** `values` are all the sampled values at `path`. A field is missing only if none of them has it. */
function* findMismatches(values: unknown[], schema: Schema, path: string, lookup: SchemaLookup): Iterable<string> {
  const flattened = getFlattenedSchema(schema, lookup);
  const items = values.filter(Array.isArray).flat();
  if (items.length > 0 && flattened.items) yield* findMismatches(items, flattened.items, `${path}[]`, lookup);

  const objects = values.filter(isRecord);
  const keys = new Set(objects.flatMap((object) => Object.keys(object)));
  const undeclared = [...keys].filter((key) => !flattened.properties.has(key) && !flattened.required.includes(key));
  const missing = undeclared.length > 0 ? listMissingFields(schema, keys, lookup) : [];
  if (missing.length > 0) yield `${path} lacks ${formatNames(missing)} and has undeclared ${formatNames(undeclared)}`;
  for (const key of keys) {
    const fieldSchema = getFieldSchema(flattened, key);
    const children = objects.flatMap((object) => (object[key] ? [object[key]] : []));
    if (fieldSchema && children.length > 0)
      yield* findMismatches(children, fieldSchema, `${path}.${formatName(key)}`, lookup);
  }
}

/** Returns a note if an object in `sample` both lacks declared fields and has undeclared ones. Either alone is common. */
export function explainFieldMismatch(catalog: CatalogView, name: string, sample: unknown): string | undefined {
  const results = catalog.getOperations().get(name)?.results ?? [];
  const schemas = results.flatMap(({ schema }) => schema ?? []);
  if (schemas.length === 0) return undefined;
  const schema = schemas.length === 1 ? (schemas[0] as Schema) : { anyOf: schemas };
  const mismatches = Iterator.from(findMismatches([sample], schema, "body", catalog.schema)).take(MAX_MISMATCH_COUNT);
  const details = [...mismatches].join("; ");
  if (details === "") return undefined;
  return `api.${name}: The response differs from the spec, so a result that uses a missing field may be wrong: ${details}.`;
}
