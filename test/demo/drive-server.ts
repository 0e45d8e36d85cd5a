// The service that specs/drive.yaml describes: the text files of one directory, behind a bearer token.
import { randomUUID } from "node:crypto";
import { readdir, readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { startMockApi } from "../support/mock-api.ts";

const FILE_NAME = /^[^./\\\0][^/\\\0]*$/;

export async function startDrive(directory) {
  const token = randomUUID();
  const getFileInfo = async (name) => {
    const { size, mtime } = await stat(join(directory, name));
    return { name, size, modified: mtime.toISOString() };
  };

  const listFiles = async (query) => {
    const names = (await readdir(directory))
      .filter((name) => name.startsWith(query.get("prefix") ?? "") && name > (query.get("cursor") ?? ""))
      .sort();
    const page = names.slice(0, Math.min(Number(query.get("limit")) || 20, 100));
    return {
      files: await Promise.all(page.map(getFileInfo)),
      nextCursor: page.length < names.length ? page.at(-1) : undefined,
    };
  };

  /** Returns `[status, body]`. */
  const handleRequest = async ({ method, url, headers, body }) => {
    if (headers.authorization !== `Bearer ${token}`) return [401, { message: "A bearer token is needed." }];
    const { pathname, searchParams } = new URL(url, "http://drive");
    if (method === "GET" && pathname === "/files") return [200, await listFiles(searchParams)];
    const name = decodeURIComponent(/^\/files\/(.+)/.exec(pathname)?.[1] ?? "");
    if (!FILE_NAME.test(name)) return [404, { message: "There is no such file." }];
    if (method === "GET")
      return [200, { ...(await getFileInfo(name)), content: await readFile(join(directory, name), "utf8") }];
    if (method !== "PUT") return [405, { message: "Use GET or PUT." }];
    await writeFile(join(directory, name), JSON.parse(body).content);
    return [200, await getFileInfo(name)];
  };

  const server = await startMockApi(async (request, response) => {
    const [status, body] = await handleRequest(request).catch((error) =>
      error.code === "ENOENT"
        ? [404, { message: "There is no such file." }]
        : [400, { message: "A malformed request." }],
    );
    response.statusCode = status;
    return body;
  });
  return { ...server, token };
}
