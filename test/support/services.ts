import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { installCondaPackages } from "./conda.ts";
import { createTempDirectory } from "./directories.ts";
import { findFreePort } from "./mock-api.ts";

/** Starts a program, waits until it responds on `port`, and returns `{ url, stop }`. */
export async function startService(program, args, port, cwd) {
  const child = spawn(program, args, { cwd, stdio: "inherit" });
  const exited = once(child, "exit");
  const stop = () => {
    child.kill();
    return exited;
  };
  const url = `http://127.0.0.1:${port}`;
  try {
    await vi.waitFor(() => fetch(`${url}/health`), { timeout: 40_000, interval: 100 });
  } catch (error) {
    await stop();
    throw error;
  }
  return { url, stop };
}

/** Starts an nginx whose one server has this `location` block. */
export async function startNginx(location, upstream = "") {
  const directory = createTempDirectory();
  const port = await findFreePort();
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (kind) => `${kind}_temp_path ${directory};`,
  );
  // As root, nginx looks for a group named nobody, which Debian lacks.
  const user = process.getuid() === 0 ? "user root;" : "";
  const config = `${user} daemon off; master_process off; pid ${directory}/pid; events {}
    http {
      access_log off; ${temporary.join(" ")}
      ${upstream}
      server { listen 127.0.0.1:${port}; ${location} }
    }`;
  writeFileSync(join(directory, "nginx.conf"), config);
  const nginx = join(await installCondaPackages("nginx"), "nginx");
  return startService(
    nginx,
    ["-e", join(directory, "error.log"), "-c", join(directory, "nginx.conf")],
    port,
    directory,
  );
}
