import type { ReservedParameters } from "../../auth/static-credentials.ts";
import type { CallReply } from "../../core/calls.ts";
import { qualifyName } from "../../core/catalog/qualified-names.ts";
import { CallError } from "../../core/errors.ts";
import { explainUnknownMember } from "../../core/types/describe/members.ts";
import { MB } from "../../core/utils/bytes.ts";
import { toRecord, type UnknownRecord } from "../../core/utils/records.ts";
import type { Middleware } from "../../http/middleware.ts";
import { createLinkedPageCall, createPageCall, resolveNextPageTarget } from "../pagination/page-requests.ts";
import { isWriteRequest, omitReservedQuery } from "../policy/request-target.ts";
import { type ApiRequest, buildRequest } from "../request/build-request.ts";
import { type NormalizedCall, normalizeCall, parseObjectArgument } from "../request/normalize-call.ts";
import { checkOmittedValues } from "../request/omitted-values.ts";
import { assertNoUnusedHandles } from "../request/streamed-body.ts";
import type { PreparedCall, StageContext } from "./context.ts";
import { countBytes, type QuotaContext } from "./limits.ts";

type ValidationContext = QuotaContext &
  StageContext<"catalog" | "getPackageCatalog" | "policy" | "reservedParameters" | "locations"> &
  StageContext<"files" | "history" | "getNextLinks" | "operationName">;
type ValidationStage = Middleware<ValidationContext, UnknownRecord, CallReply, PreparedCall>;

const CALL_OPTION_NAMES = ["full", "headers", "contentType", "follow", "allowFields"];
const FILE_OPTION_NAMES = [...CALL_OPTION_NAMES, "saveTo", "overwrite"];
const NO_RESERVED_PARAMETERS: ReservedParameters = { header: new Set(), query: new Set(), cookie: new Set() };

function prepareCall(call: UnknownRecord, context: ValidationContext): PreparedCall {
  const { catalog, reservedParameters, policy, locations, files, history, settings, getPackageCatalog } = context;
  const { readOnlyReason, caller } = context.options;
  // `saveTo` is accepted here even if `FILES` is unset, so that its error can name that setting.
  const usesFiles = files.isEnabled || "saveTo" in toRecord(call.options);
  const options = parseObjectArgument(call.options, "its options", usesFiles ? FILE_OPTION_NAMES : CALL_OPTION_NAMES);
  const toRequest = (normalized: NormalizedCall): ApiRequest => {
    const { target } = normalized;
    // An upload has no credential, so its URL may use the reserved names.
    const reserved = target.externalKind ? NO_RESERVED_PARAMETERS : reservedParameters;
    const wasReturned = (name: string, fields: UnknownRecord) => history.hasReturnedField(name, fields, target.path);
    const allowedNames = [options.allowFields ?? []].flat();
    const spellingPolicy = isWriteRequest(target) ? { allowedNames, wasReturned } : undefined;
    return buildRequest(normalized, options, { reserved, lookup: catalog.schema, files, spellingPolicy });
  };
  assertNoUnusedHandles([{ ...toRecord(call.args), body: undefined }, options]);
  const name = String(call.name);
  const original = normalizeCall(name, call.args, context);
  if (!original) throw new CallError(explainUnknownMember(getPackageCatalog(), qualifyName(settings.api, name)));
  const page = toRecord(call.page);
  const isPage = call.page !== undefined;

  if (typeof page.link === "string") {
    const isServerProvided = context.getNextLinks().has(page.link);
    const nextTarget = resolveNextPageTarget(page.link, original.target, isServerProvided, policy);
    const getFirstQuery = (): string => toRequest(createPageCall(original, { max: page.max })).query;
    const normalized = createLinkedPageCall(original, omitReservedQuery(nextTarget, reservedParameters), getFirstQuery);
    const request = toRequest(normalized);
    policy.assertAllowed(request, readOnlyReason, isServerProvided && request.method === "GET");
    // The API generated the link, so the program gets no validation warnings for it.
    return { name, normalized, request: { ...request, warnings: [] }, options, isPage };
  }

  const normalized = isPage ? createPageCall(original, page) : original;
  const request = toRequest(normalized);
  const isKnownLocation = !request.operation && request.method === "GET" && locations.has(caller, request);
  policy.assertAllowed(request, readOnlyReason, isKnownLocation);
  if (isWriteRequest(request)) request.warnings.push(...checkOmittedValues(call, request, catalog));
  return { name, normalized, request, options, isPage, customHeaders: options.headers };
}

/** Builds the request of an untrusted call, and checks it against the policy and the size limits. */
export const validateCall: ValidationStage = async (call, context, next) => {
  const { settings } = context;
  const prepared = prepareCall(call, context);
  const { body, streamed, path, query, operation } = prepared.request;
  const bodyBytes = body?.length ?? streamed?.inMemoryBytes ?? 0;
  if (bodyBytes > settings.limits.response * MB) {
    throw new CallError(`Its body (${bodyBytes} bytes) exceeds ${settings.describeLimit("response")}.`);
  }
  countBytes(bodyBytes + query.length, context);
  context.operationName = operation?.name;
  const reply = await next(prepared);
  // A write's response may only echo the program's own fields.
  if (!isWriteRequest(prepared.request)) context.history.addResponse(path, reply);
  return reply;
};
