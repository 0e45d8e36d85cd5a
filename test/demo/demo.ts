// npm run demo [-- --spec <file or URL> [--query <words>]]
import { readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { createTempDirectory } from "../support/directories.ts";
import { generateTestPackage } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { startDrive } from "./drive-server.ts";
import { createHandbook } from "./handbook.ts";

const OUTLINE = `async () => {
  const { content } = await api.readFile({ name: "handbook.md" });
  const headings = content.split("\\n").filter((line) => /^#+ /.test(line));
  const file = await api.writeFile({ name: "outline.md", body: { content: headings.join("\\n") + "\\n" } });
  return { headings: headings.length, wrote: file.name };
}`;

const countTextTokens = (...texts) => countTokens(texts.join("\n"), { disallowedSpecial: new Set() });
const formatCount = (number) => number.toLocaleString("en-US").padStart(7);

/** Connects a real MCP client. `call` prints the request and the result, and returns their token count. */
async function connectDemoClient(packageDirectory, settings) {
  const server = await connectPackage(packageDirectory, settings);
  const { tools } = await server.client.listTools();
  console.log(`Tools: ${tools.map(({ name }) => name).join(", ")} (${countTextTokens(JSON.stringify(tools))} tokens)`);
  const call = async (tool, code) => {
    const { text, notes = "", isError } = await server.call(tool, code);
    console.log(`\n→ ${tool}\n${code}\n← ${text}${notes && `\n${notes}`}`);
    if (isError) throw new Error(`${tool} failed.`);
    return countTextTokens(code, text, notes);
  };
  return { call, close: server.close };
}

async function showDrive() {
  const files = createTempDirectory(tmpdir());
  await writeFile(join(files, "handbook.md"), createHandbook());
  const drive = await startDrive(files);
  const packageDirectory = await generateTestPackage("specs/drive.yaml");
  const settings = { BASE_URL: drive.url, TOKEN: drive.token };
  const { call, close } = await connectDemoClient(packageDirectory, settings);
  const searchTokens = await call("search", `async () => find("read and write a file")`);
  const executeTokens = await call("execute", OUTLINE);
  await Promise.all([close(), drive.close()]);

  const outline = await readFile(join(files, "outline.md"), "utf8");
  console.log(`\nThe API received: ${drive.requests.map(({ method, url }) => `${method} ${url}`).join(", ")}`);
  console.log(`outline.md begins:\n${outline.split("\n").slice(0, 4).join("\n")}\n\nTokens (o200k):`);
  console.log(`${formatCount(searchTokens + executeTokens)}  these two calls and their results`);
  console.log(
    `${formatCount(countTextTokens(createHandbook(), outline))}  reading the file and writing the outline through the model`,
  );
}

async function showSearch(spec, query) {
  const source = /^https?:/.test(spec) ? spec : resolve(process.env.INIT_CWD ?? ".", spec);
  const { call, close } = await connectDemoClient(await generateTestPackage(source), {});
  await call(
    "search",
    `async () => ({ title: spec.info.title, operations: Object.values(spec.paths).flatMap(Object.keys).length })`,
  );
  // Without `query`, search for the summary of the API's first operation.
  const words = query
    ? JSON.stringify(query)
    : "Object.values(spec.paths).flatMap(Object.values).map((op) => op.summary || op.name)[0]";
  await call("search", `async () => find(${words}, { limit: 5 })`);
  await call("search", `async () => describe(find(${words}, { limit: 1 }))`);
  await close();
}

const { spec, query } = parseArgs({ options: { spec: { type: "string" }, query: { type: "string" } } }).values;
try {
  await (spec ? showSearch(spec, query) : showDrive());
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
