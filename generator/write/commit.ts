// A plan is written to a staging directory with a journal, and then applied by renames. An interruption before the
// journal exists changes nothing; after that, the next run completes the commit.
import { existsSync, mkdirSync, readdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import {
  ADDON_DIRECTORY,
  copyAddon,
  findMissingAddons,
  removeStaleAddons,
} from "../../templates/runtime/core/addons.ts";
import { computeDigest } from "../../templates/runtime/core/catalog/digest.ts";
import { BACKUP_DIRECTORY, STAGING_DIRECTORY } from "../emit/files.ts";
import { GENERATOR_ROOT } from "../shared/generator-package.ts";
import { assertMatchesSchema, formatJson } from "../shared/json-file.ts";
import { type PackageDirectory, SAFE_RELATIVE_PATH } from "./package-directory.ts";
import type { FileWritePlan } from "./plan.ts";

const JOURNAL_PATH = `${STAGING_DIRECTORY}/journal.json`;

/** The staged file of each move is named after its index in the journal. */
interface FileMove {
  path: string;
  remove: boolean;
  replaces?: string;
}

const MOVE_SCHEMA = {
  type: "object",
  required: ["path"],
  properties: { path: { type: "string", pattern: SAFE_RELATIVE_PATH } },
};
const JOURNAL_SCHEMA = { required: ["moves"], properties: { moves: { type: "array", items: MOVE_SCHEMA } } };

function moveFile(directory: PackageDirectory, from: string, to: string): void {
  mkdirSync(dirname(directory.resolvePath(to)), { recursive: true });
  // A running server keeps its files open. Windows allows deleting an open file, but not renaming over it.
  if (process.platform === "win32") rmSync(directory.resolvePath(to), { force: true });
  renameSync(directory.resolvePath(from), directory.resolvePath(to));
}

function removeFile(directory: PackageDirectory, path: string): void {
  rmSync(directory.resolvePath(path), { force: true });
  for (let parent = posix.dirname(path); parent !== "."; parent = posix.dirname(parent)) {
    const parentPath = directory.resolvePath(parent);
    if (existsSync(parentPath) && readdirSync(parentPath).length === 0) rmdirSync(parentPath);
  }
}

/** Returns the backup path if the digest of the existing file differs from `replaces`. */
function getBackupPath(directory: PackageDirectory, { path, replaces }: FileMove): string | undefined {
  const text = directory.readText(path);
  if (text === undefined || computeDigest(text) === replaces) return undefined;
  const backup = `${BACKUP_DIRECTORY}/${path}.${computeDigest(text)}`;
  // Called only because it throws if the backup path contains a symlink.
  directory.readText(backup);
  return backup;
}

function applyMoves(directory: PackageDirectory, moves: FileMove[]): string[] {
  const backups: string[] = [];
  for (const [index, move] of moves.entries()) {
    const staged = `${STAGING_DIRECTORY}/${index}`;
    if (directory.findPathConflict(staged) || !existsSync(directory.resolvePath(staged))) continue;
    const backup = getBackupPath(directory, move);
    if (backup) {
      moveFile(directory, move.path, backup);
      backups.push(backup);
    }
    if (move.remove) removeFile(directory, move.path);
    else moveFile(directory, staged, move.path);
  }
  rmSync(directory.resolvePath(STAGING_DIRECTORY), { recursive: true, force: true });
  return backups;
}

export function commitPlan(directory: PackageDirectory, { steps }: FileWritePlan): string[] {
  if (steps.length === 0) return [];
  const moves = steps.map(({ path, text, replaces }): FileMove => ({ path, remove: text === undefined, replaces }));
  // Detect an unusable backup path before anything is written.
  for (const move of moves) getBackupPath(directory, move);
  mkdirSync(directory.resolvePath(STAGING_DIRECTORY), { recursive: true });
  for (const [index, { text = "" }] of steps.entries()) {
    const mode = text.startsWith("#!") ? 0o777 : 0o666;
    writeFileSync(directory.resolvePath(`${STAGING_DIRECTORY}/${index}`), text, { mode, flag: "wx" });
  }
  writeFileSync(directory.resolvePath(`${JOURNAL_PATH}.part`), formatJson({ moves }), { flag: "wx" });
  moveFile(directory, `${JOURNAL_PATH}.part`, JOURNAL_PATH);
  return applyMoves(directory, moves);
}

/** Completes an interrupted commit, or discards it if its journal was never written. */
export async function recoverInterruptedCommit(directory: PackageDirectory): Promise<string[]> {
  if (!directory.listEntries().includes(STAGING_DIRECTORY)) return [];
  const journal = directory.readJson(JOURNAL_PATH) ?? { moves: [] };
  await assertMatchesSchema(journal, JOURNAL_SCHEMA, directory.resolvePath(JOURNAL_PATH));
  return applyMoves(directory, journal.moves as FileMove[]);
}

/** Addons are not in the plan or the lock file, because Git ignores them and a fresh clone must pass `--check`. */
export function writeAddons(packageDirectory: PackageDirectory): void {
  const directory = packageDirectory.resolvePath(ADDON_DIRECTORY);
  for (const addon of findMissingAddons(directory)) {
    copyAddon(join(GENERATOR_ROOT, "dist/addons", addon.file), directory, addon);
  }
  removeStaleAddons(directory);
}
