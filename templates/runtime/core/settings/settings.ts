import { UNNAMED_API } from "../catalog/qualified-names.ts";
import { parseHttpUrl } from "../utils/http-url.ts";
import { canLoadFromFile, getSettingScope, LIMITS, type LimitName, type SettingName } from "./definitions.ts";
import { parseUserPath } from "./user-paths.ts";

/** A setting is missing or invalid. The message is for the operator. */
export class SettingError extends Error {
  override name = "SettingError";
}

export type Environment = Record<string, string | undefined>;

/** Larger values overflow timers. */
const MAX_INTEGER_SETTING = 2 ** 31 - 10_000;

/** Returns the prefix of one API's variables, such as `WORK_MCP_BILLING_`. */
export function getApiEnvPrefix(packagePrefix: string, api: string): string {
  return api === UNNAMED_API ? packagePrefix : `${packagePrefix}${api.toUpperCase()}_`;
}

/** Returns the setting name of `variable`, such as `TOKEN`. */
export function stripEnvPrefix(variable: string, packagePrefix: string, apis: string[]): string {
  const prefixes = apis.map((api) => getApiEnvPrefix(packagePrefix, api));
  const prefix = prefixes.find((apiPrefix) => variable.startsWith(apiPrefix)) ?? packagePrefix;
  return variable.slice(prefix.length);
}

/** The environment variables with the prefix of a package or of one of its APIs. An empty value counts as unset. */
export class Settings {
  readonly prefix: string;
  readonly env: Environment;
  readonly limits: Record<LimitName, number>;
  readonly api: string;
  /** The package-level settings. In a single-API package, this is the same object. */
  readonly packageSettings: Settings;

  constructor(prefix: string, env: Environment = process.env, api = UNNAMED_API, packageSettings?: Settings) {
    this.prefix = prefix;
    this.env = env;
    this.api = api;
    this.packageSettings = packageSettings ?? this;
    const readLimit = (limit: (typeof LIMITS)[LimitName]): number => this.getInteger(limit.setting) ?? limit.default;
    const limits = Object.entries(LIMITS).map(([name, limit]) => [name, readLimit(limit)]);
    this.limits = Object.fromEntries(limits);
    this.limits.totalMemory = Math.max(this.limits.totalMemory, this.limits.memory);
  }

  getApiSettings(api: string): Settings {
    return api === UNNAMED_API ? this : new Settings(getApiEnvPrefix(this.prefix, api), this.env, api, this);
  }

  getVariableName(setting: SettingName): string {
    const ownName = this.prefix + setting;
    if (this.packageSettings === this) return ownName;
    const packageName = this.packageSettings.getVariableName(setting);
    const scope = getSettingScope(setting);
    if (scope === "server") return packageName;
    const isInherited =
      scope === "either" && !this.env[ownName]?.trim() && this.packageSettings.getString(setting) !== undefined;
    return isInherited ? packageName : ownName;
  }

  /** Joins the variable names with "and". A value that was read from a file is named by its `…_FILE`. */
  formatVariableNames(...settings: SettingName[]): string {
    const names = settings.map((setting) => {
      const fileSetting = `${setting}_FILE` as SettingName;
      return this.getVariableName(canLoadFromFile(setting) && this.getString(fileSetting) ? fileSetting : setting);
    });
    return names.join(" and ");
  }

  getRaw(setting: SettingName): string | undefined {
    return this.env[this.getVariableName(setting)];
  }

  getString(setting: SettingName): string | undefined {
    return this.getRaw(setting)?.trim() || undefined;
  }

  /** For header values. The error omits the value, because it may be a secret. */
  getSingleLine(setting: SettingName): string | undefined {
    const text = this.getString(setting);
    if (text && /\p{Cc}/u.test(text))
      throw new SettingError(`${this.getVariableName(setting)} must be one line of text.`);
    return text;
  }

  getPath(setting: SettingName): string | undefined {
    const text = this.getString(setting);
    return text && parseUserPath(text);
  }

  getList(setting: SettingName): string[] {
    return this.getString(setting)?.match(/[^\s,]+/g) ?? [];
  }

  getUrl(setting: SettingName): URL | undefined {
    const text = this.getString(setting);
    const url = parseHttpUrl(text ?? "");
    if (url || text === undefined) return url;
    throw new SettingError(`${this.getVariableName(setting)} must be a URL that starts with http:// or https://.`);
  }

  getInteger(setting: SettingName): number | undefined {
    const text = this.getString(setting);
    if (text === undefined) return undefined;
    if (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_INTEGER_SETTING) return Number(text);
    const variable = this.getVariableName(setting);
    throw new SettingError(`${variable} must be an integer from 1 to ${MAX_INTEGER_SETTING}, not "${text}".`);
  }

  getEnum<Choice extends string>(setting: SettingName, choices: readonly Choice[]): Choice | undefined {
    const text = this.getString(setting);
    const choice = choices.find((candidate) => candidate === text?.toLowerCase());
    if (text === undefined || choice !== undefined) return choice;
    throw new SettingError(`${this.getVariableName(setting)} must be one of ${choices.join(", ")}, not "${text}".`);
  }

  /** Throws for an unrecognized value, so that a misspelled value of `READ_ONLY` never allows writes. */
  getBoolean(setting: SettingName): boolean {
    const value = this.getEnum(setting, ["1", "true", "yes", "0", "false", "no"]);
    return value === "1" || value === "true" || value === "yes";
  }

  /** Formats a limit for an error: "the limit on a program's time (45000 ms; ACME_MCP_TIMEOUT_MS)". */
  describeLimit(name: LimitName): string {
    const { subject, unit, setting } = LIMITS[name];
    return `the limit on ${subject} (${this.limits[name]} ${unit}; ${this.getVariableName(setting)})`;
  }
}
