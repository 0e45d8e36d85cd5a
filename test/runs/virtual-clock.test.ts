import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { VirtualClock } from "../../templates/runtime/runs/virtual-clock.ts";
import { useNotesFixture } from "../support/notes-api.ts";

const notes = useNotesFixture();

/** Starts a server whose writes need approval, which is granted after `onPrompt` resolves. */
async function startWithApproval(onPrompt) {
  const server = await notes.start({ CONFIRM: "writes" }, { capabilities: { elicitation: {} } });
  server.client.setRequestHandler("elicitation/create", async () => {
    await onPrompt();
    return { action: "accept", content: { approve: true } };
  });
  return server;
}

test("a timer keeps its remaining delay across a pause", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const clock = new VirtualClock();
  const callback = vi.fn();
  clock.setTimer(1, 100, callback);
  vi.advanceTimersByTime(60);
  clock.pause();
  vi.advanceTimersByTime(5_000);
  clock.resume();
  vi.advanceTimersByTime(39);
  expect(callback).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(callback).toHaveBeenCalledOnce();
});

test("skipping to the next timer shortens the delays of later timers", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const clock = new VirtualClock();
  const firedIds = [];
  for (const [id, delayMs] of [300, 100, 100].entries()) clock.setTimer(id, delayMs, () => firedIds.push(id));
  clock.skipToNextTimer();
  expect(firedIds).toEqual([1, 2]);
  expect(clock.getRemainingDelays()).toEqual([[0, 200]]);
});

test("neither a timeout nor a deadline expires while a write waits for approval", async () => {
  const server = await startWithApproval(() => delay(3_500));
  const { text } = await server.execute(`async () => {
    const deadline = Date.now() + 3000;
    const timeout = new Promise((resolve) => setTimeout(resolve, 3000, "timeout"));
    const first = await Promise.race([api.notes.create({ body: { title: "a" } }), timeout]);
    return first === "timeout" ? first : Date.now() > deadline ? "deadline" : "created";
  }`);
  expect(text).toBe("created");
});

test("a replay repeats the readings of Temporal.Now and Intl, so one approval covers the writes", async () => {
  const onPrompt = vi.fn();
  const server = await startWithApproval(onPrompt);
  await server.evaluate(`async () => {
    const formatter = new Intl.DateTimeFormat("en", { second: "numeric", fractionalSecondDigits: 3 });
    const { instant, plainTimeISO, plainDateTimeISO, zonedDateTimeISO } = Temporal.Now;
    const parts = formatter.formatToParts().map((part) => part.value);
    const title = [instant(), plainTimeISO(), plainDateTimeISO(), zonedDateTimeISO("Asia/Tokyo"), formatter.format(), parts].join();
    for (const index of [1, 2, 3]) await api.notes.create({ body: { title: title + index } });
    return 0;
  }`);
  expect(onPrompt).toHaveBeenCalledOnce();
});

test("structuredClone rejects a Temporal value", async () => {
  const server = await notes.start();
  const { text } = await server.execute('async () => structuredClone({ ttl: Temporal.Duration.from("PT5M") })');
  expect(text).toContain("DataCloneError: [object Temporal.Duration] could not be cloned.");
});

test("a Temporal value is serialized as its JSON text in a request body and a result", async () => {
  const server = await notes.start();
  const result = await server.evaluate(`async () => {
    const title = Temporal.PlainDate.from("2031-05-06");
    return [title, await api.notes.create({ body: { title } })];
  }`);
  expect(result).toEqual(["2031-05-06", { title: "2031-05-06" }]);
});
