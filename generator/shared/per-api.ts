import { UNNAMED_API } from "../../templates/runtime/core/catalog/qualified-names.ts";
import { InputError } from "./errors.ts";

export function prefixWithApiName(api: string, message: string): string {
  return api === UNNAMED_API ? message : `API ${api}: ${message}`;
}

/** Adds the key `api` to each item in a multi-API package. */
export function tagWithApiName<Item extends object>(api: string, items: Item[]): Item[] {
  return api === UNNAMED_API ? items : items.map((item) => ({ ...item, api }));
}

function addApiNameToError(api: string, error: unknown): unknown {
  const isForUser = error instanceof InputError || (error instanceof Error && "syscall" in error);
  if (isForUser) error.message = prefixWithApiName(api, error.message);
  return error;
}

/** Runs `task` for all `apis` concurrently. If several fail, throws the first one's error, prefixed with its name. */
export async function runForEachApi<Api extends { name: string }, Result>(
  apis: Api[],
  task: (api: Api) => Result | Promise<Result>,
): Promise<Result[]> {
  const results = await Promise.allSettled(apis.map(async (api) => task(api)));
  return results.map((result, index) => {
    if (result.status === "rejected") throw addApiNameToError((apis[index] as Api).name, result.reason);
    return result.value;
  });
}
