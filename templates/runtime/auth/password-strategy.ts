import { allowsAnonymousAccess } from "../core/catalog/auth.ts";
import { CallError } from "../core/errors.ts";
import type { Settings } from "../core/settings/settings.ts";
import type { Redactor } from "../redaction/redactor.ts";
import { createBasicCredential, NO_CREDENTIAL } from "./credential.ts";
import { createDigestSender, parseDigestChallenge } from "./digest-strategy.ts";
import type { UserCredentials } from "./login-messages.ts";
import type { AuthSchemes } from "./schemes.ts";
import { type AuthStrategy, type AuthTarget, canResendAfter401, type SendWithCredential } from "./strategy.ts";

/** One operation may return 401 for its own reason, so a few others are still attempted. */
const MAX_REJECTED_ATTEMPT_COUNT = 3;
const COOLDOWN_MINUTES = 5;

/**
 * The password is checked on every request, so a loop could lock an account whose password is wrong. Until the API
 * has accepted it once, an operation that rejects it is blocked for `COOLDOWN_MINUTES`.
 */
export function createLockoutSafeStrategy(strategy: AuthStrategy): AuthStrategy {
  const { hint } = strategy;
  const rejectedAttempts = new Set<string>();
  let lastRejectedAt = 0;
  let wasAccepted = false;

  async function send(target: AuthTarget, sendWith: SendWithCredential) {
    if (wasAccepted) return strategy.send(target, sendWith);
    if (Date.now() - lastRejectedAt > COOLDOWN_MINUTES * 60_000) rejectedAttempts.clear();
    // After a 401, a program may add a header such as a one-time code, which counts as a different attempt.
    const attempt = JSON.stringify([target.operation?.name, target.headers]);
    if (rejectedAttempts.has(attempt) || rejectedAttempts.size >= MAX_REJECTED_ATTEMPT_COUNT) {
      const rule = `It is not sent again for ${COOLDOWN_MINUTES} minutes, so that the account is not locked.`;
      throw new CallError(`The API rejected this password with 401. ${rule} ${hint}`);
    }

    const response = await strategy.send(target, sendWith);
    if (response.status === 401) {
      rejectedAttempts.add(attempt);
      lastRejectedAt = Date.now();
    }
    wasAccepted ||= response.status < 300 && !allowsAnonymousAccess(target.operation?.security);
    return response;
  }
  return { ...strategy, send };
}

/** Sends `user` by Digest or Basic. Basic reveals the password, so it never replaces a stronger declared scheme. */
export function createPasswordStrategy(
  { schemes, settings, redactor }: { schemes: AuthSchemes; settings: Settings; redactor: Redactor },
  user: UserCredentials,
  settingsHint: string,
): AuthStrategy {
  const basicNames = schemes.listSchemeNames("basic");
  const digestNames = schemes.listSchemeNames("digest");
  const strongerNames = [...digestNames, ...schemes.unsupportedNames];
  const basicCredential = createBasicCredential(user.username, user.password, redactor);
  const sendByDigest = digestNames.length > 0 ? createDigestSender(user, redactor) : undefined;

  async function send(target: AuthTarget, sendWith: SendWithCredential) {
    const declared = schemes.listDeclaredNames(target);
    const declaresAny = (names: string[]): boolean => names.some((name) => declared.includes(name));
    const allowsBasic =
      declaresAny(basicNames) || (!declaresAny(strongerNames) && (basicNames.length > 0 || strongerNames.length === 0));
    if (allowsBasic && !declaresAny(digestNames)) return sendWith(basicCredential);
    if (!sendByDigest) return sendWith(NO_CREDENTIAL);
    const response = await sendByDigest(target, sendWith);
    const needsBasic = allowsBasic && canResendAfter401(response, target) && !parseDigestChallenge(response);
    return needsBasic ? sendWith(basicCredential) : response;
  }

  const hints = [settingsHint];
  if (digestNames.length > 0) hints.push("The spec declares Digest. A challenge with only auth-int requires hooks.js.");
  if (schemes.unsupportedNames.length > 0) {
    hints.push(
      `They are not sent for the scheme "${schemes.unsupportedNames.join('" or "')}", which hooks.js must implement.`,
    );
  }
  if (basicNames.length === 0 && strongerNames.length === 0) {
    hints.push(
      `They were sent by Basic, which the spec does not declare. Set ${settings.getVariableName("TOKEN")} instead, or generate the package with --login.`,
    );
  }
  return { send, schemeNames: ["basic", ...basicNames, ...digestNames], hint: hints.join(" ") };
}
