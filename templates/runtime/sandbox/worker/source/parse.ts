import { type Options, type Program, parse } from "acorn";
import { ProgramError } from "./errors.ts";

export interface ParsedProgram {
  /** JavaScript with the line numbers of the original code. */
  source: string;
  tree: Program;
}

type ParseError = Error & { loc?: { line: number } };

const PARSER_OPTIONS: Options = {
  ecmaVersion: "latest",
  locations: true,
  allowHashBang: false,
  allowAwaitOutsideFunction: true,
  allowReturnOutsideFunction: true,
  allowImportExportEverywhere: true,
};

/** Matches a `function (` that may start a statement, because no operator or bracket precedes it. */
const ANONYMOUS_FUNCTION_PATTERN = /(?<![=(,:?[|&]\s{0,9}(?:async\s)?)\bfunction\s*(?=\()/g;
/** Matches the call in `async () => {}()`, optionally followed by a semicolon and a comment. */
const TRAILING_CALL_PATTERN = /\}\(\)(?=[\s;]*(\/\/.*|\/\*[^*]*\*\/)?$)/;
/** `paginate<Issue>(…)` also parses as two JavaScript comparisons, so such code is parsed as TypeScript first. */
const TYPE_ARGUMENTS_PATTERN = /(?<!=)>\(/;
/** Matches a natural-language query, such as `list orders`, sent instead of code. */
const NATURAL_LANGUAGE_PATTERN = /^(?!\s*(?:async|await|const|function|let|return|var)\b)[\p{L}\p{N} ?'-]{1,200}$/u;
const MAX_REPAIR_COUNT = 3;

function stripCodeFences(code: string): string {
  const text = code.trimEnd();
  const opening = /^(\s*)`{3,}(?:[a-z]*[ \t]*(?=[\r\n])|(?:javascript|typescript|js|ts) )?/i.exec(text);
  if (!opening) return text;
  const closing = text.lastIndexOf("```");
  return opening[1] + text.slice(opening[0].length, closing < opening[0].length ? undefined : closing).trimEnd();
}

/** Yields `text`, then repairs of the forms that models write although they are not valid statements. */
function* generateParseCandidates(text: string): Generator<string> {
  yield text;
  // A function with no name and an object are valid only as expressions.
  yield `(${text.replace(/;$/, "")}\n)`;
  const uncalled = TRAILING_CALL_PATTERN.test(text) ? [text.replace(TRAILING_CALL_PATTERN, "}")] : [];
  yield* uncalled;
  for (const source of [...uncalled, text]) {
    for (const match of source.matchAll(ANONYMOUS_FUNCTION_PATTERN).take(MAX_REPAIR_COUNT)) {
      const end = match.index + match[0].length;
      yield `${source.slice(0, end)} $program${source.slice(end)}\n;$program`;
    }
  }
}

/** Parses JavaScript or TypeScript, optionally in a Markdown code fence. */
export function parseProgram(code: string, stripTypes: (code: string) => string): ParsedProgram {
  const text = stripCodeFences(code).replace(/^#!/, "//");
  const parseJavaScript = (source: string): ParsedProgram => ({ source, tree: parse(source, PARSER_OPTIONS) });
  const parseTypeScript = (source: string): ParsedProgram => parseJavaScript(stripTypes(source));
  const parsers = TYPE_ARGUMENTS_PATTERN.test(text)
    ? [parseTypeScript, parseJavaScript]
    : [parseJavaScript, parseTypeScript];

  const errors: ParseError[] = [];
  for (const candidate of generateParseCandidates(text)) {
    for (const parseSource of parsers) {
      try {
        return parseSource(candidate);
      } catch (error) {
        errors.push(error as ParseError);
      }
    }
  }
  if (NATURAL_LANGUAGE_PATTERN.test(text)) {
    const program = `async () => find(${JSON.stringify(text.trim())})`;
    throw new ProgramError("SyntaxError", `This takes JavaScript. To search for these words, send: ${program}`);
  }
  // Of the two parsers' errors for the unrepaired code, the later one is the real error.
  const [error] = errors.slice(0, parsers.length).sort((a, b) => (b.loc?.line ?? 0) - (a.loc?.line ?? 0));
  throw new ProgramError("SyntaxError", `${error?.message}`.replace(/ \(\d+:\d+\)$/, ""), error?.loc?.line);
}
