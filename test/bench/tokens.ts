// The cost, in o200k tokens, of listing the tools and of looking up an operation.
// Usage: npm run build && node test/bench/tokens.ts <parent of corpus/>
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { describeNames } from "../../templates/runtime/core/types/describe/describe.ts";
import { buildTestCatalog } from "../support/gateway.ts";
import { generateTestPackage } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { getCorpusSpecPath } from "./measure.ts";

const GITHUB = "github.json";
const TOOL_LIST_SPECS = { GitHub: GITHUB, Cloudflare: "cloudflare-2024-08.json", Graph: "msgraph.json" };
const MULTI_FILE_SPECS = ["digitalocean/DigitalOcean-public.v2.yaml"];

const countTextTokens = (text) => countTokens(text, { disallowedSpecial: new Set() });
const getMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Measures each query's `find`, and `describe` of its expected operation, even if `find` did not rank that first. */
async function measureLookups(server) {
  const queries = readFileSync(getCorpusSpecPath("../queries/queries.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const costs = [];
  const finds = [];
  for (const { query, any, all } of queries.filter(({ spec }) => spec === GITHUB)) {
    const findResult = await server.search(`async () => find(${JSON.stringify(query)})`);
    const describeResult = await server.search(`async () => describe(${JSON.stringify((any ?? all)[0])})`);
    if (findResult.isError || !describeResult.text.includes("declare const api"))
      throw new Error(`${query}: ${describeResult.text}`);
    finds.push(countTextTokens(findResult.text));
    costs.push(countTextTokens(findResult.text) + countTextTokens(describeResult.text));
  }
  return { costs, finds };
}

async function findLargestDescription(specsDirectory) {
  const files = [...readdirSync(specsDirectory).filter((file) => /\.(json|yaml)$/.test(file)), ...MULTI_FILE_SPECS];
  let largest = { tokens: 0 };
  let count = 0;
  for (const file of files) {
    const { catalog } = await buildTestCatalog(join(specsDirectory, file));
    for (const name of catalog.getRoutes().keys()) {
      const tokens = countTextTokens(describeNames(catalog, [name]));
      if (tokens > largest.tokens) largest = { tokens, location: `${name} in ${file}` };
      count++;
    }
  }
  return { ...largest, count };
}

/** Returns rows of `[metric, measured, goal]`. */
export async function measureTokenRows() {
  const rows = [];
  for (const [api, file] of Object.entries(TOOL_LIST_SPECS)) {
    const server = await connectPackage(await generateTestPackage(getCorpusSpecPath(file)));
    try {
      const toolListTokens = countTextTokens(JSON.stringify(await server.client.listTools()));
      rows.push([`tools/list for ${api}, tokens`, toolListTokens, 850]);
      if (file !== GITHUB) continue;
      const { costs, finds } = await measureLookups(server);
      rows.push([`find on ${api}, largest of ${finds.length} queries`, Math.max(...finds), 500]);
      rows.push([
        `tools/list, find and describe on ${api}, median of ${costs.length} queries`,
        toolListTokens + getMedian(costs),
        1500,
      ]);
    } finally {
      await server.close();
    }
  }
  const { tokens, location, count } = await findLargestDescription(getCorpusSpecPath("."));
  rows.push([`describe, largest of ${count} operations (${location})`, tokens, 2000]);
  return rows.map((row) => row.map(String));
}

if (process.argv[1] === import.meta.filename) {
  console.table((await measureTokenRows()).map(([measure, measured, goal]) => ({ measure, measured, goal })));
}
