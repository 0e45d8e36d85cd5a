// Defines every setting, for the server, a package's README and its server.json.

/** Selects the README section that lists a setting. */
type SettingGroup = "main" | "credential" | "oauth" | "advanced" | "http";

export interface SettingDefinition {
  group: SettingGroup;
  meaning: string;
  /** A host should hide the value. */
  secret?: true;
}

/** The names omit the package's prefix. */
export const SETTINGS = {
  BASE_URL: { group: "main", meaning: "The API's base URL" },
  READ_ONLY: { group: "main", meaning: "1 to refuse every operation that writes" },
  CONFIRM: {
    group: "main",
    meaning: "Ask a person before these writes: writes, deletes, or selectors with commas between them",
  },
  FILES: { group: "main", meaning: "The directories whose files programs may use, separated as in PATH" },

  TOKEN: { group: "credential", meaning: "The API token or key", secret: true },
  USERNAME: { group: "credential", meaning: "The user name" },
  PASSWORD: { group: "credential", meaning: "The password", secret: true },
  CLIENT_ID: { group: "credential", meaning: "Instead of a token: the id of an OAuth client" },
  CLIENT_SECRET: { group: "credential", meaning: "That client's secret", secret: true },

  SCOPES: { group: "oauth", meaning: "The OAuth scopes to request" },
  AUDIENCE: { group: "oauth", meaning: "The audience to request a token for" },
  TOKEN_URL: { group: "oauth", meaning: "The token endpoint, overriding the spec's" },
  AUTHORIZATION_URL: { group: "oauth", meaning: "The login page, overriding the spec's" },
  REDIRECT_URI: { group: "oauth", meaning: "The loopback URL that the login page redirects to" },
  LOGIN_FILE: { group: "oauth", meaning: "The file in which the login command stores its tokens" },

  TOKEN_FILE: { group: "advanced", meaning: "A file that contains the token. Every other secret has a …_FILE too" },
  TOKEN_COMMAND: { group: "advanced", meaning: "A command that prints the token. It is run again after a 401" },
  ENV_FILE: { group: "advanced", meaning: "A dotenv file with further settings" },
  AUTH_SCHEME: { group: "advanced", meaning: "Which of the API's security schemes to use" },
  TOKEN_PREFIX: { group: "advanced", meaning: "The token's prefix in its header, such as Bearer" },
  HEADERS: { group: "advanced", meaning: "A JSON object of headers to send with every request", secret: true },
  SECRET_HEADERS: { group: "advanced", meaning: "The names of headers whose values programs must never see" },
  PLAIN_HEADERS: { group: "advanced", meaning: "The names of headers whose values are not secret" },
  ALLOW_UNDECLARED: { group: "advanced", meaning: "1 to let programs call paths that the spec does not declare" },
  CONFIRM_BY: { group: "advanced", meaning: "tool, to ask through the approve tool even where the host shows forms" },
  DOWNLOAD_ORIGINS: { group: "advanced", meaning: "The origins from which programs may download with no credential" },
  UPLOAD_ORIGINS: { group: "advanced", meaning: "The origins to which programs may send a file with no credential" },
  AUDIT_LOG: { group: "advanced", meaning: "A file to which one JSON line is appended per request" },
  SANDBOX: { group: "advanced", meaning: "isolated-vm or quickjs. By default, isolated-vm where it loads" },
  CA_FILE: { group: "advanced", meaning: "A PEM file with a private certificate authority to trust" },
  CLIENT_CERT_FILE: { group: "advanced", meaning: "A PEM file with a client certificate" },
  CLIENT_KEY_FILE: { group: "advanced", meaning: "A PEM file with that certificate's key" },
  CLIENT_KEY_PASSWORD: { group: "advanced", meaning: "That key's password", secret: true },

  HTTP_TOKEN: { group: "http", meaning: "The bearer tokens that callers may present", secret: true },
  HTTP_HOST: { group: "http", meaning: "The address to listen on. By default, 127.0.0.1" },
  HTTP_PORT: { group: "http", meaning: "The port to listen on" },
  HTTP_PUBLIC_URL: { group: "http", meaning: "The URL of /mcp that callers use" },
  HTTP_ALLOWED_HOSTS: { group: "http", meaning: "Other names that the Host header may contain" },
  HTTP_ALLOWED_ORIGINS: { group: "http", meaning: "Other hosts that the Origin header may contain" },
  HTTP_OAUTH_ISSUER: { group: "http", meaning: "The issuer of the OAuth access tokens that callers may present" },
  HTTP_OAUTH_AUDIENCE: { group: "http", meaning: "The audience that those tokens must have" },
  HTTP_OAUTH_SCOPES: { group: "http", meaning: "The scopes that those tokens must have" },
  HTTP_OAUTH_JWKS_URL: { group: "http", meaning: "The URL of that issuer's key set" },
  HTTP_TOKEN_EXCHANGE: { group: "http", meaning: "1 to exchange each caller's access token for one to the API" },
  HTTP_CREDENTIAL_HEADER: {
    group: "http",
    meaning: "A header in which each caller sends its own credential for the API",
  },
} as const satisfies Record<string, SettingDefinition>;

/** `subject` completes the phrase "the limit on …". */
function defineLimit<Name extends string>(setting: Name, defaultValue: number, unit: string, subject: string) {
  return { setting, default: defaultValue, unit, subject };
}

/** The integer settings, keyed by their name in `Settings.limits`. */
export const LIMITS = {
  time: defineLimit("TIMEOUT_MS", 45_000, "ms", "a program's time"),
  memory: defineLimit("MEMORY_MB", 512, "MB", "a program's memory"),
  totalMemory: defineLimit("TOTAL_MEMORY_MB", 600, "MB", "the memory of all programs together"),
  code: defineLimit("MAX_CODE_CHARS", 1_000_000, "characters", "a program's size"),
  requests: defineLimit("MAX_REQUESTS", 2_000, "requests", "requests per program"),
  concurrency: defineLimit("MAX_CONCURRENT_REQUESTS", 8, "requests", "a program's requests at once"),
  response: defineLimit("MAX_RESPONSE_MB", 64, "MB", "the size of one request or response"),
  transfer: defineLimit("MAX_TRANSFER_MB", 256, "MB", "the bytes that a program transfers"),
  file: defineLimit("MAX_FILE_MB", 16_384, "MB", "the size of a file that is moved"),
  stream: defineLimit("STREAM_MS", 10_000, "ms", "the time spent reading a stream of events"),
  result: defineLimit("MAX_RESULT_CHARS", 24_000, "characters", "the size of a result"),
  saved: defineLimit("MAX_SAVED_MB", 64, "MB", "saved results"),
  processes: defineLimit("MAX_PROCESSES", 6, "processes", "sandbox processes"),
  queue: defineLimit("MAX_QUEUE", 1_000, "programs", "programs that wait for a process of their own"),
  caller: defineLimit("MAX_CALLER_PROGRAMS", 1_000, "programs", "one caller's programs at once"),
  programs: defineLimit("MAX_PROGRAMS", 2_000, "programs", "the programs that are running or paused"),
  pause: defineLimit("PAUSE_MS", 900_000, "ms", "the time that a paused program is retained"),
  journals: defineLimit("MAX_JOURNAL_MB", 256, "MB", "the replies that are retained for running and paused programs"),
  idle: defineLimit("IDLE_MS", 180_000, "ms", "the time that an idle sandbox process is retained"),
  httpBody: defineLimit("HTTP_MAX_BODY_MB", 4, "MB", "the size of an HTTP request"),
};

export type LimitName = keyof typeof LIMITS;

/** A spec adds one setting for each additional host, and one for each additional key. */
type SpecSettingName = `BASE_URL_${string}` | `TOKEN_FOR_${string}`;

export type SettingName = keyof typeof SETTINGS | (typeof LIMITS)[LimitName]["setting"] | SpecSettingName;

const LIMIT_SETTINGS: string[] = Object.values(LIMITS).map((limit) => limit.setting);
/** The names that every package has. */
export const SETTING_NAMES = [...Object.keys(SETTINGS), ...LIMIT_SETTINGS] as SettingName[];

const EITHER_SCOPE = ["READ_ONLY", "CONFIRM", "CA_FILE", "STREAM_MS"];
const SERVER_SCOPE = ["FILES", "ENV_FILE", "CONFIRM_BY", "AUDIT_LOG", "SANDBOX"];
/** Unlike the other HTTP settings, a caller's credential is specific to one API. */
const CALLER_CREDENTIALS = ["HTTP_TOKEN_EXCHANGE", "HTTP_CREDENTIAL_HEADER"];

/** Returns whose prefix a setting has in a multi-API package. For `either`, the package's prefix applies it to all APIs. */
export function getSettingScope(name: string): "server" | "api" | "either" {
  if (EITHER_SCOPE.includes(name)) return "either";
  if (CALLER_CREDENTIALS.includes(name)) return "api";
  return SERVER_SCOPE.includes(name) || LIMIT_SETTINGS.includes(name) || name.startsWith("HTTP_") ? "server" : "api";
}

export function canLoadFromFile(name: string): boolean {
  const definition: SettingDefinition | undefined = SETTINGS[name as keyof typeof SETTINGS];
  return definition?.secret === true || definition?.group === "credential" || name.startsWith("TOKEN_FOR_");
}

export function listSettingsInGroup(group: SettingGroup): (SettingDefinition & { name: SettingName })[] {
  const all = Object.entries(SETTINGS).map(([name, definition]) => ({ name: name as SettingName, ...definition }));
  return all.filter((setting) => setting.group === group);
}
