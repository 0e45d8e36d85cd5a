import { BEARER_SCHEME } from "../core/catalog/auth.ts";
import type { HttpResponse } from "../http/response.ts";
import type { Redactor } from "../redaction/redactor.ts";
import { type Credential, combineCredentials, NO_CREDENTIAL } from "./credential.ts";
import type { LoginEndpoint, LoginSession } from "./login-endpoint.ts";
import { limitPasswordAttempts, RefreshableValue } from "./refresh.ts";
import type { AuthSchemes } from "./schemes.ts";
import {
  type AuthRejection,
  type AuthStrategy,
  type AuthTarget,
  canResend,
  classifyAuthRejection,
  isPossibleWrite,
  type SendWithCredential,
} from "./strategy.ts";

/** If a new login does not help an operation, its rejections trigger no further login for this long. */
const RELOGIN_COOLDOWN_MS = 60_000;

interface ActiveLogin extends LoginSession {
  /** The ways to send the session, in the same order for every login. */
  formats: Credential[];
  createdAt: number;
  /** The operations that rejected the session while it was new. */
  rejectedOperations: Set<string | undefined>;
}

/** Maintains a session through the API's own login operation. */
export function createLoginStrategy(
  endpoint: LoginEndpoint,
  schemes: AuthSchemes,
  redactor: Redactor,
  hint: string,
): AuthStrategy {
  const activeLogin = new RefreshableValue(limitPasswordAttempts(logIn));
  let confirmedFormatIndex: number | undefined;
  let wasEverAccepted = false;

  async function logIn(): Promise<ActiveLogin> {
    const session = await endpoint.logIn();
    const { token, credential } = session;
    const tokenFormats = token ? schemes.listLoginTokenFormats(token, session, redactor) : [NO_CREDENTIAL];
    const formats = tokenFormats.map((format) => combineCredentials(credential, format));
    return { ...session, formats, createdAt: Date.now(), rejectedOperations: new Set() };
  }

  function canLogInAgain(login: ActiveLogin, { operation }: AuthTarget): boolean {
    if (Date.now() - login.createdAt > RELOGIN_COOLDOWN_MS) return true;
    // Some sites set a cookie even for a wrong password, so a cookie that was never accepted does not verify it.
    const isPasswordVerified = login.token !== undefined || wasEverAccepted;
    return isPasswordVerified && !login.rejectedOperations.has(operation?.name);
  }

  /** A new token cannot have expired, so if `isNew`, a rejection suggests that it needs another format. */
  async function sendWithLogin(
    { formats }: ActiveLogin,
    isNew: boolean,
    target: AuthTarget,
    sendWith: SendWithCredential,
  ) {
    const preferred = formats[confirmedFormatIndex ?? 0] ?? (formats[0] as Credential);
    let firstResult: { response: HttpResponse; rejection: AuthRejection } | undefined;
    for (const format of isNew && confirmedFormatIndex === undefined ? formats : [preferred]) {
      const response = await sendWith(format);
      const rejection = classifyAuthRejection(response, target, endpoint.fullPath);
      if (rejection === "none") {
        wasEverAccepted = true;
        // A read may have succeeded because it is public.
        const isConfirmed = format !== preferred || (isPossibleWrite(target) && response.status < 300);
        if (isConfirmed) confirmedFormatIndex = formats.indexOf(format);
      }
      if (!canResend(rejection, target)) return { response, rejection };
      firstResult ??= { response, rejection };
    }
    return firstResult as NonNullable<typeof firstResult>;
  }

  async function send(target: AuthTarget, sendWith: SendWithCredential) {
    const previous = activeLogin.latest;
    const login = await activeLogin.getValue();
    const isNew = login !== previous;
    const { response, rejection } = await sendWithLogin(login, isNew, target, sendWith);
    if (rejection === "none" || !canLogInAgain(login, target)) return response;
    if (!canResend(rejection, target)) {
      // The write may have been applied, so only the next call logs in again.
      if (isNew) login.rejectedOperations.add(target.operation?.name);
      else login.renewAt = 0;
      return response;
    }

    const refreshed = await activeLogin.getValue(login);
    const retry = await sendWithLogin(refreshed, true, target, sendWith);
    if (retry.rejection !== "none") refreshed.rejectedOperations.add(target.operation?.name);
    return retry.response;
  }
  const schemeNames = schemes.all.filter((scheme) => !schemes.hasOwnKey(scheme)).map(({ name }) => name);
  return { send, schemeNames: [BEARER_SCHEME.name, ...schemeNames], hint };
}
