// YAML requires the continuation lines of a quoted scalar or a flow collection to be indented more than its parent.
// Many specs break that rule, and js-yaml has no option to allow it. The indentation is no part of the value.

const QUOTED = /"[^"\\]*(?:\\[\s\S][^"\\]*)*"|'[^']*(?:''[^']*)*'/.source;
const PROPERTIES = /(?:[&!]\S*[ \t]*)*/.source;
const KEY = `(?:${QUOTED}|[^\\s"'[{#|>](?:[^\\s]|[ \\t]+(?=[^\\s#:]))*?)[ \\t]*:(?!\\S)`;
/** Matches a line in block context up to its value: indentation, `-`, `?` and `:` indicators, a key, anchors and tags. */
const LINE_PREFIX = new RegExp(`( *(?:[-?:](?!\\S)[ \\t]*)*)(?=(${PROPERTIES}))\\2(${KEY})?[ \\t]*${PROPERTIES}`, "y");
const FLOW_PLAIN = /[^\s,:"'[\]{}](?:[^,:#[\]{}]+|:(?![\s,[\]{}])|(?<!\s)#)*/.source;
const FLOW_TOKEN = new RegExp(`${QUOTED}|#.*|[&!][^\\s,[\\]{}]*|\\?\\s|${FLOW_PLAIN}|["'[\\]{}]`, "g");
/** Matches where a line has no value: at its end, a comment, a directive or a document marker. */
const NO_VALUE = /[\r\n#%]|^(?:---|\.\.\.)(?!\S)/my;

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** Returns the index after the quoted scalar or flow collection that begins at `start`, or `start` if it is unclosed. */
function findFlowNodeEnd(text: string, start: number): number {
  let depth = 0;
  for (let token = matchAt(FLOW_TOKEN, text, start); token; token = FLOW_TOKEN.exec(text)) {
    if (token[0] === '"' || token[0] === "'") break;
    if (token[0] === "[" || token[0] === "{") depth++;
    if (token[0] === "]" || token[0] === "}") depth--;
    if (depth === 0) return FLOW_TOKEN.lastIndex;
  }
  return start;
}

/** Indents the continuation lines of every quoted scalar and flow collection. Values and line numbers are unchanged. */
export function indentFlowNodes(text: string): string {
  const chunks: string[] = [];
  let parentIndent = -1;
  let isInScalar = false;
  for (let start = 0, end = 0; start < text.length; start = end) {
    const findLineEnd = (index: number): number => text.indexOf("\n", index) + 1 || text.length;
    end = findLineEnd(start);
    const line = text.slice(start, end);
    const indent = line.search(/[^ \r\n]/);
    // The lines of a block scalar or a plain scalar may contain anything, so they are not scanned.
    isInScalar &&= indent === -1 || indent > parentIndent;
    if (!isInScalar) {
      const [prefix, indicators = "", , key] = matchAt(LINE_PREFIX, line, 0) as RegExpExecArray;
      if (key) parentIndent = indicators.length;
      else if (indicators.trim()) parentIndent = indicators.trimEnd().length - 1;
      const valueStart = start + prefix.length;
      if (/["'[{]/.test(text.charAt(valueStart))) end = findLineEnd(findFlowNodeEnd(text, valueStart));
      else isInScalar = !matchAt(NO_VALUE, text, valueStart);
    }
    chunks.push(text.slice(start, end).replace(/\n(?=.)/g, () => `\n${" ".repeat(parentIndent + 1)}`));
  }
  return chunks.join("");
}
