// General English and common software vocabulary. Nothing here is specific to one API.

import { createLazyValue } from "../utils/functions.ts";
import { stemWord } from "./terms.ts";
import { NOUN_EXPANSIONS_BY_DOMAIN } from "./vocabulary/nouns.ts";
import { VERB_EXPANSIONS } from "./vocabulary/verbs.ts";

/** The words of each group are equivalent: abbreviations, variant spellings and irregular forms. */
const EXACT_SYNONYMS = `repo repository, org organization organisation, config configuration, auth authentication,
  info information, app application, db database, env environment, msg message, dir directory folder, doc document,
  admin administrator, stats statistics, spec specification, ref reference, cert certificate, img image, pic picture,
  k8s kubernetes, ns namespace, var variable, param parameter, prop property, attr attribute, pkg package,
  lib library, addr address, acct account, txn transaction, qty quantity, desc description, pref preference,
  perm permission, pwd password, lang language, id identifier, hook webhook, mail email, sync synchronize,
  exec execute, meta metadata, temp temporary, max maximum, min minimum, people person, children child,
  indices index, favourite favorite, colour color, licence license, catalogue catalog, analyse analyze,
  sent send, paid pay, bought buy, sold sell, made make, built build, ran run, written write, spent spend, taken take, held hold,
  subscribe subscription, describe description, transcribe transcription, verify verification, notify notification,
  react reaction, watch watcher, attend attendee, deliver delivery, vote upvote, postgres postgresql`;

/** The words of each group are synonyms in some APIs. */
const RELATED_WORDS = `create add new make register, line item, add insert append attach, delete remove destroy erase drop,
  update edit change modify patch set, replace overwrite put, get read fetch retrieve, search find lookup query,
  cancel abort stop terminate end, stop halt pause, pause suspend, resume unpause continue, start begin launch run,
  run execute trigger invoke dispatch, restart reboot, retry rerun, copy duplicate clone fork, move transfer,
  enable activate, disable deactivate suspend, clear purge flush invalidate reset, prune clean unused,
  restore recover undelete, rollback revert undo, verify validate check test valid, approve accept, reject decline deny,
  send post deliver, share publish, buy purchase order, connect attach link associate, disconnect detach unlink,
  subscribe follow watch, unsubscribe unfollow unwatch, ban block, kick remove, grant give assign, compare diff difference,
  merge combine, scale resize, complete finish done resolve close, upload import, download export, deploy upload publish,
  generate create, like favorite star save bookmark, skip next, previous back, reply respond answer, notify alert remind,
  user person member account, user profile, member membership participant,
  member collaborator teammate colleague, customer client buyer, employee staff worker, team group,
  organization company workspace tenant, owner author creator, permission access role scope, access collaborator,
  token key credential secret, login signin session, issue ticket bug, task todo job, comment note reply,
  message chat text sms, channel conversation room, notification alert, event activity, meeting event appointment,
  history log audit, history changelog timeline, log output, version revision, label tag, category genre type,
  file document attachment, content body data, image picture photo, image logo icon avatar cover thumbnail poster,
  song track music, movie film, artist singer musician band, video clip, audio sound speech voice,
  setting preference configuration option, status state, health status ping, detail information, metric statistics usage,
  count number total, limit quota, error failure, latest newest recent last, popular top trending, similar related,
  recommend suggest, payment charge, invoice bill, price cost, cost spend expense, log record track, hour time duration, login auth authenticate, play listen, balance money fund credit, discount coupon promotion,
  product item, shipment delivery, server machine instance host node, domain zone site, disk volume storage,
  backup snapshot, workflow pipeline, url link, address location, phone telephone, name title, date time,
  contact lead prospect, deal opportunity, subscription plan, cart basket, stock inventory, vendor supplier,
  refund reimburse, booking reservation, book reserve, vacation holiday leave absence, salary payroll wage,
  candidate applicant, article post page, survey form poll, chart graph, incident outage, rate review feedback,
  sheet spreadsheet, row record entry, column field property, board project, trash bin, mute silence snooze`;

/** Maps a term to its synonyms. `isExact` is true if they are equivalent in every context. */
export const getSynonyms: () => Map<string, { term: string; isExact: boolean }[]> = createLazyValue(() => {
  const synonyms = new Map();
  for (const list of [EXACT_SYNONYMS, RELATED_WORDS]) {
    for (const group of list.split(/,\s+/)) {
      const members = group.split(" ").map((word) => ({ term: stemWord(word), isExact: list === EXACT_SYNONYMS }));
      for (const { term } of members) synonyms.set(term, members.concat(synonyms.get(term) ?? []));
    }
  }
  return synonyms;
});

const ALL_EXPANSIONS = [VERB_EXPANSIONS, ...Object.values(NOUN_EXPANSIONS_BY_DOMAIN)].join(", ");
/** Words with the same stem nearly always share their first four letters, or all of a shorter stem. */
const STEM_PREFIX = /^[a-z]{2,4}/;

/**
 * Returns the API words of each entry of `list` that contains `word`: "owe" in `invoice bill: owe unpaid` expands to
 * "invoice" and "bill". Only words with the same prefix are stemmed, since stemming all would delay the first search.
 */
export function expandWord(word: string, list: string = ALL_EXPANSIONS): string[] {
  const term = stemWord(word);
  // The stemmer replaces a final y with i.
  const prefix = STEM_PREFIX.exec(term.replace(/(?<=..)i$/, ""))?.[0];
  if (!prefix) return [];
  return [...list.matchAll(new RegExp(`\\b${prefix}\\w*`, "g"))].flatMap((match) => {
    if (stemWord(match[0]) !== term) return [];
    const start = list.lastIndexOf(",", match.index) + 1;
    return list.slice(start, list.indexOf(":", start)).trim().split(" ");
  });
}
