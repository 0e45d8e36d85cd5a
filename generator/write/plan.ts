import { isDeepStrictEqual } from "node:util";
import { computeDigest } from "../../templates/runtime/core/catalog/digest.ts";
import { LOCK_FILE } from "../../templates/runtime/core/catalog/lock-file.ts";
import type { PackageFiles } from "../emit/files.ts";
import { formatJson, isValidJson } from "../shared/json-file.ts";
import { formatLock, type PackageLock } from "./lock.ts";
import { findMergeConflicts, mergeJson } from "./merge.ts";
import type { PackageDirectory } from "./package-directory.ts";

interface WriteStep {
  path: string;
  /** The new text. Without it, the file is removed. */
  text?: string;
  /** The digest of the text that may be overwritten. Any other text is backed up. */
  replaces?: string;
}

export interface FileWritePlan {
  steps: WriteStep[];
  /** The files and JSON values that are not replaced or removed, because the maintainer edited them. */
  retained: string[];
}

/** Plans the writes that bring `directory` up to date, and records the files in `nextLock`. It writes nothing. */
export function planWrite(
  { directory, lock }: { directory: PackageDirectory; lock: PackageLock },
  files: PackageFiles,
  nextLock: PackageLock,
): FileWritePlan {
  const steps: WriteStep[] = [];
  const retained: string[] = [];

  function isEdited(path: string, newText?: string): boolean {
    if (directory.findPathConflict(path)) return true;
    const text = directory.readText(path);
    return text !== undefined && text !== newText && computeDigest(text) !== lock.files[path];
  }

  /** Removes the file if `text` is undefined. */
  function replaceFile(path: string, text?: string): void {
    if (text !== undefined) nextLock.files[path] = computeDigest(text);
    if (directory.readText(path) !== text) steps.push({ path, text, replaces: lock.files[path] });
  }

  function amendFile(path: string, text: string): void {
    const current = directory.readText(path);
    if (current === text) return;
    // A JSON file with comments is backed up, because the new text omits them.
    const isLossless = current !== undefined && (!path.endsWith(".json") || isValidJson(current));
    steps.push({ path, text, replaces: isLossless ? computeDigest(current) : undefined });
  }

  for (const [path, text] of files.generated) replaceFile(path, text);
  for (const [path, text] of files.editable) {
    if (!isEdited(path, text)) {
      replaceFile(path, text);
      continue;
    }
    const digest = lock.files[path];
    if (digest !== undefined) nextLock.files[path] = digest;
    if (digest !== computeDigest(text)) retained.push(path);
  }
  for (const [path, text] of files.merged) {
    const theirs = directory.readJson(path);
    const ours = JSON.parse(text);
    const merged = theirs ? mergeJson(lock.bases[path], theirs, ours) : ours;
    nextLock.bases[path] = ours;
    for (const key of findMergeConflicts(lock.bases[path], merged, ours)) retained.push(`${key} in ${path}`);
    if (!isDeepStrictEqual(merged, theirs)) amendFile(path, formatJson(merged, directory.readText(path)));
  }
  for (const [path, text] of files.amended) amendFile(path, text);
  for (const path of Object.keys(lock.files)) {
    if (Object.values(files).some((fileMap) => fileMap.has(path))) continue;
    if (isEdited(path)) retained.push(path);
    else replaceFile(path);
  }
  // The lock file is written last, because a running server reloads when it changes.
  amendFile(LOCK_FILE, formatLock(nextLock));
  return { steps, retained };
}
