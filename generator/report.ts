// These types are public, so this file imports nothing that needs Node's own types.
import type { Config } from "./config/options.ts";
import type { RecipeCheck, VersionReport } from "./release/change.ts";
import type { Warning } from "./shared/types.ts";

export interface ApiReport {
  title: string;
  /** The counts of included operations, of those that write, and of excluded operations. */
  operations: number;
  writing: number;
  excluded: number;
  /** The GETs that are classified as writes because of their names. */
  writingGets: string[];
  /** The POSTs that `reads: ["auto"]` would classify as reads, and those that it did in this run. */
  proposedReads: string[];
  acceptedReads: string[];
  /** By option, the saved list entries that this run's options removed. */
  dropped?: Record<string, string[]>;
  /** The operations that were excluded before this run, and are now included. */
  exposed: string[];
  /** The name of an operation that looks like a login, which `login` would accept. */
  proposedLogin?: string;
  /** The environment variables that most users of the server must set. */
  settings: string[];
  /** Whether part of the spec's URL was omitted from codemode.json as a possible secret. */
  urlWithheld: boolean;
}

/** The result of a run, which `--json` prints. In a multi-API package, the inherited fields aggregate all APIs. */
export interface Report extends ApiReport, VersionReport {
  name: string;
  /** The package's directory. */
  out: string;
  /** Reports by API name, in a multi-API package. */
  apis?: Record<string, ApiReport>;
  tools: string[];
  recipes: RecipeCheck[];
  /** The entries of recipes/ that are not loaded as recipes. */
  ignoredRecipes: string[];
  /** A file that looks like the hooks, such as hooks.ts, in a package that has no hooks.js. */
  ignoredHooks?: string;
  /** Estimates for the o200k tokenizer. */
  tokens: { descriptions: number; spec: number };
  /** The contents of codemode.json. */
  config: Config;
  /** Whether an edited README runs the package from npm, where the name may belong to someone else. */
  readmeRunsNpx: boolean;
  /** Whether no file needed to change. */
  upToDate: boolean;
  /** Package-relative paths. With `check`, `written` and `removed` are only planned. */
  files: {
    written: string[];
    removed: string[];
    /** Files, and values in JSON files, that were not updated because the maintainer has edited them. */
    kept: string[];
    /** Copies of generated files that had been edited. */
    backups: string[];
  };
  installed: boolean;
  warnings: Warning[];
}
