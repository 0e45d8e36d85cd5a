// OpenAPI has no field for the prefix of a key, so candidates come from the scheme's description.

/** Group 1 of each pattern captures a prefix that the description states, which is tried first. */
const STATED_PREFIX_PATTERNS = [
  // Token token=<key>
  /(?:["'`]|Authorization: |\b(?=Token ))((?:[A-Z][\w-]* )?(?:token|(?:api_?)?key)=)/,
  // Prefix the key with "Token".
  /(?:prefix|prepend|preced|start|word)\w*[^.]{0,40}?["'`]([A-Za-z][\w-]*) ?["'`]/i,
  // Use the "Token" prefix.
  /["'`]([A-Za-z][\w-]*) ?["'`] prefix/i,
  // Authorization: Token abc
  /Authorization: ([A-Za-z][\w-]*) [\w<{[$]/,
  // Send "Token <key>".
  /["'`]([A-Za-z][\w-]*) [<{[$]/,
  // A bearer token, or a scheme named BotToken.
  /\b([Bb]earer|[Bb]ot)(?![a-z])/,
];

/** These may also match prose, so their captures are tried only after the API has rejected the usual prefixes. */
const POSSIBLE_PREFIX_PATTERNS = [
  // The first of two quoted words: `token name:secret`, or "X-Key: Key abc".
  /(?:["'`]|<code>)(?:[\w-]+: )?([A-Za-z][\w-]*) [^\s"'`]+?(?:["'`]|<\/code>)/g,
  // The word before a placeholder: Token <key>, Key {api key}, or Key YOUR_KEY.
  /\b([A-Za-z][\w-]*) (?:(?:&lt;|[<{[$])[\w {-]{0,20}(?:[Kk]ey|KEY|[Tt]oken|TOKEN|[Ss]ecret|JWT|jwt)[\w -]{0,20}(?![\w -]*\]\()|[A-Z]+_[A-Z_]+\b)/g,
  // An unquoted word that is called a prefix, or that begins a sample value.
  /(?:[Pp]refix(?:ed)?(?: with| is|:)?|[Ff]ormat:|[Ee]xample:|e\.g\.,?) ([A-Z][\w-]*)/g,
];
const MAX_POSSIBLE_PREFIX_COUNT = 2;

function formatPrefix(word: string): string {
  if (/^bearer$/i.test(word)) return "Bearer ";
  if (/^bot$/i.test(word)) return "Bot ";
  return word.endsWith("=") ? word : `${word} `;
}

function findStatedPrefixes(text: string): string[] {
  const word = STATED_PREFIX_PATTERNS.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  return word === undefined ? [] : [formatPrefix(word)];
}

/** Returns `preferred`, followed by the other prefixes that `text` suggests. */
export function listPrefixes(preferred: string[], text: string): string[] {
  const matches = POSSIBLE_PREFIX_PATTERNS.flatMap((pattern) => [...text.matchAll(pattern)]);
  const suggested = new Set([...findStatedPrefixes(text), ...matches.map(([, word = ""]) => formatPrefix(word))]);
  return [...preferred, ...suggested.difference(new Set(preferred)).values().take(MAX_POSSIBLE_PREFIX_COUNT)];
}

/** Returns the prefixes to try for a key in the header `key`, most likely first. */
export function inferTokenPrefixes(key: string, text: string): string[] {
  if (key.toLowerCase() !== "authorization") return listPrefixes([""], text);
  const stated = findStatedPrefixes(text);
  return listPrefixes(stated.length > 0 ? [...new Set([...stated, "Bearer "])] : ["Bearer ", ""], text);
}
