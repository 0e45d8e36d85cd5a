import type { RecipeRecord } from "../../templates/runtime/core/catalog/format.ts";
import type { Detail, Level } from "../shared/types.ts";

export interface OperationChange {
  name: string;
  method: string;
  path: string;
  writes: boolean;
  /** Whether it is a new write operation, or a read that became a write. */
  newlyWrites: boolean;
  /** Whether an existing call may now fail or return less data. */
  breaking: boolean;
  details: Detail[];
}

export interface Changes {
  added: OperationChange[];
  removed: OperationChange[];
  changed: OperationChange[];
  /** Changes that are not specific to an operation, such as tools or settings. */
  server: Detail[];
  /** With `bump`: the unreleased changes of earlier runs. */
  earlier: Detail[];
  breaking: boolean;
}

export interface VersionReport {
  version: string;
  /** Undefined on the first generation, as is `changes`. */
  previousVersion?: string;
  changes?: Changes;
  /** The semver level of the changes. Undefined if no published file changed. */
  level?: Level;
  /** Whether the version is unchanged, and the next run with `bump` will count these changes. */
  deferred?: boolean;
}

export function getHighestLevel(details: Detail[]): Level | undefined {
  return (["major", "minor", "patch"] as const).find((level) => details.some((detail) => detail.level === level));
}

export function summarizeChanges({ added, removed, changed, server, earlier }: Omit<Changes, "breaking">): Detail[] {
  return [
    ...earlier,
    ...server,
    ...removed.map(({ name }) => createChangeEntry(true, `${name} was removed`)),
    ...added.map(({ name, writes }) => createChangeEntry(false, `${name} was added${writes ? ", and writes" : ""}`)),
    ...changed.map(({ name, details }) => ({ level: getHighestLevel(details) ?? "patch", message: `${name} changed` })),
  ];
}

export function createChangeEntry(breaking: boolean, message: string): Detail {
  return { level: breaking ? "major" : "minor", message };
}

export interface RecipeCheck {
  name: string;
  path: string;
  /** A recipe with any error does not run. */
  errors: RecipeRecord["errors"];
}
