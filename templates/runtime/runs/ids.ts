// `resume("<id>")` looks like a program, so that no tool needs another argument, but it never reaches a sandbox.

import { randomBytes } from "node:crypto";

/** Identifies this process, so that another replica's id can be distinguished from an expired one. */
const REPLICA_ID = randomBytes(3).toString("hex");

/** The prefix is `r` for a saved result, `p` for a program or `q` for an approval request. 88 random bits end the id. */
export function generateId(kind: "r" | "p" | "q"): string {
  return kind + REPLICA_ID + randomBytes(11).toString("hex");
}

export function isFromThisReplica(id: string): boolean {
  return id.startsWith(REPLICA_ID, 1);
}

const RESUME_CALL_PATTERN = /\bresume\(\s*["'`]([\w-]{1,64})["'`]\s*\)/;
const COMMENT_PATTERN = /\/\/.*|\/\*[^*]*\*\//g;
/** The tokens of a program that only returns the `resume` call. */
const WRAPPER_SYNTAX_PATTERN =
  /\b(async|await|return|function|main|export|default|js|javascript|ts|typescript)\b|=>|[\s(){};`]/g;
const MAX_RESUME_CODE_LENGTH = 1_000;

export function formatResumeProgram(id: string): string {
  return `async () => resume("${id}")`;
}

/** Returns the id of the run that `code` resumes, if it does nothing else. */
export function parseResumeId(code: string): string | undefined {
  if (code.length > MAX_RESUME_CODE_LENGTH || !code.includes("resume(")) return undefined;
  const source = code.replace(COMMENT_PATTERN, "");
  const remainder = source.replace(RESUME_CALL_PATTERN, "").replace(WRAPPER_SYNTAX_PATTERN, "");
  return remainder === "" ? RESUME_CALL_PATTERN.exec(source)?.[1] : undefined;
}
