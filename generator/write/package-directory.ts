import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { decodeFile } from "../../templates/runtime/core/catalog/decode-file.ts";
import type { JsonObject } from "../load/raw-scalar.ts";
import { InputError } from "../shared/errors.ts";
import { parseJsonObject } from "../shared/json-file.ts";

/** A relative path with no part that is empty, `..` or `.git`, and no drive letter or backslash. */
export const SAFE_RELATIVE_PATH = "^(?!(.*/)?(\\.\\.?|\\.git)(/|$))[\\w.-]+(/[\\w.-]+)*$";

/** Reads files in a package directory without following symlinks. */
export class PackageDirectory {
  readonly root: string;

  constructor(root: string) {
    this.root = root;
  }

  resolvePath(path: string): string {
    return join(this.root, path);
  }

  listEntries(): string[] {
    const stats = lstatSync(this.root, { throwIfNoEntry: false });
    if (stats && !stats.isDirectory()) throw new InputError(`${this.root} is not a directory. Change --out.`);
    return stats ? readdirSync(this.root) : [];
  }

  /** Returns why `path` cannot be a regular file: a segment is a symlink or has the wrong type. */
  findPathConflict(path: string): string | undefined {
    const parts = path.split("/");
    for (let length = 1; length <= parts.length; length++) {
      const prefix = this.resolvePath(parts.slice(0, length).join("/"));
      const stats = lstatSync(prefix, { throwIfNoEntry: false });
      if (!stats) return undefined;
      const expected = length < parts.length ? "directory" : "file";
      if (stats.isSymbolicLink()) return `${prefix} is a symbolic link`;
      if (expected === "directory" ? !stats.isDirectory() : !stats.isFile()) return `${prefix} is not a ${expected}`;
    }
    return undefined;
  }

  /** Strips a byte order mark and normalizes CRLF, so that neither counts as an edit. */
  readText(path: string, { fatal = false } = {}): string | undefined {
    const conflict = this.findPathConflict(path);
    if (conflict) throw new InputError(`${conflict}, so ${path} cannot be written there. Move it away and run again.`);
    if (!lstatSync(this.resolvePath(path), { throwIfNoEntry: false })) return undefined;
    return decodeFile(readFileSync(this.resolvePath(path)), { fatal }).replaceAll("\r\n", "\n");
  }

  /** Throws on undecodable bytes. Use it for text that will be written back. */
  readTextStrict(path: string): string | undefined {
    try {
      return this.readText(path, { fatal: true });
    } catch (error) {
      if (!(error instanceof TypeError)) throw error;
      const fullPath = this.resolvePath(path);
      throw new InputError(`${fullPath} is not UTF-8 text, or UTF-16 with a byte order mark. Save it as UTF-8.`);
    }
  }

  readJson(path: string): JsonObject | undefined {
    const text = this.readTextStrict(path);
    return text === undefined ? undefined : parseJsonObject(text, this.resolvePath(path));
  }
}
