import { join } from "node:path";
import { generate } from "../../dist/generator/index.js";
import { createTempDirectory, REPOSITORY_ROOT } from "../support/directories.ts";
import { readDirectoryFiles } from "../support/workspace.ts";

export const GENERATED = join(REPOSITORY_ROOT, "generated");

const EXAMPLES = {
  "drive-mcp": { spec: "specs/drive.yaml" },
  "library-mcp": { spec: "specs/library.yaml", tools: "split", workflow: true },
};

/** Files that are identical in every package, or are used only for regeneration. */
const SPEC_INDEPENDENT_FILE = /^(runtime\/|codemode\.|\.gitignore$)/;

/** Returns the expected contents of generated/, by path. */
export async function generateExampleFiles() {
  const files = {};
  for (const [name, options] of Object.entries(EXAMPLES)) {
    const { out } = await generate({ ...options, name, cwd: REPOSITORY_ROOT, out: createTempDirectory() });
    for (const [path, text] of Object.entries(readDirectoryFiles(out))) {
      if (!SPEC_INDEPENDENT_FILE.test(path)) files[`${name}/${path}`] = text;
    }
  }
  return files;
}
