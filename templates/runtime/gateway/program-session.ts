import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import { CookieStore } from "../auth/cookie-store.ts";
import type { CredentialProvider } from "../auth/credential-provider.ts";
import { type CallReply, FILE_CALL_PREFIX } from "../core/calls.ts";
import { splitApiName, UNNAMED_API } from "../core/catalog/qualified-names.ts";
import { formatExcerpt } from "../core/errors.ts";
import { createLazyValue } from "../core/utils/functions.ts";
import { toRecord, type UnknownRecord } from "../core/utils/records.ts";
import type { AllowedDirectories } from "../files/allowed-directories.ts";
import { Redactor } from "../redaction/redactor.ts";
import { type ApiServices, type SessionContext, SessionUsage } from "./middleware/context.ts";
import { countBytes, countCall, createProgramSignal, rejectOnAbort } from "./middleware/limits.ts";
import { getErrorMessage } from "./middleware/report-failure.ts";
import { handleCall } from "./pipeline.ts";
import { ResponseHistory } from "./request/response-history.ts";
import { type FileCallContext, SessionFiles } from "./session/files.ts";
import type { PackageSessionOptions, Session } from "./session/options.ts";
import { updateWrite, type WriteRecord } from "./session/write-record.ts";

const MAX_NEXT_LINK_COUNT = 1000;

interface SessionApi {
  services: ApiServices;
  credentials: CredentialProvider;
  directories: AllowedDirectories | undefined;
  readOnlyReason: string | undefined;
}

/** Routes each call of one program to its API. The totals, writes, files and secrets are common to all APIs. */
export class ProgramSession implements Session {
  readonly writes: WriteRecord[] = [];
  readonly #apis: Map<string, SessionApi>;
  readonly #options: PackageSessionOptions;
  readonly #contexts = new Map<string, SessionContext>();
  readonly #pendingReplies = new Set<Promise<CallReply>>();
  readonly #usage = new SessionUsage();
  readonly #original: ProgramSession | undefined;
  readonly #history: ResponseHistory;
  readonly #secrets: Redactor;
  readonly #files: SessionFiles;
  // These are lazy, because many programs make no call.
  readonly #getFileQueue = createLazyValue(() => pLimit(1));
  readonly #getSignal = createLazyValue(() => createProgramSignal(this.#options.signal));

  /** `apis` is keyed by the prefix of each API's calls, which is `UNNAMED_API` if they have none. */
  constructor(apis: Map<string, SessionApi>, options: PackageSessionOptions) {
    const { directories, services, credentials } = apis.values().next().value as SessionApi;
    const { settings } = services;
    this.#apis = apis;
    this.#options = options;
    this.#original = options.original instanceof ProgramSession ? options.original : undefined;
    this.#history = new ResponseHistory(this.#original ? this.#original.#history : undefined);
    this.#secrets = new Redactor(credentials.redactor);
    this.#files = new SessionFiles({
      directories,
      settings,
      options,
      secrets: this.#secrets,
      logWrite: this.#logWrite,
    });
  }

  get completedCallCount(): number {
    return this.#usage.finishedCount;
  }

  get transferredFileBytes(): number {
    return this.#usage.fileByteCount;
  }

  send(call: unknown): Promise<CallReply> {
    const reply = this.#routeCall(toRecord(call));
    this.#pendingReplies.add(reply);
    reply.then(() => this.#pendingReplies.delete(reply));
    return reply;
  }

  async drain(): Promise<void> {
    this.#usage.isDraining = true;
    await Promise.all(this.#pendingReplies);
  }

  readonly #logWrite = (write: WriteRecord): void => {
    if (!this.#options.isLongLived) this.writes.push(write);
  };

  #routeCall(call: UnknownRecord): Promise<CallReply> {
    const isMultiApi = !this.#apis.has(UNNAMED_API);
    if (isMultiApi) this.#includeAllSecrets();
    const name = typeof call.name === "string" ? call.name : "";
    if (name.startsWith(FILE_CALL_PREFIX)) return this.#handleFileCall(name.slice(FILE_CALL_PREFIX.length), call);

    const { api, rest } = isMultiApi ? splitApiName(name) : { api: UNNAMED_API, rest: name };
    if (!this.#apis.has(api) || rest.startsWith(FILE_CALL_PREFIX)) {
      const apiNames = [...this.#apis.keys()].map((apiName) => `api.${apiName}`).join(", ");
      const failure = `api.${formatExcerpt(name)} does not exist. The APIs are ${apiNames}.`;
      return Promise.resolve({ body: "", failure: this.#secrets.redact(failure) });
    }
    const context = this.#getContext(api);
    return handleCall(isMultiApi ? { ...call, name: rest } : call, {
      ...context,
      getIdentity: createLazyValue(context.getIdentity),
      secrets: new Redactor(this.#secrets),
      signal: context.sessionSignal,
      getDeadline: () => Number.POSITIVE_INFINITY,
    });
  }

  /** One API may return another's credential as data, so every secret is redacted from every response. */
  readonly #includeAllSecrets = createLazyValue(() => {
    for (const [api, { credentials, services }] of this.#apis) {
      this.#secrets.includeRedactor(credentials.redactor);
      if (services.recentSecrets) this.#secrets.includeRedactor(services.recentSecrets);
      credentials.registerKnownSecrets(this.#options.credentials?.get(api), this.#secrets);
    }
  });

  /** A file, or the response to a request with another credential, may contain a token that has not been read yet. */
  readonly #loadSecrets = createLazyValue(() =>
    Promise.all(this.#apis.values().map(({ credentials }) => credentials.loadSecrets())),
  );

  #getContext(api: string): SessionContext {
    return this.#contexts.getOrInsertComputed(api, this.#createContext);
  }

  readonly #createContext = (api: string): SessionContext => {
    const { services, credentials, readOnlyReason = this.#options.readOnlyReason } = this.#apis.get(api) as SessionApi;
    const credential = this.#options.credentials?.get(api);
    const getIdentity = () =>
      credential === undefined
        ? credentials.getOperatorContext()
        : credentials.createCallerContext(credential, this.#secrets);
    const hasSeveralCredentials = this.#apis.size > 1 || credentials.staticCredentials.keysByScheme.size > 0;
    const options = { ...this.#options, credential, readOnlyReason };
    const original = this.#original ? this.#original.#getContext(api) : undefined;
    const createSnapshot = () =>
      original ? new CookieStore(original.cookieSnapshots[0]) : credentials.cookieJars.createSnapshot(options);
    return {
      ...services,
      options,
      cookieSnapshots: options.interceptor ? [createSnapshot()] : [],
      usage: this.#usage,
      files: this.#files,
      history: this.#history,
      sessionSignal: this.#getSignal(),
      queue: pLimit(services.settings.limits.concurrency),
      getNextLinks: createLazyValue(() => {
        const links = new LRUCache<string, true>({ max: MAX_NEXT_LINK_COUNT });
        if (original) links.load(original.getNextLinks().dump());
        return links;
      }),
      // The operator may log in while a long-lived session is open.
      getIdentity: this.#options.isLongLived && credential === undefined ? getIdentity : createLazyValue(getIdentity),
      loadSecrets: hasSeveralCredentials ? this.#loadSecrets : undefined,
      logWrite: this.#logWrite,
    };
  };

  async #handleFileCall(method: string, call: UnknownRecord): Promise<CallReply> {
    // Callers who must send credentials are identified by them, so a caller who sent none gets no files.
    const credentials = [...(this.#options.credentials ?? [])];
    const [api] = credentials.find(([, credential]) => credential) ?? credentials[0] ?? this.#apis.keys();
    const context = this.#getContext(api as string);
    const fileContext: FileCallContext = { signal: context.sessionSignal };
    const { data } = toRecord(call.args);
    try {
      countCall(context);
      if (typeof data === "string" || data instanceof Uint8Array) countBytes(data.length, context);
      // File calls run one at a time, so they take effect in program order.
      return await this.#getFileQueue()(async () => {
        // Throws if an earlier call exceeded the limit.
        countBytes(0, context);
        // Resolving the identity registers the secrets that come from a file or from the caller.
        context.getIdentity();
        await rejectOnAbort(this.#loadSecrets(), context.sessionSignal);
        const reply = await this.#files.handleCall(method, call, fileContext);
        countBytes(reply.body.length, context);
        await this.#options.onReceived?.(reply.body.length);
        return reply;
      });
    } catch (error) {
      const reason = this.#secrets.redact(getErrorMessage(error));
      updateWrite(fileContext.write, { type: "error", reason });
      return { body: "", failure: this.#secrets.redact(`files.${formatExcerpt(method)} failed. ${reason}`) };
    }
  }
}
