import { writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LoginStore } from "../../templates/runtime/auth/login-store.ts";
import { applySettingOverrides, exportHookVariables } from "../../templates/runtime/client/setting-overrides.ts";
import { decodeRecipe } from "../../templates/runtime/core/catalog/decode-file.ts";
import { Settings } from "../../templates/runtime/core/settings/settings.ts";
import { createTempDirectory } from "../support/directories.ts";

test("a client takes a setting by its prefixed name too", () => {
  expect(applySettingOverrides("A_", {}, { A_READ_ONLY: "1" })).toEqual({ A_READ_ONLY: "1" });
});

test.each(["A_TOKEN", "A_TOKEN_FILE", "A_TOKEN_COMMAND"])("a client's own token replaces %s", (name) => {
  expect(applySettingOverrides("A_", { [name]: "other" }, { TOKEN: "own" })).toEqual({ A_TOKEN: "own" });
});

test("a client for another base URL, whose token is missing, does not get the environment's", () => {
  const A_ENV_FILE = join(createTempDirectory(), "env");
  writeFileSync(A_ENV_FILE, "A_X_TOKEN=live\nA_Y_TOKEN=live");
  const overrides = { X_BASE_URL: "http://127.0.0.1:1", X_TOKEN: undefined, Y_TOKEN: undefined, READ_ONLY: undefined };
  const env = applySettingOverrides("A_", { A_ENV_FILE, A_READ_ONLY: "1" }, overrides, ["x", "y"]);
  expect(env).toEqual({ A_ENV_FILE, A_READ_ONLY: "1", A_X_BASE_URL: overrides.X_BASE_URL, A_Y_TOKEN: "live" });
});

test("a client's hooks find their own variables of ENV_FILE in the environment", () => {
  const env = { A_ENV_FILE: join(createTempDirectory(), "env") };
  writeFileSync(env.A_ENV_FILE, "A_TOKEN=live\nA_SIGNING_KEY=key");
  exportHookVariables("A_", env);
  expect(env).toEqual({ A_ENV_FILE: env.A_ENV_FILE, A_SIGNING_KEY: "key" });
});

test("a login file that starts with ~ is in the home directory", () => {
  const logins = new LoginStore("a", new Settings("A_", { A_LOGIN_FILE: "~/login.json" }));
  expect(logins.file).toBe(`${homedir()}/login.json`);
});

test("a recipe is read as UTF-8 or UTF-16, and never in another encoding", () => {
  expect(decodeRecipe(Buffer.from("\ufeffcafé\r\n", "utf16le").swap16())).toBe("café\n");
  expect(decodeRecipe(Buffer.from("café\n", "latin1"))).toBeUndefined();
});
