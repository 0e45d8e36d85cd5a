import type { IncomingHttpHeaders } from "node:http";
import { isIPv6 } from "node:net";
import { localhostAllowedHostnames, validateHostHeader, validateOriginHeader } from "@modelcontextprotocol/server";
import type { SettingName } from "../../core/settings/definitions.ts";
import { SettingError, type Settings } from "../../core/settings/settings.ts";
import { isLoopback } from "../../core/utils/http-url.ts";
import { HttpError } from "./errors.ts";

const DEFAULT_PORT = "3000";

/** The address that the server listens on, and the host names by which it may be reached. */
export class ListenAddress {
  readonly host: string;
  readonly port: number;
  /** The host as it is written in a URL. */
  readonly hostname: string;
  readonly isLoopback: boolean;
  /** The URL of `/mcp` that callers use. */
  readonly publicUrl: URL | undefined;
  readonly #settings: Settings;
  readonly #allowedHosts: string[];
  readonly #allowedOrigins: string[];

  constructor(settings: Settings, options: { host?: string; port?: string }) {
    this.#settings = settings;
    const port = options.port ?? settings.getString("HTTP_PORT") ?? DEFAULT_PORT;
    if (!/^\d+$/.test(port) || Number(port) > 65_535) throw new SettingError(`"${port}" is not a port (0 to 65535).`);
    this.port = Number(port);
    this.host = options.host || settings.getString("HTTP_HOST") || "127.0.0.1";
    this.hostname = isIPv6(this.host) ? `[${this.host}]` : this.host;
    this.isLoopback = isLoopback(this.hostname);
    this.publicUrl = settings.getUrl("HTTP_PUBLIC_URL");

    const readHostnames = (setting: SettingName): string[] =>
      settings.getList(setting).map((entry) => {
        const hostname = URL.parse(entry.includes("://") ? entry : `http://${entry}`)?.hostname;
        if (hostname && !hostname.includes("*")) return hostname;
        throw new SettingError(
          `${settings.getVariableName(setting)} takes comma-separated host names, not "${entry}".`,
        );
      });
    const defaults = [...localhostAllowedHostnames(), this.publicUrl?.hostname ?? []].flat();
    this.#allowedHosts = [...defaults, this.hostname, ...readHostnames("HTTP_ALLOWED_HOSTS")];
    this.#allowedOrigins = [...defaults, ...readHostnames("HTTP_ALLOWED_ORIGINS")];
  }

  /** Blocks DNS rebinding and cross-site requests. */
  assertAllowedHostAndOrigin({ host, origin }: IncomingHttpHeaders): void {
    const rejectHeader = (header: string, setting: SettingName): never => {
      const name = this.#settings.getVariableName(setting);
      throw new HttpError(403, `This ${header} is not allowed. The operator can add it to ${name}.`);
    };
    if (!validateHostHeader(host, this.#allowedHosts).ok) rejectHeader("Host", "HTTP_ALLOWED_HOSTS");
    if (!validateOriginHeader(origin, this.#allowedOrigins).ok) rejectHeader("Origin", "HTTP_ALLOWED_ORIGINS");
  }
}
