import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { $ } from "zx";
import { installCondaPackages } from "../support/conda.ts";
import { REPOSITORY_ROOT } from "../support/directories.ts";

test("this repository's workflows pass actionlint, with shellcheck", async () => {
  const binDirectory = await installCondaPackages("actionlint", "shellcheck");
  const directory = join(REPOSITORY_ROOT, ".github/workflows");
  const workflows = readdirSync(directory).map((file) => join(directory, file));
  expect(workflows).not.toEqual([]);
  const lint = await $({
    nothrow: true,
  })`${binDirectory}/actionlint -shellcheck ${binDirectory}/shellcheck ${workflows}`;
  expect(lint.stdall).toBe("");
  expect(lint.exitCode).toBe(0);
});
