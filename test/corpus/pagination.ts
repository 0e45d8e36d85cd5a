// Counts the list operations of real specs for which a pagination scheme is recognised.
// Usage: node test/corpus/pagination.ts <parent of corpus/> [--list]
import { resolve } from "node:path";
import { getSchemaProperties, getSchemaTypes } from "../../templates/runtime/core/catalog/schema.ts";
import { buildTestCatalog } from "../support/gateway.ts";

const SPECS = [
  "github.json",
  "stripe.yaml",
  "slack.json",
  "asana.yaml",
  "box.json",
  "jira.json",
  "twilio.json",
  "cloudflare-2024-08.json",
  "kubernetes.json",
];
const GOAL = 0.9;
/** The pagination parameters of those nine APIs, taken from their specs and not from the rules under test. */
const PAGINATION_PARAMETER =
  /^(page|pageNo|page_?token|next_?page_?token|cursor|offset|start_?at|starting_after|after|marker|continue|continuation_?token|stream_position)$/i;

const [corpusParent, listFlag] = process.argv.slice(2);
if (!corpusParent) throw new Error("Missing argument: the directory that contains corpus/.");

/** An undocumented response may also be a list. */
function mayContainList(schema, lookup, depth = 2) {
  if (getSchemaTypes(schema, lookup).has("array")) return true;
  const properties = [...getSchemaProperties(schema, lookup).values()];
  if (depth === 2 && properties.length <= 1) return true;
  return depth > 0 && properties.some((property) => mayContainList(property, lookup, depth - 1));
}

const rows = {};
for (const spec of SPECS) {
  const { catalog } = await buildTestCatalog(resolve(corpusParent, "corpus/specs", spec));
  const listOperations = catalog
    .getOperations()
    .values()
    .filter(({ method, parameters, results }) => {
      const hasPageParameter = parameters.some(
        (parameter) => parameter.in === "query" && PAGINATION_PARAMETER.test(parameter.name),
      );
      return method === "GET" && hasPageParameter && mayContainList(results[0]?.schema, catalog.schema);
    });
  const styles = {};
  for (const { name, pagination } of listOperations) {
    styles[pagination?.style ?? "none"] = (styles[pagination?.style ?? "none"] ?? 0) + 1;
    if (listFlag) console.log(spec, name, JSON.stringify(pagination));
  }
  const recognised = listOperations.length - (styles.none ?? 0);
  rows[spec] = {
    lists: listOperations.length,
    recognised,
    share: (recognised / listOperations.length).toFixed(3),
    ...styles,
  };
  if (recognised < GOAL * listOperations.length) process.exitCode = 1;
}
console.table(rows);
