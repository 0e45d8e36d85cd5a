import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { glob } from "zx";
import { REPOSITORY_ROOT } from "./support/directories.ts";

const RUNTIME = "templates/runtime/";

/** The runtime's layers, each with the layers that it may import. */
const ALLOWED_IMPORTS = {
  core: [],
  addons: ["core"],
  redaction: ["core"],
  files: ["core"],
  http: ["core", "redaction"],
  auth: ["core", "redaction", "http"],
  gateway: ["core", "redaction", "files", "http", "auth"],
  "client/api": ["core"],
  client: ["core", "gateway", "client/api"],
  "sandbox/protocol": ["core"],
  "sandbox/isolate": ["core", "client/api", "sandbox/protocol"],
  "sandbox/worker": ["core", "sandbox/protocol"],
  "sandbox/pool": ["core", "http", "sandbox/protocol"],
  runs: ["core", "redaction", "http", "gateway", "sandbox/protocol", "sandbox/pool"],
  mcp: ["core", "files", "http", "auth", "gateway", "sandbox/protocol", "sandbox/pool", "runs"],
  cli: ["core", "http", "auth", "gateway", "sandbox/protocol", "sandbox/pool", "runs", "mcp"],
};

const sources = new Map(
  (await glob(["generator/**/*.ts", `${RUNTIME}**/*.ts`], { cwd: REPOSITORY_ROOT }))
    .sort()
    .map((file) => [file, readFileSync(posix.join(REPOSITORY_ROOT, file), "utf8")]),
);

/** Every import of one source file by another, types included. */
const imports = [...sources].flatMap(([from, text]) =>
  [...text.matchAll(/(?:from |import\()"(\.[^"]+\.ts)"/g)].map(([, path]) => ({
    from,
    to: posix.join(posix.dirname(from), path),
  })),
);

const formatImports = (edges) => edges.map(({ from, to }) => `${from} imports ${to}`);
const findLayer = (file) => Object.keys(ALLOWED_IMPORTS).find((layer) => file.startsWith(`${RUNTIME}${layer}/`));

/** Returns the imports that are part of a cycle. `getNodes` maps an import to its two graph nodes. */
function findCyclicImports(getNodes) {
  const successors = new Map();
  for (const [from, to] of imports.map(getNodes)) successors.getOrInsert(from, []).push(to);
  return imports.filter((edge) => {
    const [from, to] = getNodes(edge);
    const reachable = new Set([to]);
    for (const node of reachable) for (const successor of successors.get(node) ?? []) reachable.add(successor);
    return from !== to && reachable.has(from);
  });
}

/** Returns the two children of the deepest common directory. That directory's own files count as one child. */
function getSiblingDirectories({ from, to }) {
  const directories = [from, to].map((file) => posix.dirname(file).split("/"));
  let depth = 0;
  while (depth < directories[0].length && directories[0][depth] === directories[1][depth]) depth++;
  return directories.map((segments) => segments.slice(0, depth + 1).join("/"));
}

test("each runtime layer imports only the layers allowed to it", () => {
  const violations = imports.filter(({ from, to }) => {
    const layer = findLayer(from);
    return from.startsWith(RUNTIME) && ![layer, ...ALLOWED_IMPORTS[layer]].includes(findLayer(to));
  });
  expect(formatImports(violations)).toEqual([]);
});

test("the generator imports only core/ and http/ from the runtime", () => {
  const runtimeImports = imports.filter(({ from, to }) => !from.startsWith(RUNTIME) && to.startsWith(RUNTIME));
  expect(formatImports(runtimeImports.filter(({ to }) => !["core", "http"].includes(findLayer(to))))).toEqual([]);
});

test("files have no import cycle", () => {
  expect(formatImports(findCyclicImports(({ from, to }) => [from, to]))).toEqual([]);
});

test("directories have no import cycle", () => {
  expect(formatImports(findCyclicImports(getSiblingDirectories))).toEqual([]);
});

test("each exported name has one meaning", () => {
  const files = new Map();
  for (const [file, text] of sources) {
    // This file contains the text of api.d.ts, whose names belong to the generated package.
    if (file === "generator/emit/types.ts") continue;
    for (const [, name] of text.matchAll(/^export (?:async )?(?:function|const|class|interface|type) (\w+)/gm)) {
      files.set(name, new Set(files.get(name)).add(file));
    }
  }
  const repeated = [...files].filter(([, paths]) => paths.size > 1);
  expect(repeated.map(([name, paths]) => `${name}: ${[...paths].join(", ")}`)).toEqual([]);
});
