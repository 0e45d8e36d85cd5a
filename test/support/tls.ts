import { once } from "node:events";
import { createServer as createPlainServer } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { onTestFinished } from "vitest";
import { createSelfSignedCertificate } from "./certificate.ts";

/** An HTTPS server on loopback with a certificate of its own, which is in `certFile`. */
export async function startTlsServer(handle) {
  const { cert, key, certFile } = createSelfSignedCertificate(`server-${crypto.randomUUID()}`);
  const server = createServer({ cert, key }, handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return { port, url: `https://127.0.0.1:${port}`, certFile };
}

/** Starts a proxy that connects every tunnel to `port` on loopback, whatever host was requested. */
export async function startTunnelProxy(port) {
  const requestedUrls = [];
  const server = createPlainServer().on("connect", ({ url }, socket) => {
    requestedUrls.push(url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(port, "127.0.0.1"), socket, () => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { requestedUrls, url: `http://127.0.0.1:${server.address().port}` };
}
