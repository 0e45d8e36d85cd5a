// The isolate's side of `HostCallback`. This is not a security boundary: the host validates what it receives.
// Built-ins are captured only so that a program that replaces them can still return its result.
import {
  type DataServiceName,
  type HostCallback,
  type IsolateData,
  type LazyBundleName,
  type RawServiceName,
  SERVICE_ERROR_PREFIX,
  type WorkerServices,
} from "../protocol/services.ts";

export let { parse, stringify } = JSON;
const NativeFunction = Function;

type JsonServiceName = Exclude<keyof WorkerServices, DataServiceName | RawServiceName>;
type ServiceCaller<Names extends keyof WorkerServices> = <Name extends Names>(
  service: Name,
  ...args: Parameters<WorkerServices[Name]>
) => ReturnType<WorkerServices[Name]>;

declare const bundle: { main?: (callback: HostCallback, nativeJson?: JSON) => unknown };
let host: HostCallback;

function callHost(service: string, args: unknown[], data?: IsolateData): IsolateData {
  const result = host(service, stringify(args), data);
  if (typeof result !== "string" || result[0] !== SERVICE_ERROR_PREFIX) return result;
  const [name, message] = parse(result.slice(1));
  throw name === "TypeError" ? new TypeError(message) : Object.assign(new Error(message), { name });
}

export const callService: ServiceCaller<JsonServiceName> = (name, ...args) => parse(callHost(name, args) as string);
export const callRawService: ServiceCaller<RawServiceName> = (name, ...args) => callHost(name, args) as never;
export const callDataService: ServiceCaller<DataServiceName> = (name, ...args) =>
  parse(callHost(name, args.slice(1), args[0]) as string);

export function loadBundle<Exports>(name: LazyBundleName): Exports {
  return NativeFunction(`return ${callService("getBundleSource", name)}`)()(host, { parse, stringify });
}

/** `BundleLoader` puts `bundle` in scope. `bundle.main` connects this bundle to the host, then calls `createExports`. */
export function defineBundle(createExports: () => unknown): void {
  bundle.main = (callback, nativeJson = JSON) => {
    host = callback;
    // By the time a lazy bundle loads, the global `JSON` has been patched.
    ({ parse, stringify } = nativeJson);
    return createExports();
  };
}
