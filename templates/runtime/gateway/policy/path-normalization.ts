// The ways in which servers interpret the path and the query of a request.

import { unescape as decode } from "node:querystring";
import type { Operation } from "../../core/catalog/operation.ts";
import {
  getPathKeyQuery,
  parsePathTemplate,
  type SegmentTemplate,
  splitPath,
  stripQueryAndFragment,
} from "../../core/catalog/path-template.ts";

export function decodePathSegments(path: string): string[] {
  return splitPath(path).map((segment) => decode(segment));
}

/** Parses a key of the spec's `paths` into a template that matches decoded segments. */
export function decodePathTemplate(key: string): SegmentTemplate[] {
  return parsePathTemplate(stripQueryAndFragment(key)).map((segment) => segment.map((part) => decode(part)));
}

export function findMultiSegmentIndexes({ path, parameters }: Operation): number[] {
  const placeholders = parameters.filter(({ multiSegment }) => multiSegment).map(({ name }) => `{${name}}`);
  const segments = splitPath(stripQueryAndFragment(path));
  return segments.flatMap((segment, index) => (placeholders.some((name) => segment.includes(name)) ? index : []));
}

/** Returns whether `path`, decoded once, contains a `.` or `..` segment that a server or a proxy may resolve. */
export function hasDotSegment(path: string): boolean {
  return /(^|[/\\])\.\.?([/\\;]|$)/.test(decode(path));
}

/** Removes the case differences that the most lenient servers ignore. */
export function foldCase(text: string): string {
  return text.normalize("NFKC").toUpperCase().toLowerCase();
}

/** Removes matrix parameters and empty segments, and resolves dot segments. */
function resolveSegments(segments: string[]): string[] {
  const resolved: string[] = [];
  for (const segment of segments.map((text) => text.replace(/;.*/s, "").trim())) {
    if (segment === "..") resolved.pop();
    else if (segment !== "." && segment !== "") resolved.push(segment);
  }
  return resolved;
}

function stripFormatSuffix(segment: string, index: number, segments: string[]): string {
  return segment.replace(index === segments.length - 1 ? /(\.(json|xml)|\.{1,9})$/ : /\.{1,9}$/, "");
}

/**
 * Returns the segment lists that servers and proxies may derive from `path`. They differ in when and how often they
 * decode it, and some remove matrix parameters, trailing dots and spaces, or a format suffix.
 */
export function listPathInterpretations(path: string): string[][] {
  const decodedOnce = decode(path);
  const decodedTwice = decode(decodedOnce);
  const splits = [
    decodePathSegments(path),
    splitPath(decodedOnce),
    splitPath(decodedOnce.replaceAll("\\", "/")),
    splitPath(decodedTwice.replaceAll("\\", "/")),
    splitPath(decodedTwice.replace(/[?#\0].*/s, "")),
  ];
  const interpretations = splits.flatMap((split) => {
    const segments = split.map(foldCase);
    const resolved = resolveSegments(segments);
    return [segments, resolved, resolved.map(stripFormatSuffix)];
  });
  return [...new Map(interpretations.map((segments) => [JSON.stringify(segments), segments])).values()];
}

/** Returns whether `query` contains every parameter in the query of `pathKey`, a key of the spec's `paths`. */
export function matchesPathKeyQuery(query: string, pathKey: string): boolean {
  const actual = new URLSearchParams(foldCase(decode(query)).replaceAll(";", "&"));
  return [...new URLSearchParams(foldCase(getPathKeyQuery(pathKey)))].every(([name, value]) =>
    value === "" || value.includes("{") ? actual.has(name) : actual.has(name, value),
  );
}
