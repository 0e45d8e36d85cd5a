import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { generate } from "../../dist/generator/index.js";
import { createTempDirectory } from "./directories.ts";
import { createTestSpec, runGenerator } from "./generate.ts";

export function createNamedOperation(operationId, schema = { type: "string" }, rest = {}) {
  return { operationId, responses: { 200: { description: "", content: { "application/json": { schema } } } }, ...rest };
}

/** A small API with `listPets` and `addPet`, and any more paths. */
export function createPetSpec(paths = {}, rest = {}) {
  return createTestSpec(
    { "/pets": { get: createNamedOperation("listPets"), post: createNamedOperation("addPet") }, ...paths },
    rest,
  );
}

/** Returns the text of every file except the binary addons, keyed by relative path. */
export function readDirectoryFiles(directory) {
  const files = readdirSync(directory, { recursive: true, withFileTypes: true }).filter(
    (entry) => entry.isFile() && !entry.name.endsWith(".node"),
  );
  const paths = files.map((entry) => join(entry.parentPath, entry.name)).sort();
  return Object.fromEntries(paths.map((path) => [relative(directory, path), readFileSync(path, "utf8")]));
}

/** Creates a directory with `spec.json`, in which a package is generated at `pkg/`. Paths are relative to it. */
export function createWorkspace(spec = createPetSpec(), parent = undefined) {
  const root = createTempDirectory(parent);
  const resolvePath = (file) => join(root, file);
  const read = (file) => readFileSync(resolvePath(file), "utf8");
  const readJson = (file) => JSON.parse(read(file));
  const write = (file, content) => {
    mkdirSync(dirname(resolvePath(file)), { recursive: true });
    writeFileSync(resolvePath(file), typeof content === "string" ? content : `${JSON.stringify(content, null, 2)}\n`);
  };
  write("spec.json", spec);
  return {
    root,
    resolvePath,
    read,
    readJson,
    write,
    edit(file, change) {
      const value = readJson(file);
      change(value);
      write(file, value);
    },
    readPackageFiles: () => readDirectoryFiles(resolvePath("pkg")),
    generate: (options = {}) => generate({ cwd: root, spec: "spec.json", out: "pkg", ...options }),
    regenerate: (options = {}) => generate({ cwd: resolvePath("pkg"), ...options }),
    /** Runs the generator's command in `directory`. */
    run: (args, directory = ".", options = {}) => runGenerator(args, { cwd: resolvePath(directory), ...options }),
  };
}
