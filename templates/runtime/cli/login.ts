// The login command runs the authorization code flow with PKCE (RFC 7636), for a native application (RFC 8252).

import { spawn } from "node:child_process";
import { hash, randomBytes } from "node:crypto";
import { on, once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import type { PackageCatalog } from "../core/catalog/package-catalog.ts";
import { CallError, formatExcerpt } from "../core/errors.ts";
import type { SettingName } from "../core/settings/definitions.ts";
import { SettingError, type Settings } from "../core/settings/settings.ts";
import { parseHttpUrl } from "../core/utils/http-url.ts";
import type { ApiGateway } from "../gateway/api-gateway.ts";
import { PackageGateway } from "../gateway/package-gateway.ts";
import { selectApiGateways } from "./select-apis.ts";

const LOGIN_TIMEOUT_MINUTES = 10;

/** Listens on the loopback redirect URI, and returns that URI exactly as it was registered. */
async function listenForRedirect(server: Server, settings: Settings): Promise<string> {
  const configuredUri = settings.getString("REDIRECT_URI");
  const url = parseHttpUrl(configuredUri ?? "http://127.0.0.1:0");
  if (url?.protocol !== "http:" || !["127.0.0.1", "localhost", "[::1]"].includes(url.hostname)) {
    const variable = settings.getVariableName("REDIRECT_URI");
    throw new SettingError(`${variable} must be a loopback URL, such as http://127.0.0.1:8976/callback.`);
  }
  server.listen(Number(url.port || 80), url.hostname === "[::1]" ? "::1" : "127.0.0.1");
  await once(server, "listening").catch((error) => {
    throw new CallError(`Cannot listen on the redirect URI: ${error.message}.`);
  });
  return configuredUri ?? `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`;
}

/** Any web page can redirect the browser here, so requests without the expected `state` are ignored. */
async function waitForAuthorizationCode(server: Server, state: string): Promise<string> {
  const signal = AbortSignal.timeout(LOGIN_TIMEOUT_MINUTES * 60_000);
  try {
    for await (const event of on(server, "request", { signal })) {
      const [request, response] = event as [IncomingMessage, ServerResponse];
      const query = new URLSearchParams(request.url?.split("?")[1]);
      const hasValidState = query.get("state") === state;
      response.writeHead(hasValidState ? 200 : 400, { "content-type": "text/plain", connection: "close" });
      response.end(hasValidState ? "You can close this page and return to the terminal." : "Invalid state parameter.");
      if (!hasValidState) continue;
      const code = query.get("code");
      if (code) return code;
      const reason = `${query.get("error")} ${query.get("error_description") ?? ""}`;
      throw new CallError(`Authorization was denied: ${formatExcerpt(reason, 300)}`);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  }
  throw new CallError(`It timed out after ${LOGIN_TIMEOUT_MINUTES} minutes.`);
}

function openBrowser(url: URL): void {
  const openers: Record<string, string[]> = { darwin: ["open"], win32: ["rundll32", "url.dll,FileProtocolHandler"] };
  const [command = "xdg-open", ...args] = openers[process.platform] ?? [];
  const child = spawn(command, [...args, url.href], { stdio: "ignore", detached: true });
  // A failure is harmless, because the URL has been printed.
  child.on("error", () => {}).unref();
}

async function runAuthorizationCodeFlow(gateway: ApiGateway, listener: Server): Promise<void> {
  const { settings, policy } = gateway;
  const { authorizationServer, logins, schemes } = gateway.credentials;
  function throwMissingSetting(name: SettingName, description: string): never {
    throw new SettingError(`Set ${settings.getVariableName(name)} to ${description}.`);
  }
  const tokenVariable = settings.getVariableName("TOKEN");
  const flow = schemes.findOAuthFlow("authorization_code");
  if (!flow) {
    const choices = `${tokenVariable} instead, or else ${settings.formatVariableNames("AUTHORIZATION_URL", "TOKEN_URL")}`;
    throw new SettingError(`This API's spec has no OAuth authorization code flow. Set ${choices}.`);
  }
  const clientId = settings.getString("CLIENT_ID");
  if (!clientId) throwMissingSetting("CLIENT_ID", "the id of an OAuth client registered with this API");
  const { origin } = policy.baseUrls.get();
  // Fails early if the login file is unreadable, before the user has logged in.
  logins.getLogin(origin);
  const { authorizationUrl = "", tokenUrl, refreshUrl } = await authorizationServer.resolveEndpoints(flow);
  const url = parseHttpUrl(authorizationUrl);
  if (!url) throwMissingSetting("AUTHORIZATION_URL", "the URL of the API's login page");

  const state = randomBytes(32).toString("base64url");
  const verifier = randomBytes(32).toString("base64url");
  const redirectUri = await listenForRedirect(listener, settings);
  const parameters = {
    response_type: "code",
    client_id: clientId,
    redirect_uri: redirectUri,
    scope: authorizationServer.getScope(flow),
    audience: settings.getString("AUDIENCE"),
    state,
    code_challenge: hash("sha256", verifier, "base64url"),
    code_challenge_method: "S256",
  };
  for (const [name, value] of Object.entries(parameters)) if (value) url.searchParams.set(name, value);
  console.log(`Open this URL to log in:\n\n${url.href}\n`);
  if (process.stdout.isTTY) openBrowser(url);

  const code = await waitForAuthorizationCode(listener, state);
  const grant = { grant_type: "authorization_code", code, redirect_uri: redirectUri, code_verifier: verifier };
  const hint = `Check ${settings.formatVariableNames("CLIENT_ID", "CLIENT_SECRET")}.`;
  const tokens = await authorizationServer.requestTokens(tokenUrl, grant, clientId, hint);
  await logins.saveLogin(origin, { ...tokens, clientId, tokenUrl: refreshUrl });
  console.log(`Logged in to ${origin}. The tokens are in ${logins.file}.`);
  if (tokens.renewAt && !tokens.refreshToken) {
    const scopeHint = `The API may require a scope such as offline_access in ${settings.getVariableName("SCOPES")}.`;
    console.log(`No refresh token was issued, so this login will expire. ${scopeHint}`);
  }
  if (settings.getString("TOKEN")) console.log(`${tokenVariable} is set, and takes precedence over this login.`);
}

export async function runLoginCommand(catalog: PackageCatalog, settings: Settings, api?: string): Promise<number> {
  const gateway = new PackageGateway(catalog, settings);
  const listener = createServer();
  try {
    const [selected, ...others] = selectApiGateways(gateway, "login", api);
    const commands = [...gateway.apis.keys()].map((name) => `login ${name}`);
    if (others.length > 0) throw new SettingError(`Specify which API to log in to: ${commands.join(", or ")}.`);
    await runAuthorizationCodeFlow(selected as ApiGateway, listener);
    return 0;
  } catch (error) {
    if (!(error instanceof CallError)) throw error;
    console.error(`The login failed. ${error.message}`);
    return 1;
  } finally {
    listener.close();
    // A browser opens idle connections, which would keep the process alive.
    setTimeout(() => listener.closeAllConnections(), 200).unref();
    await gateway.close();
  }
}
