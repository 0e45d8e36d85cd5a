import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { createTempDirectory } from "../support/directories.ts";
import { createTestClient, getRejection, sendMockResponse } from "../support/test-client.ts";

/** The API rotates both tokens on each refresh. While `disk.isFull`, writes in the login's directory fail. */
async function createClient(onRefresh = () => {}) {
  const directory = createTempDirectory();
  const file = join(directory, "login.json");
  const disk = { isFull: false };
  const { writeFileSync } = fs;
  fs.writeFileSync = (path, ...rest) => {
    if (disk.isFull && String(path).startsWith(directory)) throw Object.assign(new Error(), { code: "ENOSPC" });
    writeFileSync(path, ...rest);
  };
  syncBuiltinESMExports();
  onTestFinished(() => {
    fs.writeFileSync = writeFileSync;
    syncBuiltinESMExports();
  });

  const issuer = { receivedTokens: [], accessToken: "none" };
  const respond = ({ url, headers, body }, response) => {
    if (url !== "/token") {
      return headers.authorization === `Bearer ${issuer.accessToken}` ? [1] : sendMockResponse(response, 401);
    }
    const count = issuer.receivedTokens.push(new URLSearchParams(String(body)).get("refresh_token"));
    issuer.accessToken = `access-token-${count}`;
    onRefresh(disk);
    return { access_token: issuer.accessToken, refresh_token: `refresh-token-${count}` };
  };
  const flows = { authorizationCode: { authorizationUrl: "/authorize", tokenUrl: "/token", scopes: {} } };
  const spec = { components: { securitySchemes: { user: { type: "oauth2", flows } } } };
  const settings = { LOGIN_FILE: file };
  const { api, client, url } = await createTestClient({ "read GET /me": {} }, { spec, respond, settings });
  const login = {
    accessToken: "access-token-0",
    refreshToken: "refresh-token-0",
    clientId: "cli",
    tokenUrl: `${url}/token`,
  };
  const { logins } = client.credentials;
  await logins.saveLogin(url, login);
  const readSavedToken = () => JSON.parse(fs.readFileSync(file, "utf8")).logins[url].refreshToken;
  return { api, client, disk, issuer, readSavedToken, file, url, login };
}

const fillDisk = (disk) => {
  disk.isFull = true;
};

it("does not spend a refresh token while the disk is full", async () => {
  const { api, disk, issuer } = await createClient();
  disk.isFull = true;
  expect((await getRejection(api.read())).message).toContain("cannot be written (ENOSPC)");
  disk.isFull = false;
  await api.read();
  expect(issuer.receivedTokens).toEqual(["refresh-token-0"]);
});

it("uses rotated tokens that could not be written for the next refresh", async () => {
  const { api, disk, issuer } = await createClient(fillDisk);
  for (let index = 0; index < 2; index++) {
    issuer.accessToken = "expired";
    await api.read();
    disk.isFull = false;
  }
  expect(issuer.receivedTokens).toEqual(["refresh-token-0", "refresh-token-1"]);
});

it("saves rotated tokens once the disk has room", async () => {
  const { api, disk, readSavedToken } = await createClient(fillDisk);
  await api.read();
  disk.isFull = false;
  await vi.waitFor(() => expect(readSavedToken()).toBe("refresh-token-1"), 10_000);
});

it("saves rotated tokens when it closes", async () => {
  const { api, client, disk, readSavedToken } = await createClient(fillDisk);
  await api.read();
  disk.isFull = false;
  await client.close();
  expect(readSavedToken()).toBe("refresh-token-1");
});

it("does not overwrite a newer login with unsaved tokens", async () => {
  const { api, client, disk, readSavedToken, file, url, login } = await createClient(fillDisk);
  await api.read();
  disk.isFull = false;
  const newer = { ...login, accessToken: "newer-access", refreshToken: "newer-refresh" };
  fs.writeFileSync(file, JSON.stringify({ format: 1, logins: { [url]: newer } }));
  await client.close();
  expect(readSavedToken()).toBe("newer-refresh");
});
