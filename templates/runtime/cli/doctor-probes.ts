// `doctor` verifies a credential by finding a read that the API accepts with it and rejects without it.

import { devNull } from "node:os";
import { pathToFileURL } from "node:url";
import { formatCredentialHint } from "../auth/auth-context.ts";
import type { CallReply } from "../core/calls.ts";
import { allowsAnonymousAccess } from "../core/catalog/auth.ts";
import { markSuppliedHeadersOptional } from "../core/catalog/headers.ts";
import type { Operation, Parameter } from "../core/catalog/operation.ts";
import { Settings } from "../core/settings/settings.ts";
import { isJsonMediaType } from "../core/utils/media-type.ts";
import { ApiGateway } from "../gateway/api-gateway.ts";
import { sendDirectRequest } from "../gateway/pipeline.ts";
import { createReadOptions } from "../http/serialized-request.ts";

const MAX_PARAMETERLESS_PROBE_COUNT = 5;
const MAX_PARAMETERIZED_PROBE_COUNT = 2;
const PROBE_TIMEOUT_MS = 15_000;
/** More authentication failures could lock the account. */
const MAX_AUTH_FAILURE_COUNT = 3;
const NETWORK_SETTINGS = ["BASE_URL", "CA_FILE", "CLIENT_CERT_FILE", "CLIENT_KEY_FILE", "CLIENT_KEY_PASSWORD"] as const;

const CURRENT_USER_PATH_PATTERN = /\/@?(me|myself|self|user|whoami|account|profile|verify)\/?$/i;
const PUBLIC_PATH_PATTERN =
  /^\/$|\/_?(health\w*|live\w*|ready\w*|readiness|ping|status|version|info|meta|metrics|docs|openapi|swagger|\.well-known)([/.-]|$)/i;

interface Probe {
  operation: Operation;
  /** Placeholder values for the required parameters. They may identify no record. */
  args: Record<string, unknown> | undefined;
  isLikelyPublic: boolean;
  needsOtherScheme: boolean;
  /** Lower is more informative. */
  rank: number;
}

function createPlaceholderValue({ schema }: Parameter): unknown {
  if (schema.enum?.length) return schema.enum[0];
  if (schema.format === "uuid") return "00000000-0000-4000-8000-000000000000";
  return schema.type === "integer" || schema.type === "number" ? 1 : "1";
}

function toProbe(operation: Operation, { catalog, credentials }: ApiGateway): Probe {
  const security = operation.security ?? catalog.getManifest().auth.security;
  const { parameters } = markSuppliedHeadersOptional(operation, credentials.reservedParameters.header);
  const required = parameters.filter((parameter) => parameter.required);
  const values = required.map((parameter) => [parameter.argument, createPlaceholderValue(parameter)]);
  const declared = security?.flat() ?? [];
  // A deployment that has a credential configured requires it, even where the spec declares it optional.
  const isDeclaredPublic = security !== undefined && declared.length === 0;
  const defaultSchemes = [credentials.schemes.preferred.name, ...credentials.getOperatorContext().strategy.schemeNames];
  const hasPublicPath = PUBLIC_PATH_PATTERN.test(operation.path);
  const needsOtherScheme = declared.length > 0 && !declared.some((name) => defaultSchemes.includes(name));
  // In ascending order of severity. A read of the current user tests a credential best.
  const penalties = [!CURRENT_USER_PATH_PATTERN.test(operation.path), !security, needsOtherScheme, hasPublicPath];
  const rank = penalties.reduce((sum, applies, index) => sum + (applies ? 1000 << index : 0), operation.path.length);
  const args = values.length > 0 ? Object.fromEntries(values) : undefined;
  return { operation, args, isLikelyPublic: isDeclaredPublic || hasPublicPath, needsOtherScheme, rank };
}

function hasJsonResponse({ results }: Operation): boolean {
  const mediaType = results[0]?.mediaType;
  return !mediaType || mediaType === "*/*" || isJsonMediaType(mediaType);
}

function selectProbes(gateway: ApiGateway): Probe[] {
  const { catalog } = gateway;
  const probes = catalog
    .getRoutes()
    .values()
    .filter(({ method, writes, server, deprecated }) => method === "GET" && !writes && !server && !deprecated)
    .map(({ name }) => catalog.getOperations().get(name) as Operation)
    .filter(hasJsonResponse)
    .map((operation) => toProbe(operation, gateway))
    .sort((a, b) => a.rank - b.rank);

  const likelyProtected = probes.filter(({ isLikelyPublic }) => !isLikelyPublic);
  return [
    ...likelyProtected.filter(({ args }) => !args).slice(0, MAX_PARAMETERLESS_PROBE_COUNT),
    ...likelyProtected.filter(({ args }) => args).slice(0, MAX_PARAMETERIZED_PROBE_COUNT),
    ...probes.filter(({ isLikelyPublic, args }) => isLikelyPublic && !args).slice(0, 1),
  ];
}

function isCredentialRequiredBySpec({ catalog }: ApiGateway): boolean {
  const { auth } = catalog.getManifest();
  const operations = catalog.getOperations().values();
  const nonPublic = operations.filter(({ path }) => !PUBLIC_PATH_PATTERN.test(path));
  return nonPublic.some(({ security = auth.security }) => security && !allowsAnonymousAccess(security));
}

function createAnonymousGateway({ catalog, settings, credentials }: ApiGateway): ApiGateway {
  const { prefix } = settings;
  const env = { ...settings.env };
  for (const name of Object.keys(env)) if (name.toUpperCase().startsWith(prefix)) delete env[name];
  for (const name of NETWORK_SETTINGS) env[prefix + name] = settings.getRaw(name);
  env[settings.getVariableName("HEADERS")] = JSON.stringify(credentials.staticCredentials.nonSecret.headers);
  const missingFile = `${devNull}/none`;
  env[settings.getVariableName("LOGIN_FILE")] = missingFile;
  return new ApiGateway(catalog, new Settings(prefix, env), pathToFileURL(missingFile));
}

function sendProbe(gateway: ApiGateway, { operation, args }: Probe): Promise<CallReply> {
  const deadline = performance.now() + Math.min(PROBE_TIMEOUT_MS, gateway.settings.limits.time);
  return gateway.createSession({ deadline }).send({ name: operation.name, args });
}

/** An API rejects a credential with 401 or 403, or with a 2xx status whose body is a login page or an error. */
function classifyProbeReply(reply: CallReply, probe: Probe): "accepted" | "rejected" | "other" {
  const { failure, error, status = 0 } = reply;
  if (failure) return "other";
  if (status === 401 || status === 403) return "rejected";
  // With placeholder arguments, an error body may only mean that the record does not exist.
  if (status < 300 && error) return probe.args ? "other" : "rejected";
  // The sign of failure may describe a record or reject the credential, so it proves neither.
  if (reply.failureNote) return "other";
  // 400 is excluded, because some APIs return it for an invalid key.
  const isArgumentError = probe.args !== undefined && [404, 410, 422].includes(status);
  return status < 300 || isArgumentError ? "accepted" : "other";
}

function formatProbeStatus({ operation }: Probe, { status }: CallReply): string {
  return `GET ${operation.path} returned ${status}`;
}

/** Omits the response body, which could echo a credential that is too common a word to be redacted. */
function createProbeError(gateway: ApiGateway, probe: Probe, reply: CallReply): Error {
  const { credentials, policy, settings } = gateway;
  const { failure, status = 0 } = reply;
  if (failure) return new Error(failure);
  const outcome = formatProbeStatus(probe, reply);
  const baseUrlVariable = settings.getVariableName("BASE_URL");
  if (status === 404)
    return new Error(`${outcome}. ${policy.baseUrls.formatMissingPathHint() ?? `Check ${baseUrlVariable}.`}`);
  if (classifyProbeReply(reply, probe) !== "rejected" && !reply.failureNote) return new Error(`${outcome}.`);

  const target = { method: "GET", base: policy.baseUrls.get(), operation: probe.operation };
  const hint = formatCredentialHint(credentials.getOperatorContext(), target, 401);
  if (status >= 300) return new Error(`${outcome}. ${hint}`);
  const cause = `but with a web page or an error instead of data. ${baseUrlVariable} may be wrong`;
  return new Error(`${outcome}, ${cause}, or the credential. ${hint}`);
}

/** Some APIs return 404 or a redirect to an anonymous client, instead of 401. */
function isAnonymousRequestRejected(reply: CallReply, anonymousReply: CallReply, probe: Probe): boolean {
  if (classifyProbeReply(anonymousReply, probe) === "rejected" || (anonymousReply.failureNote && !reply.error))
    return true;
  return !reply.error && (anonymousReply.status === 404 || /redirect/.test(anonymousReply.failure ?? ""));
}

/** Sends HEAD to the base URL, for an API that has no read to probe. */
async function probeBaseUrl({ policy, services }: ApiGateway): Promise<string> {
  const { origin, path } = policy.baseUrls.get();
  const outgoing = { method: "HEAD", origin, path: path || "/", headers: { "user-agent": services.userAgent } };
  const getReadOptions = () => createReadOptions(0, AbortSignal.timeout(PROBE_TIMEOUT_MS));
  const formatNetworkError = (cause: string): string => `${origin} did not respond: ${cause}.`;
  const { status } = await sendDirectRequest({ outgoing, getReadOptions, formatNetworkError }, services);
  return `its base URL returned ${status}`;
}

/** Sends the probes. Throws if the API is unreachable or rejects the configuration. */
export async function probeApi(gateway: ApiGateway): Promise<{ text: string; isCredentialVerified?: true }> {
  const { credentials, settings } = gateway;
  const hasCredential = credentials.hasCredential() || (await gateway.getHooks()) !== undefined;
  const authErrors: Error[] = [];
  let otherError: Error | undefined;
  let firstSuccess: string | undefined;
  let hasProtectedSuccess = false;
  await using cleanup = new AsyncDisposableStack();
  const anonymous = cleanup.adopt(createAnonymousGateway(gateway), (resource) => resource.close());
  for (const probe of selectProbes(gateway)) {
    const reply = await sendProbe(gateway, probe);
    const classification = classifyProbeReply(reply, probe);
    if (classification === "accepted") {
      const outcome = formatProbeStatus(probe, reply);
      if (hasCredential && isAnonymousRequestRejected(reply, await sendProbe(anonymous, probe), probe)) {
        return { text: `accepts the credential: ${outcome}, and is refused without it.`, isCredentialVerified: true };
      }
      // A wrong base URL would also return 404 for a placeholder record.
      if (reply.error) continue;
      firstSuccess ??= outcome;
      hasProtectedSuccess ||= !probe.isLikelyPublic;
    } else if (classification === "rejected") {
      authErrors.push(createProbeError(gateway, probe, reply));
      // A 403 may be specific to one operation. A 401 under the default scheme means an invalid credential.
      if ((reply.status === 401 && !probe.needsOtherScheme) || authErrors.length >= MAX_AUTH_FAILURE_COUNT) break;
    } else if (!probe.args) {
      // A network failure or a missing token would affect every other probe too.
      if (reply.failure) throw createProbeError(gateway, probe, reply);
      otherError ??= createProbeError(gateway, probe, reply);
    }
  }
  if (authErrors[0]) throw authErrors[0];
  if (otherError && !hasProtectedSuccess) throw otherError;

  const outcome = firstSuccess ?? (await probeBaseUrl(gateway));
  const untested = "The credential is NOT TESTED: no read was found that the API refuses without it.";
  if (hasCredential) return { text: `responds: ${outcome}. ${untested}` };
  if (hasProtectedSuccess) return { text: `responds without a credential: ${outcome}.` };
  if (isCredentialRequiredBySpec(gateway) && !settings.getString("CLIENT_CERT_FILE")) {
    const { hint } = credentials.getOperatorContext().strategy;
    throw new Error(`The API responds (${outcome}), but its spec requires a credential. ${hint}`);
  }
  return { text: `responds: ${outcome}. No credential is set, and no read showed that one is needed.` };
}
