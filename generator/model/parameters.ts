import { isReservedHeader } from "../../templates/runtime/core/catalog/headers.ts";
import type { Parameter, ParameterLocation } from "../../templates/runtime/core/catalog/operation.ts";
import { listPlaceholders, stripQueryAndFragment } from "../../templates/runtime/core/catalog/path-template.ts";
import type { SpecReader } from "../load/references.ts";
import { omitUndefined, type SpecNode } from "../load/spec-node.ts";
import type { OperationNodes, ParsedPathKey, SpecEndpoint } from "./model.ts";
import { assignUniqueNames } from "./names/unique.ts";
import type { SchemaReader } from "./schemas/schema-reader.ts";
import { getFixedValue, hasSlashInPattern, LOCATIONS, readEncodings, readSerialization } from "./serialization.ts";

/** Headers that are derived from the request. */
const DERIVED_HEADERS = /^(content-type|content-length|host)$/i;

export interface DeclaredParameter {
  name: string;
  /** In lower case. Swagger 2.0 adds `body` and `formdata`. */
  location: string;
  node: SpecNode;
  /** Whether other operations may reference it. */
  isShared: boolean;
  description?: string;
}

/** Returns a parameter's identity. There is only one body, and header names are case-insensitive. */
export function getParameterKey(location: string, name: string): string {
  if (location === "body") return location;
  return `${location} ${location === "header" ? name.toLowerCase() : name}`;
}

/** Lists the parameters of the path item and the operation. The operation's override the path item's. */
export function listDeclaredParameters({ operation, item }: OperationNodes, reader: SpecReader): DeclaredParameter[] {
  const declared = new Map<string, DeclaredParameter>();
  for (const list of [item.get("parameters"), operation.at("parameters")]) {
    for (const declaration of (list && reader.followRefs(list, "The parameters are ignored.")?.items()) ?? []) {
      const node = reader.followRefs(declaration, "The parameter is ignored.");
      if (!node) continue;
      const location = node.at("in").text?.toLowerCase();
      const name = node.at("name").text ?? (location === "body" ? location : undefined);
      if (!name || !location) {
        reader.warn("malformed-parameter", node, 'A parameter needs a "name" and an "in". It is ignored.');
        continue;
      }
      const description = reader.readText(declaration.at("description")) ?? reader.readText(node.at("description"));
      const isShared = node !== declaration;
      declared.set(getParameterKey(location, name), { name, location, node, isShared, description });
    }
  }
  return [...declared.values()];
}

/** In Swagger 2.0, a parameter other than the body is its own schema. */
export function getSchemaNode(parameter: SpecNode): SpecNode {
  return parameter.has("schema") ? parameter.at("schema") : parameter;
}

function readParameter(declared: DeclaredParameter, { route }: SpecEndpoint, reader: SchemaReader): Parameter {
  const { name, node, isShared, description } = declared;
  const location = declared.location as ParameterLocation;
  const [mediaType, content] = node.at("content").entries()[0] ?? [];
  const source = content?.at("schema") ?? getSchemaNode(node);
  const schema = reader.readRootSchema(source, isShared);
  if (source === node) delete schema.description;
  // The server sets these headers, or forbids programs to set them.
  const isServerManaged = location === "header" && (/^(accept|user-agent)$/i.test(name) || isReservedHeader(name));
  const isRequired = location === "path" || (node.at("required").flag === true && !isServerManaged);
  // An omitted path value must not direct a write at the spec's default record. A version identifies no record.
  const canUseDefault = location !== "path" || ["GET", "HEAD"].includes(route.method) || /version/i.test(name);
  const fallback = isRequired ? getFixedValue(source, canUseDefault, reader) : undefined;
  const serialization = readSerialization(node, location, reader);
  const isMultiSegment =
    location === "path" &&
    (node.at("x-multi-segment").flag || serialization.allowReserved || hasSlashInPattern(source, reader));
  return omitUndefined({
    argument: name,
    name,
    in: location,
    required: isRequired && fallback === undefined,
    fallback,
    ...serialization,
    schema,
    mediaType,
    encoding: content && readEncodings(content, mediaType ?? "", reader).encoding,
    multiSegment: isMultiSegment || undefined,
    description,
    deprecated: node.at("deprecated").flag || undefined,
  });
}

/** Whether a path parameter takes a link from the API, as in `{href}` or Azure's `/{nextLink}`. */
function isLink({ name, allowReserved }: Parameter, template: ParsedPathKey): boolean {
  if (name === template.linkName) return true;
  if (!template.path.startsWith(`/{${name}}`)) return false;
  return /href$/i.test(name) || (allowReserved === true && /link$/i.test(name));
}

/** Adds and removes path parameters so that they match the path's placeholders. */
function reconcilePathParameters(parameters: Parameter[], endpoint: SpecEndpoint, reader: SpecReader): Parameter[] {
  const { route, operation, template } = endpoint;
  const { path = [], others = [] } = Object.groupBy(parameters, (entry) => (entry.in === "path" ? "path" : "others"));
  const unmatched = new Map(path.map((parameter) => [parameter.name, parameter]));
  const inSegments = listPlaceholders(stripQueryAndFragment(route.path));
  const matched: Parameter[] = [];
  for (const name of new Set(listPlaceholders(route.path))) {
    // RFC 6570's `{+name}`, and routers' `{name+}` and `{name*}`, match several segments.
    const bareName = name.replace(/^[+*]+|[+*]$/g, "");
    const declared = unmatched.get(name) ?? unmatched.get(bareName);
    unmatched.delete(declared?.name ?? name);
    if (!declared && !inSegments.includes(name) && others.some((parameter) => parameter.name === name)) continue;
    if (!declared) {
      reader.warn(
        "undeclared-parameter",
        operation,
        `Path parameter ${JSON.stringify(name)} is assumed to be a string.`,
      );
    }
    const defaults = {
      in: "path",
      required: true,
      style: "simple",
      explode: false,
      schema: { type: "string" },
    } as const;
    const parameter: Parameter = { ...(declared ?? defaults), name, argument: bareName || name };
    if (isLink(parameter, template)) parameter.link = true;
    if (parameter.link || bareName !== name || template.multiSegmentNames.includes(name)) parameter.multiSegment = true;
    matched.push(parameter);
  }
  for (const name of unmatched.keys()) {
    reader.warn("unused-parameter", operation, `The path has no placeholder ${JSON.stringify(name)}. It is ignored.`);
  }
  return [...matched, ...others];
}

function assignArgumentNames(parameters: Parameter[]): Parameter[] {
  const ranked = parameters.toSorted((a, b) => LOCATIONS.indexOf(a.in) - LOCATIONS.indexOf(b.in));
  const listNames = ({ argument, in: location }: Parameter): string[] => [argument, `${argument}_${location}`];
  const names = assignUniqueNames(ranked, listNames, ["body", "__proto__"]);
  for (const [parameter, name] of names) parameter.argument = name;
  return parameters;
}

export function readParameters(endpoint: SpecEndpoint, list: DeclaredParameter[], reader: SchemaReader): Parameter[] {
  const parameters = list.flatMap((declared) => {
    const { location, name, node } = declared;
    if (location === "body" || location === "formdata") return [];
    if (location === "header" && DERIVED_HEADERS.test(name)) return [];
    if (LOCATIONS.includes(location as ParameterLocation)) return readParameter(declared, endpoint, reader);
    reader.warn("malformed-parameter", node, `A parameter cannot be in ${JSON.stringify(location)}. It is ignored.`);
    return [];
  });
  return assignArgumentNames(reconcilePathParameters(parameters, endpoint, reader));
}
