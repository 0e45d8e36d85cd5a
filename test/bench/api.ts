// The mock API of the benchmarks. It runs in its own process, so that its CPU time is not attributed to the client.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";

/** The response delay for a path that contains `slow`. */
export const SLOW_MS = 500;
const PAGE_SIZE = 100;
const PAGED_ITEM_COUNT = 10_000;

function createItem(id) {
  const user = { login: `user${id % 50}`, id: id % 50, url: `https://example.test/users/user${id % 50}` };
  const labels = [{ id: id % 7, name: "bug", color: "d73a4a" }];
  const body = "Steps to reproduce: open the page, press the button, and watch the log. ".repeat(4);
  return {
    id,
    number: id,
    title: `Issue ${id}`,
    state: id % 3 ? "open" : "closed",
    user,
    labels,
    comments: id % 9,
    body,
  };
}

const SINGLE_ITEM_JSON = JSON.stringify(createItem(1));
const listsBySize = new Map();
function getListBody(mb) {
  const length = Math.round((mb * 1e6) / JSON.stringify(createItem(1000)).length);
  if (!listsBySize.has(mb))
    listsBySize.set(mb, Buffer.from(JSON.stringify(Array.from({ length }, (_, id) => createItem(id)))));
  return listsBySize.get(mb);
}

/** A path with `mb<N>` returns an N MB list, `paged` returns 10,000 items by Link header, and any other one item. */
function buildResponseBody(request, response) {
  const mb = /\/mb(\d+)/.exec(request.url)?.[1];
  if (mb) return getListBody(Number(mb));
  if (!request.url.includes("/paged")) return SINGLE_ITEM_JSON;
  const url = new URL(request.url, `http://${request.headers.host}`);
  const page = Number(url.searchParams.get("page") ?? 1);
  url.searchParams.set("page", page + 1);
  response.setHeader("link", `<${url}>; rel="${page * PAGE_SIZE < PAGED_ITEM_COUNT ? "next" : "first"}"`);
  return JSON.stringify(
    Array.from({ length: page * PAGE_SIZE > PAGED_ITEM_COUNT ? 0 : PAGE_SIZE }, (_, index) =>
      createItem(page * PAGE_SIZE + index),
    ),
  );
}

/** A path with `blob<N>` returns N MB of random bytes. */
function sendBlob(response, mb) {
  response.writeHead(200, { "content-type": "application/octet-stream", "content-length": mb * 2 ** 20 });
  Readable.from(new Array(mb).fill(randomBytes(2 ** 20))).pipe(response);
}

export async function startBenchApi() {
  const child = spawn(process.execPath, [...process.execArgv, import.meta.filename], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const [port] = await once(child.stdout, "data");
  return { url: `http://127.0.0.1:${Number(port)}`, close: () => child.kill() };
}

if (process.argv[1] === import.meta.filename) {
  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    const blobMb = /\/blob(\d+)/.exec(request.url)?.[1];
    if (blobMb) return sendBlob(response, Number(blobMb));
    const respond = () =>
      response.setHeader("content-type", "application/json").end(buildResponseBody(request, response));
    request.resume().on("end", () => (request.url.includes("/slow") ? setTimeout(respond, SLOW_MS) : respond()));
  });
  server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }, () => console.log(String(server.address().port)));
  process.stdin.resume().on("end", () => process.exit());
}
