import { win32 } from "node:path";
import { expect, test } from "vitest";
import { getInstallSpawnOptions } from "../../../generator/check/verify-package.ts";
import { parsePromptPath } from "../../../generator/cli/prompts.ts";
import { formatChangeDirectoryCommand, shortenPath } from "../../../generator/cli/summary.ts";
import { toSavedPath } from "../../../generator/config/locations.ts";
import { isOnKnownServer } from "../../../generator/load/linker.ts";
import { getNpxCommand, MCP_HOSTS } from "../../../templates/runtime/core/utils/mcp-hosts.ts";

const r = String.raw;

test.each([
  [r`C:\work\pkg`, r`c:\work\api.yaml`, "../api.yaml"],
  [r`C:\work\pkg`, r`C:\work\pkg\api.yaml`, "./api.yaml"],
  [r`C:\work\pkg`, r`D:\specs\api.yaml`, "D:/specs/api.yaml"],
  [r`C:\work\pkg`, r`\\files\team\api.yaml`, "//files/team/api.yaml"],
  [r`\\files\team\pkg`, r`\\files\team\api.yaml`, "../api.yaml"],
  [r`\\files\team\pkg`, r`\\files\other\api.yaml`, "//files/other/api.yaml"],
])("a package in %s resolves its saved path to %s", (directory, spec, saved) => {
  expect(toSavedPath(directory, spec, win32)).toBe(saved);
  expect(win32.resolve(directory, saved).toLowerCase()).toBe(spec.toLowerCase());
});

test("a spec on a share may refer to files on that server, and on no other", () => {
  const directories = [r`C:\work`, r`\\files\team\specs`];
  const urls = ["file://files/team/specs/pet.yaml", "file:///C:/work/pet.yaml", "file://elsewhere/team/pet.yaml"];
  expect(urls.map((url) => isOnKnownServer(new URL(url), directories, true))).toEqual([true, true, false]);
});

test.each([
  [r`C:\work\my pkg`, 'cd "my pkg"'],
  [r`D:\R&D\pkg`, r`pushd "D:\R&D\pkg"`],
  [r`\\files\team\pkg`, r`pushd \\files\team\pkg`],
])("the command to enter %s is %s", (directory, command) => {
  expect(formatChangeDirectoryCommand(shortenPath(directory, r`C:\work`, win32), "win32")).toBe(command);
});

test("a typed path keeps its backslashes", () => {
  expect(parsePromptPath(r`"C:\specs\ old\api.yaml"`, "win32")).toBe(r`C:\specs\ old\api.yaml`);
});

test("an install runs in cmd.exe, which needs a drive", () => {
  expect(getInstallSpawnOptions(["npm", "install"], r`C:\a b`, "win32")).toEqual({
    file: "npm install",
    args: [],
    shell: true,
  });
  expect(() => getInstallSpawnOptions(["npm", "install"], r`\\files\team`, "win32")).toThrow("no drive letter");
});

test("Claude Code gets a command that both shells parse identically, or else its JSON", () => {
  const createEntry = (bin) => ({ key: "pets", command: r`C:\Program Files\node.exe`, args: [bin], settings: [] });
  const createSnippet = (bin) => MCP_HOSTS["claude-code"].createSnippet(createEntry(bin), "win32").text;
  expect(createSnippet(r`C:\Ann's\bin.js`)).toBe(
    r`claude mcp add --transport stdio pets "--" "C:\Program Files\node.exe" "C:\Ann's\bin.js"`,
  );
  for (const bin of [r`C:\100%\bin.js`, r`C:\$work\bin.js`]) {
    expect(JSON.parse(createSnippet(bin)).mcpServers.pets.args).toEqual([bin]);
  }
});

test("a host starts npx through cmd", () => {
  expect(getNpxCommand("pets", "win32")).toEqual({ command: "cmd", args: ["/c", "npx", "-y", "pets"] });
});
