import { createHash } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { dirname, posix, relative, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { InputError } from "../shared/errors.ts";
import { isPathInside, resolveRealPath } from "../shared/file-paths.ts";
import type { Warning, WarningHandler } from "../shared/types.ts";
import { MAX_SPEC_FILE_COUNT, SpecLimitError } from "./limits.ts";
import { parseSpecText } from "./parse.ts";
import type { JsonObject } from "./raw-scalar.ts";
import { type ReferencedFile, splitRef, tryDecodeUriComponent, visitRefs } from "./references.ts";
import { isHttpUrl, type SourceLoader, SourceNotFoundError, toPublicUrl } from "./source.ts";
import { SpecNode } from "./spec-node.ts";

/**
 * Whether `file` is local, or on the same UNC host as one of `directories`. Windows authenticates to any host that a
 * path names, so this is checked before any file system call.
 */
export function isOnKnownServer(file: URL, directories: string[], windows = process.platform === "win32"): boolean {
  return file.host === "" || directories.some((directory) => pathToFileURL(directory, { windows }).host === file.host);
}

/** The files and origins that `$ref`s may read. Their content is published with the package. */
export class RefPolicy {
  readonly #cwd: string;
  readonly #origins = new Set<string>();
  readonly #allowedDirectories: string[] = [];
  /** Allowed only for a `$ref` in a local file. */
  readonly #localDirectories: string[] = [];

  constructor(main: URL, cwd: string, allowed: string[]) {
    this.#cwd = cwd;
    if (main.protocol !== "file:") this.#origins.add(main.origin);
    else this.#localDirectories.push(resolveRealPath(cwd), resolveRealPath(dirname(fileURLToPath(main))));
    for (const entry of allowed) {
      if (!isHttpUrl(entry)) this.#allowedDirectories.push(resolveRealPath(resolve(cwd, entry)));
      else if (URL.canParse(entry)) this.#origins.add(new URL(entry).origin);
      else throw new InputError("--allow-ref must be a directory, or an origin such as https://example.com.");
    }
  }

  /** Returns why a `$ref` in the file `from` may not read `target`, or `undefined` if it may. */
  getDenialReason(target: URL, from: URL): string | undefined {
    if (isHttpUrl(target.href)) {
      if (this.#origins.has(target.origin)) return undefined;
      return `A $ref to another origin is not read without --allow-ref ${target.origin}.`;
    }
    const isLocal = from.protocol === "file:";
    const directories = isLocal ? [...this.#localDirectories, ...this.#allowedDirectories] : this.#allowedDirectories;
    if (target.protocol !== "file:" || !isOnKnownServer(target, directories) || /%(2f|00)/i.test(target.pathname)) {
      return "A $ref must be a local file or an HTTP URL, even with --allow-ref.";
    }
    // Symlinks are resolved so that they cannot escape an allowed directory.
    const path = resolveRealPath(fileURLToPath(target));
    if (directories.some((directory) => isPathInside(directory, path))) return undefined;
    const scope = isLocal ? "outside the spec's directory and the working directory" : "from a URL to a local file";
    const directory = relative(resolveRealPath(this.#cwd), dirname(path)) || ".";
    return `A $ref ${scope} is not read without --allow-ref ${JSON.stringify(directory)}.`;
  }
}

const TEXT_FILE = /\.(md|markdown|txt)$/i;

function parseUrl(text: string, base: URL): URL | undefined {
  const url = URL.parse(text, base.href) ?? undefined;
  if (url) url.hash = "";
  return url;
}

/** Returns the base URI that the enclosing `$id`s define (JSON Schema 2020-12, section 8.2.1). */
function resolveBaseUri(node: SpecNode | undefined, file: URL): URL {
  if (!node) return file;
  const parentUri = resolveBaseUri(node.parent, file);
  const id = node.object?.$id;
  return typeof id === "string" ? (parseUrl(id, parentUri) ?? parentUri) : parentUri;
}

/** A `$ref` or discriminator mapping value, stored at `container[key]`, that points to another file. */
type ExternalRef = { container: JsonObject; key: string; node: SpecNode };

/** Reads the files that `$ref`s point to, and rewrites each `$ref` to be relative to the main file. */
export class Linker {
  readonly linked = new Map<string, ReferencedFile>();
  readonly identified = new Map<string, SpecNode>();
  readonly texts = new Map<string, string>();
  readonly localPaths: string[] = [];
  /** The `$ref`s in vendor extensions, which the model never follows. */
  readonly extensionRefs = new Map<object, SpecNode>();
  readonly #main: URL;
  readonly #sources: SourceLoader;
  readonly #policy: RefPolicy;
  readonly #warn: WarningHandler;
  readonly #queuedFileNames = new Set<string>();
  readonly #rewritten = new WeakSet<object>();

  constructor(main: URL, sources: SourceLoader, policy: RefPolicy, warn: WarningHandler) {
    this.#main = main;
    this.#sources = sources;
    this.#policy = policy;
    this.#warn = warn;
  }

  /** Reads every file that `document` references, transitively. A later call reads only new files. */
  async linkDocument(document: JsonObject): Promise<void> {
    for (const [object, node] of this.extensionRefs) if (node.isInMainFile) this.extensionRefs.delete(object);
    // Files are read sequentially, so that the order of warnings is deterministic.
    const queue = this.#rewriteRefs(document, "", this.#main);
    for (const url of queue) queue.push(...(await this.#readFile(url)));
  }

  async #readFile(requestedUrl: URL): Promise<URL[]> {
    const name = this.#getFileName(requestedUrl);
    try {
      const { text, url } = await this.#fetchFile(requestedUrl, name);
      const warn = (warning: Warning): void => this.#warn({ ...warning, pointer: `${name}#` });
      const value = TEXT_FILE.test(name) ? text.replaceAll("\r\n", "\n") : await parseSpecText(text, name, warn);
      this.texts.set(name, text);
      this.linked.set(name, { value });
      return this.#rewriteRefs(value, name, url);
    } catch (error) {
      if (!(error instanceof InputError) || error instanceof SpecLimitError) throw error;
      const kind = error instanceof SourceNotFoundError ? "dangling-ref" : "unreadable-ref";
      this.linked.set(name, { kind, problem: error.message });
      return [];
    }
  }

  async #fetchFile(url: URL, fileName: string): Promise<{ text: string; url: URL }> {
    if (url.protocol !== "file:") {
      return this.#sources.download(url, (next) => {
        const reason = this.#policy.getDenialReason(next, url);
        if (reason) throw new InputError(`${toPublicUrl(url)} redirects. ${reason}`);
      });
    }
    const path = fileURLToPath(url);
    if (existsSync(path) && !statSync(path).isFile()) throw new SourceNotFoundError(`${fileName} is not a file.`);
    const text = await this.#sources.readFile(path, fileName);
    this.localPaths.push(path);
    return { text, url };
  }

  /** Records a file's `$id`s and anchors, rewrites its `$ref`s, and returns the URLs of newly referenced files. */
  #rewriteRefs(value: unknown, name: string, url: URL): URL[] {
    const external: ExternalRef[] = [];
    const addRef = (container: JsonObject, key: string, getNode: () => SpecNode): void => {
      const ref = container[key] as string;
      if (!ref.startsWith("#")) external.push({ container, key, node: getNode() });
      else if (name) container[key] = name + ref;
    };
    visitRefs(new SpecNode(value, name), (object, getNode, inExtension) => {
      if (inExtension && typeof object.$ref === "string") this.extensionRefs.set(object, getNode());
      // Older drafts allow an `$id` such as `#/properties/name`, which identifies no document.
      if (typeof object.$id === "string" && /^[^#]/.test(object.$id))
        this.identified.set(this.#getFileName(resolveBaseUri(getNode(), url)), getNode());
      if (typeof object.$anchor === "string") this.identified.set(`${name}#${object.$anchor}`, getNode());
      // An object with YAML aliases is visited once per alias.
      if (this.#rewritten.has(object)) return;
      if (name) this.#rewritten.add(object);
      if (typeof object.$ref === "string") addRef(object, "$ref", getNode);
      const mapping = new SpecNode(object.discriminator).at("mapping").object ?? {};
      for (const [key, ref] of Object.entries(mapping)) {
        // Any other mapping value is a schema name.
        if (typeof ref === "string" && /[#/]|\.(json|ya?ml)$/i.test(ref)) addRef(mapping, key, getNode);
      }
    });
    this.identified.delete("");
    return external.flatMap((ref) => this.#rewriteExternalRef(ref, name, url) ?? []);
  }

  /** Makes one `$ref` relative to the main file. Returns its target's URL if that file is new and allowed. */
  #rewriteExternalRef({ container, key, node }: ExternalRef, name: string, url: URL): URL | undefined {
    const { file, fragment } = splitRef(container[key] as string);
    // After an overlay the main file is linked again, and its earlier `$ref`s are already rewritten.
    if (!name && (this.linked.has(file) || this.identified.has(file))) return undefined;
    const scopedUrl = parseUrl(file, resolveBaseUri(node, url));
    const isId = scopedUrl !== undefined && this.identified.has(this.#getFileName(scopedUrl));
    const target = isId ? scopedUrl : parseUrl(file, url);
    if (!target) return undefined;
    const targetName = this.#getFileName(target);
    container[key] = fragment || !targetName ? `${targetName}#${fragment}` : targetName;
    if (!targetName || isId || this.#queuedFileNames.has(targetName)) return undefined;

    const problem = this.#policy.getDenialReason(target, url);
    if (problem) this.linked.set(targetName, { kind: "refused-ref", problem });
    else if (this.#queuedFileNames.add(targetName).size <= MAX_SPEC_FILE_COUNT) return target;
    else throw new SpecLimitError(`The spec's $refs exceed the limit of ${MAX_SPEC_FILE_COUNT} files.`);
  }

  /** Returns a file's name for `$ref`s and messages: relative to the main file, with the query hashed to hide secrets. */
  #getFileName(url: URL): string {
    const main = this.#main;
    const isSameHost = url.protocol === main.protocol && url.host === main.host;
    if (isSameHost && url.pathname === main.pathname && (!url.search || url.search === main.search)) return "";
    const directory = tryDecodeUriComponent(main.pathname.replace(/[^/]*$/, ""));
    const path = isSameHost
      ? posix.relative(directory, tryDecodeUriComponent(url.pathname)) || "."
      : `${url.protocol}//${url.host}${url.pathname}`;
    const query = url.search && `?${createHash("sha256").update(url.search).digest("hex").slice(0, 8)}`;
    return path.replaceAll("#", "%23") + query;
  }
}
