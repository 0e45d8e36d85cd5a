import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { $ } from "zx";

/** Installs conda-forge packages once, with micromamba, and returns their bin directory. */
export async function installCondaPackages(...packages) {
  // Not under the home directory: Gitea refuses to run as root, and its user needs read access.
  const prefix = join("/var/tmp/conda-tools", packages.join(" ").replace(/[^A-Za-z0-9.]/g, "-"));
  const ready = join(prefix, ".ready");
  if (!existsSync(ready)) {
    await $({ quiet: true })`micromamba create -q -y -p ${prefix} -c conda-forge ${packages}`;
    writeFileSync(ready, "");
  }
  return join(prefix, "bin");
}
