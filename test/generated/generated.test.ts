import { expect, it } from "vitest";
import { readDirectoryFiles } from "../support/workspace.ts";
import { GENERATED, generateExampleFiles } from "./examples.ts";

it("generated/ matches the generator's current output", async () => {
  expect(readDirectoryFiles(GENERATED), "generated/ is stale: run `npm run regenerate`").toEqual(
    await generateExampleFiles(),
  );
});
