import type { AuthConfig } from "../../templates/runtime/core/catalog/auth.ts";
import type {
  ApiInfo,
  ApiServers,
  ExcludedRoute,
  OpenApiOperation,
} from "../../templates/runtime/core/catalog/format.ts";
import type { Operation, Route } from "../../templates/runtime/core/catalog/operation.ts";
import type { Schema } from "../../templates/runtime/core/catalog/schema.ts";
import type { SpecNode } from "../load/spec-node.ts";

export interface ParsedPathKey {
  path: string;
  /** The removed constraints, which may be the only difference between two keys. */
  constraints: string[];
  multiSegmentNames: string[];
  /** The parameter that starts a key without a slash, such as `{href}`. Its value is a link from the API. */
  linkName?: string;
}

export interface OperationNodes {
  operation: SpecNode;
  /** The fields of its path item. */
  item: Map<string, SpecNode>;
}

/** An operation with enough information to name and select it, before its schemas are read. */
export interface SpecEndpoint extends OperationNodes {
  route: Route;
  template: ParsedPathKey;
}

export interface ModelOperation {
  operation: Operation;
  openapi: OpenApiOperation;
}

/** An API, normalized across OpenAPI versions and dialects. This is the only input of the emitters. */
export interface Model {
  about: ApiInfo;
  servers: ApiServers;
  auth: AuthConfig;
  /** Sorted by name, in code-unit order. */
  operations: ModelOperation[];
  excluded: ExcludedRoute[];
  /** The operations that `--exclude` selects by name. They would be included if another operation took the name. */
  excludedByName: Route[];
  /** The GETs that are classified as writes by their names. */
  writingGets: string[];
  /** The POSTs that appear to be reads, but are still classified as writes. */
  proposedReads: string[];
  /** The POSTs that `--reads auto` classified as reads. */
  acceptedReads?: string[];
  /** An operation that appears to be a login, if `--login` is not set. */
  proposedLogin?: string;
  /** The named schemas that the operations reference, sorted by name. */
  schemas: Map<string, Schema>;
}

/** The `reads` value that selects every POST that appears to be a read. */
export const AUTO_READS = "auto";

export interface ModelOptions {
  baseUrl?: string;
  include?: string[];
  exclude?: string[];
  readOnly?: boolean;
  reads?: string[];
  writes?: string[];
  /** The operation that takes a username and password. */
  login?: string;
  /** Published operation names, by `METHOD /path`. These are preserved. */
  names?: Record<string, string>;
}
