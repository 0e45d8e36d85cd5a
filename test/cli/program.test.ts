import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { getPackageBin, prefixSettings } from "../support/generate.ts";
import { useNotesFixture } from "../support/notes-api.ts";

const notes = useNotesFixture();

describe("from a shell", () => {
  const execute = async (argument, settings = {}) => {
    const env = prefixSettings(notes.createSettings(settings));
    const child = spawn(process.execPath, [getPackageBin(notes.directory), "execute", argument], {
      cwd: notes.directory,
      env,
    });
    const [stdout, stderr, [exitCode]] = await Promise.all([
      buffer(child.stdout),
      text(child.stderr),
      once(child, "close"),
    ]);
    return { stdout, stderr, exitCode };
  };

  test.each([[[0, 255, 10, 13]], [[0xff, 0xd8, 0xff, 1]]])(
    "a binary result is written unchanged: %j",
    async (bytes) => {
      notes.api.files.set("archive", Buffer.from(bytes));
      const run = await execute(`api.files.download({ name: "archive" })`);
      expect([...run.stdout]).toEqual(bytes);
      expect(run.stderr).toBe("");
      expect(run.exitCode).toBe(0);
    },
  );

  test("a file is run, and a missing one is named", async () => {
    writeFileSync(
      join(notes.directory, "my job.ts"),
      "\uFEFFexport default async (): Promise<number> =>\r\n (await api.notes.list()).length\r\n",
    );
    expect(String((await execute("my job.ts")).stdout)).toBe("2\n");
    expect(await execute("jobs/overdue.js")).toMatchObject({
      exitCode: 2,
      stderr: "There is no file jobs/overdue.js.\n",
    });
  });

  test("a file in UTF-16 is run, and one in Latin-1 is rejected", async () => {
    writeFileSync(join(notes.directory, "wide.js"), '\uFEFF"café"', "utf16le");
    writeFileSync(join(notes.directory, "latin.js"), '"café"', "latin1");
    expect(String((await execute("wide.js")).stdout)).toBe("café\n");
    expect(await execute("latin.js")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("not UTF-8") });
  });

  test("a program that waits is stopped at the time limit, since no later call could resume it", async () => {
    const { exitCode, stderr } = await execute(`api.notes.delete({ id: "stuck" })`, { TIMEOUT_MS: 800 });
    expect(exitCode).toBe(1);
    expect(stderr).toMatch(/stopped.*TIMEOUT_MS.*unknown.*DELETE/s);
  });
});
