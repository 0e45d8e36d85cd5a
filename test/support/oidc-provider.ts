import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";
import { onTestFinished, vi } from "vitest";
import { sendMockResponse } from "./test-client.ts";

/**
 * A real authorization server on loopback, with a confidential client `service` and a public one, `desktop`, which must
 * use PKCE. `grants` lists the successful grant types, and `handleApiRequest` is the handler of an API that accepts its tokens.
 */
export async function startOidcProvider() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const secret = "a secret+with/marks";
  // It warns that its defaults are for development.
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const provider = new Provider(url, {
    clients: [
      { client_id: "service", client_secret: secret, grant_types: ["client_credentials"], response_types: [] },
      {
        client_id: "desktop",
        application_type: "native",
        token_endpoint_auth_method: "none",
        grant_types: ["authorization_code", "refresh_token"],
        redirect_uris: ["http://127.0.0.1/callback"],
      },
    ],
    scopes: ["openid", "offline_access", "notes"],
    features: { clientCredentials: { enabled: true } },
    issueRefreshToken: () => true,
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: Object.fromEntries(
      ["ClientCredentials", "AccessToken", "IdToken", "RefreshToken", "Grant", "Session", "Interaction"].map((kind) => [
        kind,
        600,
      ]),
    ),
  });
  warn.mockRestore();
  server.on("request", provider.callback());
  const grants = [];
  provider.on("grant.success", ({ oidc }) => grants.push(oidc.params.grant_type));

  const findToken = async ({ headers }) => {
    const value = headers.authorization?.slice("Bearer ".length);
    return (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
  };
  const handleApiRequest = async (request, response) => {
    const token = await findToken(request);
    return token
      ? { user: token.accountId, scope: token.scope, echo: request.headers.authorization }
      : sendMockResponse(response, 401);
  };
  const revoke = async (request) => (await findToken(request)).destroy();
  return { url, secret, grants, handleApiRequest, revoke };
}

/** Logs in as `user` and consents, as a browser would. Returns the text of the last page. */
export async function completeBrowserLogin(authorizationUrl, user) {
  const cookies = new Map();
  let [url, body] = [authorizationUrl, undefined];
  for (;;) {
    const cookie = [...cookies.values()].join("; ");
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers: { cookie }, redirect: "manual" });
    for (const line of response.headers.getSetCookie()) cookies.set(line.split("=")[0], line.split(";")[0]);
    const [location, page] = [response.headers.get("location"), await response.text()];
    const prompt = /name="prompt" value="(\w+)"/.exec(page)?.[1];
    if (!location && !prompt) return page;
    url = new URL(location ?? url, url);
    body = location ? undefined : new URLSearchParams({ prompt, login: user, password: "any" });
  }
}
