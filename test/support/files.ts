import { readdirSync } from "node:fs";
import { createDirectoryWithFiles } from "./directories.ts";
import {
  createObjectSchema,
  createRequestBody,
  createResponses,
  createTestClient,
  STRING_SCHEMA,
} from "./test-client.ts";

export const TOKEN = "tok-3f9a1c7e5b2d8046";
const BINARY = { type: "string", format: "binary" };

export const FILE_OPERATIONS = {
  "attach POST /attachments": {
    requestBody: createRequestBody({
      "multipart/form-data": createObjectSchema({ title: STRING_SCHEMA, file: BINARY }),
    }),
  },
  "store PUT /blob": { requestBody: createRequestBody({ "application/octet-stream": BINARY }) },
  "fetch GET /blob": createResponses(BINARY, "application/octet-stream"),
  "report GET /report": createResponses(createObjectSchema({ rows: { type: "array" } })),
  "note POST /notes": {
    requestBody: createRequestBody({
      "application/json": createObjectSchema({ text: STRING_SCHEMA, scan: { type: "string", format: "byte" } }),
    }),
  },
};

/** Includes hidden entries. */
export function listEntriesRecursively(directory) {
  return readdirSync(directory, { recursive: true }).sort();
}

/** Creates a test client for an API that transfers files, with `FILES` set to a new directory of `initialFiles`. */
export async function createFileTestClient(initialFiles = {}, options = {}) {
  const directory = createDirectoryWithFiles(initialFiles);
  const settings = { FILES: directory, TOKEN, ...options.settings };
  return {
    directory,
    ...(await createTestClient({ ...FILE_OPERATIONS, ...options.operations }, { ...options, settings })),
  };
}

/** Parses a recorded multipart request. */
export function parseMultipartRequest({ body, headers }) {
  return new Response(body, { headers: { "content-type": headers["content-type"] } }).formData();
}
