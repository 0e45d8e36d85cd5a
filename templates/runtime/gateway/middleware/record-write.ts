// Creates the record of a call that writes. Later stages report its progress to `updateWrite`.

import { qualifyName, UNNAMED_API } from "../../core/catalog/qualified-names.ts";
import { formatExcerpt } from "../../core/errors.ts";
import { toRecord, type UnknownRecord } from "../../core/utils/records.ts";
import { isWriteRequest } from "../policy/request-target.ts";
import { summarizeArguments, type WriteRecord } from "../session/write-record.ts";
import type { CallStage, PreparedCall, StageContext } from "./context.ts";

const MAX_PATH_LENGTH = 500;

export type RecordContext = StageContext<"catalog" | "settings" | "secrets" | "logWrite" | "write">;
type WriteRoute = { name?: string; method: string; path: string };

function createRecord(route: WriteRoute, args: UnknownRecord, { secrets, settings }: RecordContext): WriteRecord {
  return {
    ...(settings.api !== UNNAMED_API && { api: settings.api }),
    operation: qualifyName(settings.api, route.name ?? "request"),
    method: formatExcerpt(route.method, 32),
    path: formatExcerpt(secrets.redact(route.path), MAX_PATH_LENGTH),
    arguments: summarizeArguments(args, secrets),
    outcome: "unsent",
  };
}

export function createWriteRecord(call: PreparedCall, context: RecordContext): WriteRecord {
  const { operation, method, base, path, externalKind } = call.request;
  const { target, extraQuery, args } = call.normalized;
  // The query of an upload URL is a signature that grants access.
  if (externalKind) return createRecord({ method, path: base.origin + path }, { body: args.body }, context);
  const values = { ...Object.fromEntries(new URLSearchParams(target.query)), ...extraQuery, ...args };
  // A header can change the effect of a write, or the user that it is made as.
  if (call.customHeaders !== undefined && !Object.hasOwn(values, "headers")) values.headers = call.customHeaders;
  for (const parameter of operation?.parameters ?? []) {
    if (parameter.in === "path") delete values[parameter.argument];
  }
  return createRecord({ name: operation?.name, method, path }, values, context);
}

/** A call that failed validation has no request, so its record is created from the program's arguments. */
export function recordRejectedWrite(call: UnknownRecord, context: RecordContext): WriteRecord | undefined {
  const args = toRecord(call.args);
  const route = typeof call.name === "string" ? context.catalog.getRoutes().get(call.name) : undefined;
  let write = route?.writes ? createRecord(route, args, context) : undefined;
  if (call.name === "request" && typeof args.method === "string" && typeof args.path === "string") {
    const target = { method: args.method.toUpperCase(), path: args.path };
    if (isWriteRequest(target)) write = createRecord(target, { ...toRecord(args.query), body: args.body }, context);
  }
  if (write) context.logWrite(write);
  return write;
}

type WriteContext = RecordContext & StageContext<"getIdentity" | "files" | "file">;

/** Records the API write and the file write (`saveTo`) that a call will make. */
export const recordWrite: CallStage<WriteContext> = (call, context, next) => {
  if (isWriteRequest(call.request)) {
    context.write = createWriteRecord(call, context);
    context.logWrite(context.write);
  }
  // A caller without a required credential is rejected before any file access or approval prompt.
  context.getIdentity();
  const { saveTo, overwrite } = call.options;
  if (saveTo !== undefined) context.file = context.files.planWrite(saveTo, overwrite);
  return next(call);
};
