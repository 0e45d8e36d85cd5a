// The generator writes the lock file last, so a change to it signals to a running server that a regeneration is complete.
import { readFileSync } from "node:fs";

export const LOCK_FILE = "codemode.lock.json";

/** Returns `undefined` for a copy installed from a registry, because the lock file is not published. */
export function readLockText(root: URL): string | undefined {
  try {
    return readFileSync(new URL(LOCK_FILE, root), "utf8");
  } catch {
    return undefined;
  }
}
