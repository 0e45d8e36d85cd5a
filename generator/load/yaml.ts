import * as yaml from "js-yaml";
import { InputError } from "../shared/errors.ts";
import { createAliasLimitError, createSpecDepthError, MAX_ALIASED_BYTES, MAX_SPEC_DEPTH } from "./limits.ts";
import { RawScalar } from "./raw-scalar.ts";
import { indentFlowNodes } from "./yaml-indentation.ts";

/** Wraps a scalar tag so that a literal such as `1.10` or `True` keeps its source text. */
function preserveSourceText(tag: yaml.ScalarTagDefinition<number | boolean | null>): yaml.ScalarTagDefinition {
  return yaml.defineScalarTag<unknown>(tag.tagName, {
    ...tag,
    resolve: (source, isExplicit, tagName) => {
      // The explicit form of an integer includes `0b1` and `-0x1F`.
      const value = tag.resolve(source, isExplicit || tag === yaml.intCoreTag, tagName);
      const isEmpty = source === "" || source === "~";
      return value === yaml.NOT_RESOLVED || isEmpty ? value : RawScalar.fromSource(source, value);
    },
  });
}

function normalizeKey(key: unknown): unknown {
  return key instanceof RawScalar ? String(key) : key;
}

/** Converts keys to strings, so `1.10` keeps its text and `{id}` parses. `finalize` would reject recursive aliases. */
const MAPPING_TAG: yaml.MappingTagOptions<Record<string, unknown>> = {
  ...yaml.legacyMapTag,
  finalize: undefined,
  addPair: (mapping, key, value) => yaml.legacyMapTag.addPair(mapping, normalizeKey(key), value),
  has: (mapping, key) => yaml.legacyMapTag.has(mapping, normalizeKey(key)),
};

/**
 * OpenAPI requires the YAML 1.2 core schema, in which `no` and `2022-11-28` are strings. This adds merge keys, and
 * ignores any other tag, such as `!!timestamp` or a template's `!Ref`.
 */
const SCHEMA = yaml.FAILSAFE_SCHEMA.withTags(
  [yaml.nullCoreTag, yaml.boolCoreTag, yaml.intCoreTag, yaml.floatCoreTag].map(preserveSourceText),
  yaml.mergeTag,
  yaml.defineMappingTag(yaml.mapTag.tagName, MAPPING_TAG),
  yaml.defineScalarTag("", { ...yaml.strTag, matchByTagPrefix: true }),
  yaml.defineSequenceTag("", { ...yaml.seqTag, finalize: undefined, matchByTagPrefix: true }),
  yaml.defineMappingTag("", { ...MAPPING_TAG, matchByTagPrefix: true }),
);

const LOAD_OPTIONS = { schema: SCHEMA, maxDepth: MAX_SPEC_DEPTH, maxTotalMergeKeys: MAX_ALIASED_BYTES / 16 };

function createNoBreakSpaceError({ input, index }: RegExpExecArray, label: string): InputError {
  const line = input.slice(0, index).split("\n").length;
  return new InputError(`${label} has a no-break space at line ${line} (U+00A0). Replace it with a regular space.`);
}

/** Returns a hint for the syntax error at `position`, or "" if there is none. */
function getSyntaxHint(reason: string, text: string, position: number): string {
  if (reason === "deficient indentation") return " Indent that line, or close the quote or bracket before it.";
  if (text[position] === "#") return " Put a space before the #.";
  return text.startsWith("--- ", text.lastIndexOf("\n", position) + 1) ? " Put --- on a line of its own." : "";
}

type ParsedYaml = { value: unknown; duplicate?: string };

/**
 * Parses YAML. After a duplicate key it parses again with the last key winning, and `duplicate` has the location.
 * After an under-indented continuation line it parses a reindented copy.
 */
export function parseYaml(text: string, label: string, duplicate?: string, isReindented = false): ParsedYaml {
  // An indent of no-break spaces would parse without an error, as a part of the key.
  const indent = /^\u00a0.*:/m.exec(text);
  if (indent) throw createNoBreakSpaceError(indent, label);
  try {
    // With `json`, the last of two duplicate keys wins.
    const documents = yaml
      .loadAll(text, { ...LOAD_OPTIONS, json: Boolean(duplicate) })
      .filter((value) => value !== null);
    if (documents.length <= 1) return { value: documents[0], duplicate };
    throw new InputError(`${label} contains ${documents.length} YAML documents, separated by "---". Keep only one.`);
  } catch (error) {
    if (!(error instanceof yaml.YAMLException) || !error.mark) throw error;
    const { reason, mark } = error;
    if (reason.includes("maxDepth")) throw createSpecDepthError(label);
    if (reason.includes("maxTotalMergeKeys")) throw createAliasLimitError(label);
    const line = `line ${mark.line + 1}`;
    if (reason === "duplicated mapping key")
      return parseYaml(text, label, `${label} repeats a key at ${line}.`, isReindented);
    if (reason === "deficient indentation" && !isReindented)
      return parseYaml(indentFlowNodes(text), label, duplicate, true);
    const separator = /^[ \w"'/-]+:\u00a0/m.exec(text);
    if (separator && separator.index <= mark.position) throw createNoBreakSpaceError(separator, label);
    const hint = getSyntaxHint(reason, text, mark.position);
    throw new InputError(`${label} is not valid YAML: ${reason} at ${line}, column ${mark.column + 1}.${hint}`);
  }
}
