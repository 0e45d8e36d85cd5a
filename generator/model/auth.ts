import { constantCase } from "change-case";
import {
  type AuthConfig,
  BEARER_SCHEME,
  isKeyName,
  isPossibleSecretName,
  type KeyScheme,
  type SecurityScheme,
  usesAuthorizationHeader,
} from "../../templates/runtime/core/catalog/auth.ts";
import { SETTINGS, type SettingDefinition } from "../../templates/runtime/core/settings/definitions.ts";
import type { SpecReader } from "../load/references.ts";
import { omitUndefined } from "../load/spec-node.ts";
import { createKeyScheme, extractCredential, readSchemes } from "./auth-schemes.ts";
import type { ModelOperation } from "./model.ts";
import { readSecurity } from "./operation.ts";

/** The fallback order in which `TOKEN` is tried under the schemes. */
const SCHEME_KIND_ORDER = [
  "bearer",
  "authorization",
  "oauth2",
  "header",
  "query",
  "cookie",
  "basic",
  "digest",
  "id",
] as const;

function getSchemeKind(scheme: SecurityScheme): (typeof SCHEME_KIND_ORDER)[number] {
  if (scheme.type !== "key") return scheme.type;
  const isBearer = scheme.prefixes[0] === "Bearer " && !scheme.prefixes.includes("");
  if (usesAuthorizationHeader(scheme)) return isBearer ? "bearer" : "authorization";
  return isPossibleSecretName(scheme.key) ? scheme.in : "id";
}

/** Specs often list Basic, a cookie or a query parameter first, but a header is preferable for a token. */
function isSuitableForToken(scheme: SecurityScheme): boolean {
  if (scheme.type !== "key") return scheme.type === "oauth2";
  return scheme.in === "header" && isKeyName(scheme.key);
}

/** Orders `schemes` by preference. Each alternative is a list of scheme names that are required together. */
function sortSchemes(schemes: SecurityScheme[], root: string[][], operationAlternatives: string[][]): SecurityScheme[] {
  const getRank = (scheme: SecurityScheme): number => SCHEME_KIND_ORDER.indexOf(getSchemeKind(scheme));
  const byKind = schemes.toSorted((a, b) => getRank(a) - getRank(b));
  const filterByName = (names: string[]): SecurityScheme[] =>
    byKind.filter((scheme) => getSchemeKind(scheme) !== "id" && names.includes(scheme.name));

  const standalone = root.filter((names) => names.length === 1);
  const preferred = [
    ...standalone.flatMap(filterByName).filter(isSuitableForToken),
    ...filterByName(standalone.flat()),
    ...filterByName(operationAlternatives.filter((names) => names.length === 1).flat()),
    ...filterByName(root.flat()),
  ];
  return [...new Set([...preferred, ...byKind])];
}

type CredentialSetting = AuthConfig["settings"][number];

function createSetting(name: keyof typeof SETTINGS, note?: string): CredentialSetting {
  const { meaning, secret }: SettingDefinition = SETTINGS[name];
  return { name, meaning: note ? `${meaning}, ${note}` : meaning, secret: secret === true };
}

function describeKeyLocation({ in: location, key, prefixes }: KeyScheme): string {
  if (location !== "header") return `sent as the ${location === "query" ? "query parameter" : "cookie"} ${key}`;
  return prefixes[0] ? `sent as ${key}: ${prefixes[0]}…` : `sent in the header ${key}`;
}

function listSchemeSettings(scheme: SecurityScheme): CredentialSetting[] {
  if (scheme.type === "key") return [createSetting("TOKEN", describeKeyLocation(scheme))];
  if (scheme.type !== "oauth2") {
    const note = `for ${scheme.type === "basic" ? "Basic" : "Digest"} authentication`;
    return [createSetting("USERNAME", note), createSetting("PASSWORD", "which may be empty")];
  }
  const { flows } = scheme;
  const meaning = `An OAuth access token, ${describeKeyLocation(BEARER_SCHEME)}`;
  const settings = [{ ...createSetting("TOKEN"), meaning }];
  if (flows.password) {
    settings.push(createSetting("USERNAME", "to get a token by the OAuth password flow"), createSetting("PASSWORD"));
  }
  if (flows.client_credentials || flows.authorization_code) {
    const note = flows.client_credentials ? "to get tokens with" : "for the login command";
    settings.push(createSetting("CLIENT_ID", note), createSetting("CLIENT_SECRET"));
  }
  return settings;
}

export function addLoginSettings(settings: CredentialSetting[]): CredentialSetting[] {
  const others = settings.filter(({ name }) => name !== "USERNAME" && name !== "PASSWORD");
  return [createSetting("USERNAME", "with which the server signs in"), createSetting("PASSWORD"), ...others];
}

/** Lists the settings for the README and `doctor`. `namesByOperation` has each operation's scheme names. */
function listCredentialSettings(schemes: SecurityScheme[], namesByOperation: string[][]): CredentialSetting[] {
  const firstName = schemes[0]?.name ?? "";
  const additionalNames = new Set(namesByOperation.filter((names) => !names.includes(firstName)).flat());

  const settings: CredentialSetting[] = [];
  for (const scheme of schemes) {
    settings.push(...listSchemeSettings(scheme));
    if (scheme.type !== "key" || !scheme.setting || scheme.name === firstName) continue;
    if (!scheme.joined && !additionalNames.has(scheme.name)) continue;
    const calls = scheme.joined ? "For calls that also need it" : "For calls that need a key of their own";
    const meaning = `${calls}: the value ${describeKeyLocation(scheme)}`;
    settings.push({ name: scheme.setting, meaning, secret: isPossibleSecretName(scheme.key) });
  }
  return settings.filter((setting) => setting === settings.find(({ name }) => name === setting.name));
}

function assignKeySettingNames(schemes: SecurityScheme[], joinedNames: Set<string>): void {
  const usedNames = new Set<string>();
  for (const [index, scheme] of schemes.entries()) {
    const joined = joinedNames.has(scheme.name);
    if (scheme.type !== "key" || (schemes.length === 1 && !joined)) continue;
    let name = constantCase(scheme.name).replace(/[^A-Z\d_]/g, "") || String(index);
    if (usedNames.has(name)) name = `${name}_${index}`;
    usedNames.add(name);
    scheme.setting = `TOKEN_FOR_${name}`;
    if (joined) scheme.joined = true;
  }
}

/** Builds the authentication config, and removes credential parameters from `operations`. */
export function buildAuthModel(reader: SpecReader, operations: ModelOperation[]): AuthConfig {
  const root = readSecurity(reader.root);
  const operationAlternatives = operations.flatMap(({ operation }) => operation.security ?? []);
  const joinedNames = new Set([...(root ?? []), ...operationAlternatives].filter((names) => names.length > 1).flat());
  const securityLists = operations.map(({ openapi }) => openapi.security ?? reader.root.at("security").value);
  const { schemes: unordered, unsupportedNames } = readSchemes(reader, securityLists);

  const parameter = extractCredential(operations, unordered);
  const getKey = (scheme: SecurityScheme): string => (scheme.type === "key" ? scheme.key : "authorization");
  if (parameter && !unordered.some((scheme) => getKey(scheme).toLowerCase() === parameter.name.toLowerCase())) {
    // If a scheme is declared, a token parameter is an alternative to it, and an API key is an additional secret.
    if (unordered.length > 0 && !/token/i.test(parameter.name)) joinedNames.add(parameter.name);
    unordered.push(createKeyScheme(parameter.name, parameter.in, parameter.name, parameter.description));
  }
  const assumed = unordered.length === 0 || undefined;
  if (assumed) unordered.push({ ...BEARER_SCHEME });

  // The root `security` is irrelevant if every operation overrides it.
  const isRootUsed = operations.some(({ operation }) => operation.security === undefined);
  const schemes = sortSchemes(unordered, root && isRootUsed ? root : [], operationAlternatives);
  assignKeySettingNames(schemes, joinedNames);

  const namesByOperation = operations.map(({ operation }) => (operation.security ?? root ?? []).flat());
  const settings = listCredentialSettings(schemes, namesByOperation);
  const unsupportedSchemes = unsupportedNames.length > 0 ? unsupportedNames : undefined;
  return omitUndefined({ settings, schemes, security: root, assumed, unsupportedSchemes });
}
