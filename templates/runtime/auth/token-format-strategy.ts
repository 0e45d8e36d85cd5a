// Specs are often imprecise or wrong about how a token is sent, so the format is detected from the API's responses.

import { allowsAnonymousAccess } from "../core/catalog/auth.ts";
import { type Credential, NO_CREDENTIAL } from "./credential.ts";
import {
  type AuthStrategy,
  type AuthTarget,
  canResend,
  canResendAfter401,
  createStaticStrategy,
  isPossibleWrite,
  type SendWithCredential,
} from "./strategy.ts";

export interface TokenFormat {
  schemeName: string;
  credential: Credential;
}

// These limits keep a wrong token from resembling a brute-force attack.
const MAX_ALTERNATIVE_FORMAT_COUNT = 3;
const MAX_FAILED_SEARCH_COUNT = 3;
const FAILED_SEARCH_WINDOW_MS = 5 * 60_000;

const ANONYMOUS_CREDENTIAL: Credential = { ...NO_CREDENTIAL, omitsStoredCookies: true };

/** Operations that declare the same schemes are assumed to accept the same format. */
function getSecurityKey({ operation }: AuthTarget): string {
  return JSON.stringify(operation?.security ?? "inherited");
}

/** `formats` is non-empty, with the most likely first. */
export function createTokenFormatStrategy(formats: TokenFormat[], hint: string): AuthStrategy {
  let defaultFormat = formats[0] as TokenFormat;
  const schemeNames = [defaultFormat.schemeName];
  if (formats.length === 1) return createStaticStrategy(defaultFormat.credential, schemeNames, hint);
  // A read may succeed because it is public, so only a write or a search sets `isConfirmed`.
  const acceptedFormats = new Map<string, { format: TokenFormat; isConfirmed: boolean }>();
  let failedSearchTimes: number[] = [];
  // Searches run sequentially, so that concurrent calls share the first result.
  let lastSearch: Promise<unknown> = Promise.resolve();

  /** Tries the formats other than `rejected`, declared schemes first, and returns the first accepted response. */
  async function searchFormats(target: AuthTarget, rejected: TokenFormat, sendWith: SendWithCredential) {
    const accepted = acceptedFormats.get(getSecurityKey(target));
    if (accepted?.isConfirmed) return accepted.format === rejected ? undefined : sendWith(accepted.format.credential);
    failedSearchTimes = failedSearchTimes.filter((time) => Date.now() - time < FAILED_SEARCH_WINDOW_MS);
    if (failedSearchTimes.length >= MAX_FAILED_SEARCH_COUNT) return undefined;

    const declared = formats.filter(({ schemeName }) => target.operation?.security?.flat().includes(schemeName));
    const alternatives = [...new Set([...declared, ...formats])].filter((format) => format !== rejected);
    for (const format of alternatives.slice(0, MAX_ALTERNATIVE_FORMAT_COUNT)) {
      const response = await sendWith(format.credential);
      if (response.status === 401 || response.status === 403) continue;
      // An API that ignores this format returns its anonymous response, which would mask a wrong token.
      if (!isPossibleWrite(target) && (await sendWith(ANONYMOUS_CREDENTIAL)).status === response.status) continue;
      if (response.status < 300) {
        acceptedFormats.set(getSecurityKey(target), { format, isConfirmed: true });
        defaultFormat = format;
      }
      return response;
    }
    failedSearchTimes.push(Date.now());
  }

  async function send(target: AuthTarget, sendWith: SendWithCredential) {
    const key = getSecurityKey(target);
    const accepted = acceptedFormats.get(key);
    const format = accepted?.format ?? defaultFormat;
    const response = await sendWith(format.credential);
    if (acceptedFormats.get(key)?.isConfirmed && response.status < 300) return response;
    if (response.status < 300 && !allowsAnonymousAccess(target.operation?.security)) {
      acceptedFormats.set(key, { format, isConfirmed: isPossibleWrite(target) });
    }
    // Some frameworks return 403 for a missing credential, but that status does not prove a rejection.
    const canSearch =
      response.status === 403 ? !accepted && canResend("possible", target) : canResendAfter401(response, target);
    if (!canSearch || accepted?.isConfirmed) return response;

    const search = lastSearch.then(() => searchFormats(target, format, sendWith));
    lastSearch = search.catch(() => {});
    return (await search) ?? response;
  }
  return { send, schemeNames, hint };
}
