// Authenticates with a token that another program refreshes: that of `TOKEN_COMMAND` or `TOKEN_FILE`.

import { spawn } from "node:child_process";
import { CallError } from "../core/errors.ts";
import type { Settings } from "../core/settings/settings.ts";
import { RefreshableValue } from "./refresh.ts";
import { type AuthStrategy, canResend, classifyAuthRejection } from "./strategy.ts";

/** A password manager may wait for the user to unlock it. */
const COMMAND_TIMEOUT_MS = 60_000;
const MAX_OUTPUT_LENGTH = 65_536;
/** A command that takes longer to fail has hung or prompted the user, so it is repeated only for a request that needs it. */
const SLOW_FAILURE_MS = 3000;

/** The command's stderr may contain a secret, so it is written to the server's stderr and never to a program. */
export function readTokenFromCommand(settings: Settings): Promise<string> {
  const command = settings.getString("TOKEN_COMMAND") as string;
  // The server's stdin is the MCP transport, so the command must not read it.
  const child = spawn(command, {
    shell: true,
    env: settings.env,
    stdio: ["ignore", "pipe", "inherit"],
    windowsHide: true,
  });
  const { promise, resolve, reject } = Promise.withResolvers<string>();
  const fail = (problem: string): void => {
    child.kill();
    child.stdout.destroy();
    const hint = "The server's operator should run it in a terminal to see why.";
    reject(new CallError(`The command in ${settings.getVariableName("TOKEN_COMMAND")} ${problem}. ${hint}`));
  };
  const timer = setTimeout(fail, COMMAND_TIMEOUT_MS, `timed out after ${COMMAND_TIMEOUT_MS / 1000} s`);
  let output = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    output += text;
    if (output.length > MAX_OUTPUT_LENGTH) fail(`printed more than ${MAX_OUTPUT_LENGTH} characters`);
  });
  child.on("error", () => fail("could not be started"));
  child.on("close", (code, signal) => {
    clearTimeout(timer);
    const token = output.trim();
    if (code !== 0) fail(`exited with ${code ?? signal}`);
    else if (token === "") fail("printed nothing");
    else if (/\p{Cc}/u.test(token)) fail("printed more than one line, and must print only the token");
    else resolve(token);
  });
  return promise;
}

export async function readTokenFromFile(settings: Settings): Promise<string> {
  const { readSecretFile } = await import("../core/settings/setting-files.ts");
  const name = settings.getVariableName("TOKEN_FILE");
  const token = readSecretFile(name, settings.getString("TOKEN_FILE") as string).trim();
  if (/\p{Cc}/u.test(token)) throw new CallError(`${name} must name a file with one line of text.`);
  return token;
}

/** Calls `readToken` again when the API rejects the token. `initial` is the first token, or metadata until it is read. */
export function createExternalTokenStrategy(
  readToken: () => Promise<string>,
  createStrategy: (token: string) => AuthStrategy,
  initial: string | Omit<AuthStrategy, "send">,
): AuthStrategy {
  const active = new RefreshableValue<{ token: string; strategy: AuthStrategy; renewAt?: number }>(async (previous) => {
    const token = await readToken();
    return { token, strategy: token === previous?.token ? previous.strategy : createStrategy(token) };
  });
  if (typeof initial === "string") active.latest = { token: initial, strategy: createStrategy(initial) };
  const getMetadata = () => active.latest?.strategy ?? (initial as Omit<AuthStrategy, "send">);
  let hasFailedSlowly = false;

  return {
    async loadSecrets() {
      const startTime = performance.now();
      try {
        // A file may contain a newer token than the active one. Creating a strategy registers its token.
        if (typeof initial === "string") createStrategy(await readToken());
        else if (!active.latest && !hasFailedSlowly) await active.getValue();
      } catch {
        // Calls to this API report the error.
        hasFailedSlowly = performance.now() - startTime > SLOW_FAILURE_MS;
      }
    },
    get schemeNames() {
      return getMetadata().schemeNames;
    },
    get hint() {
      return getMetadata().hint;
    },
    async send(target, sendWith) {
      const current = await active.getValue();
      const response = await current.strategy.send(target, sendWith);
      const rejection = classifyAuthRejection(response, target);
      if (rejection !== "certain" || !canResend(rejection, target)) return response;
      const refreshed = await active.getValue(current);
      return refreshed.token === current.token ? response : refreshed.strategy.send(target, sendWith);
    },
  };
}
