import { readFileSync } from "node:fs";
import { createInterface } from "node:readline/promises";
import { buffer } from "node:stream/consumers";
import { LIMITS } from "../core/settings/definitions.ts";
import { SettingError } from "../core/settings/settings.ts";
import { isRegularFile } from "../core/settings/user-paths.ts";
import { MB } from "../core/utils/bytes.ts";
import type { ApprovalDecision } from "../runs/approval-requests.ts";
import { type CallOptions, ProgramRunner, type ServerServices } from "../runs/runner.ts";
import type { ProgramCommand } from "./arguments.ts";

/** Matches an argument that has a script's extension and none of the brackets, quotes or operators of code. */
const SCRIPT_PATH_PATTERN = /^(?!spec\.)[^(){}[\]=;"'`\n]*\.[cm]?[jt]s$/;

/** Rejects other encodings, because the program would send corrupted non-ASCII text to the API. */
async function decodeProgram(bytes: Uint8Array, source: string): Promise<string> {
  const code = (await import("../core/catalog/decode-file.ts")).decodeRecipe(bytes);
  if (code === undefined) throw new SettingError(`${source} is not UTF-8 text. Save the program as UTF-8.`);
  return code;
}

/** `argument` is the code, the path of a file that contains it, or `-` for standard input. */
async function readCode(argument: string): Promise<string> {
  if (argument === "-") return decodeProgram(await buffer(process.stdin), "Standard input");
  if (/[./\\]/.test(argument) && isRegularFile(argument)) return decodeProgram(readFileSync(argument), argument);
  if (SCRIPT_PATH_PATTERN.test(argument)) throw new SettingError(`There is no file ${argument}.`);
  return argument;
}

function writeToStream(stream: NodeJS.WriteStream, data: string | Uint8Array): Promise<Error | null | undefined> {
  // Control characters in text from an API must not reach the terminal.
  const sanitize = (text: string): string => text.replaceAll("\r", "").replace(/[^\P{Cc}\n\t]/gu, "\uFFFD");
  const line = typeof data === "string" ? `${stream.isTTY ? sanitize(data) : data}\n` : data;
  return new Promise((resolve) => stream.write(line, resolve));
}

async function promptForApproval(summary: string, controller: AbortController): Promise<ApprovalDecision> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, signal: controller.signal });
  const closed = new Promise<string>((resolve) => terminal.on("close", () => resolve("")));
  const answer = await Promise.race([terminal.question(`${summary}\nApprove? [y/N] `).catch(() => ""), closed]);
  terminal.close();
  return /^y(es)?$/i.test(answer.trim()) ? "approved" : "declined";
}

/** Runs one program. The result is written to standard output, and everything else to standard error. */
export async function runProgramCommand(command: ProgramCommand, services: ServerServices): Promise<number> {
  const { access, code: argument, dryRun, allowsFailedWrites } = command;
  const { settings } = services;
  // A script needs the complete result, because no later call can request the remainder.
  if (settings.getString(LIMITS.result.setting) === undefined) settings.limits.result = settings.limits.saved * MB;
  const code = await readCode(argument);
  const controller = new AbortController();
  const stop = (): void => controller.abort();
  process.on("SIGINT", stop).on("SIGTERM", stop);
  const runner = new ProgramRunner(services, "shell");
  const options: CallOptions = { signal: controller.signal };
  if (argument !== "-" && process.stdin.isTTY && process.stderr.isTTY) options.approvalChannel = { type: "terminal" };
  let reply = await runner.runProgram({ ...options, code, access, dryRun });
  while (reply.approvalRequest) {
    const { id, channel, summary } = reply.approvalRequest;
    const decision = await promptForApproval(summary, controller);
    reply = await runner.handleApproval({ requestId: id, channel, decision }, options);
  }
  const { content, isError, bytes, hasUnfinishedWrites } = reply;
  await services.gateway.close();
  process.off("SIGINT", stop).off("SIGTERM", stop);

  const [resultText = "", ...notes] = content.flatMap((block) => (block.type === "text" ? block.text : []));
  if (bytes && process.stdout.isTTY) notes.push("Note: Redirect the output to a file to get the bytes.");
  const result = bytes && !process.stdout.isTTY ? bytes : resultText;
  const failure = await writeToStream(isError ? process.stderr : process.stdout, result);
  // EPIPE means that a reader such as `head` exited early. Any other error, such as ENOSPC, is a failure.
  const hasWriteFailed = failure && (failure as NodeJS.ErrnoException).code !== "EPIPE";
  if (hasWriteFailed) notes.push(`The result could not be written: ${failure.message}`);
  for (const block of notes) await writeToStream(process.stderr, block);
  if (isError || hasWriteFailed) return 1;
  // A scheduler sees only the exit code, so a write error that the program caught must not look like success.
  return access === "write" && hasUnfinishedWrites && !allowsFailedWrites ? 3 : 0;
}
