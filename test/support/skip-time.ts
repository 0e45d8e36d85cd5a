import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { createTempDirectory } from "./directories.ts";
import { getPackageBin, prefixSettings } from "./generate.ts";
import { connectCommand } from "./mcp.ts";

/**
 * Like `connectPackage`, for a client with forms, and with `skipTime(ms)`, which resolves when the server's timeouts
 * within `ms` have fired. A test can then use timeouts that no machine load reaches. `Date` is not advanced.
 */
export async function connectWithTimeSkipping(packageDirectory, settings) {
  const socketPath = join(createTempDirectory(), "socket");
  const parameters = {
    command: process.execPath,
    args: ["--import", import.meta.resolve("./skip-time.preload.ts"), getPackageBin(packageDirectory)],
    env: { ...prefixSettings({ PAUSE_MS: 1e9, ...settings }), SKIP_TIME_SOCKET: socketPath },
  };
  const skipTime = async (ms) => {
    const socket = connect(socketPath).resume();
    socket.write(`${ms}`);
    await once(socket, "close");
  };
  return { ...(await connectCommand(parameters, { capabilities: { elicitation: {} } })), skipTime };
}
