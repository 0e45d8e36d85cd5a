// The connection pools of all requests: to the API, to an authorization server, and for a spec's download.

import { readFileSync } from "node:fs";
import type { LookupFunction } from "node:net";
import type { SecureContextOptions } from "node:tls";
import type { Dispatcher } from "undici";
import { decodeFile } from "../core/catalog/decode-file.ts";
import type { SettingName } from "../core/settings/definitions.ts";
import { SettingError, type Settings } from "../core/settings/settings.ts";
import { explainOpenError } from "../core/settings/user-paths.ts";
import { createLazyValue } from "../core/utils/functions.ts";

type ClientCertificate = Pick<SecureContextOptions, "cert" | "key" | "passphrase">;

export function readPemFile(settings: Settings, name: SettingName): string | undefined {
  const file = settings.getPath(name);
  if (file === undefined) return undefined;
  let text: string;
  try {
    text = decodeFile(readFileSync(file), { fatal: false });
  } catch (error) {
    throw new SettingError(`${settings.getVariableName(name)} ${explainOpenError(file, error as Error)}.`);
  }
  if (text.includes("-----BEGIN ")) return text;
  throw new SettingError(`${settings.getVariableName(name)} must name a PEM file; ${file} is not one.`);
}

function readClientCertificate(settings: Settings): ClientCertificate {
  const cert = readPemFile(settings, "CLIENT_CERT_FILE");
  let key = readPemFile(settings, "CLIENT_KEY_FILE");
  if (!key && cert?.includes("PRIVATE KEY-----")) key = cert;
  if (Boolean(cert) === Boolean(key)) return { cert, key, passphrase: settings.getString("CLIENT_KEY_PASSWORD") };
  const names = settings.formatVariableNames("CLIENT_CERT_FILE", "CLIENT_KEY_FILE");
  throw new SettingError(`${names} must be set together.`);
}

/** Returns the message of a connection error, with the setting that would fix it. */
export function explainNetworkError(error: unknown, settings: Settings): string {
  const { message, code, cause, errors } = error as Error & { code?: unknown; errors?: unknown[] };
  if (errors?.[0]) return explainNetworkError(errors[0], settings);
  if (message === "fetch failed" && cause) return explainNetworkError(cause, settings);
  const name = typeof code === "string" ? code : "";
  const text = message.includes(name) ? message.trim() : `${message.trim()} (${name})`;

  if (/SELF_SIGNED|UNABLE_TO_(GET|VERIFY)/.test(name)) {
    return `${text}. For a private CA, the operator sets ${settings.getVariableName("CA_FILE")}`;
  }
  if (/CERTIFICATE_REQUIRED/.test(name)) {
    return `${text}. The operator sets ${settings.formatVariableNames("CLIENT_CERT_FILE", "CLIENT_KEY_FILE")}`;
  }
  if (/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(name)) {
    return `it does not speak TLS (${name}), so its URL may need http://`;
  }
  return cause instanceof Error ? `${text}: ${explainNetworkError(cause, settings)}` : text;
}

/** Agents that use the configured proxy and certificates. undici is loaded on first use. */
export class HttpAgents {
  readonly #settings: Settings;
  readonly #caCertificate: string | undefined;
  readonly #clientCertificate: ClientCertificate;
  readonly #agents: Dispatcher[] = [];

  /** Throws a `SettingError` if a certificate cannot be read. */
  constructor(settings: Settings) {
    this.#settings = settings;
    this.#caCertificate = readPemFile(settings, "CA_FILE");
    this.#clientCertificate = readClientCertificate(settings);
  }

  /** The agent for the hosts that the settings or the spec name. */
  readonly getAgent = createLazyValue(() => this.#createAgent(this.#clientCertificate));

  /** Creates an agent for other hosts. It has no client certificate, and `lookup` restricts its IP addresses. */
  createExternalAgent(lookup: LookupFunction): Promise<Dispatcher> {
    return this.#createAgent({ lookup });
  }

  /** Sends one GET without following redirects. */
  async fetchUrl(url: URL | string, headers: Headers, signal: AbortSignal): Promise<Response> {
    const { fetch } = await import("./undici.ts");
    const dispatcher = await this.getAgent();
    const response = await fetch(url, { headers: [...headers], signal, dispatcher, redirect: "manual" });
    // undici declares its own copy of the standard type.
    return response as unknown as Response;
  }

  async close(): Promise<void> {
    await Promise.all(this.#agents.map((agent) => agent.destroy()));
  }

  #readProxyUrl(name: string): string {
    const value = this.#settings.env[name.toLowerCase()] || this.#settings.env[name];
    if (!value) return "";
    // curl and most other tools accept a proxy URL without a scheme.
    const url = /^[a-z\d]+:\/\//i.test(value) ? value : `http://${value}`;
    if (!URL.canParse(url)) throw new Error(`the server's ${name} is not a URL`);
    return url;
  }

  async #createAgent(connectOptions: ClientCertificate | { lookup: LookupFunction }): Promise<Dispatcher> {
    const { EnvHttpProxyAgent } = await import("./undici.ts");
    let ca: string[] | undefined;
    // `ca` replaces the default authorities, so they are listed again.
    if (this.#caCertificate) ca = [...(await import("node:tls")).getCACertificates(), this.#caCertificate];
    const agent = new EnvHttpProxyAgent({
      httpProxy: this.#readProxyUrl("HTTP_PROXY"),
      httpsProxy: this.#readProxyUrl("HTTPS_PROXY"),
      noProxy: this.#settings.env.no_proxy || this.#settings.env.NO_PROXY || "",
      // HTTP/2 has no status text, and one connection error would fail every concurrent request.
      allowH2: false,
      proxyTls: { ca, allowH2: false },
      requestTls: { ca, allowH2: false, ...connectOptions },
      connect: { ca, ...connectOptions },
      // Each request's abort signal is its only timeout.
      headersTimeout: 0,
      bodyTimeout: 0,
    });
    this.#agents.push(agent);
    return agent;
  }
}
