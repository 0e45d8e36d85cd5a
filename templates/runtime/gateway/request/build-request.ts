import { FileHandle } from "../../core/calls.ts";
import { getFlattenedSchema } from "../../core/catalog/flattened-schema.ts";
import type { MediaContent } from "../../core/catalog/operation.ts";
import { CallError, formatExcerpt, InvalidArgumentError } from "../../core/errors.ts";
import { parseVerbatim } from "../../core/utils/exact-json.ts";
import { hasJsonPrefix, isFormMediaType, isJsonMediaType, isMultipart } from "../../core/utils/media-type.ts";
import { getValueAtPath, isRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { buildAcceptHeader, encodeHeaderValue, type HeaderRecord } from "../../http/headers.ts";
import { REDACTION_PLACEHOLDER } from "../../redaction/redactor.ts";
import { getDeclaredOverride, listBodyMethodOverrides } from "../policy/method-override.ts";
import type { RequestTarget } from "../policy/request-target.ts";
import { containsFile, encodeRequestBody, findUnsendableFileField, selectBodyContent } from "./body.ts";
import { coerceToSchema } from "./coerce.ts";
import { type EncodedBody, FilePathArgumentError, FORM_DATA, isFileArgument } from "./file-arguments.ts";
import { type NormalizedCall, parseObjectArgument } from "./normalize-call.ts";
import {
  isPreserializedJson,
  type SerializationContext,
  serializeParameters,
  throwReservedParameter,
} from "./parameters.ts";
import { assertNoUnusedHandles, type FileSource, hasFileMethodOverride, StreamedBody } from "./streamed-body.ts";
import { ArgumentValidator, type SpellingPolicy } from "./validate.ts";
import { toBuffer } from "./values.ts";

/** A request without the credential and the default headers. */
export interface ApiRequest extends RequestTarget {
  headers: HeaderRecord;
  body?: Uint8Array;
  /** Replaces `body` if that contains file handles. */
  streamed?: StreamedBody;
  /** Whether the program set the `Accept` header. */
  hasCustomAccept: boolean;
  /** The mismatches between the arguments and the spec. */
  warnings: string[];
}

type BuildContext = SerializationContext & { files: FileSource };
type BuildOptions = Omit<BuildContext, "validator"> & { spellingPolicy?: SpellingPolicy };

/** Returns the body to send, or `undefined` for none. */
function resolveBodyValue({ target, args: { body } }: NormalizedCall, validator: ArgumentValidator): unknown {
  const { method, operation } = target;
  const declared = operation?.body;
  if (body === undefined) {
    if (!declared?.required) return undefined;
    validator.addWarning(() => "body is required");
    // Many servers reject an empty body where they expect an object, even if all of its fields are optional.
    return isJsonMediaType(declared.contents[0]?.mediaType ?? "") ? {} : undefined;
  }
  if (declared) return body;
  if (operation && (body === null || (isRecord(body) && Object.keys(body).length === 0))) return undefined;
  // Specs often omit a body that the API accepts, so an undeclared one is rejected only if it is clearly a mistake.
  const misplaced = operation?.parameters.find(({ argument }) => getValueAtPath(body, [argument]) !== undefined);
  if (misplaced || method === "GET" || method === "HEAD") {
    const detail = misplaced ? `: "${misplaced.argument}" is a ${misplaced.in} parameter` : "";
    throw InvalidArgumentError.fromOperation(operation?.name, `It takes no body${detail}.`);
  }
  if (operation) validator.addWarning(() => "the operation declares no body");
  return body;
}

function encodeBodyWithHint(value: unknown, content: MediaContent, { lookup, files }: BuildContext): EncodedBody {
  try {
    return encodeRequestBody(value, content, lookup);
  } catch (error) {
    if (!(error instanceof FilePathArgumentError)) throw error;
    const hint = `${files.isEnabled ? "files.open(path), or as " : ""}{ name, type?, data }`;
    throw new CallError(`${error.message} Send a file as ${hint}, where data is its content as text or a Uint8Array.`);
  }
}

function buildBody(call: NormalizedCall, type: string | undefined, context: BuildContext) {
  const { lookup, validator, files } = context;
  const input = resolveBodyValue(call, validator);
  if (input === undefined) return undefined;
  // An object store has no spec. It accepts an object that contains a file as a form.
  const isUploadForm = call.target.externalKind && isRecord(input) && !isFileArgument(input) && containsFile(input);
  const requestedType = type ?? (isUploadForm ? FORM_DATA : undefined);
  let content = selectBodyContent(call.target.operation?.body, input, requestedType, lookup);
  // Several frameworks declare their multipart uploads as JSON.
  const fileField = requestedType === undefined && findUnsendableFileField(input, content, lookup);
  if (fileField) {
    const declaredType = content.mediaType;
    validator.addWarning(
      () =>
        `body is ${declaredType}, which cannot contain the file in body.${fileField}, so it is sent as ${FORM_DATA} (the option contentType overrides this)`,
    );
    content = { ...content, mediaType: FORM_DATA };
  }
  const { mediaType, schema } = content;
  const asText = isFormMediaType(mediaType);
  // The schema describes neither a JSON Patch nor a string that is sent verbatim.
  const isPatchType = mediaType.includes("json-patch");
  const isPatch = isPatchType && Array.isArray(input);
  const acceptsBase64 = isJsonMediaType(mediaType) || (asText && !isMultipart(mediaType));
  const loadFile = acceptsBase64 ? (path: string) => files.readFile(path) : undefined;
  const value = coerceToSchema(input, isPatch ? undefined : schema, "body", { lookup, asText, loadFile });
  const encoded = encodeBodyWithHint(value, content, context);
  assertNoUnusedHandles(value, encoded.parts);
  const isJson = isJsonMediaType(encoded.type);
  if (isJson && isPreserializedJson(value, schema, lookup)) {
    validator.validateValue(parseVerbatim(value as string), isPatchType ? undefined : schema, "body", asText);
  } else if (call.args.body !== undefined) {
    const isVerbatim = typeof value === "string" && (!isJson || hasJsonPrefix(value));
    validator.validateValue(value, isPatch || isVerbatim ? undefined : schema, "body", asText);
  }
  const buffers = encoded.parts.filter((part) => part instanceof Uint8Array);
  const inMemory = buffers.length === 1 ? toBuffer(buffers[0] as Uint8Array) : Buffer.concat(buffers);
  const [overrideName, ...otherNames] = listBodyMethodOverrides(value, encoded.type, inMemory);
  const methodOverride =
    overrideName &&
    getDeclaredOverride(
      getValueAtPath(value, [overrideName]),
      getFlattenedSchema(schema, lookup).properties.get(overrideName),
      lookup,
    );
  if ((overrideName && !methodOverride) || otherNames.length > 0 || hasFileMethodOverride(encoded, files)) {
    throw new CallError("body has a field that would override the method. Call the operation itself.");
  }
  return { ...encoded, inMemory, methodOverride };
}

function validateQuery(query: string, call: NormalizedCall, { reserved, validator }: BuildContext): void {
  const { target, undeclaredKeys = [] } = call;
  const reservedKey =
    reserved.query.size > 0 && new URLSearchParams(query).keys().find((key) => reserved.query.has(key));
  if (reservedKey) throwReservedParameter("query parameter", reservedKey);
  if (!target.operation) return;
  const { path, parameters } = target.operation;
  const isDeclared = (key: string): boolean =>
    path.includes(key) ||
    parameters.some(({ in: location, name }) => location === "querystring" || [key, key.split("[")[0]].includes(name));
  const literalKeys = target.query ? [...new URLSearchParams(target.query).keys()] : [];
  for (const key of [...literalKeys.filter((key) => !isDeclared(key)), ...undeclaredKeys]) {
    validator.addWarning(() => `the query parameter ${formatExcerpt(key)} is not declared`);
  }
}

/** Checks the spelling of query keys or header names. The keys of an object parameter count as declared. */
function checkParameterSpelling(location: string, names: string[], target: RequestTarget, context: BuildContext): void {
  const parameters = target.operation?.parameters.filter((parameter) => parameter.in === location) ?? [];
  const declaredNames = parameters.flatMap(({ name, schema, style }) => {
    if (location === "header") return [name.toLowerCase()];
    const { properties, additionalProperties } = getFlattenedSchema(schema, context.lookup);
    const keys = additionalProperties ? [] : [...properties.keys()];
    return [name, ...keys.map((key) => (style === "deepObject" ? `${name}[${key}]` : key))];
  });
  const omittedNames = declaredNames.filter((name) => !names.includes(name));
  for (const name of new Set(names).difference(new Set(declaredNames))) {
    context.validator.checkSpelling(name, omittedNames, `The ${location} parameter ${name}`);
  }
}

export function buildRequest(call: NormalizedCall, options: UnknownRecord, buildOptions: BuildOptions): ApiRequest {
  const { target } = call;
  const { lookup, spellingPolicy, files } = buildOptions;
  const validator = new ArgumentValidator(lookup, spellingPolicy);
  const context = { ...buildOptions, validator };
  const customHeaders = [call.headers, parseObjectArgument(options.headers, "options.headers")].flatMap(Object.entries);
  const { query, headers } = serializeParameters(call, customHeaders, context);
  validateQuery(query, call, context);
  if (spellingPolicy) {
    checkParameterSpelling("query", [...new URLSearchParams(query).keys()], target, context);
    checkParameterSpelling("header", Object.keys(headers), target, context);
  }

  const { contentType: type = headers["content-type"] } = options;
  if (type !== undefined && (typeof type !== "string" || !/^[\w.+-]+\/[\w.+-]+( *;[ -~]*)?$/.test(type))) {
    throw new CallError('contentType must be a media type, such as "application/json".');
  }
  const encoded = buildBody(call, type, context);
  if (encoded) headers["content-type"] = encodeHeaderValue("Content-Type", encoded.type);
  const hasCustomAccept = headers.accept !== undefined;
  headers.accept ??= buildAcceptHeader(target.method, target.operation?.results);

  const hasHandles = encoded?.parts.some((part) => part instanceof FileHandle);
  const streamed = encoded && hasHandles ? new StreamedBody(encoded, files) : undefined;
  const contents = [encoded?.inMemory, target.path, query, ...Object.values(headers)];
  if (contents.some((content) => content?.includes(REDACTION_PLACEHOLDER))) {
    throw new CallError(
      `It contains ${REDACTION_PLACEHOLDER}, the placeholder for a secret in a response. Sending it would overwrite the real value: omit that field.`,
    );
  }
  const body = streamed ? undefined : encoded?.inMemory;
  return {
    ...target,
    query,
    headers,
    body,
    streamed,
    methodOverride: encoded?.methodOverride,
    hasCustomAccept,
    warnings: validator.warnings,
  };
}
