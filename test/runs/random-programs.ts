// Generates programs for the ledger API whose writes do not depend on which of two concurrent events comes first.
import * as fc from "fast-check";
import { OPERATION_COPY_COUNT } from "./ledger-api.ts";

/** Longer than a program runs, so it expires only if a timer runs during a pause. */
export const RETRY_TIMEOUT_MS = 250_000;

const PRELUDE = `
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const race = async (promise, ms, shouldClear) => {
    let timer;
    const timeout = new Promise((_, reject) => { timer = setTimeout(reject, ms, new Error("timeout")) });
    try { return await Promise.race([promise, timeout]) } finally { if (shouldClear) clearTimeout(timer) }
  };
  const retry = async (job, ms, shouldClear) => {
    try { return await race(job(), ms, shouldClear) } catch { await sleep(Math.random() * 10); return job() }
  };
  let writeCount = 0, count = 0;
  const getOperation = (name) => api.entries[name + (writeCount++ % ${OPERATION_COPY_COUNT})];
  const create = (fields, mode) => getOperation("create")({ body: { ...fields, count, mode } });
  const remove = (fields, id) => getOperation("remove")({ ...fields, id: String(id) });
  const runPool = (workerCount, jobCount, job) => {
    const queue = Array.from({ length: jobCount }, (_, index) => index);
    return Promise.all(Array.from({ length: workerCount }, async () => { while (queue.length > 0) await job(queue.shift()) }));
  };`;

const latency = fc.constantFrom(0, 0, 5, 25);
const key = fc.constantFrom("crypto.randomUUID()", "Math.random()");
const time = fc.constantFrom("Date.now()", "new Date().toISOString()", "Temporal.Now.instant().epochMilliseconds", "0");
const fields = fc.tuple(key, time).map(([key, time]) => `{ label, key: ${key}, at: ${time} }`);
const wrapInRetry = (code, shouldClear) => `await retry(async () => { ${code} }, ${RETRY_TIMEOUT_MS}, ${shouldClear});`;

/** Statements that are independent of concurrent ones. */
const statement = fc.oneof(
  fc.tuple(fields, latency).map(([fields, ms]) => `await create(${fields}, ${ms});`),
  fc.tuple(fields, latency).map(([fields, ms]) => `await remove(${fields}, (await create(${fields}, ${ms})).id);`),
  fc
    .tuple(fields, fc.oneof(latency, fc.constant('"conflict"')), fc.boolean())
    .map(([fields, mode, shouldClear]) => wrapInRetry(`await create(${fields}, ${mode});`, shouldClear)),
  latency.map((ms) => `await retry(() => api.accounts.getCount({ latency: ${ms} }), 10, true);`),
  fc.constant("await sleep(Math.random() * 20);"),
);

const addLabels = (statements) =>
  statements.map((code, index) => `await (async (label) => { ${code} })(label + "." + ${index});`).join("\n");
const sequence = fc.array(statement, { minLength: 1, maxLength: 3 }).map(addLabels);
const job = fc.oneof(
  sequence,
  fc.tuple(sequence, fc.boolean()).map(([code, shouldClear]) => wrapInRetry(code, shouldClear)),
);

/** Steps run one at a time, so they may change or read shared state. */
const step = fc.oneof(
  { arbitrary: job, weight: 2 },
  {
    arbitrary: fc
      .tuple(fc.integer({ min: 2, max: 4 }), fc.integer({ min: 2, max: 5 }), job)
      .map(
        ([workerCount, jobCount, code]) =>
          `await runPool(${workerCount}, ${jobCount}, (index) => (async (label) => { ${code} })(label + "-" + index));`,
      ),
    weight: 3,
  },
  { arbitrary: fc.constantFrom("b", "c").map((name) => `await api.accounts.select({ name: "${name}" });`), weight: 2 },
  fc.constant("count = await api.accounts.getCount();"),
  // This timeout always expires, so the write is always sent twice.
  fields.map(
    (fields) => `let isSettled = false;
      const first = create(${fields}, "held").finally(() => { isSettled = true });
      await race(first, 15, true).catch(async () => { while (!isSettled) await api.accounts.release(); await create(${fields}, 0) });`,
  ),
);

export const randomProgram = fc.array(step, { minLength: 3, maxLength: 5 }).map(
  (steps) => `async () => { ${PRELUDE}
    const label = "w", startTime = Date.now();
    await api.accounts.select({ name: "a" });
    ${addLabels(steps)}
    return [await api.accounts.getCount(), Date.now() >= startTime];
  }`,
);
