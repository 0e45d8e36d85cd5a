import { type QueryPair, URL_PARTS, type UrlPart } from "../protocol/services.ts";
import { callService } from "./host-bridge.ts";

/** Maps each `searchParams` to its URL, whose `search` is then the only copy of its pairs. */
const parentUrls = new WeakMap<URLSearchParams, { search: string }>();

export class URLSearchParams {
  #ownPairs: QueryPair[];
  constructor(init: string | Iterable<unknown[]> | object = "") {
    if (typeof init !== "object") this.#ownPairs = callService("parseQuery", String(init));
    else {
      const pairs = Symbol.iterator in init ? [...(init as Iterable<unknown[]>)] : Object.entries(init);
      this.#ownPairs = pairs.map(([name, value]) => [String(name), String(value)]);
    }
  }
  get #pairs(): QueryPair[] {
    const url = parentUrls.get(this);
    return url ? callService("parseQuery", url.search) : this.#ownPairs;
  }
  set #pairs(pairs: QueryPair[]) {
    const url = parentUrls.get(this);
    if (url) url.search = callService("formatQuery", pairs);
    else this.#ownPairs = pairs;
  }
  #createMatcher(name: unknown, value?: unknown): (pair: QueryPair) => boolean {
    return (pair) => pair[0] === String(name) && (value === undefined || pair[1] === String(value));
  }
  get size(): number {
    return this.#pairs.length;
  }
  get(name: unknown): string | null {
    return this.getAll(name)[0] ?? null;
  }
  getAll(name: unknown): string[] {
    return this.#pairs.filter(this.#createMatcher(name)).map(([, value]) => value);
  }
  has(name: unknown, value?: unknown): boolean {
    return this.#pairs.some(this.#createMatcher(name, value));
  }
  append(name: unknown, value: unknown): void {
    const pairs = this.#pairs;
    pairs.push([String(name), String(value)]);
    this.#pairs = pairs;
  }
  delete(name: unknown, value?: unknown): void {
    const matches = this.#createMatcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
  }
  set(name: unknown, value: unknown): void {
    const first = this.#pairs.findIndex(this.#createMatcher(name));
    this.delete(name);
    const pairs = this.#pairs;
    pairs.splice(first < 0 ? pairs.length : first, 0, [String(name), String(value)]);
    this.#pairs = pairs;
  }
  sort(): void {
    this.#pairs = this.#pairs.sort(([a], [b]) => Number(a > b) - Number(a < b));
  }
  entries(): Iterator<QueryPair> {
    return this.#pairs.map((pair): QueryPair => [...pair]).values();
  }
  keys(): Iterator<string> {
    return this.#pairs.map(([name]) => name).values();
  }
  values(): Iterator<string> {
    return this.#pairs.map(([, value]) => value).values();
  }
  forEach(callback: (value: string, name: string, params: this) => void): void {
    for (const [name, value] of this.#pairs) callback(value, name, this);
  }
  [Symbol.iterator](): Iterator<QueryPair> {
    return this.entries();
  }
  toString(): string {
    return callService("formatQuery", this.#pairs);
  }
  /** Returns the query or form body that these parameters represent when passed to the API. */
  toJSON(): object {
    const getValues = (name: string): string | string[] | null =>
      this.getAll(name).length > 1 ? this.getAll(name) : this.get(name);
    return Object.fromEntries(this.#pairs.map(([name]) => [name, getValues(name)]));
  }
}

export class URL {
  #parts: Record<UrlPart, string>;
  readonly searchParams = new URLSearchParams();
  declare search: string;
  constructor(input: unknown, base?: unknown) {
    this.#parts = callService("parseUrl", String(input), base === undefined ? null : String(base));
    parentUrls.set(this.searchParams, this);
  }
  static parse(input: unknown, base?: unknown): URL | null {
    try {
      return new URL(input, base);
    } catch {
      return null;
    }
  }
  static canParse(input: unknown, base?: unknown): boolean {
    return URL.parse(input, base) !== null;
  }
  static {
    for (const part of URL_PARTS) {
      Object.defineProperty(URL.prototype, part, {
        get(this: URL): string {
          return this.#parts[part];
        },
        set(this: URL, value: unknown) {
          this.#parts = callService("parseUrl", this.#parts.href, null, part, String(value));
        },
      });
    }
  }
  toString(): string {
    return this.#parts.href;
  }
  toJSON(): string {
    return this.#parts.href;
  }
}
