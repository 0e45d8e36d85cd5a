import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/**
 * A real HTTP server on loopback that records each request as `{ method, url, headers, body }`, the body in bytes.
 * `respond(request, response)` returns a value to send as JSON, or returns nothing and writes to `response` itself.
 */
export async function startMockApi(respond = () => ({})) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const request = { method, url, headers, body };
    requests.push(request);
    const value = await respond(request, response);
    if (value === undefined || value === response) return;
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify(value));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

/** A loopback port that nothing listens on, for a program that needs its port in advance. */
export async function findFreePort() {
  const { url, close } = await startMockApi();
  await close();
  return Number(new URL(url).port);
}
