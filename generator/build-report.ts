import type { ApiManifest } from "../templates/runtime/core/catalog/format.ts";
import { getRecipePath } from "../templates/runtime/core/catalog/package-files.ts";
import { qualifyName, UNNAMED_API } from "../templates/runtime/core/catalog/qualified-names.ts";
import { estimateTokens } from "../templates/runtime/core/utils/tokens.ts";
import { hasStrippedSecrets } from "./config/locations.ts";
import type { Config } from "./config/options.ts";
import type { ServerContent } from "./emit/content.ts";
import { findIgnoredRecipeFiles } from "./emit/recipes/read.ts";
import { describeSettings } from "./emit/settings.ts";
import type { GenerationJob } from "./job.ts";
import type { Model } from "./model/model.ts";
import { findExposedOperations } from "./release/compare-packages.ts";
import type { Release } from "./release/release.ts";
import type { ApiReport, Report } from "./report.ts";
import { tagWithApiName } from "./shared/per-api.ts";
import type { ExistingPackage } from "./write/existing-package.ts";
import type { FileWritePlan } from "./write/plan.ts";

type ModelledApi = GenerationJob["apis"][number] & { model: Model };

interface StageResults {
  job: GenerationJob;
  saved: Config;
  apis: ModelledApi[];
  content: ServerContent;
  release: Release;
  plan: FileWritePlan;
}

function isReadmeRunningNpx({ existing, config }: GenerationJob, plan: FileWritePlan): boolean {
  const isReplaced = plan.steps.some(({ path }) => path === "README.md");
  const { directory, edits } = existing;
  if (edits.published || isReplaced || directory.findPathConflict("README.md")) return false;
  const lines = directory.readText("README.md")?.split("\n") ?? [];
  return lines.some((line) => line.includes(`npx -y ${config.name}`) || line.includes(`"-y", "${config.name}"`));
}

function findIgnoredHooksFile({ directory }: ExistingPackage): string | undefined {
  const entries = directory.listEntries();
  if (entries.includes("hooks.js")) return undefined;
  return entries.find((entry) => /^hooks?\.[cm]?[jt]s(\.txt)?$/i.test(entry));
}

function buildApiReport(api: ModelledApi, content: ServerContent, existing: ExistingPackage): ApiReport {
  const { name, formerName, model, config, saved, dropped } = api;
  const manifest = content.apis.get(name) as ApiManifest;
  return {
    title: manifest.title,
    operations: model.operations.length,
    writing: model.operations.filter(({ operation }) => operation.writes).length,
    excluded: model.excluded.length,
    writingGets: model.writingGets,
    proposedReads: model.proposedReads,
    acceptedReads: model.acceptedReads ?? [],
    dropped,
    exposed: findExposedOperations(existing, formerName, model),
    proposedLogin: model.proposedLogin,
    settings: describeSettings(manifest).starter.map(({ name }) => name),
    urlWithheld: hasStrippedSecrets(config.spec ?? "", saved.spec ?? ""),
  };
}

function sumBy<Item>(items: Item[], getValue: (item: Item) => number): number {
  return items.reduce((total, item) => total + getValue(item), 0);
}

function mergeApiReports(title: string, apis: Map<string, ApiReport>): ApiReport & Pick<Report, "apis"> {
  const reports = [...apis.values()];
  const listQualifiedNames = (list: "writingGets" | "proposedReads" | "acceptedReads" | "exposed"): string[] =>
    [...apis].flatMap(([api, report]) => report[list].map((name) => qualifyName(api, name)));
  return {
    title,
    operations: sumBy(reports, ({ operations }) => operations),
    writing: sumBy(reports, ({ writing }) => writing),
    excluded: sumBy(reports, ({ excluded }) => excluded),
    writingGets: listQualifiedNames("writingGets"),
    proposedReads: listQualifiedNames("proposedReads"),
    acceptedReads: listQualifiedNames("acceptedReads"),
    exposed: listQualifiedNames("exposed"),
    settings: reports.flatMap(({ settings }) => settings),
    urlWithheld: reports.some(({ urlWithheld }) => urlWithheld),
    apis: Object.fromEntries(apis),
  };
}

export function buildReport({ job, apis, saved, content, release, plan }: StageResults): Report {
  const { manifest } = content;
  const { instructions, tools } = manifest.presentation;
  const descriptions = [instructions, ...tools.map(({ description }) => description)].join("\n");
  const apiReports = new Map(apis.map((api) => [api.name, buildApiReport(api, content, job.existing)]));
  const { changelog: _changelog, unreleased: _unreleased, ...versionReport } = release;
  return {
    name: manifest.packageName,
    ...(apiReports.get(UNNAMED_API) ?? mergeApiReports(manifest.title, apiReports)),
    out: job.existing.directory.root,
    ...versionReport,
    tools: tools.map(({ name }) => name),
    recipes: [...content.recipes].map(([name, { errors }]) => ({ name, path: getRecipePath(name), errors })),
    ignoredRecipes: findIgnoredRecipeFiles(job.existing.directory.root),
    ignoredHooks: findIgnoredHooksFile(job.existing),
    tokens: {
      descriptions: estimateTokens(descriptions),
      spec: sumBy(apis, ({ spec }) => estimateTokens(spec.text)),
    },
    config: saved,
    readmeRunsNpx: isReadmeRunningNpx(job, plan),
    upToDate: plan.steps.length === 0,
    files: {
      written: plan.steps.filter(({ text }) => text !== undefined).map(({ path }) => path),
      removed: plan.steps.filter(({ text }) => text === undefined).map(({ path }) => path),
      kept: plan.retained,
      backups: [...job.existing.backups],
    },
    installed: false,
    warnings: apis.flatMap(({ name, warnings }) => tagWithApiName(name, warnings)),
  };
}
