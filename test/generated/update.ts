// Rewrites generated/, so that a change to the generator shows in review as a change to its output.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { GENERATED, generateExampleFiles } from "./examples.ts";

const files = await generateExampleFiles();
rmSync(GENERATED, { recursive: true, force: true });
for (const [path, text] of Object.entries(files)) {
  mkdirSync(dirname(join(GENERATED, path)), { recursive: true });
  writeFileSync(join(GENERATED, path), text);
}
console.log(`Wrote ${Object.keys(files).length} files to generated/.`);
