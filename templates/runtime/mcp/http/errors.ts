import type { ServerResponse } from "node:http";

export function logHttpEvent(event: string, fields: object = {}): void {
  process.stderr.write(`${JSON.stringify({ time: new Date().toISOString(), event, ...fields })}\n`);
}

/** Rejects an HTTP request before any program runs. */
export class HttpError extends Error {
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(status: number, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.headers = headers;
  }
}

export function sendJson(response: ServerResponse, status: number, body: object, headers: object = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

export function sendHttpError(response: ServerResponse, { status, message, headers }: HttpError): void {
  const code = status === 400 ? -32700 : -32000;
  sendJson(response, status, { jsonrpc: "2.0", error: { code, message }, id: null }, headers);
}
