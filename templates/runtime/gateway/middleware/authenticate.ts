import { isPublicOnOtherOrigin, sendWithCredential } from "../../auth/auth-context.ts";
import type { Credential } from "../../auth/credential.ts";
import type { ApiRequest } from "../request/build-request.ts";
import type { AuthenticatedRequest, HttpStage } from "./context.ts";

type AuthContextKey = "getIdentity" | "options" | "secrets" | "cookieSnapshots";

/** Adds the credential, unless the request is external. If the API rejects it, the auth strategy may try another. */
export const authenticate: HttpStage<"getIdentity" | "loadSecrets", ApiRequest, AuthenticatedRequest> = async (
  request,
  context,
  next,
) => {
  if (context.loadSecrets) await context.loadSecrets();
  if (request.externalKind) return next({ request });
  return sendWithCredential(context.getIdentity(), request, (credential) => next({ request, credential }));
};

/** Adds the cookies of the caller, and stores those that the response sets. */
export const attachCookies: HttpStage<AuthContextKey, AuthenticatedRequest> = (input, context, next) => {
  const { request, credential } = input;
  const identity = context.getIdentity();
  if (!credential || isPublicOnOtherOrigin(identity, request)) return next(input);
  const send = (withCookies: Credential) => next({ request, credential: withCookies });
  return identity.cookieJars.sendWithCookies(request, credential, send, context);
};
