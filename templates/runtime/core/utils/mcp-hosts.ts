// Formats each MCP host's configuration, for the `config` command, a package's README and the generator's summary.

/** Even in double quotes, cmd.exe or PowerShell interprets each of these characters, or a trailing backslash. */
const UNQUOTABLE_ON_WINDOWS = /["“”„%$`!\n]|\\$/;

function quotePosixArgument(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function quoteWindowsArgument(word: string): string {
  // PowerShell removes an unquoted `--` from the arguments of a command that npm installed.
  return /^[\w:./\\-]+$/.test(word) && word !== "--" ? word : `"${word}"`;
}

/** Returns `undefined` on Windows if no command line is equivalent in cmd.exe and PowerShell. */
export function formatCommandLine(words: string[], platform: string): string | undefined {
  if (platform !== "win32") return words.map(quotePosixArgument).join(" ");
  if (words.some((word) => UNQUOTABLE_ON_WINDOWS.test(word))) return undefined;
  return words.map(quoteWindowsArgument).join(" ");
}

export const HOST_NAMES = ["claude-code", "claude-desktop", "cursor", "vscode", "codex", "gemini"] as const;
export type HostName = (typeof HOST_NAMES)[number];

export interface HostSetting {
  /** Includes the package's prefix. */
  name: string;
  value: string;
  isPlaceholder: boolean;
  secret: boolean;
}

export interface HostEntry {
  /** The server's name in the host. */
  key: string;
  command: string;
  args: string[];
  settings: HostSetting[];
}

export const HOST_ENTRY_FILE = "host-entry.json";
export type PackageEntry = Pick<HostEntry, "key" | "settings">;

interface HostSnippet {
  instruction: string;
  language: "sh" | "json" | "toml";
  text: string;
}

/** On Windows npx is a batch file, which hosts cannot start without a shell. */
export function getNpxCommand(packageName: string, platform: string): Pick<HostEntry, "command" | "args"> {
  if (platform === "win32") return { command: "cmd", args: ["/c", "npx", "-y", packageName] };
  return { command: "npx", args: ["-y", packageName] };
}

function createJsonSnippet(instruction: string, value: object): HostSnippet {
  return { instruction, language: "json", text: JSON.stringify(value, null, 2) };
}

/** Most hosts share the `mcpServers` format. */
function createMcpServersSnippet(file: string, { key, command, args, settings }: HostEntry): HostSnippet {
  const env = Object.fromEntries(settings.map(({ name, value }) => [name, value]));
  return createJsonSnippet(`Add this to ${file}.`, { mcpServers: { [key]: { command, args, env } } });
}

function createClaudeCodeSnippet(entry: HostEntry, platform: string): HostSnippet {
  const { key, command, args, settings } = entry;
  const variables = settings.flatMap(({ name, value }) => ["--env", `${name}=${value}`]);
  // `--env` takes several values, so another option must separate it from the name.
  const words = ["claude", "mcp", "add", ...variables, "--transport", "stdio", key, "--", command, ...args];
  const text = formatCommandLine(words, platform);
  if (text === undefined) return createMcpServersSnippet("`.mcp.json` in your project", entry);
  return { instruction: "Run this in your project.", language: "sh", text };
}

function createVsCodeSnippet({ key, command, args, settings }: HostEntry): HostSnippet {
  const inputs = settings
    .filter(({ isPlaceholder }) => isPlaceholder)
    .map(({ name, secret }) => ({ type: "promptString", id: name, description: name, password: secret }));
  const env = Object.fromEntries(settings.map(({ name, value }) => [name, value]));
  for (const { id } of inputs) env[id] = `\${input:${id}}`;
  const instruction = "Add this to `.vscode/mcp.json`. VS Code asks for each input when it first starts the server.";
  return createJsonSnippet(instruction, { inputs, servers: { [key]: { type: "stdio", command, args, env } } });
}

/** A JSON string is also a TOML string. */
function createCodexSnippet({ key, command, args, settings }: HostEntry): HostSnippet {
  const lines = [
    `[mcp_servers.${key}]`,
    `command = ${JSON.stringify(command)}`,
    `args = [${args.map((argument) => JSON.stringify(argument)).join(", ")}]`,
    "",
    `[mcp_servers.${key}.env]`,
    ...settings.map(({ name, value }) => `${name} = ${JSON.stringify(value)}`),
  ];
  const instruction = "Add this to `.codex/config.toml` in your home directory.";
  return { instruction, language: "toml", text: lines.join("\n") };
}

interface HostFormat {
  title: string;
  createSnippet(entry: HostEntry, platform: string): HostSnippet;
}

function defineJsonHost(title: string, file: string): HostFormat {
  return { title, createSnippet: (entry) => createMcpServersSnippet(file, entry) };
}

const CLAUDE_DESKTOP_FILE = "`claude_desktop_config.json` (Settings, Developer, Edit Config), and restart the app";

export const MCP_HOSTS: Record<HostName, HostFormat> = {
  "claude-code": { title: "Claude Code", createSnippet: createClaudeCodeSnippet },
  "claude-desktop": defineJsonHost("Claude Desktop", CLAUDE_DESKTOP_FILE),
  cursor: defineJsonHost("Cursor", "`.cursor/mcp.json` in your home directory"),
  vscode: { title: "VS Code", createSnippet: createVsCodeSnippet },
  codex: { title: "Codex", createSnippet: createCodexSnippet },
  gemini: defineJsonHost("Gemini CLI", "`.gemini/settings.json` in your home directory"),
};
