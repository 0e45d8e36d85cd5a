import { spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { retry } from "zx";
import { installCondaPackages } from "./conda.ts";
import { createTempDirectory } from "./directories.ts";
import { findFreePort } from "./mock-api.ts";

const NOBODY = 65534;

/** Disables every feature that could open an outbound connection. */
function formatConfiguration(directory, port) {
  const off = ["cron.update_checker", "mailer", "actions", "mirror"].map((section) => `[${section}]\nENABLED = false`);
  return `RUN_MODE = prod
WORK_PATH = ${directory}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${directory}/gitea.db
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
[picture]
DISABLE_GRAVATAR = true
[openid]
ENABLE_OPENID_SIGNIN = false
[repository]
DISABLE_MIGRATIONS = true
[log]
LEVEL = Warn
${off.join("\n")}
`;
}

/**
 * Starts a temporary Gitea on loopback with one administrator, `tester`. `url` is its origin: the spec is at
 * `/swagger.v1.json` and the API under `/api/v1`.
 */
export async function startGitea() {
  const bin = await installCondaPackages("gitea=1.25.5");
  const directory = createTempDirectory(tmpdir());
  const port = await findFreePort();
  const ini = join(directory, "app.ini");
  writeFileSync(ini, formatConfiguration(directory, port));

  // Gitea refuses to run as root.
  const isRoot = userInfo().uid === 0;
  if (isRoot) for (const path of [directory, ini]) chownSync(path, NOBODY, NOBODY);
  const env = { HOME: directory, USER: isRoot ? "nobody" : userInfo().username, PATH: `${bin}:/usr/bin:/bin` };
  const spawnGitea = (...args) =>
    spawn(join(bin, "gitea"), ["-c", ini, "-w", directory, ...args], {
      cwd: directory,
      env,
      ...(isRoot && { uid: NOBODY, gid: NOBODY }),
    });
  const run = async (command) => {
    const child = spawnGitea(...command.split(" "));
    const [output, errors, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    if (code !== 0) throw new Error(`gitea ${command}: ${output}${errors}`);
    return output.trim();
  };
  await run("migrate");
  await run(
    "admin user create --admin --username tester --password local-test-pw-1 --email tester@example.invalid --must-change-password=false",
  );
  const token = await run("admin user generate-access-token --username tester --token-name all --scopes all --raw");

  const server = spawnGitea("web");
  server.stdout.resume();
  server.stderr.resume();
  const exited = once(server, "exit");
  const stop = async () => {
    server.kill("SIGKILL");
    await exited;
  };
  const url = `http://127.0.0.1:${port}`;
  await retry(240, 250, () => fetch(`${url}/api/healthz`)).catch(async (error) => {
    await stop();
    throw error;
  });
  return { url, token, stop };
}
