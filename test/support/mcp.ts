import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { getPackageBin, prefixSettings } from "./generate.ts";

/** The client's default of 60 s is too short for CPU-bound tests on a loaded machine. */
const CALL_TIMEOUT_MS = 170_000;

/** A tool's result as `{ text, notes, receipt, isError, content }`: the first text block, and the two parts of the second. */
export function parseToolResult({ content, isError = false }) {
  const [text, secondBlock = ""] = content.filter((block) => block.type === "text").map((block) => block.text);
  const [, notes, receipt] = /^(.*?)(?:(?:^|\n)(Receipt: [^\n]*))?$/s.exec(secondBlock);
  return { text, notes: notes || undefined, receipt, isError, content };
}

/** Shorthands over a connected client. */
export function wrapMcpClient(client) {
  // The second parameter of the SDK 1.x client's `callTool` is a result schema, not request options.
  const addTimeout = (options) => (client instanceof Client ? { timeout: CALL_TIMEOUT_MS, ...options } : options);
  const callTool = async (name, args, options) =>
    parseToolResult(await client.callTool({ name, arguments: args }, addTimeout(options)));
  const call = (name, code, options) => callTool(name, { code }, options);
  /** The program's result, parsed as JSON. Throws if the program failed. */
  const evaluate = async (code, tool = "execute") => {
    const { text, isError } = await call(tool, code);
    if (isError) throw new Error(text);
    return JSON.parse(text);
  };
  return {
    client,
    callTool,
    call,
    evaluate,
    search: (code) => call("search", code),
    execute: (code) => call("execute", code),
    close: () => client.close(),
  };
}

/** Starts a command as a stdio server and connects a real MCP client to it. */
export async function connectCommand(parameters, clientOptions) {
  const client = new Client({ name: "test", version: "1" }, clientOptions);
  const transport = new StdioClientTransport(parameters);
  await client.connect(transport);
  return { ...wrapMcpClient(client), pid: transport.pid };
}

/** Starts a package made by `generateTestPackage`, with settings named without their prefix. */
export function connectPackage(packageDirectory, settings = {}, clientOptions = undefined) {
  const parameters = {
    command: process.execPath,
    args: [getPackageBin(packageDirectory)],
    env: prefixSettings(settings),
  };
  return connectCommand(parameters, clientOptions);
}
