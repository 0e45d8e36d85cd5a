// Derives the request format of the `--login` operation, or proposes an operation if the option is not set.
import type { AuthConfig, LoginOperation } from "../../templates/runtime/core/catalog/auth.ts";
import { formatRoute, type Operation, type Route } from "../../templates/runtime/core/catalog/operation.ts";
import {
  flattenSchema,
  getSchemaProperties,
  type Schema,
  type SchemaLookup,
} from "../../templates/runtime/core/catalog/schema.ts";
import { isFormMediaType, isJsonMediaType, isMultipart } from "../../templates/runtime/core/utils/media-type.ts";
import type { SpecFiles } from "../load/references.ts";
import { mapToObject, omitUndefined } from "../load/spec-node.ts";
import { InputError } from "../shared/errors.ts";
import type { SpecEndpoint } from "./model.ts";
import { readOperation } from "./operation.ts";
import { SchemaReader } from "./schemas/schema-reader.ts";
import { selectRoutes } from "./select-operations.ts";

/** Patterns for a field name in lower case and without non-letters, most likely first. */
const USERNAME_FIELDS = [
  /^user(name)?$/,
  /^(login|identifier|identity)/,
  /mail/,
  /user|account/,
  /^(name|id)$/,
  /phone/,
];
const PASSWORD_FIELDS = [/^password$/, /pass(word|wd|phrase)?$|^pwd?$/, /^secret$/];
/** Patterns for the end of a login path, most likely first. */
const LOGIN_PATHS = [
  /(log|sign)[-_]?[io]n\/?$/i,
  /(token|jwt|session)s?([-_/](auth|create|obtain|pair))?\/?$/i,
  /auth(enticate)?\/?$/i,
];

type LoginFields = Omit<LoginOperation, "name" | "method" | "path" | "server" | "csrfPath">;

function findField(names: string[], patterns: RegExp[]): string | undefined {
  const normalizeName = (name: string): string => name.toLowerCase().replace(/[^a-z]/g, "");
  return patterns.flatMap((pattern) => names.filter((name) => pattern.test(normalizeName(name))))[0];
}

/** Returns the value that the spec implies for a required field other than the username and password. */
function getFixedFieldValue(name: string, schema: Schema | undefined, lookup: SchemaLookup): unknown {
  if (name === "grant_type") return "password";
  const parts = flattenSchema(schema, lookup);
  const values = parts.flatMap((part) => [
    part.const,
    part.default,
    part.enum?.length === 1 ? part.enum[0] : undefined,
  ]);
  const isBoolean = parts.some(({ type }) => type === "boolean");
  return values.find((value) => value !== undefined && value !== null) ?? (isBoolean ? false : undefined);
}

/** Finds the username and password fields in `schema`, or one level deeper, as in `{ user: { email, password } }`. */
function readFields(schema: Schema, sentAs: string, lookup: SchemaLookup, depth = 0): LoginFields | undefined {
  const properties = getSchemaProperties(schema, lookup);
  // Django REST Framework lists the response's token among the request's fields, as `readOnly`.
  const names = [...properties].filter(([, property]) => !property.readOnly).map(([name]) => name);
  const passwordField =
    findField(names, PASSWORD_FIELDS) ?? names.find((name) => properties.get(name)?.format === "password");
  if (passwordField === undefined) {
    for (const wrapper of depth === 0 && isJsonMediaType(sentAs) ? names : []) {
      const inner = readFields(properties.get(wrapper) as Schema, sentAs, lookup, depth + 1);
      if (inner) return { ...inner, wrapper };
    }
    return undefined;
  }

  const others = names.filter((name) => name !== passwordField);
  const requiredNames = flattenSchema(schema, lookup).flatMap((part) => part.required ?? []);
  const required = others.filter((name) => requiredNames.includes(name));
  const requiredName = findField(required, USERNAME_FIELDS);
  const soleName = others.length === 1 ? others[0] : undefined;
  const usernameField = requiredName ?? findField(others, USERNAME_FIELDS) ?? soleName;
  if (usernameField === undefined) return undefined;

  const emailField = requiredName ? undefined : findField(others, [/mail/]);
  const isFixed = (name: string): boolean =>
    name !== usernameField && (required.includes(name) || name === "grant_type");
  const fixedNames = others.filter(isFixed);
  const fixedFields = mapToObject(fixedNames, (name) => [name, getFixedFieldValue(name, properties.get(name), lookup)]);
  return omitUndefined({ sentAs, usernameField, emailField, passwordField, fixedFields });
}

/** JSON is preferred to a form, a form to a multipart body, and any body to the query. */
function findDeclaredFields({ body, parameters }: Operation, lookup: SchemaLookup): LoginFields | undefined {
  const contents = body?.contents ?? [];
  const predicates = [isJsonMediaType, (type: string) => isFormMediaType(type) && !isMultipart(type), isMultipart];
  const sources = predicates.flatMap((predicate) => contents.filter(({ mediaType }) => predicate(mediaType)));
  const inQuery = parameters.filter((parameter) => parameter.in === "query");
  const properties = Object.fromEntries(inQuery.map(({ name, schema }) => [name, schema]));
  const required = inQuery.filter((parameter) => parameter.required).map(({ name }) => name);
  sources.push({ mediaType: "query", schema: { properties, required } });
  return sources.map(({ mediaType, schema }) => readFields(schema, mediaType, lookup)).find(Boolean);
}

/** Uses a separate reader, so that neither the operation's schemas nor its warnings become part of the package. */
function readIsolatedOperation(endpoint: SpecEndpoint, spec: SpecFiles): [Operation, SchemaLookup] {
  const reader = new SchemaReader(spec, () => {});
  const { operation } = readOperation(endpoint, reader);
  const schemas = reader.named.resolveAll();
  return [operation, (name) => schemas.get(name)];
}

function listUnresolvedFields({ fixedFields = {} }: LoginFields): string[] {
  return Object.keys(fixedFields).filter((name) => fixedFields[name] === undefined);
}

/** An operation without declared fields uses Basic if its `security` names it, and otherwise the default field names. */
function inferDefaultFields(operation: Operation, lookup: SchemaLookup, basicNames: string[]): LoginFields | undefined {
  const defaults = { usernameField: "username", passwordField: "password" };
  if (operation.security?.flat().some((name) => basicNames.includes(name))) return { ...defaults, sentAs: "basic" };
  const [content] = operation.body?.contents ?? [];
  if (operation.method !== "POST" || getSchemaProperties(content?.schema, lookup).size > 0) return undefined;
  const sentAs = content && isFormMediaType(content.mediaType) ? content.mediaType : "application/json";
  return { ...defaults, sentAs };
}

export function selectLogin(selector: string, endpoints: SpecEndpoint[]): SpecEndpoint {
  const routes = endpoints.map(({ route }) => route);
  const named = routes.filter(({ name }) => name === selector);
  const matches = named.length > 0 ? named : [...selectRoutes([selector], routes, "--login")];
  // A path without a method also selects the GET that serves the login form.
  const posts = matches.filter(({ method }) => method === "POST");
  const [route, ...others] = posts.length > 0 ? posts : matches;
  if (others.length === 0) return endpoints.find((endpoint) => endpoint.route === route) as SpecEndpoint;
  const examples = matches.slice(0, 5).map(({ name }) => name);
  const option = `--login ${JSON.stringify(selector)}`;
  throw new InputError(`${option} must match one operation, and matches ${examples.join(", ")}.`);
}

export function readLogin(endpoint: SpecEndpoint, spec: SpecFiles, auth: AuthConfig): LoginOperation {
  const { name, method, path, server } = endpoint.route;
  const [operation, lookup] = readIsolatedOperation(endpoint, spec);
  const createError = (problem: string): InputError =>
    new InputError(`--login names ${name} (${formatRoute(endpoint.route)}), which ${problem}`);
  if (path.includes("{")) throw createError("has a parameter in its path. Set a fixed path with --overlay.");
  const listNames = (type: string) => auth.schemes.filter((scheme) => scheme.type === type).map(({ name }) => name);
  const fields = findDeclaredFields(operation, lookup) ?? inferDefaultFields(operation, lookup, listNames("basic"));
  const strongerNames = [...listNames("digest"), ...(auth.unsupportedSchemes ?? [])];
  const strongerName = operation.security?.flat().find((schemeName) => strongerNames.includes(schemeName));
  if (strongerName && fields?.sentAs !== "basic" && !findDeclaredFields(operation, lookup)) {
    throw createError(`takes the password by the scheme "${strongerName}". Omit --login, and sign in with hooks.js.`);
  }
  if (!fields) throw createError("takes no user name and password. Select another, or add its fields with --overlay.");
  const missing = listUnresolvedFields(fields);
  if (missing.length > 0) throw createError(`also requires ${missing.join(", ")}. Set their defaults with --overlay.`);
  return { name, method, path, server, ...fields };
}

export function findCsrfPath(routes: Route[], login: Route): string | undefined {
  const gets = routes.filter(({ method, server }) => method === "GET" && server === login.server);
  return gets.find(({ path }) => /^[^{]*[cx]srf[^{/]*\/?$/i.test(path))?.path;
}

/** Returns the name of the most likely login operation, if any. */
export function proposeLogin(endpoints: SpecEndpoint[], spec: SpecFiles): string | undefined {
  const posts = endpoints.filter(({ route }) => route.method === "POST" && !route.path.includes("{"));
  posts.sort((a, b) => a.route.path.length - b.route.path.length);
  const candidates = LOGIN_PATHS.flatMap((pattern) => posts.filter(({ route }) => pattern.test(route.path)));
  return candidates.find((endpoint) => {
    const fields = findDeclaredFields(...readIsolatedOperation(endpoint, spec));
    return fields && listUnresolvedFields(fields).length === 0;
  })?.route.name;
}
