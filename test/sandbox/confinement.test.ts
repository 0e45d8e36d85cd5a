import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, test } from "vitest";
import { REPOSITORY_ROOT } from "../support/directories.ts";
import { connectPackage } from "../support/mcp.ts";
import { useNotesFixture } from "../support/notes-api.ts";
import { createIsolatedDirectory } from "../support/npm.ts";
import { listChildProcesses } from "../support/processes.ts";

const notes = useNotesFixture();
const runFile = promisify(execFile);

/** Expressions that need a permission. `url` is the mock API's, on loopback. */
const OPERATIONS = {
  "read the package's data": `fs.readFileSync("data/manifest.json")`,
  "read the package's .env": `fs.readFileSync(".env")`,
  "write a file": `fs.writeFileSync("output.txt", "")`,
  "spawn a process": `child_process.execFileSync(process.execPath, ["--version"])`,
  "fetch a URL": "fetch(url)",
  "open a TCP connection": `events.once(net.connect(url.port, url.hostname), "connect")`,
  "listen on a TCP port": `events.once(net.createServer().listen(0, url.hostname), "listening")`,
  "bind a UDP socket": `events.once(dgram.createSocket("udp4").bind(0, url.hostname), "listening")`,
};

/** Evaluates `expression` in a Node process with `flags`. Returns "allowed", or the error's code. */
async function evaluateWithFlags(flags, expression) {
  const script = `const url = new URL(${JSON.stringify(notes.api.url)});
    const printOutcome = (outcome) => process.stdout.write(outcome, () => process.exit());
    process.on("uncaughtException", (error) => printOutcome((error.cause ?? error).code));
    Promise.try(() => ${expression}).then(() => printOutcome("allowed"))`;
  return (await runFile(process.execPath, [...flags, "--eval", script], { cwd: notes.directory })).stdout;
}

describe("the Node flags of a running sandbox process", () => {
  let sandboxFlags;
  beforeAll(async () => {
    const server = await notes.start();
    await server.evaluate("1");
    const { stdout } = await runFile("ps", ["-ww", "-o", "args=", "-p", listChildProcesses(server.pid)[0]]);
    sandboxFlags = stdout
      .slice(process.execPath.length, stdout.indexOf(" --eval "))
      .split(/ (?=--)/)
      .slice(1);
    writeFileSync(join(notes.directory, ".env"), "");
  });

  test.each(Object.entries(OPERATIONS))("deny permission to %s", async (_, expression) => {
    expect(await evaluateWithFlags([], expression)).toBe("allowed");
    notes.api.requests.length = 0;
    expect(await evaluateWithFlags(sandboxFlags, expression)).toBe("ERR_ACCESS_DENIED");
    expect(notes.listRequestLines()).toEqual([]);
  });
});

test.each(["directory", "packages"])(
  "it starts in a path with special characters and symlinked %s",
  async (linkMode) => {
    const directory = join(createIsolatedDirectory(), "my, café [1]");
    const [source, target] = [REPOSITORY_ROOT, directory].map((root) => join(root, "node_modules"));
    cpSync(notes.directory, directory, { recursive: true });
    if (linkMode === "directory") symlinkSync(source, target);
    else {
      mkdirSync(target);
      for (const name of readdirSync(source)) symlinkSync(join(source, name), join(target, name));
    }
    const server = await connectPackage(directory, notes.createSettings());
    expect(await server.evaluate("async (): Promise<number> => (await api.notes.list()).length")).toBe(2);
    await server.close();
  },
);
