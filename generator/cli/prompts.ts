import { randomUUID } from "node:crypto";
import { globSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { cancel, confirm, intro, isCancel, log, outro, password, text } from "@clack/prompts";
import { parseUserPath } from "../../templates/runtime/core/settings/user-paths.ts";
import { getPackageNameError } from "../config/names.ts";
import type { GenerateOptions } from "../config/options.ts";
import { type ApiJob, loadJob } from "../job.ts";
import { buildModel } from "../model/build.ts";
import type { Model } from "../model/model.ts";
import { InputError } from "../shared/errors.ts";
import { resolveRealPath } from "../shared/file-paths.ts";
import { formatCount, stripControlCharacters, toSingleLine } from "../shared/format-text.ts";
import { readExistingPackage } from "../write/existing-package.ts";

const DEFAULT_SPEC_FILES = "{openapi,swagger}.{json,yaml,yml}";

type WizardAnswers = { options: GenerateOptions; confirm?: string };

interface SpecPreview {
  options: GenerateOptions;
  model: Model;
  defaultName: string;
}

class PromptCancelledError extends Error {}

async function awaitAnswer<Value>(question: Promise<Value>): Promise<Exclude<Value, symbol>> {
  const answer = await question;
  if (isCancel(answer)) throw new PromptCancelledError();
  return answer as Exclude<Value, symbol>;
}

function askYesOrNo(message: string, initialValue: boolean): Promise<boolean> {
  return awaitAnswer(confirm({ message, initialValue }));
}

/** Repeats `ask` until it stops throwing input errors. The prompts' own validators are synchronous. */
async function retryUntilValid<Value>(ask: () => Promise<Value>): Promise<Value> {
  while (true) {
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof InputError) && !(error as NodeJS.ErrnoException).syscall) throw error;
      log.error(stripControlCharacters((error as Error).message));
    }
  }
}

/** Applies shell unquoting and `~` expansion to a path that was typed or dragged into the terminal. */
export function parsePromptPath(answer = "", platform: string = process.platform): string {
  return parseUserPath(platform === "win32" ? answer : answer.replaceAll("\\ ", " "));
}

async function previewSpec(options: GenerateOptions): Promise<SpecPreview> {
  // The output directory is not known yet, so a nonexistent one is used.
  const { apis, config } = await loadJob({ ...options, out: join(tmpdir(), randomUUID()), check: true });
  const { spec } = apis[0] as ApiJob;
  return { options, model: buildModel(spec, {}, () => {}), defaultName: config.name };
}

async function askSpec(): Promise<SpecPreview> {
  const question = text({
    message: "Where is the API, or its OpenAPI document? (--spec)",
    placeholder: "a file, or a URL such as http://localhost:8000",
    initialValue: globSync(DEFAULT_SPEC_FILES).sort()[0],
    validate: (answer) => (["", "-"].includes(parsePromptPath(answer)) ? "Enter a path or a URL." : undefined),
  });
  const spec = parsePromptPath(await awaitAnswer(question));
  try {
    return await previewSpec({ spec });
  } catch (error) {
    if (!(error instanceof InputError) || !/credentials.* with --spec-header/.test(error.message)) throw error;
    log.warn(stripControlCharacters(error.message));
    const message = 'Which header, as "Name: value"? Enter for none. It is not saved.';
    const header = await awaitAnswer(password({ message }));
    if (!header) throw error;
    return previewSpec({ spec, specHeaders: [header] });
  }
}

async function askName(defaultName: string): Promise<string | undefined> {
  const question = text({
    message: "What is the package's npm name? (--name)",
    placeholder: `Enter for ${defaultName}`,
    validate: (name) => (name?.trim() ? getPackageNameError(name.trim()) : undefined),
  });
  return (await awaitAnswer(question))?.trim() || undefined;
}

async function askOutputDirectory(name: string): Promise<string> {
  const question = text({
    message: "Which directory should it be written to? (--out)",
    placeholder: `Enter for ${name}`,
  });
  const out = parsePromptPath(await awaitAnswer(question)) || name;
  await readExistingPackage(resolveRealPath(resolve(out)), { check: true });
  return out;
}

/** The list is never truncated: the maintainer must be able to review every read/write classification. */
async function confirmProposedReads({ proposedReads }: Model): Promise<string[]> {
  if (proposedReads.length === 0) return [];
  log.info(`These POSTs look like reads: ${stripControlCharacters(proposedReads.join(", "))}.`);
  const accepted = await askYesOrNo("Count them as reads? Answer yes only if none changes anything. (--reads)", false);
  return accepted ? proposedReads : [];
}

async function runWizard(): Promise<WizardAnswers> {
  const { options, model, defaultName } = await retryUntilValid(askSpec);
  log.success(`${toSingleLine(model.about.info.title, 100)} has ${formatCount(model.operations.length, "operation")}.`);
  options.name = await askName(defaultName);
  options.out = await retryUntilValid(() => askOutputDirectory(options.name ?? defaultName));

  const login = model.proposedLogin;
  const loginQuestion = `Should the server sign in by itself with ${login}, from a user name and password? (--login)`;
  if (login && (await askYesOrNo(loginQuestion, true))) options.login = login;
  const reads = await confirmProposedReads(model);
  if (reads.length > 0) options.reads = reads;
  const operations = model.operations.map(({ operation }) => operation).filter(({ name }) => name !== options.login);
  const writeOperations = operations.filter(({ name, writes }) => writes && !reads.includes(name));
  // Excluding every operation would be an error.
  const canBeReadOnly = writeOperations.length > 0 && writeOperations.length < operations.length;
  if (canBeReadOnly && (await askYesOrNo("Exclude the operations that write? (--read-only)", false))) {
    options.readOnly = true;
  }

  const canDelete = !options.readOnly && writeOperations.some(({ method }) => method === "DELETE");
  const confirmQuestion = "Ask a person before a program deletes anything? (CONFIRM=deletes)";
  const confirmsDeletes = canDelete && (await askYesOrNo(confirmQuestion, true));
  const workflowQuestion = "Add a GitHub Actions workflow that regenerates and publishes? (--workflow)";
  if (await askYesOrNo(workflowQuestion, false)) options.workflow = true;
  options.install = await askYesOrNo("Test it now? (--install)", true);
  return { options, confirm: confirmsDeletes ? "deletes" : undefined };
}

/** Prompts for the options of a new package. Returns `undefined` if the user cancels. */
export async function askOptions(): Promise<WizardAnswers | undefined> {
  intro("create-codemode-mcp");
  try {
    const answers = await runWizard();
    outro("Generating");
    return answers;
  } catch (error) {
    if (!(error instanceof PromptCancelledError)) throw error;
    cancel("Nothing was written.");
    return undefined;
  }
}
