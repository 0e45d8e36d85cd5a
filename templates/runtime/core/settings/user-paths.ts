import { statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute } from "node:path";

/** No shell processes a host's configuration, so a leading `~` arrives unexpanded. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[/\\])/, () => homedir());
}

/** Windows' "Copy as path" and `set NAME="path"` leave quotes around a value, as does Docker's `--env-file`. */
export function stripQuotes(text: string): string {
  return text.trim().replace(/^(["'])((?:(?!\1).)*)\1$/, "$2");
}

export function parseUserPath(text: string): string {
  return expandHome(stripQuotes(text));
}

/** Quotes may surround the entire list, or each path. */
export function parseUserPaths(text: string): string[] {
  return stripQuotes(text).split(delimiter).map(parseUserPath).filter(Boolean);
}

/** Omits `path` from the message, because operators sometimes paste a secret there by mistake. */
export function explainOpenError(path: string, { code }: NodeJS.ErrnoException): string {
  if (code === "EISDIR") return "names a directory. Specify the path of a file";
  if (code === "EACCES" || code === "EPERM") return "names a file that this user may not open";
  if (code !== "ENOENT" && code !== "ENOTDIR") return `names a file that cannot be opened (${code})`;
  const missing = "names a file that does not exist";
  if (/^(\$\{?\w+\}?|%\w+%)[/\\]/.test(path))
    return `${missing}. No shell expands its variable, so use the absolute path`;
  if (/[\t\n\r]/.test(path)) return `${missing}. Its path has a line break or tab, so write each \\ in it as /`;
  return isAbsolute(path) ? missing : `${missing}. A relative path starts from ${process.cwd()}`;
}

export function isRegularFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
