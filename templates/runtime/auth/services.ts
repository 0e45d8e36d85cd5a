import type { Settings } from "../core/settings/settings.ts";
import type { BaseUrls } from "../http/base-urls.ts";
import type { HttpResponse } from "../http/response.ts";
import type { SerializedRequest } from "../http/serialized-request.ts";
import type { HttpTransport } from "../http/transport.ts";
import type { Redactor } from "../redaction/redactor.ts";

/** The parts of the gateway that login and token requests use. */
export interface AuthServices {
  settings: Settings;
  baseUrls: BaseUrls;
  transport: HttpTransport;
  sendLoginRequest(request: SerializedRequest, call: { signal: AbortSignal; secrets: Redactor }): Promise<HttpResponse>;
  sendDirectRequest(request: SerializedRequest): Promise<HttpResponse>;
  userAgent: string;
}
