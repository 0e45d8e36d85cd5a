// biome-ignore-all lint/suspicious/noTemplateCurlyInString: These are lines of a dotenv file.
import { mkdirSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { loadSettings } from "../../../templates/runtime/core/settings/load.ts";
import { resolveSettingFiles } from "../../../templates/runtime/core/settings/setting-files.ts";
import { Settings } from "../../../templates/runtime/core/settings/settings.ts";
import { parseUserPaths } from "../../../templates/runtime/core/settings/user-paths.ts";
import { ProtectedPaths } from "../../../templates/runtime/files/protected-paths.ts";
import { readPemFile } from "../../../templates/runtime/http/agents.ts";
import { createTempDirectory } from "../../support/directories.ts";

afterEach(() => vi.unstubAllEnvs());

function readTokenFromEnvFile(text) {
  const A_ENV_FILE = join(createTempDirectory(), "env");
  writeFileSync(A_ENV_FILE, text);
  return resolveSettingFiles("A_", { A_ENV_FILE, OUTER: "out$er${X}", BOTH: "env" }).A_TOKEN;
}

describe("a value in ENV_FILE", () => {
  test.each([
    ["A_TOKEN=${OUTER}", "out$er${X}"],
    ['KEY=k\r\nA_TOKEN="a ${KEY}-${KEY}"', "a k-k"],
    ["A_TOKEN=${LATER}\nLATER=${BOTH}\nBOTH=file", "env"],
    ["A_TOKEN=${NONE:-plain}", "plain"],
    ["# A_TOKEN='${BOTH}'\nA_TOKEN='x'\nA_TOKEN=${BOTH}", "env"],
    ["OTHER=${NONE}\nA_TOKEN=a", "a"],
  ])("has its references expanded: %j", (text, token) => {
    expect(readTokenFromEnvFile(text)).toBe(token);
  });

  test.each(["pa$$word", "$2b$10$Nq.x", "a$b", "end$", "$ecret", "$Ecret9", "x$constructor"])(
    "keeps the $ of %s",
    (secret) => {
      expect(readTokenFromEnvFile(`A_TOKEN=${secret}`)).toBe(secret);
    },
  );

  test.each(["${OUTER}", "$OUTER", "a${b", "a\\$b"])("keeps %s in single quotes", (secret) => {
    expect(readTokenFromEnvFile(`export A_TOKEN = '${secret}'`)).toBe(secret);
  });

  test.each([
    ["A_TOKEN=${NONE}", "is not set"],
    ["A_TOKEN=${B}\nB=${A_TOKEN}", "is not set"],
    ["A_TOKEN=${OUTER:?needed}", "cannot be read"],
    ["A_TOKEN=x-$OUTER", "single quotes"],
    ["A_TOKEN=$UNSET_KEY", "single quotes"],
    ["A_TOKEN=$(vault read key)", "single quotes"],
    ['A_TOKEN="pa\\$s"', "single quotes"],
    ["KEY=ab#cd\nA_TOKEN=${KEY}", "KEY has a #"],
  ])("is rejected if it is ambiguous: %j", (text, message) => {
    expect(() => readTokenFromEnvFile(text)).toThrow(message);
  });
});

test("a command in ENV_FILE is left for its shell to expand", () => {
  const A_ENV_FILE = join(createTempDirectory(), "env");
  writeFileSync(A_ENV_FILE, "A_TOKEN_COMMAND=cat $HOME/${KEY}");
  expect(resolveSettingFiles("A_", { A_ENV_FILE, HOME: "/h" }).A_TOKEN_COMMAND).toBe("cat $HOME/${KEY}");
});

test("a reference that a host left unexpanded is rejected, and a command or a hook keeps its own", async () => {
  vi.stubEnv("A_TOKEN_COMMAND", "echo ${KEY}");
  vi.stubEnv("A_TEMPLATE", "${KEY}");
  await loadSettings("A_");
  vi.stubEnv("A_TOKEN", "${env:KEY}");
  await expect(loadSettings("A_")).rejects.toThrow("A_TOKEN contains a ${…} that the host");
});

describe("a path in a setting", () => {
  test.each(['"~/my keys/a"', " '~/my keys/a' ", "~/my keys/a"])("may be written as %s", (userPath) => {
    const home = createTempDirectory();
    vi.stubEnv("HOME", home);
    vi.stubEnv("USERPROFILE", home);
    mkdirSync(join(home, "my keys"));
    const file = join(home, "my keys/a");
    writeFileSync(file, "-----BEGIN X");
    const settings = new Settings("A_", { A_CA_FILE: userPath });
    expect(resolveSettingFiles("A_", { A_TOKEN_FILE: userPath }).A_TOKEN).toBe("-----BEGIN X");
    expect(readPemFile(settings, "CA_FILE")).toBe("-----BEGIN X");
    expect(new ProtectedPaths(settings, []).isProtected(file, home)).toBe(true);
  });

  test.each([`"/a b${delimiter}/c"`, `"/a b"${delimiter}"/c"`])("may be one of the list %s", (userPath) => {
    expect(parseUserPaths(userPath)).toEqual(["/a b", "/c"]);
  });

  test.each([
    ["none.txt", "does not exist. A relative path starts from"],
    ["$HOME/key", "No shell expands its variable"],
    ["%USERPROFILE%\\key", "No shell expands its variable"],
    [".", "names a directory"],
  ])("that is %s gets the cause of its failure", (A_TOKEN_FILE, message) => {
    expect(() => resolveSettingFiles("A_", { A_TOKEN_FILE })).toThrow(message);
  });
});
