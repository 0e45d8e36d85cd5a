import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";

const packageJsonPath = createRequire(import.meta.url).resolve("create-codemode-mcp/package.json");

/** The generator's root directory, whether this module runs from source or from dist/. */
export const GENERATOR_ROOT: string = dirname(packageJsonPath);

export const GENERATOR_PACKAGE: { version: string; engines: { node: string } } = JSON.parse(
  readFileSync(packageJsonPath, "utf8"),
);
