import { SettingError, Settings, stripEnvPrefix } from "./settings.ts";
import { resolveSettingName } from "./validate-names.ts";

/** Only some hosts expand `${NAME}` in their configuration. An unexpanded one would be sent as a credential. */
function assertNoUnexpandedVariables(prefix: string, apis: string[] = []): void {
  for (const [name, value = ""] of Object.entries(process.env)) {
    if (!name.startsWith(prefix) || name.endsWith("_COMMAND")) continue;
    if (!/\$\{(env:)?[A-Z][A-Z\d_]*\}/.test(value)) continue;
    // A variable for the hooks may contain a template.
    if (resolveSettingName(stripEnvPrefix(name, prefix, apis)) === undefined) continue;
    const hint = `Write the value itself, or keep it in the file named by ${prefix}ENV_FILE.`;
    throw new SettingError(`${name} contains a \${…} that the host or shell did not expand. ${hint}`);
  }
}

export async function loadSettings(prefix: string, apis?: string[]): Promise<Settings> {
  assertNoUnexpandedVariables(prefix, apis);
  const hasFileSetting = Object.keys(process.env).some((name) => name.startsWith(prefix) && name.endsWith("_FILE"));
  if (!hasFileSetting) return new Settings(prefix);
  // Imported lazily, to keep dotenv and the decoder out of a normal startup.
  const { readEnvFile, resolveSettingFiles } = await import("./setting-files.ts");
  // Hooks read their own settings from the environment.
  Object.assign(process.env, readEnvFile(prefix, process.env));
  return new Settings(prefix, resolveSettingFiles(prefix, process.env, apis));
}
