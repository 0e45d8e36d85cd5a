// Extracts a spec or its URL from a documentation page (Swagger UI, Redoc, Scalar). Scripts are scanned, never run.
import { isValidJson } from "../shared/json-file.ts";

const DOCS_VIEWER_NAME = /swagger|redoc|rapidoc|scalar|elements-api|openapi|service-desc/i;

/** Group 1 of each pattern captures the URL of a spec or of a viewer's configuration. */
const SPEC_URL_PATTERNS = [
  /\b(?:url|specUrl|configUrl)["']?\s*:\s*["'`]([^"'`\s]{1,2000})["'`]/g,
  /\b(?:spec-url|data-url|apiDescriptionUrl)\s*=\s*["']([^"'\s]{1,2000})["']/gi,
  /\bRedoc\.init\(\s*["'`]([^"'`\s]{1,2000})["'`]/g,
  /<link(?=[^<>]{0,2000}service-desc)[^<>]{0,2000}?\bhref=["']([^"'\s]{1,2000})["']/gi,
];

const SCRIPT_TAG = /<script[^<>]{0,2000}?\bsrc=["']([^"'\s]{1,2000})["']/gi;
/** Matches the viewer's configuration script, as opposed to its large bundle, which has no spec URL. */
const CONFIG_SCRIPT = /(init|initializer|config|index)\.js(\?|$)/i;

/** NestJS and swagger-ui-express write `swaggerDoc`, Swagger UI takes `spec`, and a built Redoc page has `data`. */
const EMBEDDED_SPEC_START = /\b(?:swaggerDoc|spec|data)["']?\s*[:=]\s*(?=\{\s*")/g;
const MAX_EMBEDDED_CANDIDATE_COUNT = 10;
export const SPEC_URL_HINT = "Pass the OpenAPI JSON or YAML itself, with --spec-header if it requires credentials.";

export function isMarkup(text: string): boolean {
  return /^\s*<(?!<)/.test(text);
}

export function isDocsPage(text: string): boolean {
  return isMarkup(text) && DOCS_VIEWER_NAME.test(text);
}

/** Returns group 1 of each match, without the JavaScript and HTML escaping that templates apply to a URL. */
function captureUrls(pattern: RegExp, text: string): string[] {
  const decodeEscape = (_match: string, code: string): string => String.fromCharCode(Number.parseInt(code, 16));
  const urls = Array.from(text.matchAll(pattern), ([, url = ""]) => url.replace(/\\u([\da-f]{4})/gi, decodeEscape));
  return urls.map((url) => url.replaceAll("\\/", "/").replaceAll("&amp;", "&"));
}

export function extractSpecUrls(text: string): string[] {
  return SPEC_URL_PATTERNS.flatMap((pattern) => captureUrls(pattern, text));
}

export function extractConfigScriptUrls(page: string): string[] {
  return captureUrls(SCRIPT_TAG, page).filter((url) => CONFIG_SCRIPT.test(url));
}

/** Returns the JSON object that begins at index `start`, or `undefined` if it is unclosed. */
function sliceJsonObject(text: string, start: number): string | undefined {
  let depth = 0;
  let inString = false;
  for (let index = start; index < text.length; index++) {
    const character = text[index];
    if (character === "\\") index++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === "{") depth++;
    else if (character === "}" && --depth === 0) return text.slice(start, index + 1);
  }
}

export function extractEmbeddedSpec(text: string): string | undefined {
  for (const match of text.matchAll(EMBEDDED_SPEC_START).take(MAX_EMBEDDED_CANDIDATE_COUNT)) {
    const json = sliceJsonObject(text, match.index + match[0].length) ?? "";
    const { openapi, swagger } = JSON.parse(isValidJson(json) ? json : "{}");
    if ((openapi ?? swagger) !== undefined) return json;
  }
}
