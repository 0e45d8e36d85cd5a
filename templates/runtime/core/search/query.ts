// Parses a query into a verb, its object, qualifiers, names and values.

import { GENERIC_VERBS, getVerbIntent, isVerb, type VerbIntent } from "../utils/verbs.ts";
import { tokenizeWords } from "../utils/words.ts";
import { SELF_TERM } from "./format.ts";
import { expandWord } from "./query-expansion.ts";
import { STOP_WORDS, stemWord } from "./terms.ts";
import { COMPOUNDS, PHRASAL_VERBS, WORD_EXPANSIONS } from "./vocabulary/phrases.ts";
import { VERB_EXPANSIONS } from "./vocabulary/verbs.ts";

/** A clause is `ambiguous` if its first word may be a verb or a noun, as in "block user". */
export type ClauseIntent = VerbIntent | "ambiguous";

interface Clause {
  /** The verb, if any, is moved to the front. */
  words: string[];
  intent?: ClauseIntent;
}

const PREAMBLE = /^\s*(?:please|how (?:do i|can i|to)|(?:can|could) (?:you|i)|i (?:want|need|would like) to)\b/i;
const QUESTION = /^(?:who|whose|what|which|when|where|why|how|is|are|was|were|am|do|does|did|has|can)$/;
/** Words that typically follow a verb and rarely a noun. */
const AFTER_VERB =
  /^(?:an?|the|my|our|this|these|all|some|someone|me|us|it|every\w*|many|several|one|two|\d+|on|up|out|off|down|(?:to|with|in) an?)(?: |$)/;
/** Verbs in "open an issue", but adjectives in "open issues". */
const ADJECTIVE = /^(?:open|new)$/;
const PARTICLE = /^(?:on|off|out|up|down|back)$/;
const ARTICLE = /^(?:an?|the|my|this)$/;
const REMOVAL_PARTICLE = /^(?:out|off|away)$/;
const STATE_ADJECTIVE =
  /^(?:public|private|visible|hidden|active|inactive|default|primary|optional|required|(?:read)?only)$/;
const INFLECTED = /(?:[^su]s|[^e]ed|ing)$/;
const PLURAL_SUFFIX = /[^su]s$/;

/** A rare verb is often a noun, and then means creating one, as in "label an issue". */
function inferRareVerbIntent(verb: string): VerbIntent {
  if (verb.startsWith("un")) return "delete";
  const intents = expandWord(verb, VERB_EXPANSIONS).map(getVerbIntent);
  if (intents.includes("delete")) return "delete";
  if (intents.includes("update")) return "update";
  return /^(?:re|up)/.test(verb) ? "act" : "make";
}

/** Parses "turn on the lights" and "turn the lights on" as "enable the lights". */
function parsePhrasalVerb([firstWord, ...rest]: string[]): Clause | undefined {
  const getVerb = (particle?: string): string | undefined => PHRASAL_VERBS.get(`${firstWord} ${particle}`);
  const index = rest.findIndex((word, index) => (index === 0 || PARTICLE.test(word)) && getVerb(word));
  const verb = getVerb(rest[index]);
  // In "log hours on a project", `on` is a preposition and not a particle.
  if (!verb || (index > 0 && ARTICLE.test(rest[index + 1] ?? ""))) return undefined;
  const intent = getVerbIntent(verb) ?? (verb === "logout" ? "delete" : "act");
  return { words: [verb, ...rest.toSpliced(index, 1)], intent };
}

function parseClause(text: string, apiVerbs: ReadonlySet<string>): Clause {
  const words = tokenizeWords(text.replace(PREAMBLE, ""));
  const [firstWord = "", ...rest] = words;
  const lastWord = rest.at(-1) ?? "";
  const phrasal = parsePhrasalVerb(words);
  if (phrasal) return phrasal;
  // "take a guest off the list" is a deletion, and "make a page public" is an update.
  if (firstWord === "take" && rest.some((word) => REMOVAL_PARTICLE.test(word))) {
    return { words: ["remove", ...rest.map((word) => word.replace(REMOVAL_PARTICLE, "from"))], intent: "delete" };
  }
  if (firstWord === "make" && STATE_ADJECTIVE.test(lastWord)) {
    return { words: ["update", lastWord, "of", ...rest.slice(0, -1)], intent: "update" };
  }
  if (QUESTION.test(firstWord)) return { words, intent: "read" };
  const precedesObject = AFTER_VERB.test(rest.join(" "));
  const precedesPlural = !precedesObject && rest.slice(0, 2).some((word) => PLURAL_SUFFIX.test(word));
  if (ADJECTIVE.test(firstWord) && precedesPlural) return { words, intent: "list" };
  if (getVerbIntent(firstWord)) return { words, intent: getVerbIntent(firstWord) };
  const mayBeVerb = rest.length > 0 && !STOP_WORDS.has(firstWord) && !INFLECTED.test(firstWord);
  if (mayBeVerb && precedesObject) return { words, intent: inferRareVerbIntent(firstWord) };
  // A keyword query often has the word order of a method name: "webhook delete".
  if (GENERIC_VERBS.has(lastWord)) return { words: [lastWord, ...words.slice(0, -1)], intent: getVerbIntent(lastWord) };
  const isKnownVerb =
    isVerb(firstWord) || apiVerbs.has(stemWord(firstWord)) || expandWord(firstWord, VERB_EXPANSIONS).length > 0;
  return mayBeVerb && isKnownVerb && rest[0] !== "of" ? { words, intent: "ambiguous" } : { words };
}

/** The words of `close my issue "Crash" in the tracker of Ada` are: verb, self, object, value, context, name. */
type WordRole = "verb" | "self" | "object" | "value" | "context" | "name";

export interface QueryWord {
  text: string;
  role: WordRole;
  /** Whether this is the last word of an object, which the preceding words only qualify. */
  isHead?: boolean;
  /** The meaning of this word and the previous one together: `token` for "api key". */
  compound?: string;
}

export interface ParsedQuery {
  words: QueryWord[];
  /** One for each clause that has a verb or is a question. */
  intents: ClauseIntent[];
  /** Whether the first object is plural. Undefined if there is none. */
  isPlural?: boolean;
  /** Whether the query may name a property of a resource, as in "the status of a ticket". */
  mayNameProperty?: boolean;
}

/** Matches a quoted string, a `<placeholder>`, an email address or a URL. */
export const QUERY_LITERAL: RegExp =
  /(?<!\w)(?:"[^"]*"|'[^']*'|“[^”]*”|‘[^’]*’|<[^<>]*>)(?!\w)|(?<!\S)(?:[\w.+-]+@|https?:)\S+/g;
/** A value's format often implies its type, so the value is replaced by that noun. */
const LITERAL_NOUN_PATTERNS: [RegExp, string][] = [
  [/(?<!\S)[\w./-]+\.(?:md|txt|json|ya?ml|csv|pdf|zip|png|jpe?g|docx|xlsx)(?![\w#])/g, "a file"],
  [/(?<!\S)[\w.-]+\.(?:com|org|net|io|dev)(?!\S)/g, "a domain"],
  [/(?<!\S)[A-Z]+(?:_[A-Z]+)+\b/g, "a variable"],
];
/** "Tell me when a build fails" requests a notification, and the rest is only its trigger. */
const NOTIFICATION_REQUEST = /^(?:get|be|tell|notify|alert|email|ping|call)(?: \w+){1,2} (?:when|whenever|if)\b/i;
/** A capitalized word within a sentence. Up to four capitals are an abbreviation. */
const PROPER_NAME = /(?<=[\w,] )[A-Z](?:[a-z][a-zA-Z]*|[A-Z]{4,})\b/g;
const CLAUSE_END = /[,;]|\.\s|\b(?:and|then)\b/;
const PREPOSITION =
  /^(?:of|for|in|on|to|from|with|without|by|at|into|that|which|when|after|before|as|about|between|behind|under|inside|onto|against|via)$/;
const FIRST_PERSON = /^(?:i|me|my|mine|myself)$/;
const POSSESSIVE_PHRASE = /\bof (?:an?|the|my|this)\b/;
const PARTICIPLE = /^(?:[a-z]{2,}[^e]ed|sent|paid|sold|made|built|held|written)$/;

/** Returns the single word that two words mean, if any. `first` may be inflected, as in "opted out". */
function findCompound(first: string, second: string): string | undefined {
  const noun = COMPOUNDS.get(`${first} ${second}`) ?? COMPOUNDS.get(`${first} ${second.replace(/s$/, "")}`);
  return noun ?? PHRASAL_VERBS.get(`${stemWord(first)} ${second}`);
}

function addClause({ words, intent }: Clause, names: Set<string>, query: ParsedQuery): void {
  let role: WordRole = intent || query.words.length === 0 ? "object" : "context";
  let object: QueryWord | undefined;
  if (intent) query.intents.push(intent);
  const expanded = words.flatMap((word) => [word, ...tokenizeWords(WORD_EXPANSIONS.get(word) ?? "")]);
  for (const [index, token] of expanded.entries()) {
    if (object && PREPOSITION.test(token)) role = "context";
    const previous = expanded[index - 1] ?? "";
    const compound = findCompound(previous, token);
    // Two stop words, such as "to do", are replaced by their compound.
    const text = compound && STOP_WORDS.has(previous) && STOP_WORDS.has(token) ? compound : token;
    const isFiller = STOP_WORDS.has(text) || (text === "new" && index > 0 && intent === "create");
    if (FIRST_PERSON.test(text)) {
      query.words.push({ text: SELF_TERM, role: "self" });
    } else if (!isFiller) {
      const word: QueryWord = { text, role: names.has(text) ? "name" : role };
      if (/^\d+$/.test(text)) word.role = "value";
      if (index === 0 && intent && intent !== "ambiguous") word.role = "verb";
      query.words.push(word);
      if (word.role === "object") object = word;
    }
    const lastQueryWord = query.words.at(-1);
    if (lastQueryWord && compound) lastQueryWord.compound = compound;
  }
  if (!object) return;
  object.isHead = true;
  if (/^[a-z]+$/.test(object.text)) query.isPlural ??= PLURAL_SUFFIX.test(object.text);
}

/** Removes the literals from `text`, and rewrites idioms in API vocabulary. */
function normalizeQueryText(text: string): string {
  let prose = text.replace(QUERY_LITERAL, " ");
  // A query that is quoted in its entirety is not a literal.
  if (tokenizeWords(prose).length === 0) return text;
  for (const [pattern, noun] of LITERAL_NOUN_PATTERNS) prose = prose.replace(pattern, noun);
  return prose.replace(NOTIFICATION_REQUEST, "create a notification webhook for");
}

/** `apiVerbs` has the stems that start the summaries of the API's write operations. */
export function parseQuery(text: string, apiVerbs: ReadonlySet<string>): ParsedQuery {
  const prose = normalizeQueryText(text);
  // If every word is capitalized, capitalization does not indicate a name.
  const names = new Set(/(?:^| )[a-z]/.test(prose) ? tokenizeWords(prose.match(PROPER_NAME)?.join(" ") ?? "") : []);
  const query: ParsedQuery = { words: [], intents: [] };
  for (const clause of prose.split(CLAUSE_END)) addClause(parseClause(clause, apiVerbs), names, query);
  // A noun phrase such as "failed runs" or "the status of a run" implies a read.
  const isDescriptive = tokenizeWords(prose).some((word) => word === "of" || PARTICIPLE.test(word));
  if (query.intents.length === 0 && isDescriptive) query.intents.push("read");
  query.mayNameProperty = query.isPlural === false && query.intents.length === 1 && POSSESSIVE_PHRASE.test(prose);
  const patterns = [QUERY_LITERAL, ...LITERAL_NOUN_PATTERNS.map(([pattern]) => pattern)];
  for (const value of tokenizeWords(patterns.flatMap((pattern) => text.match(pattern) ?? []).join(" "))) {
    if (!STOP_WORDS.has(value)) query.words.push({ text: value, role: "value" });
  }
  return query;
}
