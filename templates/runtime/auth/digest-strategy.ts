// HTTP Digest authentication (RFC 7616), without `auth-int`.

import { hash, randomBytes } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { encodeHeaderValue } from "../http/headers.ts";
import type { HttpResponse } from "../http/response.ts";
import type { Redactor } from "../redaction/redactor.ts";
import { type Credential, NO_CREDENTIAL } from "./credential.ts";
import type { UserCredentials } from "./login-messages.ts";
import { type AuthStrategy, canResendAfter401 } from "./strategy.ts";

/** Node's names for the algorithms, strongest first. */
const HASH_NAMES: Record<string, string> = { "sha-512-256": "sha512-256", "sha-256": "sha256", md5: "md5" };
/** Matches an auth scheme's name, or a parameter with a quoted or bare value (RFC 9110, 11.2). */
const CHALLENGE_PART_PATTERN = /([\w*-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g;

interface DigestChallenge {
  parameters: Record<string, string | undefined>;
  hashName: string;
  useCount: number;
}

/** Returns the supported Digest challenge with the strongest algorithm, if any. */
export function parseDigestChallenge({ headers }: HttpResponse): DigestChallenge | undefined {
  const challenges: DigestChallenge["parameters"][] = [];
  let current: DigestChallenge["parameters"] = {};
  for (const [, name = "", quoted, bare] of (headers["www-authenticate"] ?? "").matchAll(CHALLENGE_PART_PATTERN)) {
    const value = quoted?.replace(/\\(.)/g, "$1") ?? bare;
    if (value === undefined) current = {};
    else current[name.toLowerCase()] = value;
    if (value === undefined && name.toLowerCase() === "digest") challenges.push(current);
  }
  const supported = challenges.filter(({ nonce, qop = "auth" }) => nonce && qop.split(/\s*,\s*/).includes("auth"));
  for (const [name, hashName] of Object.entries(HASH_NAMES)) {
    const parameters = supported.find(
      ({ algorithm = "MD5" }) => algorithm.toLowerCase().replace(/-sess$/, "") === name,
    );
    if (parameters) return { parameters, hashName, useCount: 0 };
  }
}

function createDigestCredential(
  challenge: DigestChallenge,
  { username, password }: UserCredentials,
  cnonce: string,
): Credential {
  const { realm = "", nonce = "", opaque, qop, algorithm } = challenge.parameters;
  // A header's characters are its bytes, so the user's are converted to that form.
  const toByteString = (text: string): string => Buffer.from(text).toString("latin1");
  const computeHash = (...parts: string[]) => hash(challenge.hashName, Buffer.from(parts.join(":"), "latin1"));
  const userHash = computeHash(toByteString(username), realm, toByteString(password));
  const secret = /-sess$/i.test(algorithm ?? "") ? computeHash(userHash, nonce, cnonce) : userHash;

  function createAuthorization(method: string, uri: string): string {
    const nc = (++challenge.useCount).toString(16).padStart(8, "0");
    const response = computeHash(secret, nonce, ...(qop ? [nc, cnonce, "auth"] : []), computeHash(method, uri));
    const quoted = { username: encodeHeaderValue("USERNAME", username), realm, nonce, uri, response, opaque };
    const fields = Object.entries(qop ? { ...quoted, cnonce } : quoted)
      .filter(([, value]) => value !== undefined)
      .map(([name, value = ""]) => `${name}="${value.replace(/["\\]/g, "\\$&")}"`);
    if (algorithm) fields.push(`algorithm=${algorithm}`);
    if (qop) fields.push("qop=auth", `nc=${nc}`);
    return `Digest ${fields.join(", ")}`;
  }
  return { ...NO_CREDENTIAL, createAuthorization };
}

/** Reuses an origin's last accepted challenge, so that most requests need one round trip. */
export function createDigestSender(user: UserCredentials, redactor: Redactor): AuthStrategy["send"] {
  // If the API echoes the header, a program cannot test passwords against its hash without this part of `cnonce`.
  const cnoncePrefix = randomBytes(12).toString("hex");
  redactor.addSecret(cnoncePrefix);
  const createCredential = (challenge: DigestChallenge): Credential =>
    createDigestCredential(challenge, user, cnoncePrefix + randomBytes(4).toString("hex"));
  const acceptedChallenges = new Map<string, DigestChallenge>();
  return async (target, sendWith) => {
    const { origin } = target.base;
    const previous = acceptedChallenges.get(origin);
    const response = await sendWith(previous ? createCredential(previous) : NO_CREDENTIAL);
    const offered = canResendAfter401(response, target) ? parseDigestChallenge(response) : undefined;
    if (!offered) return response;

    // The count of a nonce must never repeat, also where concurrent requests were offered the same one.
    const latest = acceptedChallenges.get(origin);
    const challenge = isDeepStrictEqual(latest?.parameters, offered.parameters) && latest ? latest : offered;
    acceptedChallenges.set(origin, challenge);
    const retry = await sendWith(createCredential(challenge));
    if (retry.status === 401) acceptedChallenges.delete(origin);
    return retry;
  };
}
