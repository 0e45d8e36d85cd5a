import { getDataPrefix } from "../../templates/runtime/core/catalog/qualified-names.ts";

/** File contents by package-relative POSIX path. */
export type FileMap = Map<string, string>;

/** A package's files, grouped by how the maintainer's edits are handled. */
export interface PackageFiles {
  /** Always replaced. An edited file is backed up first. */
  generated: FileMap;
  /** Replaced unless edited. */
  editable: FileMap;
  /** JSON files, which are merged with the edits. */
  merged: FileMap;
  /** Derived from the current file, so they already include its edits. */
  amended: FileMap;
}

export function getApiDataPath(api: string, path: string): string {
  return path.replace(/^data\//, `data/${getDataPrefix(api)}`);
}

export const CHANGELOG_FILE = "CHANGELOG.md";
export const STAGING_DIRECTORY = ".codemode-staging";
export const BACKUP_DIRECTORY = "codemode-backup";
