import { createWordSet } from "./text.ts";

/** `read` may mean one item or many. `make` often creates something, as `send` does. `act` is any other write. */
export type VerbIntent = "list" | "search" | "read" | "create" | "update" | "delete" | "make" | "act";

/**
 * What a verb in an operation's name implies. A `mayWrite` verb, such as `archive` or `open`, can also be a noun or an
 * adjective. An `onlyInQueries` word is not treated as a verb in names.
 */
type VerbEffect = "reads" | "writes" | "mayWrite" | "neutral" | "onlyInQueries";

/** Moving a verb to another effect can rename operations. Moving it to another intent only changes search results. */
const VERBS: Record<VerbEffect, Partial<Record<VerbIntent | "other", string>>> = {
  reads: {
    list: "browse list",
    search: "find lookup query search",
    read: "check compare count describe download fetch get inspect read retrieve show view",
    other: "calculate can estimate has is preview validate watch",
  },
  writes: {
    create: "add append create insert publish submit",
    update: "activate deactivate disable enable modify rename reopen unarchive update",
    delete: "cancel delete destroy erase kick purge remove revoke uninstall unregister wipe",
    make: "send",
    act: `approve assign decline disconnect dismiss reboot reject resend reset restart restore rotate suspend
      terminate unban unblock unfollow unlock unsubscribe undelete`,
    other: `deregister invalidate kill logoff logout regenerate shutdown signout unassign unlink unmute
      unpin unpublish unset unstar`,
  },
  mayWrite: {
    create: "invite open post register upload",
    update: "archive change close edit mark move replace set toggle",
    delete: "clear drop",
    make: "copy deploy execute pay put run save start subscribe trigger write",
    act: `accept apply attach ban confirm detach follow join leave merge pause refresh resume retry revert
      stop sync`,
    other: `abort block capture complete expire finalize flush fund import install link lock login mute pin push
      refund release request share transfer upgrade void vote`,
  },
  neutral: {
    create: "generate",
    make: "clone duplicate notify",
    act: "connect renew resize resolve",
    other: `advance analyze ask authenticate authorize convert decrypt deliver deny encrypt evaluate extract
      fail increment invoke migrate parse present redact render simulate succeed translate trim
      verify`,
  },
  onlyInQueries: {
    list: "enumerate",
    search: "locate look",
    read: "display obtain print return see tell",
    create: "make new provision",
    update: "adjust alter amend configure correct decrease increase lower patch raise switch turn",
    delete: "discard",
    make: "buy give grant reply",
    act: "promote prune rerun",
  },
};

function getVerbsByEffect(effect: VerbEffect): ReadonlySet<string> {
  return createWordSet(Object.values(VERBS[effect]).join(" "));
}

export const READ_VERBS: ReadonlySet<string> = getVerbsByEffect("reads");
export const WRITE_VERBS: ReadonlySet<string> = getVerbsByEffect("writes");
export const AMBIGUOUS_VERBS: ReadonlySet<string> = getVerbsByEffect("mayWrite");
const NEUTRAL_VERBS = getVerbsByEffect("neutral");

const INTENTS = new Map<string, VerbIntent>();
for (const [intent, verbs] of Object.values(VERBS).flatMap((verbsByIntent) => Object.entries(verbsByIntent))) {
  if (intent !== "other") for (const verb of createWordSet(verbs)) INTENTS.set(verb, intent as VerbIntent);
}

/** A generic verb occurs in every API, so it does not distinguish operations. */
export const GENERIC_VERBS: ReadonlySet<string> = createWordSet("list search get create add update edit delete remove");

/** `word` must be in lower case. */
export function isUnambiguousVerb(word: string): boolean {
  return WRITE_VERBS.has(word) || NEUTRAL_VERBS.has(word);
}

export function isVerb(word: string): boolean {
  const key = word.toLowerCase();
  return isUnambiguousVerb(key) || READ_VERBS.has(key) || AMBIGUOUS_VERBS.has(key);
}

/** `word` must be the verb's base form. */
export function getVerbIntent(word: string): VerbIntent | undefined {
  return INTENTS.get(word);
}

/** These ambiguous verbs often denote a resource or a state in a path, as in `/tickets/archive`. */
export const NOUN_LIKE_VERBS: ReadonlySet<string> = createWordSet(
  "archive block import invite link open post refund release request share transfer upload vote",
);

/** An API that reads by POST names such an operation with one of these verbs. */
export const QUERY_VERBS: ReadonlySet<string> = createWordSet(
  `aggregate autocomplete count describe discover facet fetch filter find get list lookup mget msearch query read
  recommend retrieve scroll search suggest`,
);
