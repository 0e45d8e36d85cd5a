// Decides which writes `CONFIRM=deletes` covers. Many APIs delete by POST, so names and summaries count as well.

import type { Route } from "../../core/catalog/operation.ts";
import { createWordSet } from "../../core/utils/text.ts";
import { AMBIGUOUS_VERBS, getVerbIntent, isVerb, READ_VERBS } from "../../core/utils/verbs.ts";
import { splitAsciiWords } from "../../core/utils/words.ts";

/** Verbs that delete or cancel, although search gives them another intent. */
const OTHER_DELETE_VERBS = createWordSet("abort deregister expunge prune terminate truncate void");
const UNDO_VERBS = createWordSet("recover restore undelete undo");
const CLAUSE_SEPARATOR = /[.,;:/&]|\b(?:and|or|then)\b/i;
/** The noun in "Request deletion of a user", but not in "cancellation policy"; and a state, as in "Mark as deleted". */
const DELETE_PHRASE =
  /\b(deletion|cancell?ation|removal|erasure|revocation|trash)s?( (of|for|request|an?|the)\b|$)|\bas (deleted|cancell?ed|removed)\b/;

function splitLowerCaseWords(text: string): string[] {
  return splitAsciiWords(text).map((word) => word.toLowerCase());
}

function isDeleteVerb(word: string): boolean {
  return getVerbIntent(word) === "delete" || OTHER_DELETE_VERBS.has(word);
}

/** Reduces `deletes` and `cancelling` to the verb. A past participle, as in "deleted items", names no action. */
function toBaseForm(word: string): string {
  const stem = word.replace(/(e?s|ing)$/, "");
  return [stem, `${stem}e`, stem.replace(/(.)\1$/, "$1")].find((form) => isVerb(form) || isDeleteVerb(form)) ?? word;
}

function isDeleteClause(clause: string): boolean {
  const words = splitLowerCaseWords(clause.replace(/\b(kick|drop)s?[ -]off/gi, "")).map(toBaseForm);
  const [first = ""] = words;
  if (READ_VERBS.has(first) || UNDO_VERBS.has(first)) return false;
  // After another verb, a word such as `drop` or `clear` is a noun or an adjective.
  const mainVerb = words.find(isVerb);
  const hasDeleteVerb = words.some((word) => isDeleteVerb(word) && (word === mainVerb || !AMBIGUOUS_VERBS.has(word)));
  return hasDeleteVerb || DELETE_PHRASE.test(words.join(" "));
}

/** `identifiers` is a path or a name, in which a delete verb counts at any position. */
export function isDeleteAction(method: string, identifiers: string): boolean {
  return method === "DELETE" || splitLowerCaseWords(identifiers).some(isDeleteVerb);
}

export function isDeleteRoute({ method, name, path, summary, operationId = "" }: Route): boolean {
  const methodName = name.split(".").at(-1) ?? "";
  if (isDeleteAction(method, `${methodName} ${operationId} ${path.replace(/\{[^}]*\}/g, "")}`)) return true;
  return [methodName, ...summary.split(CLAUSE_SEPARATOR)].some(isDeleteClause);
}
