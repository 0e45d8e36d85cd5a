// Classifies an operation by its method, path, name and response, for search and for the order of descriptions.

import { splitOperationName } from "../../templates/runtime/core/catalog/catalog.ts";
import type { Operation } from "../../templates/runtime/core/catalog/operation.ts";
import {
  flattenSchema,
  getSchemaProperties,
  getSchemaTypes,
  type Schema,
  type SchemaLookup,
} from "../../templates/runtime/core/catalog/schema.ts";
import type { OperationAction } from "../../templates/runtime/core/search/format.ts";
import { extractTerms } from "../../templates/runtime/core/search/terms.ts";
import { GENERIC_VERBS, getVerbIntent } from "../../templates/runtime/core/utils/verbs.ts";
import { tokenizeWords } from "../../templates/runtime/core/utils/words.ts";

/** A longer enum is a list of codes, such as currencies, and does not indicate the operation's purpose. */
const MAX_ENUM_VALUE_COUNT = 30;
/** An object with fewer fields is treated as an envelope, so its nested fields are listed too. */
const ENVELOPE_FIELD_THRESHOLD = 8;
const MAX_FIELD_DEPTH = 3;

type SchemaField = { name: string; schema: Schema; description?: string };

export function getResultSchema({ results }: Operation): Schema | undefined {
  return results.find(({ schema }) => schema)?.schema;
}

function getElementSchema(schema: Schema, lookup: SchemaLookup): Schema {
  return flattenSchema(schema, lookup, true).find(({ items }) => items)?.items ?? schema;
}

export function listEnumStrings(schema: Schema, lookup: SchemaLookup): string[] {
  const parts = flattenSchema(getElementSchema(schema, lookup), lookup, true);
  const values = parts.flatMap((part) => part.enum ?? [part.const]);
  return values.length > MAX_ENUM_VALUE_COUNT ? [] : values.filter((value) => typeof value === "string");
}

/** Lists the fields of a body or a response, breadth first. */
export function listOuterFields(schema: Schema | undefined, lookup: SchemaLookup): SchemaField[] {
  let fields: SchemaField[] = [];
  let level = schema ? [schema] : [];
  for (let depth = 0; depth < MAX_FIELD_DEPTH && fields.length < ENVELOPE_FIELD_THRESHOLD; depth++) {
    const properties = level.flatMap((parent) => [...getSchemaProperties(getElementSchema(parent, lookup), lookup)]);
    fields = fields.concat(properties.map(([name, schema]) => ({ name, schema, description: schema.description })));
    level = properties.map(([, property]) => property);
  }
  return fields;
}

interface OperationClassification {
  action: OperationAction;
  /** The path's static segments, without generic ones such as `api` and `v1`. */
  staticSegments: string[];
  /** The last static segment that is not a verb. */
  subject: string;
  /** Whether the operation concerns the caller's own account or resources. */
  personal: boolean;
  /** The resource types whose ids the operation takes, and those whose ids it returns. */
  requiredIds: string[];
  providedIds: string[];
}

/** Matches a `{parameter}`, or the text between delimiters. */
const SEGMENT = /\{[^}]*\}|[^/.#?:{]+/g;
const GENERIC_SEGMENT = /^(?:v?\d\w*|apis?|rest|json|xml|\$\w+)$/;
const PERSONAL_SEGMENT = /^@?(?:me|my|myself|self)$/;
const PERSONAL_SUMMARY = /\b(?:(?:authenticated|current|calling|logged.in|signed.in) user|my)\b/i;
const UPSERT = /upsert|(?:create|add)s? ?or ?(?:update|replace)|^sets?\b/i;
const ID_TERMS = extractTerms("id uid uuid guid gid sid identifier number index key name slug");

function inferAction(operation: Operation, targetsItem: boolean, lookup: SchemaLookup): OperationAction {
  if (operation.method === "DELETE") return "delete";
  const words = tokenizeWords(splitOperationName(operation.name).method);
  const summaryVerb = tokenizeWords(operation.summary)[0]?.replace(/s$/, "");
  // The candidate verbs are ordered from the most to the least reliable.
  const intents = [summaryVerb, words[0], words.at(-1)].flatMap((word = "") => getVerbIntent(word) ?? []);
  const [first] = intents;
  if (!operation.writes) {
    if (intents.includes("search")) return "search";
    // The last word of `fetchAccessList` is a noun.
    const hasListIntent = targetsItem ? first === "list" : intents.includes("list");
    const isArray = !targetsItem && getSchemaTypes(getResultSchema(operation), lookup).has("array");
    return hasListIntent || isArray || operation.pagination ? "list" : "get";
  }
  if (intents.includes("create") && intents.includes("update")) return "put";
  if (UPSERT.test(`${operation.summary} ${operation.name}`)) return "put";
  // The verb takes precedence over the method, because many APIs use POST for everything.
  if (first === "read") return "get";
  if (first && first !== "act" && first !== "make") return first;
  if (operation.method === "PUT" && !first) return "put";
  return operation.method === "PATCH" || targetsItem ? "update" : "act";
}

/** Infers the resource type that `parameter` identifies: `issue` for `issue_number`, and for `id` after `/issues`. */
function inferIdNoun(parameter: string, previousSegment = ""): string[] {
  const terms = extractTerms(parameter).filter((term) => !ID_TERMS.includes(term));
  const collection = previousSegment.startsWith("{") ? [] : extractTerms(previousSegment).slice(-1);
  return terms.length === 0 || collection.some((term) => terms.includes(term)) ? collection : terms.slice(-1);
}

export function classifyOperation(operation: Operation, lookup: SchemaLookup): OperationClassification {
  const segments = (operation.path.match(SEGMENT) ?? []).filter((segment) => !GENERIC_SEGMENT.test(segment));
  const staticSegments = segments.filter((segment) => !segment.startsWith("{"));
  const subject = staticSegments.findLast((segment) => !GENERIC_VERBS.has(segment)) ?? staticSegments.at(-1) ?? "";
  const targetsItem = segments.at(-1)?.startsWith("{") ?? false;
  const action = inferAction(operation, targetsItem, lookup);
  const personal =
    staticSegments.some((segment) => PERSONAL_SEGMENT.test(segment)) || PERSONAL_SUMMARY.test(operation.summary);

  const required = operation.parameters.filter((parameter) => parameter.required && parameter.in !== "path");
  const requiredIds = [
    ...segments.flatMap((segment, index) => (segment.startsWith("{") ? inferIdNoun(segment, segments[index - 1]) : [])),
    ...required.flatMap(({ name }) => (/^ids?$/.test(tokenizeWords(name).at(-1) ?? "") ? inferIdNoun(name) : [])),
  ];
  // `/me` returns a user's id, and a search over several resource types takes the type as an argument.
  const nouns = [PERSONAL_SEGMENT.test(subject) ? "user" : subject];
  if (action === "search") nouns.push(...required.flatMap(({ schema }) => listEnumStrings(schema, lookup)));
  const providesIds = action === "list" || action === "search" || (action === "get" && !targetsItem);
  const providedIds = providesIds ? nouns.flatMap((noun) => extractTerms(noun).slice(-1)) : [];
  return { action, staticSegments, subject, personal, requiredIds, providedIds };
}
