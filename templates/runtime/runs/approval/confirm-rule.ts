// Reads `CONFIRM`, which selects the writes that need approval.

import type { Route } from "../../core/catalog/operation.ts";
import { qualifyName } from "../../core/catalog/qualified-names.ts";
import { findMatchingRoutes, formatSelectorHint } from "../../core/catalog/selectors.ts";
import { SettingError, type Settings } from "../../core/settings/settings.ts";
import { createLazyValue } from "../../core/utils/functions.ts";
import type { ApiGateway } from "../../gateway/api-gateway.ts";
import type { PackageGateway } from "../../gateway/package-gateway.ts";
import { RouteDenylist } from "../../gateway/policy/route-denylist.ts";
import type { PlannedCall } from "../../gateway/session/options.ts";
import { isDeleteAction, isDeleteRoute } from "./delete-actions.ts";

export type ConfirmRule = (call: PlannedCall) => boolean;

function listWriteRoutes({ catalog }: ApiGateway): Route[] {
  const routes = catalog.getRoutes().values();
  return routes.filter((route) => route.writes);
}

function qualifyRouteName(route: Route, { settings }: ApiGateway): Route {
  return { ...route, name: qualifyName(settings.api, route.name) };
}

/** `selector` may name an operation with or without its API prefix. */
function selectWriteRoutes(selector: string, gateway: ApiGateway): Route[] {
  const writes = listWriteRoutes(gateway);
  if (selector.toLowerCase() === "deletes") return writes.filter(isDeleteRoute);
  const byFullName = new Map(writes.map((route) => [qualifyRouteName(route, gateway), route]));
  const matches = findMatchingRoutes(selector, [...byFullName.keys()]).map((route) => byFullName.get(route) as Route);
  return [...new Set([...matches, ...findMatchingRoutes(selector, writes)])];
}

/** Reads the `CONFIRM` with the prefix of `settings`. Throws if a selector matches no write of `gateways`. */
function readSelectors({ prefix, env }: Settings, gateways: ApiGateway[]): string[] {
  const selectors = (env[`${prefix}CONFIRM`]?.split(",") ?? []).map((text) => text.trim()).filter(Boolean);
  for (const selector of selectors) {
    if (["writes", "deletes"].includes(selector.toLowerCase())) continue;
    if (gateways.some((gateway) => selectWriteRoutes(selector, gateway).length > 0)) continue;
    const writes = gateways.flatMap((api) => listWriteRoutes(api).map((route) => qualifyRouteName(route, api)));
    throw new SettingError(
      `${prefix}CONFIRM takes writes, deletes, or comma-separated selectors. ${JSON.stringify(selector)} matches no operation that writes. ${formatSelectorHint(selector, writes)}`,
    );
  }
  return selectors;
}

/** Returns undefined if no `CONFIRM` is set. Throws a `SettingError` for a selector that matches no write. */
export function readConfirmRule({ settings, apiGateways }: PackageGateway): ConfirmRule | undefined {
  const packageSelectors = readSelectors(settings, apiGateways);
  const rules = new Map<string, () => ConfirmRule>();
  for (const gateway of apiGateways) {
    const selectors = [...new Set([...packageSelectors, ...readSelectors(gateway.settings, [gateway])])];
    const getRule = createLazyValue(() => createApiConfirmRule(selectors, gateway));
    if (selectors.length > 0) rules.set(gateway.settings.api, getRule);
  }
  return rules.size === 0 ? undefined : (call) => rules.get(call.api)?.()(call) ?? false;
}

function createApiConfirmRule(selectors: string[], gateway: ApiGateway): ConfirmRule {
  if (selectors.some((selector) => selector.toLowerCase() === "writes")) return ({ write }) => write !== undefined;

  const selectedRoutes = selectors.flatMap((selector) => selectWriteRoutes(selector, gateway));
  const names = new Set(selectedRoutes.map(({ name }) => name));
  const onlyDeletes = selectors.every((selector) => selector.toLowerCase() === "deletes");
  // The API may route another operation's URL to a selected operation.
  const denylist = new RouteDenylist(gateway.policy.baseUrls, () => selectedRoutes);

  return ({ write, operation, method, url }) => {
    if (!write) return false;
    if (operation && names.has(operation.name)) return true;
    const { origin, pathname, search } = new URL(url);
    // A selector cannot describe an undeclared path.
    if (!operation && (!onlyDeletes || isDeleteAction(method, pathname))) return true;
    const target = { method, base: { origin, path: "" }, path: pathname, query: search.slice(1), operation };
    return denylist.findReachableRoute(target) !== undefined;
  };
}
