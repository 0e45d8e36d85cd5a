import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { afterEach, describe, expect, test, vi } from "vitest";
import { Settings } from "../../templates/runtime/core/settings/settings.ts";
import { AccessTokenVerifier } from "../../templates/runtime/mcp/http/oauth.ts";
import { sendMockResponse } from "../support/test-client.ts";
import { startTlsServer, startTunnelProxy } from "../support/tls.ts";

const AUDIENCE = "the-client";
const { publicKey, privateKey } = await generateKeyPair("ES256");
const keys = [await exportJWK(publicKey)];
afterEach(() => vi.restoreAllMocks());

/** Starts an issuer behind a private CA and a proxy, with redirected metadata. `outageStatus` replaces every response. */
async function startIssuer(outageStatus = undefined) {
  const issuer = await startTlsServer(({ url }, response) => {
    if (outageStatus) sendMockResponse(response, outageStatus);
    else if (url === "/.well-known/openid-configuration") sendMockResponse(response, 301, { location: "/moved" });
    else if (url === "/moved")
      sendMockResponse(response, 200, {}, { issuer: issuer.url, jwks_uri: `${issuer.url}/keys` });
    else if (url === "/keys") sendMockResponse(response, 200, {}, { keys });
    else sendMockResponse(response, 404);
  });
  const proxy = await startTunnelProxy(issuer.port);
  const env = {
    A_HTTP_OAUTH_ISSUER: issuer.url,
    A_HTTP_OAUTH_AUDIENCE: AUDIENCE,
    A_CA_FILE: issuer.certFile,
    HTTPS_PROXY: proxy.url,
  };
  const verifier = new AccessTokenVerifier(new Settings("A_", env), new URL("http://127.0.0.1/mcp"));
  const verifyClaims = async (typ, claims) => {
    const jwt = new SignJWT({ iss: issuer.url, aud: AUDIENCE, sub: "ann", ...claims }).setExpirationTime("1h");
    const verified = verifier.verifyToken(await jwt.setProtectedHeader({ alg: "ES256", typ }).sign(privateKey));
    return (await verified).subject;
  };
  return { verifyClaims, proxy };
}

describe("the issuer", () => {
  test("is reached through the proxy, with the private CA, and after a redirect", async () => {
    const { verifyClaims, proxy } = await startIssuer();
    expect(await verifyClaims("at+jwt", {})).toBe("ann");
    expect(proxy.requestedUrls).not.toEqual([]);
  });

  test("is reported as unavailable when it responds with 503", async () => {
    const logLines = [];
    vi.spyOn(process.stderr, "write").mockImplementation((line) => logLines.push(line) > 0);
    vi.spyOn(console, "error").mockImplementation((line) => logLines.push(line));
    const { verifyClaims } = await startIssuer(503);
    await expect(verifyClaims("at+jwt", {})).rejects.toMatchObject({ status: 503 });
    expect(logLines.join()).toContain("returned 503");
  });
});

test.each([
  ["JWT", {}],
  [undefined, { scope: "mcp" }],
  ["application/at+jwt", { nonce: "n" }],
  ["JWT", { typ: "Bearer", nonce: "n", azp: AUDIENCE }],
  ["JWT", { token_use: "access", auth_time: 1 }],
  ["JWT", { scp: "mcp", nonce: "n" }],
])("an access token of type %s with %j is accepted", async (typ, claims) => {
  expect(await (await startIssuer()).verifyClaims(typ, claims)).toBe("ann");
});

test.each([
  ["JWT", { nonce: "n" }],
  ["JWT", { at_hash: "h", scope: "mcp" }],
  ["JWT", { azp: AUDIENCE }],
  ["JWT", { auth_time: 1 }],
  ["JWT", { typ: "ID" }],
  ["JWT", { token_use: "id" }],
  ["JWT", { typ: "Refresh", scope: "mcp" }],
  ["logout+jwt", {}],
  ["at+jwt", { cnf: { jkt: "k" } }],
  ["JWT", { scope: "mcp", cnf: { "x5t#S256": "c" } }],
])("a token of type %s with %j is rejected as not a bearer access token", async (typ, claims) => {
  const { verifyClaims } = await startIssuer();
  await expect(verifyClaims(typ, claims)).rejects.toMatchObject({
    status: 401,
    message: expect.stringMatching(/not a bearer access token/),
  });
});
