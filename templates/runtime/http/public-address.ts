import { type LookupAddress, lookup } from "node:dns";
import type { LookupFunction } from "node:net";
import ipaddr from "ipaddr.js";
import { CallError } from "../core/errors.ts";

const GLOBAL_UNICAST_RANGE = ipaddr.IPv6.parseCIDR("2000::/3");

function isPublicAddress(text: string): boolean {
  const address = ipaddr.process(text);
  return address.range() === "unicast" && (address instanceof ipaddr.IPv4 || address.match(GLOBAL_UNICAST_RANGE));
}

/** Whether a download from this URL is allowed, judging without a DNS lookup. */
export function isPublicUrl({ protocol, hostname, username, password }: URL): boolean {
  if (protocol !== "https:" || username || password) return false;
  const host = hostname.replace(/^\[|\]$|\.$/g, "");
  if (ipaddr.isValid(host)) return isPublicAddress(host);
  return host.includes(".") && !/\.(localhost|local|localdomain|internal|intranet|lan|home|corp|svc|arpa)$/.test(host);
}

type DnsResolver = (
  hostname: string,
  options: { all: true },
  callback: (error: Error | null, addresses: LookupAddress[]) => void,
) => void;

/** Validates the addresses that the socket will use, which prevents DNS rebinding. */
export function createPublicOnlyLookup(resolve: DnsResolver = lookup): LookupFunction {
  return (hostname, options, callback) =>
    resolve(hostname, { ...options, all: true }, (error, addresses) => {
      const first = addresses?.[0];
      if (error || !first) callback(error ?? new CallError(`${hostname} has no address.`), "");
      else if (!addresses.every(({ address }) => isPublicAddress(address))) {
        const message = `The API redirected to ${hostname}, which has a private address. It was not followed.`;
        callback(new CallError(message), "");
      } else if (options.all) callback(null, addresses);
      else callback(null, first.address, first.family);
    });
}
