import { formatRoute } from "../../templates/runtime/core/catalog/operation.ts";
import { escapeMarkdown, formatCount, formatMarkdownCode, toSingleLine } from "../shared/format-text.ts";
import type { Detail } from "../shared/types.ts";
import type { Changes, OperationChange } from "./change.ts";

const MAX_TEXT_SECTION_LENGTH = 4_000;

const VERSION_HEADING = /^#{1,3} \[?v?\d+\.\d+/m;

interface ChangeItem {
  operation?: OperationChange;
  details: Detail[];
}

function sortBreakingFirst(details: Detail[]): Detail[] {
  return details.toSorted((a, b) => Number(b.level === "major") - Number(a.level === "major"));
}

/** Sections are ordered by importance to a reviewer. */
function buildSections(changes: Changes): { heading: string; items: ChangeItem[] }[] {
  const { added, removed, changed, server, earlier } = changes;
  const toDetailItems = (details: Detail[]): ChangeItem[] =>
    sortBreakingFirst(details).map((detail) => ({ details: [detail] }));
  const toOperationItems = (operations: OperationChange[]): ChangeItem[] =>
    operations.map((operation) => ({ operation, details: sortBreakingFirst(operation.details) }));
  const newWrites = [...added, ...changed].filter(({ newlyWrites }) => newlyWrites);
  return [
    { heading: "New operations that WRITE", items: toOperationItems(newWrites) },
    { heading: "Removed (breaking)", items: toOperationItems(removed) },
    { heading: "Changed (breaking)", items: toOperationItems(changed.filter(({ breaking }) => breaking)) },
    { heading: "Server", items: toDetailItems(server) },
    { heading: "Regenerated earlier, and released now", items: toDetailItems(earlier) },
    { heading: "Added", items: toOperationItems(added.filter(({ newlyWrites }) => !newlyWrites)) },
    { heading: "Changed", items: toOperationItems(changed.filter(({ breaking }) => !breaking)) },
  ].filter((section) => section.items.length > 0);
}

function formatChangeEntry({ level, message }: Detail): string {
  return toSingleLine(message, 200) + (level === "major" ? " (breaking)" : "");
}

function formatHeadline({ added, removed, changed, breaking }: Changes): string {
  const counts = `${formatCount(added.length, "operation")} added, ${removed.length} removed, ${changed.length} changed.`;
  return `${counts} ${breaking ? "This breaks callers." : "Nothing breaks callers."}`;
}

/** Returns the leading items that fit in `budget` characters, followed by a count of the omitted ones. */
function truncateItems(items: string[], budget: number, formatOmitted: (count: number) => string): string[] {
  let used = 0;
  const displayed = items.filter((item) => {
    used += item.length + 1;
    return used <= budget;
  });
  return displayed.length < items.length ? [...displayed, formatOmitted(items.length - displayed.length)] : displayed;
}

function formatItemAsText({ operation, details }: ChangeItem): string {
  const lines = details.map((detail) => `  ${formatChangeEntry(detail)}`);
  if (!operation) return lines.join("\n");
  return [`  ${operation.name}  ${toSingleLine(formatRoute(operation))}`, ...lines].join("\n  ");
}

function formatItemAsMarkdown({ operation, details }: ChangeItem): string {
  const bullets = details.map((detail) => `- ${escapeMarkdown(formatChangeEntry(detail))}`);
  if (!operation) return bullets.join("\n");
  const title = `- ${formatMarkdownCode(operation.name)} (${formatMarkdownCode(formatRoute(operation))})`;
  return [title, ...bullets].join("\n  ");
}

export function formatChangesAsText(changes: Changes): string {
  const formatOmitted = (count: number): string => `  and ${count} more (--json lists all)`;
  const sections = buildSections(changes).map(({ heading, items }) => {
    const lines = truncateItems(items.map(formatItemAsText), MAX_TEXT_SECTION_LENGTH, formatOmitted);
    return [`${heading}:`, ...lines].join("\n");
  });
  return [formatHeadline(changes), ...sections].join("\n\n");
}

/** `sectionBudget` is the maximum length of a section, in characters. */
export function formatChangesAsMarkdown(changes: Changes, sectionBudget = Infinity): string {
  const sections = buildSections(changes).map(({ heading, items }) => {
    const lines = truncateItems(items.map(formatItemAsMarkdown), sectionBudget, (count) => `- and ${count} more`);
    return [`### ${heading}\n`, ...lines].join("\n");
  });
  return [formatHeadline(changes), ...sections].join("\n\n");
}

/** Inserts a release before the changelog's first version heading. */
export function addToChangelog(changelog: string | undefined, version: string, changes: Changes): string {
  const text = changelog ?? "# Changelog\n";
  const hasSections = buildSections(changes).length > 0;
  const body = hasSections
    ? formatChangesAsMarkdown(changes)
    : "The documentation or the runtime changed. No operation did.";
  const release = `## ${version}\n\n${body}\n`;
  const index = text.search(VERSION_HEADING);
  return index < 0 ? `${text.trimEnd()}\n\n${release}` : `${text.slice(0, index)}${release}\n${text.slice(index)}`;
}
