import { distance } from "fastest-levenshtein";

/** Bounds the cost of computing an edit distance. */
const MAX_NAME_LENGTH = 200;

function normalizeName(name: string): string {
  const lowerCase = name.slice(0, MAX_NAME_LENGTH).toLowerCase();
  return lowerCase.replace(/[^\p{L}\p{N}]/gu, "");
}

/** Returns the `count` names most similar to `unknownName`, best first, ignoring case and punctuation. */
export function findClosestNames(unknownName: string, names: Iterable<string>, count = 3): string[] {
  const target = normalizeName(unknownName);
  return [...names]
    .map((name) => {
      const normalized = normalizeName(name);
      const relativeDistance = distance(target, normalized) / Math.max(target.length, normalized.length, 1);
      const isSubstring = normalized.includes(target) || target.includes(normalized);
      return { name, score: isSubstring ? relativeDistance / 2 : relativeDistance };
    })
    .sort((a, b) => a.score - b.score)
    .slice(0, count)
    .map(({ name }) => name);
}
