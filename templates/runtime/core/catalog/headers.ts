// The headers that a program may not set. The generator omits them from types, too.
import type { Operation } from "./operation.ts";

const RESERVED_HEADER_PATTERNS = [
  // Caller identity
  /^(authorization|cookie|proxy-.*|x-real-ip)$/,
  // Host and path overrides
  /^(host|x-host|x-http-host-override|forwarded|x-(forwarded|original|rewrite|envoy)-.*)$/,
  // Method overrides
  /^(x-http-method|.*method-override)$/,
  // Message framing
  /^(content-length|transfer-encoding|accept-encoding|connection|keep-alive|upgrade|te|trailer|expect)$/,
];

/** Many servers treat `_` as `-`. */
export function normalizeHeaderName(name: string): string {
  return name.toLowerCase().replaceAll("_", "-");
}

export function isReservedHeader(name: string): boolean {
  return RESERVED_HEADER_PATTERNS.some((pattern) => pattern.test(normalizeHeaderName(name)));
}

/** `supplied` contains the normalized names of the headers that settings supply. */
export function markSuppliedHeadersOptional(operation: Operation, supplied: Set<string>): Operation {
  const parameters = operation.parameters.map((parameter) => {
    const header = parameter.in === "cookie" ? "cookie" : normalizeHeaderName(parameter.name);
    const isSupplied = (parameter.in === "header" || parameter.in === "cookie") && supplied.has(header);
    return isSupplied ? { ...parameter, required: false } : parameter;
  });
  return { ...operation, parameters };
}
