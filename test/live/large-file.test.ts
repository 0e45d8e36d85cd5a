// Peak memory is read from /proc, so no spike is missed between samples.
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { expect, onTestFinished, test } from "vitest";
import { createTempDirectory } from "../support/directories.ts";
import { FILE_OPERATIONS, TOKEN } from "../support/files.ts";
import { createTestSpec, generateTestPackage } from "../support/generate.ts";
import { connectPackage } from "../support/mcp.ts";
import { createPaths, sendMockResponse } from "../support/test-client.ts";

const MB = 1024 * 1024;
const SIZE = 1024 * MB;

function* generateBlocks(hash) {
  const randomBlock = randomBytes(MB);
  for (let number = 0; number < SIZE / MB; number++) {
    const block = Buffer.from(randomBlock);
    block.writeUInt32BE(number);
    hash.update(block);
    yield block;
  }
}

test.runIf(process.platform === "linux")(
  "1 GB is downloaded and uploaded with the server under 200 MB",
  async () => {
    const served = createHash("sha1");
    const api = createServer(async (request, response) => {
      if (request.method === "GET") {
        response.writeHead(200, { "content-type": "application/octet-stream", "content-length": SIZE });
        Readable.from(generateBlocks(served)).pipe(response);
        return;
      }
      const received = createHash("sha1");
      for await (const chunk of request) received.update(chunk);
      sendMockResponse(response, 200, {}, { digest: received.digest("hex") });
    });
    await once(api.listen(0, "127.0.0.1"), "listening");
    const directory = createTempDirectory();
    const settings = {
      BASE_URL: `http://127.0.0.1:${api.address().port}`,
      FILES: directory,
      TOKEN,
      TIMEOUT_MS: 170_000,
    };
    const server = await connectPackage(
      await generateTestPackage(createTestSpec(createPaths(FILE_OPERATIONS))),
      settings,
    );
    onTestFinished(async () => {
      await server.close();
      api.close();
      rmSync(directory, { recursive: true });
    });

    const code = `async () => {
    const { path, size } = await api.request({ method: "GET", path: "/blob" }, { saveTo: "large.bin" });
    return { size, ...(await api.request({ method: "PUT", path: "/blob", body: files.open(path) })) };
  }`;
    const progress = [];
    const { text } = await server.call("execute", code, {
      timeout: 170_000,
      onprogress: ({ message }) => progress.push(message),
    });
    expect(JSON.parse(text)).toEqual({ size: SIZE, digest: served.digest("hex") });
    const peakMb = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1]) / 1024;
    console.log(`The server's peak was ${Math.round(peakMb)} MB.`);
    expect(peakMb).toBeLessThan(200);
    expect(progress.join()).toContain("Files moved");
  },
  180_000,
);
