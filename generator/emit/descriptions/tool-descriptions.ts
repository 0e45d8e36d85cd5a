// The instructions and tool descriptions. Each description is a valid `.d.ts` file, with its prose in comments.
import type {
  ToolDescription,
  ToolDescriptions,
  ToolMode,
  ToolName,
} from "../../../templates/runtime/core/catalog/format.ts";
import type { Operation } from "../../../templates/runtime/core/catalog/operation.ts";
import { UNNAMED_API } from "../../../templates/runtime/core/catalog/qualified-names.ts";
import { printDeclarations } from "../../../templates/runtime/core/types/client.ts";
import { escapeComment, quoteLiteral, summarizeText } from "../../../templates/runtime/core/types/text.ts";
import { estimateMaxTokens } from "../../../templates/runtime/core/utils/tokens.ts";
import { tokenizeWords } from "../../../templates/runtime/core/utils/words.ts";
import { formatCount } from "../../shared/format-text.ts";
import {
  buildClientSummary,
  buildFullClient,
  type ClientDeclaration,
  formatOmittedMethods,
  printClient,
} from "./client.ts";
import type { DescribedApi } from "./described-api.ts";
import { buildExample, type ExampleProgram } from "./example.ts";
import {
  CALL_GLOBALS,
  declareLookupGlobals,
  declareRecipesGlobal,
  declareShortLookupGlobals,
  formatRunNotes,
  REQUEST_METHOD,
  SHORT_CALL_GLOBALS,
  WEB_GLOBALS,
} from "./globals.ts";
import { buildOneLineClient, MIN_METHOD_LINE_LENGTH } from "./one-line-client.ts";

/** `request` is declared once for all APIs. */
const MULTI_API_CLIENT_PREFIX = `type WithRequest = { ${REQUEST_METHOD} };\ndeclare const api: {`;

/** Builds the most detailed client that fits for each API. Smaller APIs go first, and pass on their unused budget. */
function buildEmbeddedClients(apis: DescribedApi[], budget: number): Map<DescribedApi, ClientDeclaration> {
  const maxMethodCount = budget / MIN_METHOD_LINE_LENGTH;
  const candidates = apis.filter(({ central, embedded }) => embedded || central.length <= maxMethodCount);
  candidates.sort((a, b) => a.central.length - b.central.length);
  const clients = new Map<DescribedApi, ClientDeclaration>();
  let remaining = budget;
  for (const [index, described] of candidates.entries()) {
    const { embedsAll } = described;
    const limit = remaining / (candidates.length - index);
    const client = buildFullClient(described, embedsAll ? Infinity : limit) ?? buildOneLineClient(described, limit);
    if (!client) continue;
    clients.set(described, client);
    if (!embedsAll) remaining -= printClient(client).length;
  }
  return clients;
}

function printApi(api: string, members: string[]): string {
  return [`${api}: WithRequest & {`, ...members, "};"].join("\n");
}

/** An API that is not in `clients` lists only its group names. Those APIs share `budget` characters equally. */
function printMultiApiClient(
  apis: DescribedApi[],
  clients: Map<DescribedApi, ClientDeclaration>,
  budget: number,
): string {
  const budgetPerApi = (budget - `${MULTI_API_CLIENT_PREFIX}\n};`.length) / (apis.length - clients.size);
  const blocks = apis.map((described) => {
    const isWithinBudget = (line: string): boolean => `${printApi(described.api, [line])}\n`.length <= budgetPerApi;
    const members = clients.get(described)?.members ?? formatOmittedMethods(described, [], isWithinBudget);
    return printApi(described.api, members);
  });
  const code = [MULTI_API_CLIENT_PREFIX, ...blocks, "};"].join("\n");
  const outlines = [...clients.values()].map(({ outline }) => outline);
  return [code, ...printDeclarations(outlines, code)].join("\n");
}

interface DescriptionOptions {
  tools: ToolMode;
  hasDocs: boolean;
  recipes?: string[];
}

/** Some hosts silently truncate a description at this length. */
const HOST_TRUNCATION_LENGTH = 2048;
const MAX_DESCRIPTION_LENGTH = 16_000;
/** The description of a large API's `execute` has at most this many tokens, as `estimateMaxTokens` counts them. */
const MAX_SUMMARY_TOKENS = 565;
/** A longer API name is omitted from tool titles. */
const MAX_TITLE_NAME_LENGTH = 32;

interface DescriptionContext extends DescriptionOptions {
  /** Such as `Acme API`, or `billing and helpdesk APIs`. */
  name: string;
  apis: DescribedApi[];
  /** Undefined in a multi-API package. */
  singleApi?: DescribedApi;
}

function findFirstExample(apis: DescribedApi[], maxLength: number): ExampleProgram | undefined {
  const examples = apis.values().map(({ central, types }) => buildExample(central, types, maxLength));
  return examples.find(Boolean);
}

function buildExampleQuery({ summary, name }: Operation): string {
  const words = tokenizeWords(name).join(" ");
  return quoteLiteral(summarizeText(summary && summary.length <= 40 ? summary : words, 40).replace(/\.$/, ""));
}

function buildSearchDescription({ apis, singleApi, hasDocs, tools }: DescriptionContext, subject: string): string {
  const operation = findFirstExample(apis, HOST_TRUNCATION_LENGTH)?.operation ?? apis[0]?.central[0];
  return `// Look up ${subject} to call with ${tools === "split" ? "read or " : ""}execute. code is an async arrow function:
// async () => find(${buildExampleQuery(operation as Operation)})
${declareLookupGlobals(hasDocs, !singleApi)}
// Web globals as in execute`;
}

function buildExecuteDescription({ apis, singleApi, ...options }: DescriptionContext, purpose: string): string {
  const canWrite = apis.some(({ central }) => central.some(({ writes }) => writes));
  const recipes = options.recipes?.length ? [declareRecipesGlobal(options.recipes)] : [];
  const formatHeader = (example: string, ...globals: string[]): string =>
    `// ${purpose}. code is an async arrow function; chain calls, return only what you need:
// ${example}
${formatRunNotes(canWrite)}
${[...recipes, ...globals].join("\n")}
${WEB_GLOBALS}
`;
  const lookup = declareLookupGlobals(options.hasDocs, !singleApi);
  const buildHeader = (...globals: string[]): string => {
    const opening = singleApi ? `declare const api: {\n${REQUEST_METHOD}` : MULTI_API_CLIENT_PREFIX;
    const example = findFirstExample(apis, HOST_TRUNCATION_LENGTH - `${formatHeader("", ...globals)}${opening}`.length);
    return formatHeader(example?.code ?? "async () => describe()", ...globals);
  };
  const isOnlyTool = options.tools === "code";
  const fullHeader = buildHeader(CALL_GLOBALS, lookup);
  const shortHeader = buildHeader(SHORT_CALL_GLOBALS, isOnlyTool ? lookup : declareShortLookupGlobals(!singleApi));
  const characters = HOST_TRUNCATION_LENGTH - shortHeader.length;

  // In a multi-API package, APIs that are too large to embed need a budget for their group names.
  const reserved = singleApi ? 0 : Math.max(characters, 0);
  const clients = buildEmbeddedClients(apis, MAX_DESCRIPTION_LENGTH - fullHeader.length - reserved);
  if (!singleApi) return (clients.size > 0 ? fullHeader : shortHeader) + printMultiApiClient(apis, clients, characters);
  const client = clients.get(singleApi);
  if (client) return fullHeader + printClient(client);
  const tokens = isOnlyTool ? Infinity : MAX_SUMMARY_TOKENS - estimateMaxTokens(shortHeader);
  return shortHeader + buildClientSummary(singleApi, characters, tokens);
}

function filterReadOperations(context: DescriptionContext): DescriptionContext {
  const apis = context.apis.map((api) => ({ ...api, central: api.central.filter(({ writes }) => !writes) }));
  return { ...context, apis, singleApi: context.singleApi && apis[0] };
}

function buildTools(context: DescriptionContext): ToolDescription[] {
  const { name, singleApi, tools } = context;
  const shortName = singleApi ? "the API" : "the APIs";
  const subject = singleApi ? `${name} operations` : `operations of the ${name}`;
  const createTool = (toolName: ToolName, verb: string, description: string): ToolDescription => ({
    name: toolName,
    title: `${verb} ${name.length > MAX_TITLE_NAME_LENGTH ? shortName : name}`,
    description,
  });
  const createExecuteTool = (toolName: ToolName, verb: string, purpose: string): ToolDescription =>
    createTool(toolName, verb, buildExecuteDescription(context, purpose));
  if (tools === "code") return [createExecuteTool("code", "Use", `Look up and call ${subject}`)];
  const search = createTool("search", "Search", buildSearchDescription(context, subject));
  if (tools === "search-execute") return [search, createExecuteTool("execute", "Call", `Call the ${name}`)];
  const read = buildExecuteDescription(filterReadOperations(context), `Read from the ${name}; to write, use execute`);
  const execute = createExecuteTool("execute", "Call", `Write to and read from the ${name}; just to read, use read`);
  return [search, createTool("read", "Read from", read), execute];
}

const USAGE_BY_TOOL_MODE: Record<ToolMode, string> = {
  "search-execute": "Call them in JavaScript with the execute tool; search looks up any that it does not show.",
  code: "The code tool runs JavaScript that looks them up and calls them.",
  split:
    "Call them in JavaScript with the read tool, or with execute to write; search looks up any that those do not show.",
};

function formatIntroduction({ apis, singleApi }: DescriptionContext): string {
  if (singleApi) return `The ${singleApi.title} has ${formatCount(singleApi.central.length, "operation")}.`;
  const list = apis.map(
    ({ api, title, central }) => `api.${api} (${title}, ${formatCount(central.length, "operation")})`,
  );
  return `The APIs are ${list.join(", ")}. One program can use several and pass data between them.`;
}

export function buildToolDescriptions(apis: DescribedApi[], options: DescriptionOptions): ToolDescriptions {
  const singleApi = apis.find(({ api }) => api === UNNAMED_API);
  const name = singleApi?.title ?? `${new Intl.ListFormat("en-GB").format(apis.map(({ api }) => api))} APIs`;
  const context = { ...options, name, apis, singleApi };
  const sentences = [
    formatIntroduction(context),
    USAGE_BY_TOOL_MODE[options.tools],
    options.recipes?.length ? "Prefer one of the owner's recipes where it does the job; find shows them." : "",
    "This server adds the credentials.",
    options.hasDocs ? "find also searches the owner's docs on how the API is meant to be used." : "",
    escapeComment(summarizeText(context.singleApi?.description ?? "", 240)),
  ];
  return { instructions: sentences.filter(Boolean).join(" "), tools: buildTools(context) };
}
