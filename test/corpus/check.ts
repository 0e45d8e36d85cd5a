// Generates every document of the corpus, compares its operations with SOURCES.tsv, and compiles its api.d.ts.
// It also checks the size of GitHub's package.
// Usage: npm run test:corpus -- <parent of corpus/>

import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { glob } from "zx";
import { generate, InputError } from "../../dist/generator/index.js";
import { getCorpusSpecPath } from "../bench/measure.ts";
import { createTempDirectory } from "../support/directories.ts";
import { packDirectory } from "../support/npm.ts";
import { getTypeErrors } from "../support/typecheck.ts";

/** SOURCES.tsv omits a path that is a `$ref` to another path. One document has one, in JSON and in YAML. */
const UNCOUNTED_OPERATIONS = { "readme-oas-examples/": 2 };

const MAX_PACKED_BYTES = 5_200_000;

/** Lists the root documents at `path`, excluding the fragments that a `$ref` points to. */
async function listDocuments(path) {
  if (statSync(path).isFile()) return [path];
  const files = await glob("**/*.{json,yaml,yml}", { cwd: path, absolute: true });
  return files.sort().filter((file) => /^\s*"?(openapi|swagger)"?: *["']?\d/m.test(readFileSync(file, "utf8")));
}

const tempDirectory = createTempDirectory();
const declarations = [];
const failures = [];

async function generateAndCount(spec, cwd) {
  const out = join(tempDirectory, String(declarations.length));
  try {
    const { operations } = await generate({ spec, cwd, out, name: "corpus-mcp" });
    declarations.push(join(out, "api.d.ts"));
    return operations;
  } catch (error) {
    if (!(error instanceof InputError && /has no operations/.test(error.message)))
      failures.push(`${spec}: ${error.stack}`);
    return 0;
  }
}

const [columnNames, ...rows] = readFileSync(getCorpusSpecPath("SOURCES.tsv"), "utf8")
  .trim()
  .split("\n")
  .map((line) => line.split("\t"));
for (const row of rows) {
  const file = row[columnNames.indexOf("file")];
  const expected = Number.parseInt(row[columnNames.indexOf("operations")], 10) + (UNCOUNTED_OPERATIONS[file] ?? 0);
  let operations = 0;
  for (const spec of await listDocuments(getCorpusSpecPath(file)))
    operations += await generateAndCount(spec, getCorpusSpecPath(""));
  console.log(`${file}: ${operations} operations`);
  if (operations !== expected) failures.push(`${file} should have ${expected} operations, and has ${operations}.`);
}

const github = await generate({ spec: getCorpusSpecPath("github.json"), out: join(tempDirectory, "github") });
const { size } = statSync(await packDirectory(github.out));
console.log(`GitHub's package packs to ${(size / 1e6).toFixed(2)} MB.`);
if (size > MAX_PACKED_BYTES) failures.push(`GitHub's package should pack to at most ${MAX_PACKED_BYTES} bytes.`);

const typeErrors = await getTypeErrors(...declarations);
if (typeErrors) failures.push(typeErrors.slice(0, 5_000));
console.log(failures.join("\n") || `${declarations.length} packages were generated, and each api.d.ts compiles.`);
process.exitCode = failures.length > 0 ? 1 : 0;
