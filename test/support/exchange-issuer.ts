import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createRemoteJWKSet, jwtVerify } from "jose";
import Provider, { errors } from "oidc-provider";
import { vi } from "vitest";

const EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange";
export const MCP_AUDIENCE = "urn:test:mcp";
export const API_AUDIENCE = "urn:test:api";

/**
 * Starts an authorization server on loopback, whose client `mcp` may exchange a user's MCP token for an API token.
 * It rejects the exchange for the user `unauthorized`. `exchanged` lists the users whose tokens were exchanged.
 */
export async function startExchangeIssuer() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const secret = "the-secret-of-the-mcp-server";
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  // It warns that its defaults are for development.
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const provider = new Provider(url, {
    clients: [{ client_id: "mcp", client_secret: secret, grant_types: [EXCHANGE], response_types: [] }],
    jwks: { keys: [key] },
  });
  warn.mockRestore();

  const issueToken = async (accountId, audience, expiresIn = 600) => {
    const resourceServer = new provider.ResourceServer(audience, { audience, scope: "", accessTokenFormat: "jwt" });
    const client = await provider.Client.find("mcp");
    return new provider.AccessToken({ accountId, client, resourceServer, expiresIn }).save();
  };
  const keys = createRemoteJWKSet(new URL("/jwks", url));
  /** Returns the subject of `token` if it is valid for `audience`. */
  const getTokenSubject = (token, audience) =>
    jwtVerify(token, keys, { issuer: url, audience }).then(
      ({ payload }) => payload.sub,
      () => undefined,
    );

  const exchanged = [];
  const exchange = async (context) => {
    const { subject_token: token, audience } = context.oidc.params;
    const user = await getTokenSubject(token, MCP_AUDIENCE);
    if (!user || user === "unauthorized") throw new errors.InvalidGrant();
    exchanged.push(user);
    context.body = { access_token: await issueToken(user, audience), token_type: "Bearer", expires_in: 600 };
  };
  provider.registerGrantType(EXCHANGE, exchange, ["subject_token", "subject_token_type", "audience"]);
  server.on("request", provider.callback());
  return { url, secret, issueToken, getTokenSubject, exchanged, close: () => server.close().closeAllConnections() };
}
