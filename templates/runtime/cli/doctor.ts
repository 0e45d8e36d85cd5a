import { UNNAMED_API } from "../core/catalog/qualified-names.ts";
import { listSettingsInGroup, type SettingName } from "../core/settings/definitions.ts";
import type { Settings } from "../core/settings/settings.ts";
import { stripQuotes } from "../core/settings/user-paths.ts";
import type { ApiGateway } from "../gateway/api-gateway.ts";
import type { ServerServices } from "../runs/runner.ts";
import { locateAddon } from "../sandbox/pool/launch.ts";
import { ENGINE_NAMES, type EngineName, QUICKJS_LIMITATIONS } from "../sandbox/protocol/messages.ts";
import { probeApi } from "./doctor-probes.ts";
import { selectApiGateways } from "./select-apis.ts";

const LABEL_WIDTH = 13;

const MALFORMED_VALUE_CHECKS = [
  { pattern: /^["'`“‘].*["'`”’]$/s, problem: "has quotes around it, which are sent as part of it" },
  { pattern: /^(\$\{.*\}|\$[A-Z_]{4,}|%[A-Z_]+%)$/, problem: "is the name of a variable that nothing has expanded" },
  { pattern: /^(<.*>|your-[a-z-]+)$/, problem: "is still a placeholder" },
];

/** Lists the credential settings that the API uses, and any others that are set. */
function listCredentialSettings({ catalog, settings }: ApiGateway): SettingName[] {
  const { auth } = catalog.getManifest();
  const expected = auth.settings.map(({ name }) => name as SettingName);
  const keys = auth.schemes.flatMap((scheme) => (scheme.type === "key" && scheme.setting ? [scheme.setting] : []));
  const common = listSettingsInGroup("credential").map(({ name }) => name);
  const candidates: SettingName[] = [...common, "TOKEN_COMMAND", "HEADERS", ...keys];
  return [...new Set([...expected, ...candidates.filter((name) => settings.getString(name))])];
}

function describeCredentials(gateway: ApiGateway): string {
  const { credentials, settings } = gateway;
  const lines = listCredentialSettings(gateway).map(
    (name) => `${settings.formatVariableNames(name)} is ${settings.getString(name) ? "set" : "not set"}`,
  );
  const { login } = gateway.catalog.getManifest().auth;
  if (login) lines.push(`a user signs in at ${login.method} ${login.path}`);
  if (credentials.schemes.findOAuthFlow("authorization_code")) {
    lines.push(credentials.hasSavedLogin() ? `a login is saved in ${credentials.logins.file}` : "no login is saved");
  }
  return lines.join("\n");
}

async function describeHooks(gateway: ApiGateway): Promise<string> {
  const hooks = await gateway.getHooks();
  if (!hooks) return "none";
  const phases = [hooks.beforeRequest && "before each request", hooks.afterResponse && "after each response"];
  return `hooks.js runs ${phases.filter(Boolean).join(" and ")}`;
}

function describeEngine(engine: EngineName, settings: Settings): string {
  if (engine !== "quickjs") return engine;
  const variable = settings.getVariableName("SANDBOX");
  const addon = locateAddon();
  const loadError =
    "error" in addon ? addon.error : `isolated-vm did not load. Set ${variable}=isolated-vm to see the error`;
  const reason = settings.getEnum("SANDBOX", ENGINE_NAMES) ? `${variable} selects it` : loadError;
  return `quickjs, because ${reason}\n${QUICKJS_LIMITATIONS} It is slower than isolated-vm on large data.`;
}

class DiagnosticReport {
  hasFailed = false;

  async runCheck(label: string, describe: () => string | Promise<string>): Promise<void> {
    const text = await Promise.try(describe).catch((error) => {
      this.hasFailed = true;
      return `PROBLEM: ${error.message}`;
    });
    console.log(label.padEnd(LABEL_WIDTH) + text.replaceAll("\n", `\n${" ".repeat(LABEL_WIDTH)}`));
  }
}

async function checkGateway(gateway: ApiGateway, report: DiagnosticReport): Promise<void> {
  const { catalog, policy, settings } = gateway;
  const { servers } = catalog.getManifest();
  const isOnlyApi = settings.api === UNNAMED_API;
  if (!isOnlyApi) console.log(`\napi.${settings.api}`);
  await report.runCheck("Base URL", () => policy.baseUrls.get().origin + policy.baseUrls.get().path);
  for (const name of Object.keys(servers.others)) {
    const base = policy.baseUrls.find(name);
    const url = base ? base.origin + base.path : "not set, so its operations are refused";
    await report.runCheck("Other host", () => `${settings.getVariableName(name as SettingName)}: ${url}`);
  }
  await report.runCheck("Credentials", () => describeCredentials(gateway));
  await report.runCheck("Hooks", () => describeHooks(gateway));
  const readOnlyText = `none: ${isOnlyApi ? "the server" : "this API"} is read-only`;
  await report.runCheck("Writes", () => (gateway.canWrite ? "allowed" : readOnlyText));

  let isVerified = false;
  if (settings.getBoolean("HTTP_TOKEN_EXCHANGE")) {
    await report.runCheck("API", () => "NOT TESTED: each caller's token is exchanged, and doctor has no caller.");
  } else if (policy.baseUrls.find()) {
    await report.runCheck("API", async () => {
      const result = await probeApi(gateway);
      isVerified = result.isCredentialVerified === true;
      return result.text;
    });
  }
  // A valid password can match one of the patterns, so a verified credential is not checked.
  if (isVerified) return;
  for (const name of listCredentialSettings(gateway)) {
    const rawValue = settings.getString(name) ?? "";
    const value = name === "TOKEN" ? stripQuotes(rawValue) : rawValue;
    const check = MALFORMED_VALUE_CHECKS.find(({ pattern }) => pattern.test(value));
    const message = check && `${settings.getVariableName(name)} ${check.problem}.`;
    if (message) await report.runCheck("Value", () => Promise.reject(new Error(message)));
  }
}

/** Reports the effective configuration without printing credentials. Returns exit code 1 if a check fails. */
export async function runDoctorCommand({ settings, pool, gateway }: ServerServices, api?: string): Promise<number> {
  const report = new DiagnosticReport();
  await report.runCheck("Node", () => process.version);
  await report.runCheck("Sandbox", async () => describeEngine(await pool.ready, settings));
  for (const apiGateway of selectApiGateways(gateway, "doctor", api)) await checkGateway(apiGateway, report);
  return report.hasFailed ? 1 : 0;
}
