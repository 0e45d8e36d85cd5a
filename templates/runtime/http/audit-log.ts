import { appendFileSync, closeSync, openSync } from "node:fs";
import { qualifyName, UNNAMED_API } from "../core/catalog/qualified-names.ts";
import { SettingError, type Settings } from "../core/settings/settings.ts";
import { createLazyValue } from "../core/utils/functions.ts";

/** One request, rejected call or approval request. It omits the query, headers and body, which may contain secrets. */
export interface AuditEntry {
  /** The API's name, in a package of several. */
  api?: string;
  caller?: string;
  operation?: string;
  method?: string;
  host?: string;
  path?: string;
  writes?: boolean;
  /** Marks the line that precedes a write. The line with its outcome has the same `writeId`. */
  sending?: true;
  writeId?: string;
  status?: number;
  bytes?: number;
  ms?: number;
  /** The error code, if no complete response was received. */
  error?: string;
  refused?: true;
  /** For an approval request: the decision, the channel (`by`), and the write count of each operation. */
  approval?: string;
  by?: string;
  operations?: Record<string, number>;
}

export type AuditWriter = (entry: AuditEntry) => void;

/** Writing to a closed stderr emits an `error` event, which would terminate the process without a listener. */
const ignoreStderrErrors = createLazyValue(() => process.stderr.on("error", () => {}));

function writeToStderr(text: string): void {
  ignoreStderrErrors();
  process.stderr.write(`${text}\n`);
}

function formatAuditLine(entry: AuditEntry, api: string): string {
  const time = new Date().toISOString();
  if (api === UNNAMED_API) return JSON.stringify({ time, ...entry });
  const operation = entry.operation && qualifyName(api, entry.operation);
  return JSON.stringify({ time, api, ...entry, operation });
}

export interface AuditLog {
  write: AuditWriter;
  close(): void;
}

/** `AUDIT_LOG` names a file to append to, or is `stderr`. A log that cannot be written never fails a request. */
export function openAuditLog(settings: Settings): AuditLog | undefined {
  const file = settings.getPath("AUDIT_LOG");
  if (file === undefined) return;
  if (file === "stderr") return { write: (entry) => writeToStderr(formatAuditLine(entry, settings.api)), close() {} };
  const name = settings.getVariableName("AUDIT_LOG");
  if (/^([01]|true|false|yes|no|on|off|stdout)$/i.test(file)) {
    throw new SettingError(`${name} takes a file's path, or stderr, not "${file}". Leave it unset for no log.`);
  }
  let descriptor: number | undefined;
  try {
    descriptor = openSync(file, "a", 0o600);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === "ENOENT" ? `the directory of ${file} does not exist.` : message;
    throw new SettingError(`${name} cannot be opened: ${cause}`);
  }
  return {
    write(entry) {
      const line = formatAuditLine(entry, settings.api);
      try {
        // A request that is aborted by `close` is logged after `descriptor` is closed.
        appendFileSync(descriptor ?? file, `${line}\n`, { mode: 0o600 });
      } catch (error) {
        writeToStderr(`${name} cannot be written (${(error as Error).message}): ${line}`);
      }
    },
    close() {
      if (descriptor !== undefined) closeSync(descriptor);
      descriptor = undefined;
    },
  };
}
