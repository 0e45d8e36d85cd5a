import { type CatalogView, splitOperationName } from "../../catalog/catalog.ts";
import { formatRoute, type Operation } from "../../catalog/operation.ts";
import { groupByApi } from "../../catalog/qualified-names.ts";
import { formatTruncatedList } from "../../utils/text.ts";
import { estimateMaxTokens } from "../../utils/tokens.ts";
import { addMethod, buildMethodDoc, getTypeBuilder, printDeclarations, printMethods } from "../client.ts";
import { summarizeDoc } from "../docs.ts";
import { buildCallType } from "../method-types.ts";
import { TypeOutline } from "../outline.ts";
import { COMPACT_LAYOUT, formatDocLine, printType } from "../print.ts";
import { escapeComment, quoteLiteral, summarizeText } from "../text.ts";
import type { TypeDoc, TypeField, TypeNode } from "../type-node.ts";
import { formatOffsetPath } from "../type-paths.ts";
import { type DescribeTarget, explainUnknownTarget, parseTargetNames, resolveTargets } from "./targets.ts";

// Sizes are in estimated tokens, and a token counts for at most four characters.
/** With the closing lines, this stays within a result of 24,000 characters. */
const MAX_DESCRIPTION_TOKENS = 5600;
/** The budget for method names and comments, before any type is expanded. */
const MAX_METHOD_LIST_TOKENS = MAX_DESCRIPTION_TOKENS * 0.75;
const MAX_OMITTED_LIST_TOKENS = 500;
const MAX_UNKNOWN_NAME_COUNT = 10;
/** Each operation or type adds this budget. Optional detail is added only up to `target`. */
const OPERATION_BUDGET = { max: 1800, target: 480, result: 260 };
/** A group is described in order to select a method, so its results and documentation have a fixed budget. */
const GROUP_BUDGET = { max: 1200, target: 1200, result: 1200 };
/** Nested result types, which programs rarely read, are expanded only up to this fraction of `target`. */
const NESTED_RESULT_BUDGET_RATIO = 0.85;

function measureTokens(text: string): number {
  return Math.max(estimateMaxTokens(text), text.length / 4);
}

/** Builds the documentation of an operation that was requested individually. */
function buildOperationDoc(operation: Operation): TypeDoc {
  const { name, description = "", pagination, deprecated } = operation;
  const itemsSuffix = pagination?.items?.length ? ` of .${pagination.items.join(".")}` : "";
  const condition = pagination?.items ? itemsSuffix : " only if each page has one list";
  const paginationNote = `Paginates: paginate gives all items${condition}`;
  const { text: summary, notes } = buildMethodDoc(operation, paginationNote);
  const options = { length: 160, informativeOnly: true };
  const details = summarizeDoc({ text: description, notes: [] }, `${name} ${summary}`, options)?.text;
  const text = details?.startsWith(summary.replace(/\W+$/, "")) ? "" : summary;
  const route = operation.summary && summarizeText(formatRoute(operation), 300);
  return { text, notes: [details ?? "", route, ...notes], deprecated };
}

/** Accumulates the targets of one `describe` call. */
class DescriptionBuilder {
  readonly #catalog: CatalogView;
  readonly #outline: TypeOutline;
  readonly #methods = new Map<string, TypeField>();
  readonly #anonymousTypes: { comment: string; type: TypeNode }[] = [];
  readonly #comments: string[] = [];
  readonly #budget = { max: 0, target: 0, result: 0 };
  /** The signatures of a group may use all of `MAX_DESCRIPTION_TOKENS`. */
  #hasGroup = false;
  #unknownCount = 0;

  constructor(catalog: CatalogView) {
    this.#catalog = catalog;
    this.#outline = new TypeOutline(getTypeBuilder(catalog), measureTokens);
  }

  get isFull(): boolean {
    return this.#outline.size > MAX_METHOD_LIST_TOKENS || this.#unknownCount >= MAX_UNKNOWN_NAME_COUNT;
  }

  /** Returns false if `target` does not fit. */
  addTarget(target: DescribeTarget): boolean {
    const { size } = this.#outline;
    if (target.kind === "unknown") {
      this.#unknownCount++;
      this.addComment(explainUnknownTarget(this.#catalog, target.name));
    } else if (target.kind === "text") {
      if (size > 0 && size + measureTokens(target.text) > MAX_METHOD_LIST_TOKENS) return false;
      this.addComment(target.text);
    } else if (target.kind === "group") {
      const groups = target.groups?.size && formatGroupList(target.groups, MAX_METHOD_LIST_TOKENS - size);
      if (groups) this.addComment(`// The groups of api.${target.name}, ${groups}`);
      if (target.operations.length > 0) this.#addGroup(target.name, target.operations);
    } else {
      this.#addBudget(OPERATION_BUDGET);
      if (target.kind === "operation") this.#addMethod(target.operation, buildOperationDoc(target.operation));
      else this.#addType(target);
    }
    return true;
  }

  addComment(text: string): void {
    this.#comments.push(text);
    this.#outline.countText(text);
    this.#addBudget({ max: measureTokens(text), target: measureTokens(text), result: 0 });
  }

  #addBudget(budget: typeof OPERATION_BUDGET): void {
    for (const key of ["max", "target", "result"] as const) this.#budget[key] += budget[key];
  }

  #addMethod(operation: Operation, doc: TypeDoc): void {
    if (this.#methods.has(operation.name)) return;
    const call = buildCallType(operation, getTypeBuilder(this.#catalog));
    this.#methods.set(operation.name, addMethod(this.#outline, operation, call, doc));
  }

  #addGroup(name: string, operations: string[]): void {
    this.#hasGroup = true;
    this.#addBudget(GROUP_BUDGET);
    for (const [index, operationName] of operations.entries()) {
      if (this.isFull) {
        const names = formatListWithinBudget(operations.slice(index).map((name) => splitOperationName(name).method));
        this.addComment(`// Left out; describe(${quoteLiteral(formatOffsetPath(name, index))}) gives them: ${names}`);
        return;
      }
      const operation = this.#catalog.getOperations().get(operationName) as Operation;
      this.#addMethod(operation, buildMethodDoc(operation));
    }
  }

  #addType({ name, part, isNamed }: DescribeTarget & { kind: "type" }): void {
    const { views, lookup } = getTypeBuilder(this.#catalog);
    const input = lookup(name) ? views.getTypeName(name, "request") : name;
    const notes = [...(part.doc?.notes ?? []), ...(input === name ? [] : [`A request takes ${input}`])];
    const text = summarizeText(part.doc?.text ?? "", isNamed ? 300 : 2000);
    const doc = `// ${formatDocLine({ ...part.doc, text: text ? `${name}: ${text}` : name, notes })}`;
    const type = this.#outline.addType(part.type, { path: name, side: "type", depth: 0, context: name });
    this.#outline.countText(`${doc}\ntype $10 = ;\n`);
    this.#budget.max += measureTokens(text);
    if (!isNamed) this.#anonymousTypes.push({ comment: doc, type });
    else if (text || notes.length > 0) this.#comments.push(doc);
  }

  /** Spends the budget in order of priority, starting with what a correct call requires. */
  #expandOutline(): void {
    const outline = this.#outline;
    const limit = Math.min(this.#budget.max, MAX_DESCRIPTION_TOKENS);
    const target = Math.min(this.#budget.target, limit);
    const getLimit = (fraction: number): number => outline.size + (limit - outline.size) * fraction;
    const briefDocs = { length: 100, informativeOnly: true };
    const groupLimit = this.#hasGroup ? MAX_DESCRIPTION_TOKENS : undefined;
    outline.expandTypes({ side: "type", depth: 0, limit, allowPartial: true });
    outline.expandTypes({ side: "call", depth: 0, limit: groupLimit ?? limit });
    outline.expandTypes({ side: "args", depth: 0, limit: groupLimit ?? getLimit(0.9), allowPartial: !this.#hasGroup });
    const resultLimit = outline.size + this.#budget.result;
    outline.expandTypes({ side: "result", depth: 0, limit: Math.min(getLimit(0.7), resultLimit) });
    const unusedResultBudget = resultLimit - outline.size;
    outline.expandTypes({ side: "args", depth: Infinity, limit: getLimit(0.5) });
    outline.documentFields({ side: "args", depth: 0, limit: getLimit(0.7) }, briefDocs);
    outline.documentFields({ side: "type", depth: 0, limit }, briefDocs);
    outline.expandTypes({ side: "args", depth: Infinity, limit: getLimit(0.8) });
    outline.documentFields({ side: "args", depth: Infinity, limit }, briefDocs);
    outline.documentUnits(limit);
    outline.documentFields({ side: "args", depth: Infinity, limit: target }, { length: 300 });
    outline.expandTypes({ side: "type", depth: Infinity, limit: Math.min(target * 2, limit) });
    outline.documentFields({ side: "type", depth: Infinity, limit: Math.min(target * 2, limit) }, { length: 300 });
    const nestedResultLimit = Math.min(target * NESTED_RESULT_BUDGET_RATIO, outline.size + unusedResultBudget);
    outline.expandTypes({ side: "result", depth: 1, limit: nestedResultLimit });
    outline.documentUnits(limit);
    outline.documentFields({ side: "result", depth: 0, limit: target }, { length: 100 });
  }

  print(): string {
    this.#expandOutline();
    const fields = [...this.#methods.values()];
    const printMembers = (methods: TypeField[]): string => printMethods(methods, COMPACT_LAYOUT).join("\n");
    const members = this.#catalog.apiViews
      ? [...groupByApi(fields)].map(([api, methods]) => `${api}: {\n${printMembers(methods)}\n};`).join("\n")
      : printMembers(fields);
    const code = this.#anonymousTypes.map(
      ({ comment, type }, index) => `${comment}\ntype $${index + 1} = ${printType(type)};`,
    );
    if (members) code.unshift(`declare const api: {\n${members}\n};`);
    return [...this.#comments, ...code, ...printDeclarations([this.#outline], code.join())].join("\n");
  }
}

/** Lists as many `items` as fit in `limit` tokens, and counts the rest. */
function formatListWithinBudget(items: string[], limit = MAX_OMITTED_LIST_TOKENS): string {
  let size = 0;
  const overflowIndex = items.findIndex((item) => {
    size += measureTokens(`${item}, `);
    return size > limit;
  });
  return formatTruncatedList(items, overflowIndex < 0 ? items.length : overflowIndex);
}

function formatGroupList(groups: Iterable<[string, string[]]>, limit: number): string {
  const sizes = [...groups].map(([name, methods]) => `${name} ${methods.length}`);
  return `with how many methods each has. describe(group) lists those.\n// ${formatListWithinBudget(sizes, limit)}`;
}

function describeGroups(catalog: CatalogView): string {
  const groups = [...catalog.getGroups()].filter(([name]) => name);
  if (groups.length === 0) return describeNames(catalog, [""]);
  return `// The groups of api, ${formatGroupList(groups, MAX_DESCRIPTION_TOKENS)}`;
}

function describeApis(apis: NonNullable<CatalogView["apiViews"]>): string {
  const lines = [...apis].map(([api, apiCatalog]) => {
    const title = escapeComment(summarizeText(apiCatalog.getInfo().info.title, 60));
    return `// ${api}: ${title}, ${apiCatalog.getRoutes().keys().length} methods`;
  });
  return ["// The APIs in api and spec. describe(name) lists what one has.", ...lines].join("\n");
}

/** Implements `describe`. Targets that do not fit are listed by name, so that another call can request them. */
export function describeNames(catalog: CatalogView, args: unknown[]): string {
  if (args.length === 0) return catalog.apiViews ? describeApis(catalog.apiViews) : describeGroups(catalog);
  const names = parseTargetNames(args);
  if (names.length === 0) return "// Nothing to describe: the list is empty.";
  const builder = new DescriptionBuilder(catalog);
  const omitted = names.filter(
    (name) => builder.isFull || !resolveTargets(catalog, name).every((target) => builder.addTarget(target)),
  );
  const omittedList = formatListWithinBudget(omitted.map(quoteLiteral));
  if (omitted.length > 0) builder.addComment(`// Left out; describe them in another call: ${omittedList}`);
  return builder.print();
}
