/** A spec defect that was repaired or ignored. */
export interface Warning {
  /** The grouping key, such as `dangling-ref`. */
  kind: string;
  message: string;
  /** A JSON pointer into the original spec. */
  pointer: string;
  /** Set only in a multi-API package. */
  api?: string;
}

export type WarningHandler = (warning: Warning) => void;

/** A semver level: `major` breaks callers, `minor` does not, and `patch` changes only documentation. */
export type Level = "major" | "minor" | "patch";

/** One change, as it appears in the report and in the lock file's `unreleased` record. */
export interface Detail {
  level: Level;
  message: string;
}

/** Notifies `--watch` of each input that a run tries to read. */
export interface ReadListener {
  /** Called before the file is read. */
  file(path: string): void;
  /** `hasChanged` downloads the URL again and compares the content. */
  download(hostname: string, hasChanged: () => Promise<boolean>): void;
}
