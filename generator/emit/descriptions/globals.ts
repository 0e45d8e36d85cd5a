// The declarations of the program globals in tool descriptions. Every conversation pays for these tokens.

import { DESCRIBED_TIMEOUT_MS, formatTimeoutComment } from "../../../templates/runtime/core/catalog/format.ts";
import { quoteLiteral } from "../../../templates/runtime/core/types/text.ts";

export function formatRunNotes(canWrite: boolean): string {
  const timeLimit = formatTimeoutComment(DESCRIBED_TIMEOUT_MS);
  return canWrite ? `${timeLimit}\n// dryRun: true lists the writes without sending them` : timeLimit;
}

export const WEB_GLOBALS =
  "// Also console setTimeout URL URLSearchParams atob btoa TextEncoder TextDecoder structuredClone crypto.randomUUID Buffer; no fetch or import";

const FIND_DECLARATION = "declare function find(query: string, options?: { limit?: number }): Hit[];";
const DESCRIBE_DECLARATION = "declare function describe(...what: (string | Hit | Hit[])[]): string;";
const SAVED_DECLARATION = "declare function saved(id: string): unknown;";

const SPEC_TYPE =
  "{ info: object; tags: object[]; paths: Record<string, Record<string, { name: string; tags?: string[] }>> }";

export function declareLookupGlobals(hasDocs: boolean, isMultiApi: boolean): string {
  const spec = isMultiApi ? `Record<string, ${SPEC_TYPE}>; // OpenAPI, by API` : `${SPEC_TYPE}; // OpenAPI`;
  return `${FIND_DECLARATION} // ${hasDocs ? "operations and docs, " : ""}best first${isMultiApi ? "; an API's name in the query narrows it" : ""}
${DESCRIBE_DECLARATION} // ${hasDocs ? "text of docs; " : ""}.d.ts of operations, groups, any type not shown
${SAVED_DECLARATION} // all of a cut result
declare const spec: ${spec}
type Hit = { name: string; method: string; path: string; summary: string; signature: string };`;
}

/** The abbreviated form, for a description that is accompanied by a `search` tool with the full one. */
export function declareShortLookupGlobals(isMultiApi: boolean): string {
  return `declare function find(query: string, options?: object): { name: string; signature: string }[];
declare function describe(...what: unknown[]): string; // any type not shown
${SAVED_DECLARATION}
declare const spec: ${isMultiApi ? "Record<string, { paths: object }>" : "{ paths: object }"};`;
}

const RESULTS_COMMENT =
  "// Calls give the parsed body (binary as Uint8Array, huge integers as bigint) or throw ApiError { status, headers, body }. Return image bytes to see them";
const WRITES_COMMENT = "// Write only the fields to change, never a whole response";
const PAGINATE_COMMENT = "// items of all pages, also of a POST";
const OPTIONS_DECLARATION =
  "type Options = { full?: true; headers?: object; contentType?: string }; // any call's 2nd argument; full gives { status, headers, body }";

export const CALL_GLOBALS: string = `${RESULTS_COMMENT}
${WRITES_COMMENT}
declare function paginate<A, R>(method: (args: A) => Promise<R>, args?: A, options?: { max?: number }): Promise<ItemOf<R>[]>; ${PAGINATE_COMMENT}
type ItemOf<R> = R extends (infer I)[] ? I : Extract<R[keyof R], unknown[]>[number];
declare class ApiError extends Error { status: number; headers: Record<string, string>; body: unknown }
${OPTIONS_DECLARATION}`;

export const SHORT_CALL_GLOBALS: string = `${RESULTS_COMMENT}
${WRITES_COMMENT}
declare function paginate(method: Function, args?: object, options?: { max?: number }): Promise<unknown[]>; ${PAGINATE_COMMENT}
${OPTIONS_DECLARATION}`;

export const REQUEST_METHOD =
  "request(r: { method: string; path: string; query?: object; headers?: object; body?: unknown }, options?: Options): Promise<unknown>;";

/** Keeps a long list of recipes from displacing the API's methods. */
const MAX_RECIPE_NAMES_LENGTH = 240;

export function declareRecipesGlobal(names: string[]): string {
  const displayed: string[] = [];
  for (const name of names.map(quoteLiteral)) {
    if (displayed.length > 0 && [...displayed, name].join(" | ").length > MAX_RECIPE_NAMES_LENGTH) break;
    displayed.push(name);
  }
  const omittedCount = names.length - displayed.length;
  const keys = omittedCount > 0 ? [...displayed, `string /* ${omittedCount} more */`] : displayed;
  return `declare const recipes: Record<${keys.join(" | ")}, (args?: object) => Promise<unknown>>; // the owner's tested programs; see describe("recipes")`;
}
