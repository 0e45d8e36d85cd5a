// Generates each spec that sweep.ts sends, in a child process that it can kill.
import { readFileSync } from "node:fs";
import { generate, InputError } from "../../dist/generator/index.js";

globalThis.fetch = () => {
  console.error("A spec caused the generator to make a network request.");
  process.exit(1);
};

/** Counts independently of the generator. */
function countOperations(spec) {
  const document = JSON.parse(readFileSync(spec, "utf8"));
  const resolveRef = ({ $ref }) =>
    $ref
      ?.split("/")
      .slice(1)
      .reduce((node, key) => node?.[decodeURIComponent(key).replaceAll("~1", "/").replaceAll("~0", "~")], document);
  return Object.entries(document.paths ?? {})
    .filter(([path, item]) => item && !path.startsWith("x-"))
    .flatMap(([, item]) => Object.keys({ ...resolveRef(item), ...item }))
    .filter((key) => /^(get|put|post|delete|options|head|patch|trace)$/.test(key)).length;
}

process.on("message", async ({ spec, out }) => {
  const expected = countOperations(spec);
  try {
    const { operations, warnings } = await generate({ spec, out, cwd: out, name: "sweep-mcp" });
    process.send({ expected, operations, warnings: warnings.map(({ kind }) => kind) });
  } catch (error) {
    process.send(
      error instanceof InputError ? { expected, inputError: error.message } : { expected, crash: error.stack },
    );
  }
});
