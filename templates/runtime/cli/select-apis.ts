import { UNNAMED_API } from "../core/catalog/qualified-names.ts";
import { SettingError } from "../core/settings/settings.ts";
import type { ApiGateway } from "../gateway/api-gateway.ts";
import type { PackageGateway } from "../gateway/package-gateway.ts";

export function selectApiGateways({ apis, apiGateways }: PackageGateway, command: string, name?: string): ApiGateway[] {
  if (name === undefined) return apiGateways;
  if (apis.has(UNNAMED_API)) throw new SettingError(`There is no command "${command} ${name}". See --help.`);
  const selected = apiGateways.filter(({ settings }) => settings.api.toLowerCase() === name.toLowerCase());
  if (selected.length > 0) return selected;
  throw new SettingError(`This package has no API "${name}". Its APIs are ${[...apis.keys()].join(", ")}.`);
}
