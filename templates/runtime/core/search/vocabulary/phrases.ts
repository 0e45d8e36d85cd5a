function parsePairs(text: string): Map<string, string> {
  return new Map(text.split(/,\s+/).map((pair) => pair.trim().split(": ") as [string, string]));
}

/** Words that are added to a query after the word that they expand. */
export const WORD_EXPANSIONS: Map<string, string> = parsePairs(`
  pr: pull request, prs: pull requests, mr: merge request, mrs: merge requests,
  ci: workflow pipeline, dm: direct message, vm: virtual machine, vms: virtual machines, lb: load balancer,
  mfa: multi factor, sso: single sign, kv: key value, whoami: my user, who: user, someone: user, somebody: user,
  when: date, where: location`);

/** Word pairs that mean a single verb. */
export const PHRASAL_VERBS: Map<string, string> = parsePairs(`
  give me: get, show me: show, tell me: tell, get me: get, find me: find, how many: count,
  look at: view, hang up: end, clean up: prune, shut down: stop, sign off: approve, sign in: login, sign on: login,
  log in: login, log on: login, sign out: logout, log out: logout, log off: logout, sign up: register,
  opt out: unsubscribe, opt in: subscribe, power off: shutdown, power down: shutdown, shut off: shutdown,
  power on: boot, power up: boot, power cycle: reboot, start up: start, turn on: enable, switch on: enable,
  turn off: disable, switch off: disable, turn down: reject, spin up: create, stand up: deploy, set up: create,
  spin down: stop, tear down: delete, take down: delete, throw away: delete, throw out: delete, get rid: delete,
  take out: remove, take away: revoke, kick out: remove, kick off: start, fire off: trigger, set off: trigger,
  call off: cancel, back out: revert, back up: backup, roll back: rollback, go back: revert, bring back: restore,
  put back: restore, roll out: deploy, push out: deploy, go live: publish, make public: publish,
  take offline: disable, scale up: resize, scale down: resize, scale out: scale, free up: prune, clear out: purge,
  wipe out: erase, start over: reset, try again: retry, run again: rerun, send again: resend, send out: send,
  send back: return, pass on: forward, hand over: transfer, hand off: transfer, hand in: submit, turn in: submit,
  fill out: submit, look up: search, look for: search, look over: review, try out: test, dry run: preview,
  work out: calculate, add up: total, sum up: summarize, break down: breakdown, narrow down: filter, hook up: connect,
  plug in: attach, lock down: restrict, let in: admit, keep out: block, put off: postpone, push back: postpone,
  carry on: resume, wrap up: complete, check off: complete, tick off: complete, cross off: complete, close out: close,
  write down: note, write back: reply, follow up: reminder, pay back: refund, pay out: payout, cash out: withdraw,
  top up: deposit, check out: checkout, check in: checkin, clock in: shift, clock out: shift, pick up: pickup,
  drop off: delivery, read aloud: speech, drop out: withdraw, lay off: terminate, log time: worklog`);

/** Word pairs that can mean a single noun. */
export const COMPOUNDS: Map<string, string> = parsePairs(`
  money back: refund, to do: task, action item: task, thumbs up: like, thumbs down: dislike,
  time off: leave, day off: leave, sick day: leave, no show: absentee, on call: oncall, two factor: mfa,
  multi factor: mfa, two step: mfa, api key: token, access point: device, data center: region, ip address: ip,
  load balancer: loadbalancer, virtual machine: vm, operating system: image, hard drive: disk, disk space: storage,
  wi fi: wireless, allow list: whitelist, block list: blacklist, rate limit: quota, false positive: ignore,
  security hole: vulnerability, audit trail: audit, who changed: audit, release notes: changelog, code review: review,
  feature toggle: flag, recycle bin: trash, e mail: email, text message: sms, direct message: dm,
  mailing list: audience, address book: contact, help desk: support, canned response: macro, profile picture: avatar,
  closed caption: subtitle, promo code: coupon, on sale: discount, in stock: inventory, sold out: inventory,
  credit card: card, past due: overdue, standing order: recurring, direct debit: mandate, exchange rate: currency,
  pay stub: payslip, job opening: vacancy, due date: deadline, time zone: timezone, zip code: postcode, at once: bulk,
  real time: live, over time: trend, heart rate: vital, blood pressure: vital, fine tune: finetune, how much: total`);
