import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Settings } from "../../templates/runtime/core/settings/settings.ts";
import { formatToolResult } from "../../templates/runtime/runs/format-result.ts";
import { JournalQuota } from "../../templates/runtime/runs/journal-quota.ts";
import { ProgramRun } from "../../templates/runtime/runs/program-run.ts";
import { WorkerPool } from "../../templates/runtime/sandbox/pool/worker-pool.ts";
import { createFrameReader, encodeFrame } from "../../templates/runtime/sandbox/protocol/frames.ts";

const settings = new Settings("TEST_", {});
const READY = encodeFrame({ type: "ready", engine: "quickjs" }).toString("hex");

/** A mock sandbox process: sends `ready`, then writes its first program's code, decoded from hex. */
const MOCK_WORKER_SCRIPT = `
  fs.writeSync(3, Buffer.from("${READY}", "hex"));
  process.stdin.once("data", (frame) => {
    const start = 9 + frame.readUInt32LE(0);
    fs.writeSync(3, Buffer.from(frame.toString("latin1", start, start + frame.readUInt32LE(4)), "hex"));
    fs.writeSync(3, Buffer.alloc(9, 255));
    process.exit();
  });`;

const createPool = (script) => new WorkerPool(settings, { args: ["-e", script], env: {}, descriptors: [] });

function runProgram(pool, code) {
  const session = { send: async () => ({ body: "" }), drain: async () => {} };
  const options = { maxOutputLength: 50, maxSavedBytes: 0, rawBytes: false };
  const program = { code, savedResults: [], options, openSession: () => session };
  return new ProgramRun(program, { settings, pool, journalQuota: new JournalQuota(settings) }).startOrResume();
}

const body = fc.oneof(fc.string(), fc.json(), fc.uint8Array(), fc.constantFrom('"\\u0001nx"', '["\\u0001b9"]'));
const message = fc.record(
  {
    type: fc.constantFrom(
      "ready",
      "startupFailed",
      "bytes",
      "call",
      "log",
      "note",
      "image",
      "fullResult",
      "done",
      "timers",
      "memory",
      "other",
    ),
    assignmentId: fc.oneof({ weight: 9, arbitrary: fc.constant(1) }, fc.jsonValue()),
    ...Object.fromEntries(
      ["id", "ok", "truncationNote", "droppedLogs", "clock", "set", "cleared", "mb"].map((key) => [
        key,
        fc.oneof(fc.nat(), fc.constant([]), fc.jsonValue()),
      ]),
    ),
  },
  { requiredKeys: ["type", "assignmentId"] },
);
const chunk = fc.oneof(
  { weight: 8, arbitrary: fc.tuple(message, body).map(([head, data]) => encodeFrame(head, data)) },
  { weight: 1, arbitrary: fc.jsonValue().map((head) => encodeFrame(head)) },
  { weight: 1, arbitrary: fc.uint8Array({ maxLength: 40 }) },
);

test("no message from a sandbox process crashes the server or exceeds maxOutputLength", async () => {
  await fc.assert(
    fc.property(fc.array(chunk, { maxLength: 5 }), async (chunks) => {
      const pool = createPool(MOCK_WORKER_SCRIPT);
      const outcome = await runProgram(pool, Buffer.concat(chunks).toString("hex"));
      pool.close();
      const { content } = formatToolResult(outcome, [], { maxLength: 50, saveOverflow: () => "" });
      expect(content.map(({ text }) => text).join("").length).toBeLessThanOrEqual(50);
    }),
    { seed: 5, numRuns: 80 },
  );
});

test("frames are reassembled at any chunk size", async () => {
  const frames = fc.array(
    fc.tuple(fc.record({ n: fc.nat() }), fc.oneof(fc.string({ unit: "binary" }), fc.uint8Array())),
  );
  await fc.assert(
    fc.property(frames, fc.integer({ min: 1, max: 50 }), (sent, size) => {
      const stream = Buffer.concat(sent.map(([head, data]) => encodeFrame(head, data)));
      const received = [];
      const readChunk = createFrameReader((head, data) =>
        received.push([head, typeof data === "string" ? data : new Uint8Array(data)]),
      );
      for (let offset = 0; offset < stream.length; offset += size) readChunk(stream.subarray(offset, offset + size));
      expect(received).toEqual(sent);
    }),
    { seed: 5 },
  );
});

test("a process that cannot start fails each waiting call with its cause", async () => {
  const pool = createPool("console.error('no engine'); process.exit(1)");
  const outcomes = await Promise.all([runProgram(pool, "1"), runProgram(pool, "2")]);
  expect(outcomes.map(({ text }) => text)).toEqual(Array(2).fill("The sandbox could not start: no engine"));
  pool.close();
});
