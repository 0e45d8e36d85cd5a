// Reads parameter styles, fixed values, and the encodings of form and multipart bodies.

import type {
  Encoding,
  Encodings,
  ParameterLocation,
  ParameterStyle,
  Serialization,
} from "../../templates/runtime/core/catalog/operation.ts";
import type { SchemaType } from "../../templates/runtime/core/catalog/schema.ts";
import { isMultipart } from "../../templates/runtime/core/utils/media-type.ts";
import type { SpecReader } from "../load/references.ts";
import { coerceSpecValue, mapToObject, omitUndefined, type SpecNode } from "../load/spec-node.ts";

/**
 * Finds `keyword` in `schema`, its `$ref` target or an `allOf` member. This reads spec nodes, because the catalog's
 * references cannot be followed until every schema is named.
 */
function findKeyword(schema: SpecNode, keyword: string, reader: SpecReader): SpecNode | undefined {
  const listWithTarget = (node: SpecNode): SpecNode[] => [node, reader.tryFollowRefs(node) ?? node];
  const direct = listWithTarget(schema);
  const parts = [...direct, ...direct.flatMap((part) => part.at("allOf").items()).flatMap(listWithTarget)];
  return parts.find((part) => part.has(keyword))?.at(keyword);
}

/** Returns the only value that `schema` allows, or else its default if `orDefault` is true. */
export function getFixedValue(schema: SpecNode, orDefault: boolean, reader: SpecReader): unknown {
  const types = (findKeyword(schema, "type", reader)?.toStrings() ?? []) as SchemaType[];
  const readValue = (node: SpecNode | undefined): unknown => node && coerceSpecValue(node.value, types);
  const constant = findKeyword(schema, "const", reader);
  const allowed = (constant ? [constant] : (findKeyword(schema, "enum", reader)?.items() ?? [])).map(readValue);
  // An enum on an array constrains the items, and does not fix the array's value.
  const isFixed = allowed.length === 1 && !types.includes("array");
  if (!isFixed && !orDefault) return undefined;
  const value = isFixed ? allowed[0] : readValue(findKeyword(schema, "default", reader));
  // Some spec generators emit an empty or invalid default when there is none.
  const isEmpty = value === null || value === "" || (typeof value === "object" && Object.keys(value).length === 0);
  const isForbidden = allowed.length > 0 && typeof value !== "object" && !allowed.includes(value);
  return isEmpty || isForbidden ? undefined : value;
}

/** Whether the schema's `pattern` has a literal slash, as `^projects/[^/]+$` does and `^[^/]+$` does not. */
export function hasSlashInPattern(schema: SpecNode, reader: SpecReader): boolean {
  const pattern = findKeyword(schema, "pattern", reader)?.text ?? "";
  const withoutDelimiters = pattern.replace(/^\/(.*)\/[a-z]*$/s, "$1");
  const withoutClasses = withoutDelimiters.replace(/\[(\\.|[^\]\\[])*\]/g, "");
  // A slash in a negative lookaround is forbidden, not required.
  return withoutClasses.replace(/\(\?<?![^()]*\)/g, "").includes("/");
}

/** The styles of each location, default first. In a name collision, the earlier location keeps the name. */
const STYLES: Record<ParameterLocation, ParameterStyle[]> = {
  path: ["simple", "label", "matrix"],
  query: ["form", "spaceDelimited", "pipeDelimited", "tabDelimited", "deepObject"],
  querystring: ["form"],
  header: ["simple"],
  cookie: ["form", "cookie"],
};
export const LOCATIONS = Object.keys(STYLES) as ParameterLocation[];

const COLLECTION_FORMATS = new Map<string | undefined, ParameterStyle>([
  ["ssv", "spaceDelimited"],
  ["pipes", "pipeDelimited"],
  ["tsv", "tabDelimited"],
]);

/** Reads the `style` of a parameter or form field, or Swagger 2.0's `collectionFormat`. */
export function readSerialization(node: SpecNode, location: ParameterLocation, reader: SpecReader): Serialization {
  const styles = STYLES[location];
  const defaultStyle = styles[0] as ParameterStyle;
  const format = node.at("collectionFormat").text;
  if (format || (reader.isSwagger && node.at("type").text === "array")) {
    return { style: COLLECTION_FORMATS.get(format) ?? defaultStyle, explode: format === "multi" };
  }
  const declaredStyle = node.at("style").text;
  const style = styles.find((candidate) => candidate === declaredStyle) ?? defaultStyle;
  if (declaredStyle !== undefined && declaredStyle !== style) {
    const message = `A ${location} value cannot have the style ${JSON.stringify(declaredStyle)}.`;
    reader.warn("malformed-parameter", node, message);
  }
  const explode = node.at("explode").flag ?? ["form", "cookie", "deepObject"].includes(style);
  const allowReserved = node.at("allowReserved").flag || node.at("x-ms-skip-url-encoding").flag;
  return omitUndefined({ style, explode, allowReserved: allowReserved || undefined });
}

function getMinorVersion(reader: SpecReader): number {
  return Number(reader.root.at("openapi").text?.split(".")[1] ?? 0);
}

/** Returns a form field's explicit style, which overrides its `contentType`. */
function readExplicitStyle(node: SpecNode, mediaType: string, reader: SpecReader): Serialization | undefined {
  if (!["style", "explode", "allowReserved"].some((key) => node.has(key))) return undefined;
  const serialization = readSerialization(node, "query", reader);
  if (!isMultipart(mediaType) || getMinorVersion(reader) > 0) return serialization;
  // OpenAPI 3.0 ignores styles in multipart, so only a non-default style without a `contentType` is applied.
  const isDefault = serialization.style === "form" && serialization.explode;
  return isDefault || node.has("contentType") ? undefined : serialization;
}

function readFixedHeaders(node: SpecNode, reader: SpecReader): Encoding["headers"] {
  const headers: [string, string][] = [];
  for (const [name, declaration] of node.entries()) {
    const header = reader.tryFollowRefs(declaration) ?? declaration;
    const media = header.at("content").entries()[0]?.[1] ?? header;
    const value = getFixedValue(media.at("schema"), header.at("required").flag === true, reader);
    const isOneLine = typeof value === "string" && !/\p{Cc}/u.test(value);
    if (isOneLine && name.toLowerCase() !== "content-type") headers.push([name.toLowerCase(), value]);
  }
  return headers.length > 0 ? Object.fromEntries(headers) : undefined;
}

function readEncoding(node: SpecNode, mediaType: string, reader: SpecReader): Encoding {
  const contentType = node.at("contentType").text;
  return omitUndefined<Encoding>({
    ...readExplicitStyle(node, mediaType, reader),
    contentType,
    perItem: contentType && getMinorVersion(reader) >= 2 ? true : undefined,
    headers: readFixedHeaders(node.at("headers"), reader),
    ...readEncodings(node, contentType ?? "", reader),
  });
}

/** Reads the encodings of a Media Type Object, or those nested in an Encoding Object. */
export function readEncodings(node: SpecNode, mediaType: string, reader: SpecReader): Encodings {
  const readMember = (member: SpecNode): Encoding => readEncoding(member, mediaType, reader);
  return omitUndefined({
    encoding: mapToObject(node.at("encoding").entries(), ([name, field]) => [name, readMember(field)]),
    prefixEncoding: node.has("prefixEncoding") ? node.at("prefixEncoding").items().map(readMember) : undefined,
    itemEncoding: node.has("itemEncoding") ? readMember(node.at("itemEncoding")) : undefined,
  });
}
