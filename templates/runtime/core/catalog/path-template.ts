/** Matches a `{name}` in a path or a server URL. */
export const PATH_PLACEHOLDER = /\{([^{}]*)\}/g;

export function listPlaceholders(path: string): string[] {
  return [...path.matchAll(PATH_PLACEHOLDER)].map(([, name]) => name as string);
}

/** Returns `/pets/{}` for `/pets/{id}`. */
export function stripPlaceholderNames(path: string): string {
  return path.replace(PATH_PLACEHOLDER, "{}");
}

/** Removes parameter names and a trailing slash, which do not affect routing. */
export function normalizePathTemplate(path: string): string {
  return stripPlaceholderNames(path).replace(/(.)\/$/, "$1");
}

/** Some specs end a path with a query, or with a fragment to make it unique. */
export function stripQueryAndFragment(path: string): string {
  return path.replace(/[?#].*/s, "");
}

/** Returns the query of a key of the spec's `paths`, such as `comp=stats` for `/boxes?comp=stats`. */
export function getPathKeyQuery(key: string): string {
  return /^[^?#]*\?([^#]*)/.exec(key)?.[1] ?? "";
}

/** One segment of a path template, as the literals around its parameters: `{id}.json` is `["", ".json"]`. */
export type SegmentTemplate = string[];

export function splitPath(path: string): string[] {
  return path.split("/").filter((segment) => segment !== "");
}

export function parsePathTemplate(path: string): SegmentTemplate[] {
  return splitPath(stripPlaceholderNames(path)).map((segment) => segment.split("{}"));
}

export function isStaticSegment(segment: SegmentTemplate): boolean {
  return segment.length === 1;
}

/** Each parameter must match at least one character. This never backtracks. */
function matchesSegment(segment: SegmentTemplate, text: string): boolean {
  const [first = "", ...innerLiterals] = segment;
  const last = innerLiterals.pop();
  if (last === undefined) return text === first;
  let end = first.length;
  for (const literal of innerLiterals) {
    const start = text.indexOf(literal, end + 1);
    if (start < 0) return false;
    end = start + literal.length;
  }
  return text.length - last.length > end && text.startsWith(first) && text.endsWith(last);
}

export function matchesTemplate(template: SegmentTemplate[], path: string[]): boolean {
  if (template.length !== path.length) return false;
  return template.every((segment, index) => matchesSegment(segment, path[index] as string));
}

/** A segment that matches fewer strings has a higher specificity. */
export function getSpecificity(segment: SegmentTemplate): number {
  return isStaticSegment(segment) ? Number.MAX_SAFE_INTEGER : segment.join("").length;
}

/** Sorts templates so that concrete paths come before templated ones (OpenAPI, "Paths Object"). */
export function compareTemplates(a: SegmentTemplate[], b: SegmentTemplate[]): number {
  for (const [position, segment] of a.entries()) {
    const other = b[position];
    if (!other) break;
    const difference = getSpecificity(other) - getSpecificity(segment);
    if (difference !== 0) return difference;
  }
  return b.length - a.length;
}

interface TrieNode<Value> {
  segment: SegmentTemplate;
  position: number;
  staticChildren: Map<string, TrieNode<Value>>;
  patternChildren: Map<string, TrieNode<Value>>;
  values: Value[];
}

function createNode<Value>(segment: SegmentTemplate, position: number): TrieNode<Value> {
  return { segment, position, staticChildren: new Map(), patternChildren: new Map(), values: [] };
}

/** Finds every template that matches a path, in time independent of the template count. Each key, such as a method, has a trie. */
export class PathRouter<Value> {
  readonly #roots = new Map<string, TrieNode<Value>>();

  add(key: string, template: SegmentTemplate[], value: Value): this {
    let node = this.#roots.getOrInsertComputed(key, () => createNode([], -1));
    for (const [position, segment] of template.entries()) {
      const children = isStaticSegment(segment) ? node.staticChildren : node.patternChildren;
      node = children.getOrInsertComputed(segment.join("{}"), () => createNode(segment, position));
    }
    node.values.push(value);
    return this;
  }

  has(key: string): boolean {
    return this.#roots.has(key);
  }

  /** `canSpan` returns whether the parameter at `position` may match several segments. */
  match(key: string, path: string[], canSpan: (position: number) => boolean = () => false): Value[] {
    const root = this.#roots.get(key);
    let nodes = new Set(root ? [root] : []);
    // Maps each pattern that may match several segments to the first segment that it matched.
    const spanning = new Map<TrieNode<Value>, string>();
    for (const text of path) {
      const next = new Set<TrieNode<Value>>();
      for (const [node, first] of spanning) if (matchesSegment(node.segment, `${first}/${text}`)) next.add(node);
      for (const node of nodes) {
        const staticChild = node.staticChildren.get(text);
        if (staticChild) next.add(staticChild);
        for (const child of node.patternChildren.values()) {
          if (matchesSegment(child.segment, text)) next.add(child);
          if (text.startsWith(child.segment[0] as string) && canSpan(child.position)) spanning.getOrInsert(child, text);
        }
      }
      nodes = next;
    }
    return [...nodes].flatMap((node) => node.values);
  }
}
