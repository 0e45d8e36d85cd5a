import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { runServer } from "verdaccio";
import { createIsolatedDirectory, createShell, getUserEnv } from "./npm.ts";

/**
 * Starts a loopback registry that accepts only the packages in `names`, and proxies all others to the default registry.
 * `env` makes npm use it alone, with a config and a cache of its own and with install scripts off.
 */
export async function startVerdaccio(names) {
  const home = createIsolatedDirectory();
  const upstream = (await createShell(home)`npm config get registry`).stdout.trim();
  const server = await runServer({
    self_path: home,
    storage: join(home, "storage"),
    uplinks: { upstream: { url: upstream } },
    packages: {
      ...Object.fromEntries(names.map((name) => [name, { access: "$all", publish: "$all" }])),
      "**": { access: "$all", publish: "nobody", proxy: "upstream" },
    },
    web: { enable: false },
    logs: { type: "stdout", level: "fatal" },
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const host = `127.0.0.1:${server.address().port}`;
  const url = `http://${host}/`;
  // npm does not publish without a token, although this registry requires none.
  const config = [
    `registry=${url}`,
    `//${host}/:_authToken=unused`,
    "ignore-scripts=true",
    "audit=false",
    "update-notifier=false",
  ];
  writeFileSync(join(home, "npmrc"), config.join("\n"));
  const env = {
    ...Object.fromEntries(Object.entries(getUserEnv()).filter(([name]) => !/^npm_/i.test(name))),
    npm_config_userconfig: join(home, "npmrc"),
    npm_config_globalconfig: join(home, "no-npmrc"),
    npm_config_cache: join(home, "cache"),
  };
  const close = () => {
    server.closeAllConnections();
    return new Promise((resolve) => server.close(resolve));
  };
  return { url, env, close };
}
