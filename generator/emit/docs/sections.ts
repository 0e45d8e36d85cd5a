import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { decodeFile } from "../../../templates/runtime/core/catalog/decode-file.ts";
import type { DocSection } from "../../../templates/runtime/core/catalog/doc-sections.ts";
import { isPackageDirectory } from "../../config/config.ts";
import { compareText } from "../../load/spec-node.ts";
import { InputError } from "../../shared/errors.ts";
import { isPathInside } from "../../shared/file-paths.ts";
import { splitByHeading } from "./split.ts";

const MARKDOWN_EXTENSION = /\.(md|mdx|markdown)$/i;
const MAX_DOCS_MB = 20;
const MAX_SECTION_COUNT = 100_000;

async function listMarkdownPaths(root: string, prefix = ""): Promise<string[]> {
  const paths: string[] = [];
  for (const entry of await readdir(join(root, prefix), { withFileTypes: true })) {
    if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
    const path = prefix + entry.name;
    // A generated package is skipped, because indexing its README would change the package.
    if (entry.isDirectory() && isPackageDirectory(join(root, path))) continue;
    if (entry.isDirectory()) paths.push(...(await listMarkdownPaths(root, `${path}/`)));
    else if (entry.isSymbolicLink()) paths.push(...(await resolveSymlinkPaths(root, path)));
    else if (entry.isFile() && MARKDOWN_EXTENSION.test(path)) paths.push(path);
  }
  return paths;
}

/** The docs are published with the package, so a symlink must not include files from outside `root`. */
async function resolveSymlinkPaths(root: string, path: string): Promise<string[]> {
  const target = await stat(join(root, path)).catch(() => undefined);
  if (!target?.isDirectory() && !MARKDOWN_EXTENSION.test(path)) return [];
  if (!isPathInside(root, await realpath(join(root, path)))) {
    throw new Error(`${JSON.stringify(path)} links to a path outside it. Remove the link, or replace it with a copy`);
  }
  // A directory inside `root` is already read under its real name.
  return target?.isFile() ? [path] : [];
}

async function readMarkdownFile(root: string, path: string): Promise<DocSection[]> {
  const bytes = await readFile(join(root, path));
  const markdown = await Promise.try(() => decodeFile(bytes)).catch(() => {
    throw new Error(`${JSON.stringify(path)} is not UTF-8. Save it in that encoding`);
  });
  try {
    return splitByHeading(path.normalize(), markdown);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    throw new Error(`${JSON.stringify(path)} nests its lists or quotes too deeply to read`);
  }
}

async function readDocsDirectory(root: string): Promise<DocSection[]> {
  // Paths are normalized to NFC, because macOS may store file names in decomposed form.
  const paths = (await listMarkdownPaths(root)).sort((a, b) => compareText(a.normalize(), b.normalize()));
  if (paths.length === 0) throw new Error("it contains no .md, .mdx or .markdown file");
  let bytes = 0;
  for (const path of paths) bytes += (await stat(join(root, path))).size;
  if (bytes > MAX_DOCS_MB * 1e6) throw new Error(`its Markdown exceeds the limit of ${MAX_DOCS_MB} MB`);
  const sections = (await Array.fromAsync(paths, (path) => readMarkdownFile(root, path))).flat();
  if (sections.length > MAX_SECTION_COUNT) throw new Error(`it exceeds the limit of ${MAX_SECTION_COUNT} sections`);
  return sections;
}

/** Reads the Markdown files under `directory` recursively, and splits them by heading. */
export async function readSections(directory: string): Promise<DocSection[]> {
  try {
    return await readDocsDirectory(await realpath(directory));
  } catch (error) {
    const { code, path, message } = error as NodeJS.ErrnoException;
    let reason = message;
    if (code === "ENOTDIR") reason = "it is a file. Pass the directory that contains it";
    if (code === "ENOENT" && path === directory) reason = "there is no such directory";
    throw new InputError(`Cannot use ${directory} as the --docs directory: ${reason}.`);
  }
}
