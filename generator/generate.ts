import { buildReport } from "./build-report.ts";
import { verifyPackage } from "./check/verify-package.ts";
import { applyAcceptedReads } from "./config/config.ts";
import type { GenerateOptions } from "./config/options.ts";
import { emitContent } from "./emit/content.ts";
import { emitPackage } from "./emit/package.ts";
import { buildSavedConfig, loadJob } from "./job.ts";
import { buildModel } from "./model/build.ts";
import { decideRelease } from "./release/release.ts";
import type { Report } from "./report.ts";
import { runForEachApi } from "./shared/per-api.ts";
import type { WarningHandler } from "./shared/types.ts";
import { commitPlan, writeAddons } from "./write/commit.ts";
import { createLock } from "./write/lock.ts";
import { planWrite } from "./write/plan.ts";

/** Generates or regenerates one package. Bad input rejects with an `InputError` before anything is written. */
export async function generate(options: GenerateOptions = {}): Promise<Report> {
  const { onStage, check, bump } = options;

  onStage?.("load");
  const job = await loadJob(options);
  const { config, existing } = job;
  const { directory } = existing;

  onStage?.("model");
  const apis = await runForEachApi(job.apis, (api) => {
    const addWarning: WarningHandler = (warning) => api.warnings.push(warning);
    const model = buildModel(api.spec, { ...api.config, names: api.publishedNames }, addWarning);
    return { ...api, model, saved: applyAcceptedReads(api.saved, model.acceptedReads) };
  });
  const saved = buildSavedConfig(config, apis);

  onStage?.("emit");
  const content = await emitContent(apis, config, job.cwd, directory.root);
  const release = decideRelease(content, saved, existing, bump);
  const files = emitPackage(content, saved, release, existing.edits);
  const plan = planWrite(existing, files, createLock(apis, release.unreleased));
  const report = buildReport({ job, apis, saved, content, release, plan });
  if (check) return report;

  onStage?.("write");
  report.files.backups.push(...commitPlan(directory, plan));
  writeAddons(directory);
  if (!options.install) return report;

  onStage?.("install");
  await verifyPackage(directory.root, content);
  return { ...report, installed: true };
}
