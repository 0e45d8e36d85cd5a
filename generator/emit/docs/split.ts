import { Lexer, type Token } from "marked";
import type { DocSection } from "../../../templates/runtime/core/catalog/doc-sections.ts";

/** Longer sections are split, so that describing one costs about as much as describing an operation. */
const MAX_SECTION_BYTES = 5000;
const MAX_HEADING_LENGTH = 120;

const FRONT_MATTER = /^---[ \t]*\n(?=[\w-]+:)([\s\S]*?)\n---[ \t]*(?:\n|$)/;
const TITLE_LINE = /^title:[ \t]*(["']?)(.+)\1/m;

interface Chapter {
  /** The ancestor headings, followed by the chapter's own. */
  headingPath: string[];
  blocks: string[];
}

function toPlainText(tokens: Token[]): string {
  return tokens
    .map((token) => {
      if ("tokens" in token && token.tokens) return toPlainText(token.tokens);
      return token.type !== "html" && "text" in token ? token.text : "";
    })
    .join("");
}

function getHeadingText(markdown: string): string {
  const text = toPlainText(Lexer.lexInline(markdown.slice(0, 1000).replace(/\{#[\w-]+\}$/, "")));
  return [...text.replace(/[\s\p{Cc}]+/gu, " ").trim()].slice(0, MAX_HEADING_LENGTH).join("");
}

function parseChapters(markdown: string): Chapter[] {
  const title = FRONT_MATTER.exec(markdown)?.[1]?.match(TITLE_LINE)?.[2];
  let headings = title ? [{ depth: 1, text: getHeadingText(title) }] : [];
  const chapters: Chapter[] = [];
  const startChapter = (): Chapter => {
    const chapter = { headingPath: headings.map(({ text }) => text).filter(Boolean), blocks: [] };
    chapters.push(chapter);
    return chapter;
  };
  let chapter = startChapter();
  const tokens = new Lexer().blockTokens(markdown.replace(FRONT_MATTER, ""));
  for (const [index, token] of tokens.entries()) {
    if (token.type === "heading") {
      headings = headings.filter(({ depth }) => depth < token.depth);
      headings.push({ depth: token.depth, text: getHeadingText(token.text) });
      chapter = startChapter();
      // A heading with no content, or one that is too long for a title, is also used as the body.
      const next = tokens[tokens[index + 1]?.type === "space" ? index + 2 : index + 1];
      const isEmpty = !next || (next.type === "heading" && next.depth <= token.depth);
      if (isEmpty || token.text.length > MAX_HEADING_LENGTH) chapter.blocks.push(`${token.text}\n\n`);
    } else {
      // HTML comments are invisible to readers, so they are hidden from the model too.
      chapter.blocks.push(token.type === "html" ? token.raw.replace(/^\s*<!--[\s\S]*?-->/, "") : token.raw);
    }
  }
  return chapters;
}

/** Splits at block boundaries if possible, else at line boundaries, else between characters. */
function splitIntoChunks(blocks: string[]): string[] {
  const fragments = blocks.flatMap((block) =>
    Buffer.byteLength(block) <= MAX_SECTION_BYTES ? block : (block.match(/[^\n]{1,1000}\n?|\n/gu) ?? []),
  );
  const parts = [""];
  let bytes = 0;
  for (const fragment of fragments) {
    if (bytes + Buffer.byteLength(fragment) > MAX_SECTION_BYTES) {
      parts.push("");
      bytes = 0;
    }
    parts[parts.length - 1] += fragment;
    bytes += Buffer.byteLength(fragment);
  }
  return parts.map((part) => part.replace(/^\n+/, "").trimEnd()).filter(Boolean);
}

/** Names sections like heading anchors, with a numeric suffix on duplicates. */
function createSectionNamer(file: string): (heading: string) => string {
  const usedAnchors = new Set<string>();
  const countsBySlug = new Map<string, number>();
  return (heading) => {
    const slug = (heading.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["top"]).join("-");
    let anchor = slug;
    while (usedAnchors.has(anchor)) {
      countsBySlug.set(slug, (countsBySlug.get(slug) ?? 1) + 1);
      anchor = `${slug}-${countsBySlug.get(slug)}`;
    }
    usedAnchors.add(anchor);
    return `${file.replace(/\p{Cc}/gu, encodeURIComponent)}#${anchor}`;
  };
}

export function splitByHeading(file: string, markdown: string): DocSection[] {
  const createName = createSectionNamer(file);
  return parseChapters(markdown.replace(/\r\n?/g, "\n")).flatMap(({ headingPath, blocks }) => {
    const title = headingPath.join(" > ") || file;
    const parts = splitIntoChunks(blocks).map((text) => ({ name: createName(headingPath.at(-1) ?? ""), text }));
    return parts.map(({ name, text }, index) => {
      const next = parts[index + 1];
      return {
        name,
        file,
        title: index === 0 ? title : `${title} (part ${index + 1})`,
        text: next ? `${text}\n\n(Continued in ${JSON.stringify(next.name)}.)` : text,
      };
    });
  });
}
