import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterEach, expect, test, vi } from "vitest";
import { SourceLoader } from "../../generator/load/source.ts";
import { createTestSpec, generateTestPackage, getPackageBin, prefixSettings } from "../support/generate.ts";
import { createPaths, createTestClient, sendMockResponse } from "../support/test-client.ts";
import { startTlsServer, startTunnelProxy } from "../support/tls.ts";

const READ = { "read GET /at": {} };
afterEach(() => vi.unstubAllEnvs());

test("CA_FILE adds to the authorities of NODE_EXTRA_CA_CERTS", async () => {
  const handleRequest = (_, response) => sendMockResponse(response, 200, {}, { reached: true });
  const [api, other] = [await startTlsServer(handleRequest), await startTlsServer(handleRequest)];
  const packageDirectory = await generateTestPackage(createTestSpec(createPaths(READ)));
  const env = { ...prefixSettings({ BASE_URL: api.url, CA_FILE: other.certFile }), NODE_EXTRA_CA_CERTS: api.certFile };
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [getPackageBin(packageDirectory), "execute", "api.read()"],
    {
      env,
    },
  );
  expect(JSON.parse(stdout)).toEqual({ reached: true });
});

test("a spec is downloaded through the proxy, from a server with a private CA", async () => {
  const server = await startTlsServer((_, response) => response.end("openapi: 3.1.0"));
  const proxy = await startTunnelProxy(server.port);
  for (const name of ["no_proxy", "NO_PROXY"]) vi.stubEnv(name, "");
  vi.stubEnv("https_proxy", proxy.url);
  const download = () => new SourceLoader([]).download(new URL(server.url));
  await expect(download()).rejects.toThrow("CREATE_CODEMODE_MCP_CA_FILE");
  vi.stubEnv("CREATE_CODEMODE_MCP_CA_FILE", server.certFile);
  expect((await download()).text).toBe("openapi: 3.1.0");
  expect(proxy.requestedUrls).toHaveLength(2);
});

async function createDiscoveryClient(status, location) {
  const server = await startTlsServer(({ url }, response) => {
    if (url === "/discovery") sendMockResponse(response, status, { location });
    else if (url === "/moved") sendMockResponse(response, 200, {}, { token_endpoint: `${server.url}/token` });
    else sendMockResponse(response, 200, {}, { access_token: "issued" });
  });
  const scheme = { type: "openIdConnect", openIdConnectUrl: `${server.url}/discovery` };
  const settings = { CLIENT_ID: "id", CLIENT_SECRET: "secret", CA_FILE: server.certFile };
  return createTestClient(READ, { spec: { components: { securitySchemes: { scheme } } }, settings });
}

test("OpenID discovery follows a redirect", async () => {
  const { api, getLastRequest } = await createDiscoveryClient(301, "/moved");
  await api.read();
  expect(getLastRequest().headers.authorization).toBe("Bearer issued");
});

test.each([
  [503, "/moved", "returned 503"],
  [302, "http://127.0.0.1/moved", "not https"],
])("OpenID discovery that returns %i reports the cause", async (status, location, message) => {
  const { api } = await createDiscoveryClient(status, location);
  await expect(api.read()).rejects.toThrow(message);
});
