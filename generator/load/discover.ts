// Finds the spec of a running service from its origin or its documentation page. Only that origin is requested.
import { InputError } from "../shared/errors.ts";
import {
  extractConfigScriptUrls,
  extractEmbeddedSpec,
  extractSpecUrls,
  isDocsPage,
  isMarkup,
  SPEC_URL_HINT,
} from "./docs-page.ts";
import { VERSION_KEY } from "./document.ts";
import { DownloadError, type DownloadedText, type SourceLoader, SourceNotFoundError, toPublicUrl } from "./source.ts";

interface DiscoveredSpec extends DownloadedText {
  /** The URL before redirects: the spec's own, or that of the page that embeds it. */
  location: URL;
}

/** The default spec paths of common frameworks, followed by their documentation paths. */
const WELL_KNOWN_PATHS = [
  "/openapi.json", // FastAPI and many others
  "/openapi.yaml",
  "/swagger.json",
  "/swagger.yaml",
  "/api-json", // NestJS
  "/docs-json",
  "/documentation/json", // Fastify
  "/docs/json",
  "/api/schema/", // Django REST Framework
  "/schema/",
  "/openapi",
  "/v3/api-docs", // Spring
  "/v2/api-docs",
  "/swagger/v1/swagger.json", // ASP.NET Core
  "/openapi/v1.json",
  "/swagger/doc.json", // swag
  "/q/openapi", // Quarkus
  "/swagger.v1.json", // Gitea
  "/api/openapi.json",
  "/api/v1/openapi.json",
  "/docs",
  "/api/docs",
  "/api-docs",
  "/api",
  "/swagger",
  "/documentation",
  "/redoc",
];

/** NestJS and Fastify serve the spec at the documentation page's URL plus one of these suffixes. */
const PAGE_SUFFIXES = ["-json", "/json"];

const MAX_LINKED_URL_COUNT = 20;

/** A URL with one of these extensions identifies a single file, so discovery is skipped. */
const SPEC_FILE = /\.(json|ya?ml)$/i;

function isSpec(text: string): boolean {
  return !isMarkup(text) && (VERSION_KEY.test(text) || /^paths:|"paths"\s*:\s*\{/m.test(text));
}

function resolveUrls(urls: string[], page: URL): URL[] {
  return [...new Set(urls)].slice(0, MAX_LINKED_URL_COUNT).flatMap((url) => URL.parse(url, page.href) ?? []);
}

/** Downloads the spec at `startUrl`, or discovers it if `startUrl` is an origin or a documentation page. */
export async function downloadSpec(startUrl: URL, sources: SourceLoader): Promise<DiscoveredSpec> {
  const requestedUrls = new Set<string>();
  let crossOriginHint: string | undefined;
  let credentialsHint: string | undefined;

  function isAllowed(url: URL): boolean {
    if (sources.isSpecOrigin(url)) return true;
    const hint = `It points to ${toPublicUrl(url)}, on another origin. If you trust that URL, pass it as --spec.`;
    if (url.protocol.startsWith("http")) crossOriginHint ??= hint;
    return false;
  }

  /** Returns `undefined` if the download fails. If a page links to `location` (`isLinked`), only a 404 is tolerated. */
  async function tryDownload(location: URL, isLinked = false): Promise<DiscoveredSpec | undefined> {
    if (requestedUrls.has(location.href) || !isAllowed(location)) return undefined;
    requestedUrls.add(location.href);
    try {
      const download = await sources.download(location, (next) => {
        if (!isAllowed(next)) throw new SourceNotFoundError("It redirects to another origin.");
      });
      return { ...download, location };
    } catch (error) {
      if (error instanceof SourceNotFoundError) return undefined;
      if (isLinked || !(error instanceof DownloadError)) throw error;
      const hint = `${location.pathname} requires credentials; send them with --spec-header "Name: value".`;
      if (error.needsCredentials) credentialsHint ??= hint;
    }
  }

  /** A linked file may be the viewer's JSON configuration, whose links are followed one level deep. */
  async function downloadLinkedSpecs(text: string, page: URL, depth = 0): Promise<DiscoveredSpec[]> {
    const specs: DiscoveredSpec[] = [];
    for (const url of resolveUrls(extractSpecUrls(text), page)) {
      const download = await tryDownload(url, true);
      if (!download || isMarkup(download.text)) continue;
      if (isSpec(download.text)) specs.push(download);
      else if (depth === 0) specs.push(...(await downloadLinkedSpecs(download.text, page, depth + 1)));
    }
    return specs;
  }

  async function extractSpec(page: DiscoveredSpec | undefined): Promise<DiscoveredSpec | undefined> {
    if (!page || isSpec(page.text)) return page;
    if (!isDocsPage(page.text) || !isAllowed(page.url)) return undefined;
    const texts = [page.text];
    for (const script of resolveUrls(extractConfigScriptUrls(page.text), page.url)) {
      texts.push((await tryDownload(script))?.text ?? "");
    }
    const embedded = texts.map(extractEmbeddedSpec).find(Boolean);
    if (embedded) return { ...page, text: embedded };

    const linkedSpecs = await downloadLinkedSpecs(texts.join("\n"), page.url);
    if (linkedSpecs.length === 1) return linkedSpecs[0];
    const urls = linkedSpecs.map((spec) => toPublicUrl(spec.location)).join(", ");
    if (urls) throw new InputError(`${toPublicUrl(page.location)} lists several specs. Pass one as --spec: ${urls}`);

    const basePath = page.url.pathname.replace(/(\/static)?\/(index\.html)?$/, "");
    for (const suffix of basePath ? PAGE_SUFFIXES : []) {
      const download = await tryDownload(new URL(page.url.origin + basePath + suffix));
      if (download && isSpec(download.text)) return download;
    }
  }

  const isOrigin = startUrl.pathname === "/" && startUrl.search === "";
  const start = isOrigin ? await tryDownload(startUrl) : { ...(await sources.download(startUrl)), location: startUrl };
  // If the response is neither a page nor a valid spec, the parser reports the most specific error.
  if (start && !isOrigin && (SPEC_FILE.test(startUrl.pathname) || !isMarkup(start.text))) return start;

  let spec = await extractSpec(start);
  for (const path of WELL_KNOWN_PATHS) spec ??= await extractSpec(await tryDownload(new URL(startUrl.origin + path)));
  if (spec) return spec;
  const problem = start && isMarkup(start.text) ? "is an HTML or XML page that links to no spec" : "returns no spec";
  const summary = `${toPublicUrl(startUrl)} ${problem}, and there is none at the usual paths, such as /openapi.json.`;
  throw new InputError(`${summary} ${credentialsHint ?? crossOriginHint ?? SPEC_URL_HINT}`);
}
