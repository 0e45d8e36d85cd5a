import type { Schema } from "./schema.ts";

/**
 * - `link`: a `Link` header contains the next page's URL. Such a header is followed under any style.
 * - `url`, `cursor`: the body contains the next page's URL, or a value to send back.
 * - `page`, `offset`: the position counts pages or items.
 * - `last-id`: the id of the last item is sent back.
 */
export const PAGINATION_STYLES = ["link", "url", "cursor", "page", "offset", "last-id"] as const;

export interface Pagination {
  style: (typeof PAGINATION_STYLES)[number];
  /** The path of the items in a response body: empty if the body is the array, and absent if unknown. */
  items?: string[];
  /** `parameter` and `size` are the paths of the position and of the page size in a call's arguments. */
  parameter?: string[];
  size?: string[];
  defaultSize?: number;
  maxSize?: number;
  /** The number of the first page or item, if the spec declares it. */
  first?: number;
  /** The path of the cursor or URL in a response body; for `last-id`, of the id in an item. */
  next?: string[];
}

export interface Route {
  /** `issues.create`, or `readFile` in an API without groups. Each part is a valid identifier. */
  name: string;
  /** In upper case. */
  method: string;
  /** The key in the spec's `paths`, which may end in a `?query` or a `#fragment`. */
  path: string;
  /** One line: the spec's summary, else the start of its description, else empty. */
  summary: string;
  tags: string[];
  writes: boolean;
  operationId?: string;
  deprecated?: true;
  /** The key of its host in `ApiServers.others`. Absent for the main host. */
  server?: string;
}

export function formatRoute({ method, path }: Pick<Route, "method" | "path">): string {
  return `${method} ${path}`;
}

export interface Operation extends Route {
  description?: string;
  parameters: Parameter[];
  body?: OperationBody;
  /** One entry for each 2xx (else `default`) status and media type. */
  results: OperationResult[];
  pagination?: Pagination;
  /** The operation's own `security`: each alternative lists the names of its schemes. Empty if it is public. */
  security?: string[][];
}

export type ParameterLocation = "path" | "query" | "querystring" | "header" | "cookie";

/** `tabDelimited` represents Swagger 2.0's `collectionFormat: tsv`; `cookie` is from OpenAPI 3.2. */
export type ParameterStyle =
  | "simple"
  | "label"
  | "matrix"
  | "form"
  | "cookie"
  | "spaceDelimited"
  | "pipeDelimited"
  | "tabDelimited"
  | "deepObject";

export interface Serialization {
  style: ParameterStyle;
  explode: boolean;
  allowReserved?: true;
}

export interface Parameter extends Serialization, Pick<Encodings, "encoding"> {
  /** The key in a call's arguments: `name`, unless that is `body` or is used in two locations. */
  argument: string;
  name: string;
  in: ParameterLocation;
  required: boolean;
  schema: Schema;
  /** Set for a parameter that has `content` instead of a style. */
  mediaType?: string;
  /** The path value may contain `/`. */
  multiSegment?: true;
  /** The path value starts the path, and is a link from the API: a path or an absolute URL. */
  link?: true;
  /** The spec's value for a required parameter, which is sent if a call omits it. */
  fallback?: unknown;
  description?: string;
  deprecated?: true;
}

export interface OperationBody {
  required: boolean;
  description?: string;
  /** Never empty. The first is typed and sent, unless the value or the caller selects another. */
  contents: MediaContent[];
}

export interface MediaContent extends Encodings {
  mediaType: string;
  schema: Schema;
}

/** How the members of a form or multipart body are serialized. */
export interface Encodings {
  encoding?: Record<string, Encoding>;
  /** Applies to the leading parts of an array body; `itemEncoding` applies to the remainder. */
  prefixEncoding?: Encoding[];
  itemEncoding?: Encoding;
}

/** A member is serialized by its `style`, else by its `contentType`, else by its own type. */
export interface Encoding extends Partial<Serialization>, Encodings {
  contentType?: string;
  /** An array is sent as one value per item even if `contentType` is JSON, as OpenAPI 3.2 specifies. */
  perItem?: true;
  /** The part's headers that have constant values, by lower-case name. */
  headers?: Record<string, string>;
}

/** A result without `mediaType` has no body. For an event stream, `schema` describes the array of all events. */
export interface OperationResult {
  status: string;
  mediaType?: string;
  schema?: Schema;
  /** The response declares a `Location` header. */
  location?: true;
  /** The body is a sequence of JSON messages, despite `mediaType`. `schema` describes the array of all messages. */
  stream?: true;
}
