// An issuer signs several token types with one key, and only a bearer access token authenticates a caller. RFC 9068
// defines a `typ` for access tokens, but most issuers still use `JWT` for every token, so the claims decide.
import type { JWTHeaderParameters, JWTPayload } from "jose";

/** OpenID Connect defines these claims for ID tokens alone. */
const ID_TOKEN_CLAIMS = ["at_hash", "c_hash", "s_hash"];
/** Issuer-specific claims that occur only in access tokens. */
const ACCESS_TOKEN_CLAIMS = ["scope", "scp", "client_id", "cid", "azpacr", "appidacr"];
/** Values of Keycloak's `typ` claim and Cognito's `token_use`. */
const NON_ACCESS_TOKEN_TYPES = ["id", "refresh", "offline", "logout", "dpop"];

function isLikelyIdToken(claims: JWTPayload, audience: string): boolean {
  if (ID_TOKEN_CLAIMS.some((name) => name in claims)) return true;
  if (ACCESS_TOKEN_CLAIMS.some((name) => name in claims)) return false;
  // An ID token's audience is the requesting client, whose id is seldom a URL.
  if ("nonce" in claims || claims.azp === audience) return true;
  return "auth_time" in claims && !URL.canParse(audience);
}

/** Returns the reason to reject a token whose signature, issuer and audience are valid, if there is one. */
export function findBearerTokenError(
  header: JWTHeaderParameters,
  claims: JWTPayload,
  audience: string,
): string | undefined {
  if (claims.cnf !== undefined) return "it is bound to a key (DPoP or mutual TLS), which this server cannot check";

  const type = String(header.typ ?? "jwt").toLowerCase();
  if (type.endsWith("at+jwt")) return undefined;
  if (!/^(application\/)?(jwt|jose|bearer)$/.test(type)) return "its typ header names another kind of token";

  const declaredType = String(claims.token_use ?? claims.typ).toLowerCase();
  if (declaredType === "access" || declaredType === "bearer") return undefined;
  if (NON_ACCESS_TOKEN_TYPES.includes(declaredType)) return `its declared type is "${declaredType}"`;
  if ("events" in claims) return "it reports an event, such as a logout";
  return isLikelyIdToken(claims, audience) ? "it is an ID token" : undefined;
}
