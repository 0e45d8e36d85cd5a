// Converts text to terms, identically for the index and for a query.

import { stemmer } from "stemmer";
import { createWordSet } from "../utils/text.ts";
import { tokenizeWords } from "../utils/words.ts";

export const STOP_WORDS: ReadonlySet<string> = createWordSet(
  `a about after all also am an and another any are as at be been before being between both but by can could did do does
  each either every few for from given had has have he her here him his how i if in into is it its just many may might
  more much must no nor not of on one only onto or other our out over please s shall she should so some specific
  specified such t than that the their them then there these they this those through to too two under up upon us using
  very via want was we were what when where whether which while who whom whose why will with within would you
  your`,
);

export function stemWord(word: string): string {
  // Porter's algorithm stems "status" to "statu" but "statuses" to "status".
  return stemmer(word).replace(/(?<=..[^s])s$/, "");
}

export function extractTerms(text: string): string[] {
  return tokenizeWords(text)
    .filter((word) => !STOP_WORDS.has(word))
    .map(stemWord);
}
