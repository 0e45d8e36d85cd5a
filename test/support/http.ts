import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { getPackageBin, prefixSettings } from "./generate.ts";
import { wrapMcpClient } from "./mcp.ts";

/** Starts a package with `--http` on a free port. `logs` fills with its JSON log lines. Rejects if it exits first. */
export async function startHttpServer(packageDirectory, settings, args = []) {
  const command = [getPackageBin(packageDirectory), "--http", "--port", "0", ...args];
  const child = spawn(process.execPath, command, {
    env: prefixSettings(settings),
    stdio: ["ignore", "ignore", "pipe"],
  });
  const logs = [];
  const exited = once(child, "close").then(([code]) => code);
  await new Promise((resolve, reject) => {
    createInterface(child.stderr).on("line", (line) => {
      logs.push(line.startsWith("{") ? JSON.parse(line) : line);
      if (logs.at(-1).event === "listening") resolve();
    });
    exited.then((code) => reject(new Error(`Exit ${code}: ${logs.join("\n")}`)));
  });
  const stop = () => {
    child.kill("SIGTERM");
    return exited;
  };
  return { url: logs.at(-1).url, pid: child.pid, logs, stop };
}

export function createBearerHeaders(token) {
  return { authorization: `Bearer ${token}` };
}

export async function connectHttp(url, headers, clientOptions) {
  const client = new Client({ name: "test", version: "1" }, clientOptions);
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  return wrapMcpClient(client);
}

export function buildExecuteRequest(code, headers) {
  const message = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "execute", arguments: { code } } };
  const accepted = { "content-type": "application/json", accept: "application/json, text/event-stream" };
  return { method: "POST", body: JSON.stringify(message), headers: { ...accepted, ...headers } };
}

/** One stateless `execute` with no MCP client, for tests that need the status. `text` is the result or the error. */
export async function sendExecuteRequest(url, code, headers, init = {}) {
  const response = await fetch(url, { ...buildExecuteRequest(code, headers), ...init });
  const body = await response.text();
  const { result, error } = JSON.parse(/^data: (\{.*)$/m.exec(body)?.[1] ?? (body.startsWith("{") ? body : "{}"));
  const [text = error?.message ?? body, notes] = result?.content.map((block) => block.text) ?? [];
  return { status: response.status, headers: response.headers, text, notes };
}
