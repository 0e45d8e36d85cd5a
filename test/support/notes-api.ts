import { setTimeout as delay } from "node:timers/promises";
import { afterAll, beforeAll, beforeEach } from "vitest";
import { generateTestPackage } from "./generate.ts";
import { connectPackage } from "./mcp.ts";
import { startMockApi } from "./mock-api.ts";

export const NOTES_API_TOKEN = "the-operator-secret-token";

/**
 * Mocks specs/notes.yaml. A note's id selects the response: `missing` is a 404, `slow` takes 300 ms and `stuck` never
 * ends. A created note is echoed, and an uploaded file can be downloaded. An id in `documents` returns that JSON.
 */
export async function startNotesApi() {
  const files = new Map();
  const documents = new Map();
  const aborted = [];
  const api = await startMockApi(async ({ method, url, body }, response) => {
    const [, kind, id] = url.split(/[/?]/);
    if (kind === "files") {
      if (method === "PUT") files.set(id, body);
      response.writeHead(method === "PUT" ? 204 : 200, { "content-type": "application/octet-stream" });
      return response.end(files.get(id));
    }
    if (method === "POST") return response.writeHead(201, { "content-type": "application/json" }).end(body);
    if (documents.has(id)) return response.setHeader("content-type", "application/json").end(documents.get(id));
    if (id === "stuck") return response.on("close", () => aborted.push(`${method} ${url}`));
    if (id === "slow") await delay(300);
    if (id !== "missing") return url.startsWith("/notes/") ? { id } : [{ id: "1" }, { id: "2" }];
    response.statusCode = 404;
    return { message: "No such note" };
  });
  return { ...api, files, documents, aborted };
}

/** For a test file: the Notes package and its mock, with `start(settings)` for servers that are closed at the end. */
export function useNotesFixture(generatorArguments = []) {
  const servers = [];
  const notes = {
    directory: "",
    api: undefined,
    createSettings: (overrides = {}) => ({ BASE_URL: notes.api.url, TOKEN: NOTES_API_TOKEN, ...overrides }),
    start: async (settings, clientOptions) => {
      servers.push(await connectPackage(notes.directory, notes.createSettings(settings), clientOptions));
      return servers.at(-1);
    },
    listRequestLines: () => notes.api.requests.map(({ method, url }) => `${method} ${url}`),
  };
  beforeAll(async () => {
    notes.directory = await generateTestPackage("specs/notes.yaml", generatorArguments);
    notes.api = await startNotesApi();
  });
  beforeEach(() => {
    notes.api.requests.length = 0;
    notes.api.aborted.length = 0;
  });
  afterAll(async () => {
    await Promise.all(servers.map((server) => server.close()));
    await notes.api?.close();
  });
  return notes;
}

export function extractSavedId(text) {
  return /saved\("(\w+)"\)/.exec(text)[1];
}

/** Returns the `resume` program in the result text of a paused run. */
export function extractResumeProgram(text) {
  return /async \(\) => resume\("\w+"\)/.exec(text)?.[0];
}

/** Resumes a program until it completes, and returns every reply. */
export async function runUntilComplete(server, code, betweenCalls = () => {}) {
  const replies = [await server.execute(code)];
  for (let resume = extractResumeProgram(replies[0].text); resume; resume = extractResumeProgram(replies.at(-1).text)) {
    await betweenCalls();
    replies.push(await server.execute(resume));
  }
  return replies;
}
