import { formatRoute, type Route } from "../../templates/runtime/core/catalog/operation.ts";
import { getRef, type SpecReader } from "../load/references.ts";
import { omitUndefined, type SpecNode } from "../load/spec-node.ts";
import { countOccurrences } from "../shared/count-occurrences.ts";
import type { OperationNodes, ParsedPathKey, SpecEndpoint } from "./model.ts";
import { formatSummaryLine, getFirstSentence } from "./normalize-text.ts";
import { listDeclaredParameters } from "./parameters.ts";

const HTTP_METHODS = new Set(["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"]);
const PATH_ITEM_FIELDS = /^(\$ref|summary|description|servers|parameters|additionalOperations|x-.*)$/;
/** RFC 9110 section 5.6.2. */
const HTTP_TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** Matches a name and its constraint: `{id:int}`, `{id:[0-9]{1,5}}`, `{name=shelves/*}` and `{id?}`. */
const CONSTRAINED_PARAMETER = /\{([*+]*[\w.-]+)([:=?](?:[^{}]|\{[\d,]*\})*)\}/g;
/** Matches `/:id` and `/*rest`. */
const UNBRACED_PARAMETER = /(?<=\/)([:*])(\w+)/g;
/** Matches `{{id}}`, `${id}`, `#{id}`, `<id>`, `<int:id>`, `[id]`, `[...rest]` and `(?P<id>\d+)`. */
const FOREIGN_PARAMETER =
  /\{\{ *([\w.-]+) *\}\}|(?<=\/)[$#]\{([\w.-]+)\}|\(\?P?<(\w+)>[^()]*\)|<(?:(\w+):)?([\w-]+)>(?=[/.<-]|$)|(?<=\/)\[(\.{3})?(\w+)\](?=\/|$)/g;
/** Matches Postman's leading `{{baseUrl}}`, and RFC 6570's trailing query expansions such as `{?page,size}`. */
const NON_PATH_TEMPLATE = /^\/?\{\{\w*(url|host)\}\}(?=\/)|(\{[?&][\w,*.-]+\})+$/gi;
/** Rails's optional suffix. */
const FORMAT_SUFFIX = /\(\.(:format|\{format\})\)$/;
/** Matches Starlette's `path` converter, or a google.api.http pattern with several segments. */
const MULTI_SEGMENT_CONSTRAINT = /^:path$|^=.*(\/|\*\*)/;

/** Returns the fields of `node`, merged with those of its `$ref` chain. */
function resolveFields(node: SpecNode, reader: SpecReader): Map<string, SpecNode> {
  const outcome = "The operations of this path are ignored.";
  const chain = [node];
  // Each link may add fields. `followRefs` has verified that the chain has no cycle.
  for (const link of reader.followRefs(node, outcome) ? chain : []) {
    const ref = getRef(link);
    const target = ref === undefined ? undefined : reader.resolveRef(ref, link, outcome);
    if (target) chain.push(target);
  }
  return new Map(chain.reverse().flatMap((link) => link.entries()));
}

function* listOperationNodes(item: Map<string, SpecNode>, reader: SpecReader): Iterable<[string, SpecNode]> {
  for (const [key, node] of item) {
    if (HTTP_METHODS.has(key.toLowerCase())) yield [key.toUpperCase(), node];
    else if (!PATH_ITEM_FIELDS.test(key) && node.object) {
      reader.warn("unknown-method", node, `${JSON.stringify(key)} is not an HTTP method of OpenAPI. It is ignored.`);
    }
  }
  for (const [key, node] of item.get("additionalOperations")?.entries() ?? []) {
    if (HTTP_TOKEN.test(key)) yield [key.toUpperCase(), node];
    else reader.warn("unknown-method", node, `${JSON.stringify(key)} cannot be an HTTP method. It is ignored.`);
  }
}

/** Converts a key of `paths`, which may use a router's syntax, to an OpenAPI path template. */
function parsePathKey(key: string, node: SpecNode, nodes: OperationNodes, reader: SpecReader): ParsedPathKey {
  if (!/^[/{]/.test(key)) reader.warn("malformed-path", node, 'A path must start with "/". One is added.');
  const rooted = key.startsWith("/") ? key : `/${key}`;
  const isDeclared = (name: string): boolean =>
    listDeclaredParameters(nodes, reader).some((parameter) => parameter.location === "path" && parameter.name === name);
  const constraints: string[] = [];
  const multiSegmentNames: string[] = [];
  const path = rooted
    .replace(FORMAT_SUFFIX, "")
    .replace(NON_PATH_TEMPLATE, "")
    .replace(
      FOREIGN_PARAMETER,
      (_match, mustacheName, prefixedName, groupName, converter, angleName, dots, bracketName) => {
        const name: string = mustacheName ?? prefixedName ?? groupName ?? angleName ?? bracketName;
        if (converter === "path" || dots) multiSegmentNames.push(name);
        return `{${name}}`;
      },
    )
    .replace(CONSTRAINED_PARAMETER, (match, name: string, constraint: string) => {
      if (isDeclared(name + constraint)) return match;
      constraints.push(constraint.slice(1).replace(/[{}]/g, ""));
      if (MULTI_SEGMENT_CONSTRAINT.test(constraint)) multiSegmentNames.push(name);
      return `{${name}}`;
    })
    .replace(UNBRACED_PARAMETER, (match, sigil: string, name: string) => {
      const isWholeSegment = /^:\D/.test(match) && rooted.split("/").includes(match);
      if (!(isDeclared(name) || isWholeSegment) || key.includes(`{${name}}`)) return match;
      if (sigil === "*") multiSegmentNames.push(name);
      return `{${name}}`;
    });
  if (path !== rooted) reader.warn("malformed-path", nodes.operation, `The path is read as ${JSON.stringify(path)}.`);
  return { path, constraints, multiSegmentNames, linkName: /^\{([^{}]+)\}/.exec(key)?.[1] };
}

function readRoute(method: string, path: string, { operation, item }: OperationNodes, reader: SpecReader): Route {
  const readField = (field: string): string | undefined => reader.readText(operation.at(field));
  const pathSummary = item.get("summary")?.text ?? item.get("description")?.text;
  const tags = operation.at("tags").toStrings();
  return omitUndefined<Route>({
    name: "",
    method,
    path,
    summary: formatSummaryLine(readField("summary") ?? getFirstSentence(readField("description") ?? pathSummary)),
    tags: tags.flatMap((tag) => tag.trim() || []),
    writes: true,
    operationId: operation.at("operationId").text || undefined,
    deprecated: operation.at("deprecated").flag || undefined,
  });
}

function* listDeclaredEndpoints(reader: SpecReader): Iterable<SpecEndpoint> {
  // Azure declares paths with a query, which Swagger 2.0 forbids, under `x-ms-paths`.
  const pathItems = ["paths", "x-ms-paths"].flatMap((field) => [...resolveFields(reader.root.at(field), reader)]);
  for (const [key, node] of pathItems) {
    if (key.startsWith("x-") || key === "$ref") continue;
    if (node.isPresent && !node.object) reader.warn("malformed-path", node, "A path must be an object. It is ignored.");
    const item = resolveFields(node, reader);
    for (const [method, declaration] of listOperationNodes(item, reader)) {
      const operation = reader.followRefs(declaration, "Only its method and path are known.") ?? declaration;
      if (!operation.object) reader.warn("malformed-operation", declaration, "Only its method and path are known.");
      const nodes = { operation, item };
      const template = parsePathKey(key, node, nodes, reader);
      yield { ...nodes, template, route: readRoute(method, template.path, nodes, reader) };
    }
  }
}

/** Reads every operation. Each route's `name` and `writes` are assigned later. */
export function readEndpoints(reader: SpecReader): SpecEndpoint[] {
  const endpoints = [...listDeclaredEndpoints(reader)];
  const routeCounts = countOccurrences(endpoints.map(({ route }) => formatRoute(route)));
  const seen = new Set<string>();
  return endpoints.filter(({ route, template: { constraints }, operation }) => {
    // `/{id:int}` and `/{id:guid}` are different operations. A fragment, which is never sent, distinguishes them.
    if (routeCounts.get(formatRoute(route)) !== 1 && constraints.length > 0) route.path += `#${constraints}`;
    const key = formatRoute(route);
    const isFirst = !seen.has(key);
    if (!isFirst)
      reader.warn("duplicate-operation", operation, `${JSON.stringify(key)} is defined twice. The first is used.`);
    seen.add(key);
    return isFirst;
  });
}
