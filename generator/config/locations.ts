// codemode.json stores paths and URLs in a portable form, without secrets.
import { statSync } from "node:fs";
import nodePath, { basename, dirname, join, resolve } from "node:path";
import { isHttpUrl, toPublicUrl } from "../load/source.ts";
import { InputError } from "../shared/errors.ts";
import { resolveRealPath } from "../shared/file-paths.ts";

export const STDIN = "-";

const REDACTED_QUERY_VALUE = "NOT_SAVED";

/** Query parameters that select a document. Any other may be a credential, so its value is not saved. */
const DOCUMENT_SELECTOR_PARAMETER =
  /^((api|spec|openapi)[-_]?)?(v|version|format|type|group|ref|branch|tags?|raw|inline|download|lang|locale|pretty|resolved)$/i;

/** Query parameters that only authorize. Dropping one makes the download fail, not return another document. */
const CREDENTIAL_PARAMETER = /token|key|secret|passw|auth|sig|credential|jwt|session|expires|^code$|^x-(amz|goog)-/i;

function stripUrlSecrets(location: string, approved: string | undefined): string {
  const url = URL.parse(location);
  if (!url) throw new InputError("A URL among the options is not valid.");
  const approvedQuery = URL.parse(approved ?? "")?.searchParams;
  const query = [...url.searchParams].flatMap(([name, value]): [string, string][] => {
    if (DOCUMENT_SELECTOR_PARAMETER.test(name) || approvedQuery?.has(name, value)) return [[name, value]];
    if (CREDENTIAL_PARAMETER.test(name)) return [];
    // In `?abc123`, the name is the secret.
    return [[value === "" ? REDACTED_QUERY_VALUE : name, REDACTED_QUERY_VALUE]];
  });
  return query.length > 0 ? `${toPublicUrl(url)}?${new URLSearchParams(query)}` : toPublicUrl(url);
}

/** Returns a POSIX path relative to `directory`, or an absolute one if `path` is on another Windows drive or share. */
export function toSavedPath(directory: string, path: string, paths: typeof nodePath = nodePath): string {
  const getRoot = (location: string): string => paths.parse(location).root.toLowerCase();
  if (getRoot(directory) !== getRoot(path)) return path.replaceAll(paths.sep, "/");
  const saved = paths.relative(directory, path).replaceAll(paths.sep, "/");
  return saved.startsWith("../") ? saved : `./${saved}`;
}

/** `approved` is the currently saved URL. Query values that the maintainer wrote there are retained. */
export function toSavedLocation(location: string, directory: string, cwd: string, approved?: string): string {
  if (location === STDIN) return location;
  if (isHttpUrl(location)) return stripUrlSecrets(location, approved);
  const path = resolve(cwd, location);
  // A pipe, such as <(curl …), cannot be read again.
  if (path === "/dev/stdin" || statSync(path, { throwIfNoEntry: false })?.isFIFO()) return STDIN;
  // Only the parent directory is resolved, because the file may be a symlink that is retargeted later.
  return toSavedPath(directory, join(resolveRealPath(dirname(path)), basename(path)));
}

export function fromSavedLocation(location: string, directory: string): string {
  if (location === STDIN) {
    throw new InputError("This package was generated from standard input. Pass the spec again with --spec.");
  }
  if (!isHttpUrl(location)) return resolve(directory, location);
  if (location.includes(`=${REDACTED_QUERY_VALUE}`)) {
    throw new InputError(
      `Part of the query of ${location} was not saved, in case it was a secret. ` +
        `Pass the full URL with --spec or, if the value is not secret, substitute it for ${REDACTED_QUERY_VALUE} in codemode.json.`,
    );
  }
  return location;
}

/** Whether credentials or query values of the `provided` URL are missing from the `saved` one. */
export function hasStrippedSecrets(provided: string, saved: string): boolean {
  if (!isHttpUrl(provided)) return false;
  const { username, password, searchParams } = new URL(provided);
  if (username || password) return true;
  return searchParams.toString() !== new URL(saved).searchParams.toString();
}
