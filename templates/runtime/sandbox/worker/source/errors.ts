export class ProgramError extends Error {
  readonly line: number | undefined;

  constructor(name: string, message: string, line?: number) {
    super(message);
    this.name = name;
    this.line = line;
  }
}

const NO_MODULES_HINT =
  "There are no modules here. Use the globals: api, paginate, files, spec, find, describe and saved.";
const NO_PROCESS_HINT =
  "A program has no environment or processes, and reaches files only through the global files. The server adds the credential to each api call.";
const NO_BLOB_HINT = "A file is files.open(path), or { name, type, data }, where data is a string or a Uint8Array.";
const NO_API_HINT = "This tool only searches the spec and cannot reach the API. Use the execute tool for that.";

export const UNAVAILABLE_GLOBAL_HINTS = {
  import: NO_MODULES_HINT,
  require: NO_MODULES_HINT,
  module: NO_MODULES_HINT,
  fetch: "There is no network here. Call a method of api, or api.request({ method, path, query, body }).",
  process: NO_PROCESS_HINT,
  api: NO_API_HINT,
  paginate: NO_API_HINT,
  files: "This tool only searches the spec and has no files. Use the execute tool for that.",
  recipes: "Recipes need a tool that calls the API, such as execute, and a package that has some.",
  resume: 'To continue a paused program, run this and nothing else: async () => resume("<id>")',
  Intl: "Format dates and numbers by hand, for example with toISOString and toFixed.",
  FormData: "Pass a plain object as body. A file in it is { name, type, data }.",
  Blob: NO_BLOB_HINT,
  File: NO_BLOB_HINT,
} as const;
