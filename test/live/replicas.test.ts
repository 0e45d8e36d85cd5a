import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { REPOSITORY_ROOT } from "../support/directories.ts";
import { createBearerHeaders, sendExecuteRequest, startHttpServer } from "../support/http.ts";
import { useNotesFixture } from "../support/notes-api.ts";
import { startNginx } from "../support/services.ts";

const notes = useNotesFixture();
const CALL_COUNT = 1_200;
const CALLER_COUNT = 24;

/** Starts nginx with the `location` block from docs/hosting.md. */
async function startBalancer(replicas, keepAlive) {
  const [documented] = /^ {2}location \/ \{.*?\}/ms.exec(
    readFileSync(join(REPOSITORY_ROOT, "docs/hosting.md"), "utf8"),
  );
  const location = keepAlive ? documented.replace("Connection close", 'Connection ""') : documented;
  const servers = replicas.map(({ url }) => `server ${new URL(url).host};`);
  const nginx = await startNginx(location, `upstream mcp { ${servers.join(" ")} keepalive 16; }`);
  onTestFinished(nginx.stop);
  return `${nginx.url}/mcp`;
}

test.each([false, true])(
  "stopping one of two replicas under load loses no call and repeats no write (keep-alive: %s)",
  async (keepAlive) => {
    const replicas = await Promise.all(
      [1, 2].map(() => startHttpServer(notes.directory, notes.createSettings({ HTTP_TOKEN: "team" }))),
    );
    onTestFinished(() => Promise.all(replicas.map((replica) => replica.stop())));
    const url = await startBalancer(replicas, keepAlive);

    const results = [];
    let nextIndex = 0;
    let stopped;
    const sendCalls = async () => {
      for (let n = nextIndex++; n < CALL_COUNT; n = nextIndex++) {
        if (n === CALL_COUNT / 3) stopped = replicas[0].stop();
        const code = `async () => { const note = await api.notes.create({ body: { n: ${n} } });
        await new Promise((resolve) => setTimeout(resolve, 20)); return note.n }`;
        results[n] = (await sendExecuteRequest(url, code, createBearerHeaders("team"))).text;
      }
    };
    await Promise.all(Array.from({ length: CALLER_COUNT }, sendCalls));

    const indexes = Array.from({ length: CALL_COUNT }, (_, n) => n);
    expect(results).toEqual(indexes.map(String));
    expect(notes.api.requests.map(({ body }) => JSON.parse(body).n).sort((a, b) => a - b)).toEqual(indexes);
    expect(await stopped).toBe(0);
    const servedCount = replicas[0].logs.filter(({ rpc }) => rpc === "tools/call").length;
    expect(servedCount).toBeGreaterThan(CALL_COUNT / 10);
    expect(servedCount).toBeLessThan(CALL_COUNT / 3);
  },
);
