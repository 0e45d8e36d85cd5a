import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { SettingError } from "../../core/settings/settings.ts";
import { ProgramRunner, type ServerServices } from "../../runs/runner.ts";
import { PackageReloader } from "../reloader.ts";
import { createServerFactory } from "../tools.ts";
import { CallerAuthenticator } from "./authentication.ts";
import { McpEndpoint, type RequestLogFields } from "./endpoint.ts";
import { HttpError, logHttpEvent, sendHttpError, sendJson } from "./errors.ts";
import { ListenAddress } from "./listen-address.ts";
import { drainConnections, stopListening } from "./shutdown.ts";

/** `keepAliveTimeout` exceeds the idle timeout of load balancers, so that they close a connection first. */
const SERVER_OPTIONS = { keepAliveTimeout: 75_000, requestTimeout: 30_000 };
const LISTEN_BACKLOG = 2_048;
const METADATA_PATH = "/.well-known/oauth-protected-resource";

function setCorsHeaders({ headers, method }: IncomingMessage, response: ServerResponse): void {
  response.setHeader("access-control-allow-origin", headers.origin as string);
  response.setHeader("access-control-expose-headers", "mcp-session-id, www-authenticate, retry-after");
  response.setHeader("vary", "origin");
  const requestedHeaders = headers["access-control-request-headers"] ?? "";
  if (method === "OPTIONS") response.setHeader("access-control-allow-headers", requestedHeaders);
}

/** Serves until SIGTERM or SIGINT, and then until every accepted request has a response. */
export async function serveOverHttp(
  services: ServerServices,
  options: { host?: string; port?: string },
  lockText: string | undefined,
): Promise<void> {
  const { settings, pool } = services;
  const address = new ListenAddress(settings, options);
  const apiSettings = services.gateway.apiGateways.map((gateway) => gateway.settings);
  const authenticator = new CallerAuthenticator(settings, address, apiSettings);
  const runner = new ProgramRunner(services);
  const events = {
    onToolsChanged: (): void => endpoint.notifyToolsChanged(),
    log: (message: string): void => logHttpEvent("package", { message }),
  };
  // A shared server changes only when its operator deploys it, and its replicas must agree.
  const isHosted = !address.isLoopback || address.publicUrl || settings.getString("HTTP_ALLOWED_HOSTS");
  const reloader = isHosted || !lockText ? undefined : new PackageReloader(services, lockText, runner, events);
  const createMcpServer = createServerFactory(runner, reloader?.onBeforeListTools);
  const endpoint: McpEndpoint = new McpEndpoint(settings, authenticator, runner.registry, createMcpServer);
  const oauth = settings.getString("HTTP_OAUTH_ISSUER") === undefined ? undefined : await import("./oauth.ts");
  const engine = await pool.ready;
  let stopping: Promise<void> | undefined;

  const server = createServer(SERVER_OPTIONS, async (request, response) => {
    const startedAt = performance.now();
    const { method, headers } = request;
    const path = request.url?.split("?")[0] ?? "";
    const logFields: RequestLogFields = {};
    if (stopping) response.setHeader("connection", "close");
    await stopping;
    // Health probes use an IP address and have no token, so this response contains only the status.
    if (path === "/health") return sendJson(response, stopping ? 503 : 200, { status: stopping ? "stopping" : "ok" });
    try {
      address.assertAllowedHostAndOrigin(headers);
      if (headers.origin) setCorsHeaders(request, response);
      const metadata = authenticator.verifier?.metadata;
      if (method === "OPTIONS") response.writeHead(204).end();
      else if (path === "/mcp") await endpoint.handleRequest(request, response, logFields);
      else if (metadata && path.startsWith(METADATA_PATH)) sendJson(response, 200, metadata);
      else throw new HttpError(404, "MCP is served at /mcp.");
    } catch (error) {
      logFields.error = (error as Error).message;
      if (response.headersSent) response.destroy();
      else sendHttpError(response, error instanceof HttpError ? error : new HttpError(500, "The server failed."));
      request.resume();
    }
    const ms = Math.round(performance.now() - startedAt);
    logHttpEvent("request", { method, path: path.slice(0, 200), status: response.statusCode, ms, ...logFields });
  });

  server.listen({ host: address.host, port: address.port, backlog: LISTEN_BACKLOG });
  await once(server, "listening").catch((error) => {
    throw new SettingError(`Cannot listen: ${error.message}. Choose another address with --host and --port.`);
  });
  const url = new URL(`http://${address.hostname}:${(server.address() as AddressInfo).port}/mcp`);
  authenticator.verifier = oauth && new oauth.AccessTokenVerifier(settings, address.publicUrl ?? url);
  const token = authenticator.generatedToken;
  const message = token && `${settings.getVariableName("HTTP_TOKEN")} is not set. Send Authorization: Bearer ${token}`;
  logHttpEvent("listening", { url, engine, token, message });

  await new Promise((resolve) => process.on("SIGTERM", resolve).once("SIGINT", resolve));
  stopping = stopListening(server);
  logHttpEvent("stopping");
  await stopping;
  await drainConnections(server, () => endpoint.activeRequestCount > 0);
  await reloader?.close();
  logHttpEvent("stopped");
}
