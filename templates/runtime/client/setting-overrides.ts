import { canLoadFromFile } from "../core/settings/definitions.ts";
import { readEnvFile, resolveSecretFiles } from "../core/settings/setting-files.ts";
import { type Environment, stripEnvPrefix } from "../core/settings/settings.ts";
import { resolveSettingName } from "../core/settings/validate-names.ts";

function listOverriddenVariables(variable: string, overrides: Environment, prefix: string, apis: string[]): string[] {
  const name = stripEnvPrefix(variable, prefix, apis);
  const apiPrefix = variable.slice(0, variable.length - name.length);
  const secret = name.replace(/_(FILE|COMMAND)$/, "");
  if (!canLoadFromFile(secret)) return [];
  // If `BASE_URL` is overridden and the secret is undefined, the environment's secret must not be sent to that URL.
  if (overrides[variable] === undefined && !overrides[`${apiPrefix}BASE_URL`]) return [];
  return ["", "_FILE", "_COMMAND"].map((suffix) => apiPrefix + secret + suffix);
}

/** Copies the hooks' variables, but no settings, from `ENV_FILE` into `env`, where hooks read them. */
export function exportHookVariables(prefix: string, env: Environment, apis: string[] = []): void {
  for (const [variable, value] of Object.entries(readEnvFile(prefix, env))) {
    if (resolveSettingName(stripEnvPrefix(variable, prefix, apis)) === undefined) env[variable] = value;
  }
}

/** The package's prefix is optional in the names of `settings`. */
export function applySettingOverrides(
  prefix: string,
  base: Environment,
  settings: Environment,
  apis: string[] = [],
): Environment {
  const overrides: Environment = {};
  const values: Environment = {};
  for (const [name, value] of Object.entries(settings)) {
    const variable = name.startsWith(prefix) ? name : prefix + name;
    overrides[variable] = value;
    if (value !== undefined) values[variable] = String(value);
  }
  const env = { ...base, ...readEnvFile(prefix, { ...base, ...values }) };
  for (const variable of Object.keys(overrides)) {
    for (const overridden of listOverriddenVariables(variable, overrides, prefix, apis)) delete env[overridden];
  }
  return resolveSecretFiles(prefix, { ...env, ...values }, apis);
}
