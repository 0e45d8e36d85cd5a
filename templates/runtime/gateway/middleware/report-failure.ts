import type { CallReply } from "../../core/calls.ts";
import { qualifyName } from "../../core/catalog/qualified-names.ts";
import { CallError, InvalidArgumentError } from "../../core/errors.ts";
import { formatCallSignature } from "../../core/types/client.ts";
import type { UnknownRecord } from "../../core/utils/records.ts";
import type { Middleware } from "../../http/middleware.ts";
import { formatWriteWarning, updateWrite } from "../session/write-record.ts";
import type { StageContext } from "./context.ts";
import { type RecordContext, recordRejectedWrite } from "./record-write.ts";

/** A hint takes milliseconds to compute on a large API, so a loop of invalid calls must not get one each. */
const MAX_HINT_COUNT = 20;

type ReportContext = RecordContext &
  StageContext<"getPackageCatalog" | "audit" | "options" | "usage" | "recentSecrets"> &
  StageContext<"operationName" | "hasStarted" | "file">;

export function getErrorMessage(error: unknown): string {
  // Percent-encoding throws only for a lone surrogate.
  if (error instanceof URIError) return "An argument contains an unpaired surrogate.";
  return error instanceof Error ? error.message : String(error);
}

function getHint(error: unknown, operation: string | undefined, context: ReportContext): string {
  if (context.hasStarted || !(error instanceof CallError)) return "";
  const needsSignature = operation !== undefined && error instanceof InvalidArgumentError;
  const createHint = needsSignature ? () => formatCallSignature(context.getPackageCatalog(), operation) : error.getHint;
  return createHint && (context.options.isLongLived || context.usage.hintCount++ < MAX_HINT_COUNT) ? createHint() : "";
}

function formatFailure(error: unknown, { name }: UnknownRecord, context: ReportContext): string {
  const { catalog, audit, settings, options, hasStarted, operationName } = context;
  const operation = operationName ?? (error instanceof InvalidArgumentError ? error.operation : undefined) ?? name;
  const isDeclared = typeof operation === "string" && catalog.getRoutes().has(operation);
  const knownName = isDeclared || name === "request" ? String(operation) : undefined;
  if (!hasStarted) audit?.({ caller: options.caller, operation: knownName, refused: true });
  if (knownName === undefined) return getErrorMessage(error);

  const fullName = qualifyName(settings.api, knownName);
  const heading = `api.${fullName} ${hasStarted ? "failed" : "was not sent"}.`;
  const message = [heading, getErrorMessage(error), formatWriteWarning(context.write)].filter(Boolean).join(" ");
  return `${message}\n${getHint(error, isDeclared ? fullName : undefined, context)}`.trimEnd();
}

/** Converts an error of any later stage to a redacted reply, and adds its reason to the call's write records. */
export const reportFailure: Middleware<ReportContext, UnknownRecord, CallReply> = async (call, context, next) => {
  const { secrets } = context;
  try {
    return await next(call);
  } catch (error) {
    const event = { type: "error", reason: secrets.redact(getErrorMessage(error)) } as const;
    updateWrite(context.write ?? recordRejectedWrite(call, context), event);
    updateWrite(context.file?.write, event);
    return { body: "", failure: secrets.redact(formatFailure(error, call, context)) };
  } finally {
    context.recentSecrets?.copySecretsFrom(secrets);
  }
};
