import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { InputError } from "../shared/errors.ts";
import type { ReadListener, WarningHandler } from "../shared/types.ts";
import { downloadSpec } from "./discover.ts";
import { resolveEntryFile, toOpenApiDocument } from "./document.ts";
import { Linker, RefPolicy } from "./linker.ts";
import { parseSpecText } from "./parse.ts";
import { RefResolver, type SpecFiles } from "./references.ts";
import { type DownloadedText, isHttpUrl, SourceLoader, toPublicUrl } from "./source.ts";
import { SpecNode } from "./spec-node.ts";

interface LoadOptions {
  cwd: string;
  /** `Name: value` lines, sent only to the spec's own origin. */
  headers?: string[];
  overlays?: string[];
  /** Additional directories and origins that `$ref`s may read. */
  allowRefs?: string[];
  onRead?: ReadListener;
}

export interface LoadedSpec extends SpecFiles {
  /** The download URL, without credentials or a query. */
  url?: string;
  /** The spec's URL, if it was discovered from an origin or a documentation page. */
  foundAt?: string;
  /** The concatenated text of all files. */
  text: string;
  /** The absolute paths of the local files that `$ref`s read. */
  files: string[];
}

type LabeledText = DownloadedText & { label: string };

function parseSourceUrl(source: string): URL | undefined {
  if (!isHttpUrl(source)) return undefined;
  if (URL.canParse(source)) return new URL(source);
  throw new InputError("The spec or overlay starts with http but is not a valid URL. Check its host and port.");
}

async function readSource(source: string, cwd: string, sources: SourceLoader): Promise<LabeledText> {
  const url = parseSourceUrl(source);
  if (url) return { ...(await sources.download(url)), label: toPublicUrl(url) };
  if (source === "-") {
    const label = "Standard input";
    return { text: await sources.readStream(process.stdin, label), url: pathToFileURL(resolve(cwd, "-")), label };
  }
  const isFileUrl = source.startsWith(process.platform === "win32" ? "file://" : "file:///");
  const requestedPath = isFileUrl ? fileURLToPath(source) : resolve(cwd, source);
  if (/^(localhost|[\w.-]+:\d+)(\/|$)/.test(source) && !existsSync(requestedPath)) {
    throw new InputError("There is no such file. For a download, start the URL with http:// or https://.");
  }
  const path = await resolveEntryFile(requestedPath, source);
  return { text: await sources.readFile(path, source), url: pathToFileURL(path), label: source };
}

/** Loads a spec and the files that it references. `source` is a file, a directory, a URL, or `-` for standard input. */
export async function loadSpec(source: string, options: LoadOptions, warn: WarningHandler): Promise<LoadedSpec> {
  const { cwd, headers = [], overlays = [], allowRefs = [] } = options;
  const sourceUrl = parseSourceUrl(source);
  const sources = new SourceLoader(headers, sourceUrl, options.onRead);
  const discovered = sourceUrl && (await downloadSpec(sourceUrl, sources));
  const { text, url, label } = discovered
    ? { ...discovered, label: toPublicUrl(discovered.location) }
    : await readSource(source, cwd, sources);
  const linker = new Linker(url, sources, new RefPolicy(url, cwd, allowRefs), warn);
  const document = toOpenApiDocument(await parseSpecText(text, label, warn), label, warn);
  const spec: SpecFiles = { document, linked: linker.linked, identified: linker.identified };

  if (overlays.length > 0) {
    const { applyOverlay, inlineExternalRefs, cloneTree } = await import("./overlay.ts");
    spec.document = cloneTree(document);
    await linker.linkDocument(spec.document);
    inlineExternalRefs(new RefResolver(spec));
    for (const file of overlays) {
      const overlay = await readSource(file, cwd, sources);
      applyOverlay(spec.document, await parseSpecText(overlay.text, overlay.label, warn), overlay.label, warn);
    }
  }
  await linker.linkDocument(spec.document);

  const references = new RefResolver(spec);
  for (const node of linker.extensionRefs.values()) {
    const target = references.followRefs(node);
    if (target instanceof SpecNode) continue;
    warn({ kind: target.kind, pointer: node.pointer, message: `${target.problem} The extension is ignored.` });
  }
  const linkedTexts = [...linker.texts.keys()].sort().map((name) => linker.texts.get(name));
  return {
    ...spec,
    // A redirect to another host, such as a CDN, does not change the API's host.
    url: sourceUrl && toPublicUrl(url.hostname === sourceUrl.hostname ? url : sourceUrl),
    foundAt: discovered && discovered.location !== sourceUrl ? discovered.location.href : undefined,
    text: [text, ...linkedTexts].join("\n"),
    files: linker.localPaths.sort(),
  };
}
