import { stripScope } from "../config/names.ts";

/** Hosts prefix tool names with the server key, and model APIs reject names longer than 64 characters. */
const MAX_SERVER_KEY_LENGTH = 40;

/** A placeholder until the maintainer's GitHub user is known or a name is configured. */
const EXAMPLE_NAMESPACE = "com.example/";

/** npm lets a repository be written as `user/repo`, as `github:user/repo` or as a URL. */
const GITHUB_USER = /(?:^|^github:|github\.com[:/])([a-z\d-]+)\/[^/]+\/?$/i;
const NPM_SCOPE = /^@([a-z\d-]+)\//;

export function toSlug(name: string): string {
  return name.replace("@", "").replace(/[^\w-]+/g, "-");
}

export function getServerKey(name: string): string {
  return toSlug(name).slice(0, MAX_SERVER_KEY_LENGTH).replace(/-$/, "");
}

/** A skill's name has at most 64 lower-case letters, digits and single hyphens, and is also its directory's name. */
export function getSkillName(name: string): string {
  const words = name.toLowerCase().match(/[a-z\d]+/g) ?? ["api"];
  return words.join("-").slice(0, 64).replace(/-$/, "");
}

/** The name in the MCP registry, which grants `io.github.<user>` to that GitHub user. */
export function getRegistryName(name: string, configuredName: string | undefined, repository = ""): string {
  if (configuredName !== undefined && !configuredName.startsWith(EXAMPLE_NAMESPACE)) return configuredName;
  const user = GITHUB_USER.exec(repository)?.[1] ?? NPM_SCOPE.exec(name)?.[1];
  const namespace = user ? `io.github.${user}/` : EXAMPLE_NAMESPACE;
  return namespace + stripScope(name);
}

/**
 * GitHub disables scheduled workflows in idle repositories, so publishing has a separate file. npm identifies a trusted
 * publisher by that file's name, which must never change.
 */
export function getWorkflowPaths(name: string): { publish: string; update: string } {
  const stem = `.github/workflows/${toSlug(name)}`;
  return { publish: `${stem}.yml`, update: `${stem}.update.yml` };
}

/** GitHub reserves the prefix `GITHUB_` in secret names. */
export function getSecretPrefix(envPrefix: string): string {
  return envPrefix.startsWith("GITHUB_") ? `CODEMODE_${envPrefix}` : envPrefix;
}
