import { formatCredentialHint } from "../../auth/auth-context.ts";
import { classifyAuthRejection } from "../../auth/strategy.ts";
import { formatExcerpt } from "../../core/errors.ts";
import { parseVerbatim, stringifyExact, unmarkJson } from "../../core/utils/exact-json.ts";
import { tryParseJson } from "../../core/utils/parse-json.ts";
import { toRecord } from "../../core/utils/records.ts";
import { getRequestedDelay } from "../../http/resend.ts";
import type { HttpResponse } from "../../http/response.ts";
import type { ApiRequest } from "../request/build-request.ts";
import { type DecodedBody, getContentType } from "../response/decode.ts";
import { truncateNestedJson } from "../response/error-envelope.ts";
import { extractHtmlText, isHtml, isUnexpectedHtml } from "../response/html-page.ts";
import type { FailureEvidence, WriteOutcome } from "../session/write-record.ts";
import type { FinalResponse, StageContext } from "./context.ts";

export type FailureContext = StageContext<"catalog" | "settings" | "policy" | "getIdentity" | "download">;

/** `outcome` is set if the body contradicts the status of a write. */
type ResponseFailure = { detail: string; hint?: string; outcome?: WriteOutcome };

const MAX_QUOTE_LENGTH = 1500;
const MAX_PARSED_LENGTH = 1_000_000;
const MESSAGE_FIELDS = ["message", "error", "detail", "errors"];
/** Excludes 308, which without a `Location` reports the progress of a resumable upload. */
const LOCATION_REQUIRED_STATUSES = [301, 302, 303, 307];

/** In a long body, the message fields go first and other long fields are dropped, so that truncation keeps the message. */
function quoteJson(text: string): string {
  const value = tryParseJson(text, parseVerbatim);
  const compactText = value === undefined ? text : stringifyExact(value);
  const fields = Object.entries(toRecord(value));
  const messages = MESSAGE_FIELDS.flatMap((key) => fields.filter(([name]) => name === key));
  if (compactText.length <= MAX_QUOTE_LENGTH || messages.length === 0) return compactText;
  const shortFields = fields.filter(([, item]) => stringifyExact(item).length <= MAX_QUOTE_LENGTH / 5);
  return stringifyExact(Object.fromEntries([...messages, ...shortFields]));
}

function quoteBody(response: HttpResponse, { body, format, marker }: DecodedBody): string {
  const type = getContentType(response);
  if (typeof body !== "string") return `${body.length} bytes of ${formatExcerpt(type || "data")}`;
  const text = unmarkJson({ text: body, marker });
  if (!format && isHtml(type)) return extractHtmlText(text);
  return formatExcerpt(format === "json" && text.length < MAX_PARSED_LENGTH ? quoteJson(text) : text, MAX_QUOTE_LENGTH);
}

function formatDelayHint(response: HttpResponse): string | undefined {
  const delay = getRequestedDelay(response);
  return delay ? `The API requires a delay of ${Math.ceil(delay / 1000)} s before a retry.` : undefined;
}

function formatStatusHint({ request, response }: FinalResponse, context: FailureContext): string | undefined {
  if (request.externalKind === "upload") return "That response is from the upload URL, which gets no credential.";
  if (request.externalKind) return "That response is from a URL outside the API, which gets no credential.";
  // Django returns 403 for an invalid token, which needs the same hint as a 401.
  const isRejected = classifyAuthRejection(response, request) === "certain";
  const credentialHint = formatCredentialHint(context.getIdentity(), request, isRejected ? 401 : response.status);
  if (credentialHint) return credentialHint;
  const pathHint = response.status === 404 ? context.policy.baseUrls.formatMissingPathHint() : undefined;
  return formatDelayHint(response) ?? pathHint;
}

function formatHtmlPageHint(request: ApiRequest, original: ApiRequest, context: FailureContext): string {
  if (request !== original) {
    return `The API redirected to that page, which may be for signing in. ${formatCredentialHint(context.getIdentity(), original, 401)}`;
  }
  const sentences = [
    `Most likely ${context.settings.getVariableName("BASE_URL")} points at a web site and not at its API, or a proxy returned a login page.`,
    context.policy.baseUrls.formatMissingPathHint(),
    'If a page is what you want, pass the option { headers: { accept: "text/html" } }.',
  ];
  return sentences.filter(Boolean).join(" ");
}

/** `original` is the request before any redirect, whose operation defines a successful response. */
export function detectResponseFailure(
  final: FinalResponse,
  original: ApiRequest,
  evidence: FailureEvidence | undefined,
  context: FailureContext,
): ResponseFailure | undefined {
  const { request, response, decoded } = final;
  const lookup = context.catalog.schema;
  if (response.status >= 400) return { detail: quoteBody(response, decoded), hint: formatStatusHint(final, context) };
  if (LOCATION_REQUIRED_STATUSES.includes(response.status)) return { detail: "a redirect with no Location header" };
  if (response.status >= 300) return;
  if (response.status === 202 && context.download && evidence?.outcome !== "failed") {
    const hint = ["The file is not ready, so nothing was saved.", formatDelayHint(response)].filter(Boolean).join(" ");
    return { detail: decoded.body.length > 0 ? quoteBody(response, decoded) : "", hint };
  }

  if (!decoded.format && isUnexpectedHtml(response, decoded.body, original, lookup)) {
    const pageText = typeof decoded.body === "string" ? extractHtmlText(decoded.body) : "";
    const detail = `an HTML page, which this operation does not return${pageText && `: ${pageText}`}`;
    return { detail, hint: formatHtmlPageHint(request, original, context), outcome: "unknown" };
  }
  if (decoded.parseError) return { detail: `the body is ${decoded.parseError}` };
  if (evidence?.outcome !== "failed") return;
  const hint = "The status indicates success, but the body reports an error.";
  const body = truncateNestedJson(decoded.body as string);
  return { detail: quoteBody(response, { ...decoded, body }), hint, outcome: "failed" };
}
