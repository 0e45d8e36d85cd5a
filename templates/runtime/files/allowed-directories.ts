// Resolves a program's path to a location within `FILES`, and rejects every other path.

import { createHash } from "node:crypto";
import { statSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { FileError, quotePath } from "../core/errors.ts";
import { SettingError, type Settings } from "../core/settings/settings.ts";
import { expandHome, parseUserPaths } from "../core/settings/user-paths.ts";
import {
  getRelativeSegments,
  joinWithStoredNormalization,
  ProtectedPaths,
  resolveSymlinks,
} from "./protected-paths.ts";

/** A file or directory that a program may use. It need not exist. */
export interface ResolvedPath {
  /** The path reported to programs: relative in the first root, and absolute in the others. */
  path: string;
  /** The real path of the `FILES` directory that contains it. */
  root: string;
  /** The path from `root`. No segment was a symbolic link at resolution time. */
  segments: string[];
  /** Whether it is the caller's top-level directory, which is treated as empty until it is created. */
  isRoot: boolean;
}

interface RootDirectory {
  /** Absolute, with symbolic links unresolved. */
  configuredPath: string;
  realPath: string;
}

const MAX_PATH_LENGTH = 4096;
/** Windows parses a colon as an alternate data stream, and strips a trailing dot or space. */
const INVALID_NAME_PATTERN = process.platform === "win32" ? /[\p{Cc}:]|[. ]$/u : /\p{Cc}/u;

function resolveRootDirectory(configuredPath: string, settings: Settings): RootDirectory {
  const realPath = resolveSymlinks(configuredPath);
  if (statSync(realPath, { throwIfNoEntry: false })?.isDirectory()) return { configuredPath, realPath };
  const hint = `Create it, or separate multiple directories with "${delimiter}".`;
  throw new SettingError(`${settings.getVariableName("FILES")}: "${configuredPath}" is not a directory. ${hint}`);
}

export class AllowedDirectories {
  readonly paths: string[];
  readonly #settings: Settings;
  readonly #roots: RootDirectory[];
  readonly #protectedPaths: ProtectedPaths;

  /** Returns `undefined` if `FILES` is unset. Programs cannot access `serverFiles` or files named in settings. */
  static fromSettings(settings: Settings, serverFiles: string[] = []): AllowedDirectories | undefined {
    const paths = parseUserPaths(settings.getString("FILES") ?? "").map((path) => resolve(path));
    return paths.length > 0 ? new AllowedDirectories(paths, settings, serverFiles) : undefined;
  }

  private constructor(paths: string[], settings: Settings, serverFiles: string[]) {
    this.paths = paths;
    this.#settings = settings;
    this.#roots = paths.map((path) => resolveRootDirectory(path, settings));
    this.#protectedPaths = new ProtectedPaths(settings, serverFiles);
  }

  /** For an HTTP `caller`, each root is mapped to that caller's subdirectory. */
  resolvePath(path: string, caller: string | undefined): ResolvedPath {
    if (path.length > MAX_PATH_LENGTH) throw new FileError(`${quotePath(path)} is too long for a path.`);
    const callerSegments = caller === undefined ? [] : [this.#getCallerDirectoryName(caller)];
    const [firstPath] = this.paths as [string];
    const absolute = resolve(firstPath, expandHome(path));
    const requested = this.#matchRoot(
      path,
      (root) => getRelativeSegments(root.configuredPath, absolute) ?? getRelativeSegments(root.realPath, absolute),
    );
    const callerRoot = join(requested.root, ...callerSegments);
    const realPath = resolveSymlinks(requested.segments.reduce(joinWithStoredNormalization, callerRoot));
    const { root, segments } = this.#matchRoot(path, (root) =>
      getRelativeSegments(join(root.realPath, ...callerSegments), realPath),
    );
    if (this.#protectedPaths.isProtected(realPath, root)) {
      throw new FileError(`${quotePath(path)} is among the server's own code and settings, which programs cannot use.`);
    }
    const displayPath = getRelativeSegments(firstPath, absolute)?.join("/") ?? absolute;
    return { path: displayPath, root, segments: [...callerSegments, ...segments], isRoot: segments.length === 0 };
  }

  /** Returns the innermost root for which `getSegments` succeeds, with the validated segments. */
  #matchRoot(path: string, getSegments: (root: RootDirectory) => string[] | undefined) {
    const matches = this.#roots.flatMap((root) => {
      const segments = getSegments(root);
      return segments ? [{ root: root.realPath, segments }] : [];
    });
    const [match] = matches.sort((a, b) => a.segments.length - b.segments.length);
    if (!match) throw new FileError(`${quotePath(path)} is outside the allowed directories: ${this.paths.join(", ")}.`);
    if (match.segments.some((name) => name.startsWith("."))) {
      throw new FileError(`${quotePath(path)} is hidden: programs cannot use names that start with a dot.`);
    }
    if (match.segments.some((name) => INVALID_NAME_PATTERN.test(name))) {
      throw new FileError(`${quotePath(path)} has a character that a file's name may not have.`);
    }
    return match;
  }

  /** The name has a readable prefix, and a hash that distinguishes callers with similar names. */
  #getCallerDirectoryName(caller: string): string {
    // Such a caller is named by its index in `HTTP_TOKEN`, which changes when the operator edits that list.
    const position = /^token-(\d+)/.exec(caller)?.[1];
    const token = position && this.#settings.getList("HTTP_TOKEN")[Number(position) - 1];
    const identity = token ? caller.replace(position, () => token) : caller;
    const hash = createHash("sha256").update(identity).digest("hex").slice(0, 24);
    const readable = token ? "token" : caller.replace(/[^a-z\d]+/gi, "-").slice(0, 40);
    return `${readable}-${hash}`;
  }
}

/** Returns the declarations that are appended to a tool's description if `FILES` is set. */
export function formatFilesDeclaration(directories: AllowedDirectories, canWrite: boolean): string {
  const paths = directories.paths.map((path) => JSON.stringify(path)).join(", ");
  const readDeclarations = [
    `// Programs may use the files in ${paths}. A relative path is in the first directory.`,
    "declare const files: {",
    "open(path: string): FileHandle; // to upload: use it as a FilePart, as its data, or as a complete body",
    "readText(path: string): Promise<string>;",
    'list(directory?: string): Promise<FileInfo[]>; // a directory\'s path ends with "/"',
  ];
  const write = "write(path: string, data: string | Uint8Array, options?: { overwrite?: true }): Promise<FileInfo>;";
  const download =
    "// To download, pass any call the options { saveTo: path, overwrite?: true }. It then resolves to a FileInfo.";
  const lines = canWrite ? [...readDeclarations, write, "};", download] : [...readDeclarations, "};"];
  return [...lines, "// A FileInfo here is { path: string; size: number }."].join("\n");
}
