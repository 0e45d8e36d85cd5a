import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { createServer } from "node:https";
import { describe, expect, it, onTestFinished } from "vitest";
import { createSelfSignedCertificate } from "../support/certificate.ts";
import { findFreePort } from "../support/mock-api.ts";
import { createTestClient, sendMockResponse, startMockApiForTest } from "../support/test-client.ts";
import { startTunnelProxy } from "../support/tls.ts";

const operations = { "read GET /at": {}, "write POST /at": {} };

/** Starts a loopback HTTPS server that echoes each request. */
async function startTls(options) {
  const server = createServer(options, ({ url, headers, socket }, response) =>
    sendMockResponse(response, 200, {}, { url, headers, client: socket.getPeerCertificate().subject?.CN }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { port: server.address().port, url: `https://127.0.0.1:${server.address().port}` };
}

describe("connections", () => {
  it("send a User-Agent, which HEADERS may override", async () => {
    const [defaultClient, customClient] = [
      await createTestClient(operations),
      await createTestClient(operations, { settings: { HEADERS: '{"User-Agent":"mine"}' } }),
    ];
    await Promise.all([defaultClient.api.read(), customClient.api.read()]);
    expect([defaultClient, customClient].map(({ getLastRequest }) => getLastRequest().headers["user-agent"])).toEqual([
      "test-mcp (create-codemode-mcp)",
      "mine",
    ]);
  });

  it("show the cause of a failure, and record that the write was not sent", async () => {
    const { api, session } = await createTestClient(operations, {
      settings: { BASE_URL: `http://127.0.0.1:${await findFreePort()}` },
    });
    await expect(api.write()).rejects.toThrow(
      /api.write failed\. The request to 127.0.0.1:\d+ failed: connect ECONNREFUSED/,
    );
    expect(session.writes).toMatchObject([{ outcome: "unsent" }]);
  });

  it("trust a private CA only if CA_FILE names it", async () => {
    const serverCertificate = createSelfSignedCertificate();
    const { url } = await startTls(serverCertificate);
    await expect((await createTestClient(operations, { settings: { BASE_URL: url } })).api.read()).rejects.toThrow(
      /self.signed.*TEST_MCP_CA_FILE/,
    );
    const { api } = await createTestClient(operations, {
      settings: { BASE_URL: url, CA_FILE: serverCertificate.certFile },
    });
    expect((await api.read()).url).toBe("/at");
  });

  it("present a client certificate", async () => {
    const [serverCertificate, clientCertificate] = [createSelfSignedCertificate(), createSelfSignedCertificate("me")];
    const { url } = await startTls({ ...serverCertificate, requestCert: true, ca: clientCertificate.cert });
    const settings = {
      BASE_URL: url,
      CA_FILE: serverCertificate.certFile,
      CLIENT_CERT_FILE: clientCertificate.certFile,
      CLIENT_KEY_FILE: clientCertificate.keyFile,
    };
    expect((await (await createTestClient(operations, { settings })).api.read()).client).toBe("me");
  });

  it.each(["directly", "through a proxy"])("use HTTP/1.1 with a server that offers HTTP/2, %s", async (route) => {
    const { cert, key, certFile } = createSelfSignedCertificate();
    const server = createSecureServer({ cert, key, allowHTTP1: true }, ({ httpVersion }, response) => {
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ httpVersion }));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    const { port } = server.address();
    const env = route === "directly" ? {} : { HTTPS_PROXY: (await startTunnelProxy(port)).url };
    const settings = { BASE_URL: `https://127.0.0.1:${port}`, CA_FILE: certFile };
    const { api } = await createTestClient(operations, { settings, env });
    expect(await api.read()).toEqual({ httpVersion: "1.1" });
  });

  it("go through HTTPS_PROXY, unless NO_PROXY lists the host", async () => {
    const serverCertificate = createSelfSignedCertificate();
    const { url, port } = await startTls(serverCertificate);
    const proxy = await startTunnelProxy(port);
    const settings = { BASE_URL: url, CA_FILE: serverCertificate.certFile };
    for (const env of [{ HTTPS_PROXY: proxy.url }, { https_proxy: proxy.url, NO_PROXY: "127.0.0.1" }]) {
      expect((await (await createTestClient(operations, { settings, env })).api.read()).url).toBe("/at");
      expect(proxy.requestedUrls).toEqual([`127.0.0.1:${port}`]);
    }
  });

  it("go through HTTP_PROXY, written with or without its scheme", async () => {
    const proxy = await startMockApiForTest();
    const { api, url, requests } = await createTestClient(operations, {
      env: { HTTP_PROXY: proxy.url.replace("http://", "") },
    });
    await api.read();
    expect([proxy.requests[0].url, requests]).toEqual([`${url}/at`, []]);
  });

  it("name a proxy setting that is not a URL", async () => {
    const { api } = await createTestClient(operations, { env: { HTTPS_PROXY: "http://me:hunter2@" } });
    await expect(api.read()).rejects.toThrow(/failed: the server's HTTPS_PROXY is not a URL\.$/);
  });

  // The name is reserved (RFC 2606) and never resolved: the test's proxy connects it to the test's server.
  it("fetch a redirected download with no credential, configured header or client certificate", async () => {
    const [serverCertificate, clientCertificate] = [
      createSelfSignedCertificate("files.test"),
      createSelfSignedCertificate("me"),
    ];
    const files = await startTls({ ...serverCertificate, requestCert: true, rejectUnauthorized: false });
    const { api } = await createTestClient(operations, {
      respond: (_, response) => sendMockResponse(response, 307, { location: "https://files.test/a?signed=1" }),
      env: { HTTPS_PROXY: (await startTunnelProxy(files.port)).url },
      settings: {
        TOKEN: "t",
        HEADERS: '{"X-Tenant":"a"}',
        CA_FILE: serverCertificate.certFile,
        CLIENT_CERT_FILE: clientCertificate.certFile,
        CLIENT_KEY_FILE: clientCertificate.keyFile,
      },
      hooks: "export function beforeRequest({ headers }) { headers.signature = 's'; }",
    });
    const { url, headers, client } = await api.read({}, { headers: { "x-mine": "1" } });
    expect([url, client]).toEqual(["/a?signed=1", undefined]);
    expect(Object.keys(headers).sort()).toEqual(["accept", "accept-encoding", "connection", "host", "user-agent"]);
    await expect(api.write()).rejects.toThrow("files.test is outside the API");
  });
});
