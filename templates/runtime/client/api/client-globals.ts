// The globals that a program calls. They reach the gateway through a `ClientBackend`.

import {
  type ApiCall,
  type CallReply,
  FILE_CALL_PREFIX,
  FileHandle,
  type FileMethod,
  MAX_BODY_RETRY_COUNT,
  type ParsedReply,
} from "../../core/calls.ts";
import { isRecord, toRecord } from "../../core/utils/records.ts";
import { copyArguments } from "./arguments.ts";
import { trackMockAccess } from "./mock-access.ts";
import { formatMorePagesNote } from "./pagination/page-metadata.ts";
import type { collectPages } from "./pagination/paginate.ts";
import { ApiError, applyCallSiteStack, parseReply } from "./reply.ts";

export interface ClientBackend {
  /** An empty `group` means `api` itself. In a multi-API package, each API is a group. */
  listMembers(group: string): Record<string, "group" | "method">;
  /** Looks up one name, such as `issues.create`, without listing its group. */
  getMemberKind(name: string): "group" | "method" | null | undefined;
  explainUnknownMember(name: string): string;
  /** Never rejects: a failure is reported in the reply. */
  sendCall(call: ApiCall): Promise<CallReply>;
  /** Implements `paginate`. It is injected so that a sandbox compiles it only on first use. */
  collectPages: typeof collectPages;
  addNote(text: string): void;
  /** Receives each successful response of the API before the program does. */
  inspectReply?(reply: ParsedReply): void;
  /** Intercepts each promise that is returned to a program. `name` is `ApiCall.name`, or `paginate`. */
  trackPromise?<Value>(promise: Promise<Value>, name: string): Promise<Value>;
}

/** `await`, `JSON.stringify`, loggers and test frameworks read these properties of any object. */
const PROBED_PROPERTY_PATTERN = /^(then|toJSON|inspect|nodeType|asymmetricMatch|\$\$typeof|__esModule|@@.*)$/;
/** Keeps a batch of create calls from displacing other notes. */
const MAX_LOCATION_NOTE_COUNT = 3;

function parseMaxItemCount(options: unknown): number | undefined {
  const max = isRecord(options) ? options.max : null;
  if (max === undefined || max === Number.POSITIVE_INFINITY) return undefined;
  if (typeof max === "number" && Number.isInteger(max) && max >= 0) return max;
  throw new TypeError("The third argument of paginate is { max }, a non-negative integer count of items.");
}

export type ClientGlobals = ReturnType<typeof createClientGlobals>;

export function createClientGlobals(backend: ClientBackend) {
  const methodNames = new WeakMap<object, string>();
  const notedTopics = new Set<string>();
  let locationNoteCount = 0;

  function addNote(text: string, topic = text): void {
    if (!notedTopics.has(topic)) backend.addNote(text);
    notedTopics.add(topic);
  }

  /** Captures the stack synchronously, so that an error points at the program's line. */
  function startCall<Value>(name: string, execute: () => Promise<Value>): Promise<Value> {
    const callSite = new Error();
    const promise = execute().catch((error) => {
      throw error instanceof Error ? applyCallSiteStack(callSite, error) : error;
    });
    return backend.trackPromise ? backend.trackPromise(promise, name) : promise;
  }

  function buildCall(name: string, args: unknown, options: unknown): ApiCall {
    const prefix = `api.${name}: `;
    const paths: string[] = [];
    const call: ApiCall = {
      name,
      args: copyArguments(args, `${prefix}args`, paths),
      options: copyArguments(options, `${prefix}options`, paths),
    };
    if (paths.length > 0) call.undefinedPaths = paths.map((path) => path.slice(prefix.length));
    return call;
  }

  async function sendCall(call: ApiCall, retryCount = 0): Promise<ParsedReply> {
    const reply = await backend.sendCall(call);
    for (const text of reply.notes ?? []) addNote(text);
    if (reply.failureNote) addNote(reply.failureNote, `failure of ${reply.operation}`);
    let parsed: ParsedReply;
    try {
      parsed = parseReply(reply);
    } catch (error) {
      const isMalformedRead = reply.isUnparsedRead && error instanceof ApiError;
      if (isMalformedRead && retryCount < MAX_BODY_RETRY_COUNT) return sendCall(call, retryCount + 1);
      throw error;
    }
    const { trustedMockFields, operation = "request" } = reply;
    if (trustedMockFields) parsed.body = trackMockAccess(parsed.body, trustedMockFields, operation, addNote);
    else if (toRecord(call.options).saveTo === undefined) backend.inspectReply?.(parsed);
    return parsed;
  }

  function createMethod(name: string): unknown {
    const call = (args?: unknown, options?: unknown): Promise<unknown> =>
      startCall(name, async () => {
        const reply = await sendCall(buildCall(name, args, options));
        const morePagesNote = formatMorePagesNote(reply);
        if (morePagesNote) addNote(morePagesNote, reply.operation);
        if (toRecord(options).full) {
          const { status, body, incomplete, trustedMockFields, operation = name } = reply;
          // A mock response has no headers, but a real one may have the header that the program reads.
          const { headers } = trustedMockFields ? trackMockAccess({ headers: {} }, [], operation, addNote) : reply;
          return incomplete ? { status, headers, body, incomplete } : { status, headers, body };
        }
        if (reply.locationNote && locationNoteCount++ < MAX_LOCATION_NOTE_COUNT) addNote(reply.locationNote);
        return reply.body;
      });
    methodNames.set(call, name);
    return call;
  }

  /** An empty `name` means `api` itself. Members are created on first access. */
  function createGroup(name: string): Record<string, unknown> {
    const qualifyKey = (key: string): string => (name ? `${name}.${key}` : key);

    function getKind(key: string | symbol): ReturnType<ClientBackend["getMemberKind"]> {
      if (typeof key === "symbol" || key.includes(".")) return undefined;
      return backend.getMemberKind(qualifyKey(key));
    }

    function defineMember(members: Record<string, unknown>, key: string | symbol): void {
      const kind = !Object.hasOwn(members, key) && getKind(key);
      if (!kind) return;
      const value = kind === "group" ? createGroup(qualifyKey(String(key))) : createMethod(qualifyKey(String(key)));
      Object.defineProperty(members, key, { value, enumerable: true, configurable: true, writable: true });
    }

    const handler: ProxyHandler<Record<string, unknown>> = {
      get(members, key) {
        defineMember(members, key);
        if (typeof key === "symbol" || key in members || PROBED_PROPERTY_PATTERN.test(key))
          return Reflect.get(members, key);
        throw new TypeError(backend.explainUnknownMember(qualifyKey(key)));
      },
      has: (members, key) => key in members || Boolean(getKind(key)),
      ownKeys: () => Object.keys(backend.listMembers(name)),
      getOwnPropertyDescriptor(members, key) {
        defineMember(members, key);
        return Reflect.getOwnPropertyDescriptor(members, key);
      },
    };
    return new Proxy({}, handler);
  }

  const paginate = (target: unknown, args?: unknown, options: unknown = {}): Promise<unknown[]> =>
    startCall("paginate", async () => {
      const name = methodNames.get(target as object);
      const usage = "paginate takes a method of api itself, then its arguments: paginate(api.group.list, { … }).";
      if (name === undefined) throw new TypeError(usage);
      const maxItemCount = parseMaxItemCount(options);
      const { max: _max, ...callOptions } = toRecord(options);
      if (callOptions.saveTo !== undefined) {
        throw new TypeError("paginate takes no saveTo. Save its result with files.write(path, JSON.stringify(items)).");
      }
      const call = buildCall(name, args, callOptions);
      return backend.collectPages((page) => sendCall({ ...call, page }), maxItemCount, addNote);
    });

  /** These methods are calls, so that each executes once even if the program is replayed. */
  function callFiles(method: FileMethod, args: object, options?: unknown): Promise<unknown> {
    return startCall(`files.${method}`, async () => {
      const reply = await sendCall({
        name: FILE_CALL_PREFIX + method,
        args: copyArguments(args, `files.${method}: args`),
        options: copyArguments(options, `files.${method}: options`),
      });
      return reply.body;
    });
  }

  const files = {
    open(path: unknown): FileHandle {
      if (typeof path !== "string") throw new TypeError('files.open takes a path, such as "report.pdf".');
      return Object.freeze(new FileHandle(path));
    },
    readText: (path: unknown) => callFiles("readText", { path }),
    write: (path: unknown, data: unknown, options?: unknown) => callFiles("write", { path, data }, options),
    list: (path: unknown = ".") => callFiles("list", { path }),
  };

  return { api: createGroup(""), paginate, files, ApiError };
}
