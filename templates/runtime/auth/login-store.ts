import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { UNNAMED_API } from "../core/catalog/qualified-names.ts";
import { CallError } from "../core/errors.ts";
import type { Settings } from "../core/settings/settings.ts";

/** Exceeds the timeout of the token request that a lock holder makes, so an older lock belongs to a dead process. */
const STALE_LOCK_MS = 45_000;
const LOCK_POLL_INTERVAL_MS = 25;

function tryAcquireLock(lock: string): boolean {
  try {
    mkdirSync(lock);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  const lockAge = Math.abs(Date.now() - (statSync(lock, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()));
  if (lockAge > STALE_LOCK_MS) rmSync(lock, { recursive: true, force: true });
  return false;
}

const LOGIN_FILE_VERSION = 1;
/** Exceeds the size of one login, whose tokens must fit in a header. */
const RESERVED_BYTES = 65_536;
const SAVE_RETRY_INTERVAL_MS = 1000;

export interface OAuthTokens {
  accessToken: string;
  refreshToken?: string;
  /** When to refresh `accessToken`, in milliseconds since the Unix epoch. */
  renewAt?: number;
}

export interface SavedLogin extends OAuthTokens {
  clientId: string;
  tokenUrl: string;
}

/** The tokens that `login` saved, keyed by API origin so that no other deployment receives them. */
export class LoginStore {
  readonly file: string;
  /** The default location of the login files of all the package's APIs. */
  readonly defaultDirectory: string;
  readonly #api: string;
  #lastUpdate: Promise<unknown> | undefined;
  #isClosed = false;
  /** A login that could not be written. It overrides the file's entry for as long as that is `replacedToken`'s. */
  #unsaved: { origin: string; login: SavedLogin; replacedToken?: string; error: unknown } | undefined;
  #saveTimer: NodeJS.Timeout | undefined;

  constructor(packageName: string, settings: Settings) {
    const { XDG_CONFIG_HOME, APPDATA, HOME = homedir() } = settings.env;
    const configDirectory = XDG_CONFIG_HOME || APPDATA || join(HOME, ".config");
    this.#api = settings.api;
    this.defaultDirectory = join(configDirectory, "codemode-mcp", packageName);
    this.file = settings.getPath("LOGIN_FILE") ?? join(this.defaultDirectory, settings.api, "login.json");
  }

  /** Two APIs may share an origin and a file, so the key includes the API's name. */
  #getLoginKey(origin: string): string {
    return this.#api === UNNAMED_API ? origin : `${this.#api} ${origin}`;
  }

  #readLogins(): Record<string, SavedLogin> {
    if (!existsSync(this.file)) return {};
    let saved: { format?: unknown; logins?: Record<string, SavedLogin> } | undefined;
    try {
      saved = JSON.parse(readFileSync(this.file, "utf8"));
    } catch {
      // The parser's error message would quote the file's secrets.
    }
    if (saved?.format === LOGIN_FILE_VERSION && saved.logins) return saved.logins;
    const problem =
      Number(saved?.format) > LOGIN_FILE_VERSION ? "was saved by a newer version of this package" : "cannot be read";
    throw new CallError(`The login in ${this.file} ${problem}. Delete that file and run the login command again.`);
  }

  getLogin(origin: string): SavedLogin | undefined {
    const saved = this.#readLogins()[this.#getLoginKey(origin)];
    const unsaved = this.#unsaved;
    return unsaved?.origin === origin && unsaved.replacedToken === saved?.accessToken ? unsaved.login : saved;
  }

  /** Throws unless `login` reaches the file. */
  async saveLogin(origin: string, login: SavedLogin): Promise<void> {
    await this.updateLogin(origin, async () => login);
    if (this.#unsaved) throw this.#createWriteError(this.#unsaved.error);
  }

  /** Replaces the login of `origin` with the result of `update`. If that cannot be written, it is kept in memory. */
  updateLogin(origin: string, update: (saved?: SavedLogin) => Promise<SavedLogin>): Promise<SavedLogin> {
    return this.#updateWithLock(origin, (saved) => {
      // A refresh that started now could be interrupted after the server had rotated the refresh token.
      if (this.#isClosed) throw new CallError("The server is stopping.");
      return update(saved);
    });
  }

  #createWriteError(error: unknown): CallError {
    const { code } = error as NodeJS.ErrnoException;
    return new CallError(`The login file ${this.file} cannot be written (${code}). Check its disk and permissions.`);
  }

  async #updateWithLock<Login extends SavedLogin | undefined>(
    origin: string,
    update: (saved?: SavedLogin) => Promise<Login>,
  ): Promise<Login> {
    const lock = `${this.file}.lock`;
    try {
      mkdirSync(dirname(this.file), { recursive: true, mode: 0o700 });
      while (!tryAcquireLock(lock)) await sleep(LOCK_POLL_INTERVAL_MS);
    } catch (error) {
      throw this.#createWriteError(error);
    }
    const result = this.#replaceLogin(origin, update, join(lock, "login.json")).finally(() =>
      rmSync(lock, { recursive: true, force: true }),
    );
    this.#lastUpdate = result.catch(() => {});
    return result;
  }

  async #replaceLogin<Login extends SavedLogin | undefined>(
    origin: string,
    update: (saved?: SavedLogin) => Promise<Login>,
    temporaryPath: string,
  ): Promise<Login> {
    const key = this.#getLoginKey(origin);
    const logins = this.#readLogins();
    const serialize = (login?: SavedLogin): Buffer =>
      Buffer.from(`${JSON.stringify({ format: LOGIN_FILE_VERSION, logins: { ...logins, [key]: login } }, null, 2)}\n`);
    try {
      // `update` may spend a single-use refresh token, so the disk space for its result is allocated first.
      writeFileSync(temporaryPath, Buffer.alloc(serialize().length + RESERVED_BYTES, " "), {
        mode: 0o600,
        flush: true,
      });
    } catch (error) {
      throw this.#createWriteError(error);
    }

    const login = await update(this.getLogin(origin));
    this.#unsaved = undefined;
    if (!login || isDeepStrictEqual(login, logins[key])) return login;
    try {
      const bytes = serialize(login);
      writeFileSync(temporaryPath, bytes, { flag: "r+", flush: true });
      truncateSync(temporaryPath, bytes.length);
      renameSync(temporaryPath, this.file);
    } catch (error) {
      this.#unsaved = { origin, login, replacedToken: logins[key]?.accessToken, error };
      this.#saveTimer ??= setInterval(() => this.#retrySave(), SAVE_RETRY_INTERVAL_MS).unref();
    }
    return login;
  }

  async #retrySave(): Promise<void> {
    if (this.#unsaved) await this.#updateWithLock(this.#unsaved.origin, async (login) => login).catch(() => {});
  }

  /** Rejects further updates, waits for the one in progress, and makes a last attempt to write its result. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#lastUpdate;
    await this.#retrySave();
    clearInterval(this.#saveTimer);
    if (this.#unsaved) console.error(`${this.#createWriteError(this.#unsaved.error).message} Then log in again.`);
  }
}
