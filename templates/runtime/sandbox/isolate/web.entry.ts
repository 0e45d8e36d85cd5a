// The web globals, loaded on first use. They delegate encoding and parsing to Node in the sandbox process.
import { Buffer, TextDecoder, TextEncoder } from "./encoding.ts";
import { callService, defineBundle } from "./host-bridge.ts";
import { structuredClone } from "./structured-clone.ts";
import { URL, URLSearchParams } from "./url.ts";

const atob = (text: unknown): string => callService("atob", String(text));
const btoa = (text: unknown): string => callService("btoa", String(text));
const crypto = { randomUUID: (): string => callService("randomUUID") };

defineBundle(() => ({ URL, URLSearchParams, TextEncoder, TextDecoder, Buffer, atob, btoa, structuredClone, crypto }));
