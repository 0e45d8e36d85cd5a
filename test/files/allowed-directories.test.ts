import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, renameSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createDirectoryWithFiles } from "../support/directories.ts";
import { createFileTestClient, listEntriesRecursively, TOKEN } from "../support/files.ts";
import { createProgramContext } from "../support/gateway.ts";
import { sendMockResponse } from "../support/test-client.ts";

test("files are written, listed and read", async () => {
  const { files, directory, session } = await createFileTestClient({ ".env": "x" });
  expect(await files.write("out/a.txt", "héllo")).toEqual({ path: "out/a.txt", size: 6 });
  await files.write(join(directory, "b.bin"), new Uint8Array([1, 2]));
  expect(await files.list()).toEqual([
    { path: "b.bin", size: 2 },
    { path: "out/", size: 0 },
  ]);
  expect(await files.list("out/")).toEqual([{ path: "out/a.txt", size: 6 }]);
  expect(await files.readText("out/a.txt")).toBe("héllo");
  expect(session.writes[0]).toMatchObject({
    operation: "files.write",
    method: "FILE",
    path: "out/a.txt",
    outcome: "done",
  });
});

test("a second directory is accessed by its absolute path, and a missing one is a setting error", async () => {
  const [first, second] = [createDirectoryWithFiles({}), createDirectoryWithFiles({ "a.txt": "second" })];
  const { files } = await createFileTestClient({}, { settings: { FILES: first + delimiter + second } });
  const [{ path }] = await files.list(second);
  expect(await files.readText(path)).toBe("second");
  await expect(createFileTestClient({}, { settings: { FILES: join(first, "no") } })).rejects.toThrow(
    /FILES: .* is not a directory/,
  );
});

test("without FILES every use names the setting, and an API's own files.list is untouched", async () => {
  const { api, files } = await createFileTestClient(
    {},
    { settings: { FILES: "" }, operations: { "files.list GET /files": {} } },
  );
  await expect(files.list()).rejects.toThrow("TEST_MCP_FILES");
  await expect(api.store({ body: files.open("a") })).rejects.toThrow("TEST_MCP_FILES");
  await expect(api.fetch({}, { saveTo: "a" })).rejects.toThrow("TEST_MCP_FILES");
  expect(await api.files.list()).toEqual({});
});

test("text reads the same with a byte order mark or in UTF-16, and other encodings are rejected", async () => {
  const utf16 = Buffer.from("\uFEFFé,1", "utf16le");
  const stored = { a: "\uFEFFé,1", b: utf16, c: Buffer.from(utf16).swap16(), d: Buffer.from("é,1", "latin1"), e: "" };
  const { files } = await createFileTestClient(stored);
  for (const name of ["a", "b", "c"]) expect(await files.readText(name)).toBe("é,1");
  await expect(files.readText("d")).rejects.toThrow("not text in UTF-8");
  expect(await files.readText("e")).toBe("");
});

test("no path or link resolves outside the directories or to a hidden name", async () => {
  const outside = createDirectoryWithFiles({ "secret.txt": "outside" });
  const { api, files, directory, requests } = await createFileTestClient({
    ".git/config": "hidden",
    "plain.txt": "plain",
  });
  symlinkSync(outside, join(directory, "escape"));
  symlinkSync(join(outside, "secret.txt"), join(directory, "link.txt"));
  symlinkSync(join(outside, "new.txt"), join(directory, "dangling.txt"));
  symlinkSync(".git/config", join(directory, "config"));
  symlinkSync("plain.txt", join(directory, "alias.txt"));
  execFileSync("mkfifo", [join(directory, "pipe")]);
  const paths = [
    "../x",
    "a/../../x",
    `${directory}-sibling/x`,
    join(outside, "secret.txt"),
    "escape/secret.txt",
    "escape/a/b",
  ];
  for (const path of [...paths, "link.txt", "dangling.txt", "config", ".git/config", "a/.b", "a\0b", "pipe", "", "."]) {
    const errorPattern = /outside|hidden|not a file|may not have/;
    await expect(files.readText(path), path).rejects.toThrow(errorPattern);
    await expect(files.write(path, "x", { overwrite: true }), path).rejects.toThrow(errorPattern);
    await expect(api.store({ body: files.open(path) }), path).rejects.toThrow(errorPattern);
    await expect(api.fetch({}, { saveTo: path, overwrite: true }), path).rejects.toThrow(errorPattern);
  }
  await expect(files.list("escape")).rejects.toThrow("outside");
  expect((await files.list()).map(({ path }) => path)).toEqual(["alias.txt", "plain.txt"]);
  expect(await files.readText("alias.txt")).toBe("plain");
  expect(requests).toEqual([]);
  expect(listEntriesRecursively(outside)).toEqual(["secret.txt"]);
  expect(readFileSync(join(outside, "secret.txt"), "utf8")).toBe("outside");
});

test("a directory that is replaced by a link during a download is not followed", async () => {
  const outside = createDirectoryWithFiles({});
  const handleRequest = (_request, response) => {
    renameSync(join(directory, "sub"), join(directory, "moved"));
    symlinkSync(outside, join(directory, "sub"));
    sendMockResponse(response, 200, {}, "data");
  };
  const { api, directory } = await createFileTestClient({ "sub/old": "" }, { respond: handleRequest });
  await expect(api.fetch({}, { saveTo: "sub/new" })).rejects.toThrow("a link where a directory should be");
  expect(listEntriesRecursively(outside)).toEqual([]);
});

test.runIf(process.platform === "linux")(
  "a process that repeatedly swaps a directory for a link cannot redirect reads or writes",
  async () => {
    const outside = createDirectoryWithFiles({ "a.txt": "outside" });
    const { files, directory } = await createFileTestClient({ "real/a.txt": "inside" });
    symlinkSync(outside, join(directory, "link"));
    const swap = `console.log(); for (;;) for (const name of ["real", "link"]) try {
    fs.renameSync(name, "sub"); fs.renameSync("sub", name);
  } catch { fs.rmSync("sub", { recursive: true, force: true }); }`;
    const swapper = spawn(process.execPath, ["-e", swap], { cwd: directory });
    onTestFinished(() => swapper.kill() && once(swapper, "exit"));
    await once(swapper.stdout, "data");
    for (let iteration = 0; iteration < 400; iteration++) {
      expect(await files.readText("sub/a.txt").catch(() => "refused")).not.toBe("outside");
      await files.write(`sub/${iteration}`, "x").catch(() => {});
    }
    expect(listEntriesRecursively(outside)).toEqual(["a.txt"]);
  },
);

test.runIf(process.platform === "linux")("reads and writes leak no file descriptor", async () => {
  const { files } = await createFileTestClient({ "a.txt": "a" });
  await files.write("a.txt", "b", { overwrite: true });
  const descriptorCount = readdirSync("/proc/self/fd").length;
  for (let index = 0; index < 50; index++) {
    await files.write("a.txt", await files.readText("a.txt"), { overwrite: true });
  }
  // The margin allows for descriptors that the test runner opens.
  expect(readdirSync("/proc/self/fd").length).toBeLessThan(descriptorCount + 25);
});

test("a file is replaced only with overwrite, even one that appears during the download", async () => {
  const handleRequest = (_request, response) => {
    writeFileSync(join(directory, "late.txt"), "theirs");
    sendMockResponse(response, 200, {}, "ours");
  };
  const { api, files, directory } = await createFileTestClient({}, { respond: handleRequest });
  writeFileSync(join(directory, "a.txt"), "old", { mode: 0o600 });
  await expect(files.write("a.txt", "new")).rejects.toThrow("overwrite: true");
  await expect(api.fetch({}, { saveTo: "a.txt" })).rejects.toThrow(/was not sent.*exists already/);
  await expect(api.fetch({}, { saveTo: "late.txt" })).rejects.toThrow("exists already");
  expect([await files.readText("a.txt"), await files.readText("late.txt")]).toEqual(["old", "theirs"]);
  await files.write("a.txt", "new", { overwrite: true });
  expect(await files.readText("a.txt")).toBe("new");
  expect(statSync(join(directory, "a.txt")).mode & 0o777).toBe(0o600);
  expect(listEntriesRecursively(directory)).toEqual(["a.txt", "late.txt"]);
});

test("secrets are redacted in what is read, and a file that contains one is not uploaded", async () => {
  const escaped = JSON.stringify({ token: TOKEN }).replace("tok-", "\\u0074ok-");
  const stored = { a: `key=${TOKEN}`, b: escaped, c: Buffer.from(TOKEN, "utf16le") };
  const { api, files, requests } = await createFileTestClient(stored);
  expect(await files.readText("a")).toBe("key=__REDACTED_SECRET__");
  expect(JSON.parse(await files.readText("b")).token).toBe("__REDACTED_SECRET__");
  await expect(files.readText("c")).rejects.toThrow("contains a secret");
  await expect(files.write("a", await files.readText("a"), { overwrite: true })).rejects.toThrow("real secret");
  await expect(api.store({ body: files.open("a") })).rejects.toThrow("contains a secret");
  expect(requests).toEqual([]);
});

test("the server's login file and audit log are inaccessible to programs", async () => {
  const directory = createDirectoryWithFiles({ "a.txt": "a" });
  const settings = {
    FILES: directory,
    LOGIN_FILE: join(directory, "login.json"),
    AUDIT_LOG: join(directory, "audit.log"),
  };
  const { files } = await createFileTestClient({}, { settings });
  for (const path of ["login.json", "login.json.lock", "audit.log", "node_modules/a/index.js"]) {
    await expect(files.write(path, "{}", { overwrite: true })).rejects.toThrow("server's own");
  }
  expect(await files.list()).toEqual([{ path: "a.txt", size: 1 }]);
});

test("each caller has a separate directory", async () => {
  const { client, directory } = await createFileTestClient({ "operator.txt": "x" });
  const [ann, similarCaller] = ["oauth:ann/x", "oauth:ann-x"].map(
    (caller) => createProgramContext(client, { caller }).files,
  );
  await ann.write("a.txt", "ann's");
  expect(await ann.readText(join(directory, "a.txt"))).toBe("ann's");
  expect(await similarCaller.list()).toEqual([]);
  const annsFile = listEntriesRecursively(directory).find((name) => name.endsWith("a.txt"));
  for (const path of ["a.txt", annsFile, `../${annsFile}`, join(directory, annsFile), "../operator.txt"]) {
    await expect(similarCaller.readText(path)).rejects.toThrow(/does not exist|outside/);
  }
});

test("a tool that only reads writes no file, but a read-only server saves a download", async () => {
  const { api, client, directory } = await createFileTestClient({ a: "a" }, { settings: { READ_ONLY: "1" } });
  const reader = createProgramContext(client, { readOnlyReason: "This tool only reads." });
  await expect(reader.files.write("b", "b")).rejects.toThrow("only reads");
  await expect(reader.api.report({}, { saveTo: "b" })).rejects.toThrow("only reads");
  expect(await reader.files.readText("a")).toBe("a");
  await api.report({}, { saveTo: "c" });
  expect(listEntriesRecursively(directory)).toEqual(["a", "c"]);
});

test("a dry run lists its files and their uploads, and makes none", async () => {
  const planned = [];
  const interceptCall = (call) => (call.write && planned.push(call) ? { body: "", format: "none" } : undefined);
  const { api, files, directory, session, requests } = await createFileTestClient(
    {},
    { session: { interceptor: { isDryRun: true, interceptCall } } },
  );
  mkdirSync(join(directory, "out"));
  expect(await files.write("out/a", "abc")).toEqual({ path: "out/a", size: 3 });
  const { path } = await api.fetch({}, { saveTo: "b" });
  await api.attach({ body: { file: files.open(path) } });
  await expect(files.readText("b")).rejects.toThrow("dry run");
  expect(planned[0].content.body).toStrictEqual({ file: { file: "b" } });
  const listed = { method: "FILE", outcome: "unsent", reason: "dry run" };
  expect(session.writes.slice(0, 2)).toMatchObject([listed, listed]);
  expect([listEntriesRecursively(directory), requests]).toEqual([["out"], []]);
});
