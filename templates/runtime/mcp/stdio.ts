import { Console } from "node:console";
import { setFlagsFromString } from "node:v8";
import type { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { MB } from "../core/utils/bytes.ts";
import { ProgramRunner, type ServerServices } from "../runs/runner.ts";
import { PackageReloader } from "./reloader.ts";
import { createServerFactory } from "./tools.ts";

/** The SDK disconnects on a longer message. This far exceeds the code limit, so that oversized code gets an error. */
const MAX_MESSAGE_BYTES = 128 * MB;

/** Serves until the host closes standard input or sends a signal. With `lockText`, it reloads a regenerated package. */
export async function serveOverStdio(services: ServerServices, lockText: string | undefined): Promise<void> {
  // This long-lived process only relays data. V8 would grow its young generation to several times what that needs.
  setFlagsFromString("--semi-space-growth-factor=1");
  const runner = new ProgramRunner(services);
  let connected: Server | undefined;
  const events = {
    onToolsChanged: () => void connected?.sendToolListChanged().catch(() => {}),
    log: (message: string) => console.error(message),
  };
  const reloader = lockText === undefined ? undefined : new PackageReloader(services, lockText, runner, events);
  const createServer = createServerFactory(runner, reloader?.onBeforeListTools);
  const connect = (): Server => {
    connected = createServer();
    return connected;
  };
  // Standard output is reserved for the protocol, even if a hook logs.
  globalThis.console = new Console(process.stderr);
  // The SDK adds a listener for each response that the host has not read yet.
  process.stdout.setMaxListeners(0);
  const transport = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize: MAX_MESSAGE_BYTES });
  const handle = serveStdio(connect, { transport });
  await new Promise((resolve) => {
    process.stdin.once("end", resolve).once("close", resolve);
    // The handlers stay, because a host may signal again while a login is being saved.
    process.on("SIGINT", resolve).on("SIGTERM", resolve);
  });
  // Closing waits for the host to read, which it may have stopped doing.
  void handle.close().catch(() => {});
  await reloader?.close();
}
