// Expands the variable references in a dotenv file.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: The messages show the syntax of a dotenv file.
import { type Environment, SettingError } from "./settings.ts";

/** Matches `${NAME}` and `${NAME:-default}`, or else the `${` of an unsupported form. */
const REFERENCE = /\$\{(?:([A-Za-z_]\w*)(?::-([^{}$]*))?\})?/g;
const BARE_NAME = /\$([A-Za-z]\w+)/g;
/** Matches a value that starts with `$NAME` or `$(command)`, or escapes a dollar sign. */
const SHELL_SYNTAX = /^\$[A-Z][A-Z_]+($|[/:])|\$[A-Z]+_[A-Z]+|^\$\(.*\)$|\\\$/;

/** Returns the names whose last value is single-quoted, which dotenv's parser does not report. */
function findSingleQuotedNames(text: string): Set<string> {
  const lines = text.matchAll(/^[ \t]*(?:export\s+)?([\w.-]+)[ \t]*[=:][ \t]*(')?/gm);
  const lastQuotes = new Map(lines.map(([, name = "", quote]) => [name, quote]));
  return new Set(lastQuotes.keys().filter((name) => lastQuotes.get(name)));
}

/** A shell keeps the `#` of `PASSWORD=ab#cd`, while dotenv truncates the value there. */
function findTruncatedNames(text: string): Set<string> {
  const lines = text.matchAll(/^[ \t]*(?:export +)?(\w+)[ \t]*=(?:[ \t]*[^\s"'`#][^\n#]*)?(?<!\s)#/gm);
  return new Set(lines.map(([, name = ""]) => name));
}

/**
 * Returns a function that resolves a variable from `env`, else from `parsed`, which is dotenv's result for `text`.
 * Errors name `fileVariable` but quote no part of a value, because any part may be a secret.
 */
export function createVariableResolver(text: string, parsed: Environment, env: Environment, fileVariable: string) {
  const singleQuotedNames = findSingleQuotedNames(text);
  const truncatedNames = findTruncatedNames(text);
  const expandedValues = new Map<string, string | undefined>();

  function resolveVariable(name: string): string | undefined {
    if (Object.hasOwn(env, name) && env[name]?.trim()) return env[name];
    if (truncatedNames.has(name))
      throw new SettingError(`${name} has a # in the file of ${fileVariable}. Put its value in quotes.`);
    const value = Object.hasOwn(parsed, name) ? parsed[name] : undefined;
    // A command is expanded by its own shell, and a value substituted into it could be executed as code.
    if (value === undefined || singleQuotedNames.has(name) || name.endsWith("_COMMAND")) return value;
    if (!expandedValues.has(name)) {
      // A variable is unset during its own expansion, so that circular references terminate.
      expandedValues.set(name, undefined);
      expandedValues.set(name, expandReferences(name, value));
    }
    return expandedValues.get(name);
  }

  function expandReferences(name: string, value: string): string {
    function throwInvalid(problem: string): never {
      const alternative = "or put the value in single quotes to keep it as it is";
      throw new SettingError(`${name} in the file of ${fileVariable} ${problem}, ${alternative}.`);
    }
    // Only some dotenv implementations expand these forms, so they are ambiguous.
    const bareNames = Array.from(value.matchAll(BARE_NAME), ([, bareName = ""]) => bareName);
    const hasBareReference = bareNames.some((key) => Object.hasOwn(parsed, key) || Object.hasOwn(env, key));
    if (hasBareReference || SHELL_SYNTAX.test(value))
      throwInvalid("has a $ that a shell would not keep. Write a variable as ${NAME}");
    return value.replace(REFERENCE, (_, reference?: string, fallback?: string) => {
      if (!reference) throwInvalid("has a ${ that cannot be read. Write ${NAME} or ${NAME:-default}");
      const resolved = resolveVariable(reference) || fallback;
      return resolved ?? throwInvalid("uses a ${…} that is not set. Set it in the file or in the server's environment");
    });
  }

  return resolveVariable;
}
