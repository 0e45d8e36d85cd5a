import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Settings } from "../../templates/runtime/core/settings/settings.ts";
import { JournalQuota } from "../../templates/runtime/runs/journal-quota.ts";
import { ProgramRun } from "../../templates/runtime/runs/program-run.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("the time that a program spends without a process or in a replay does not count toward its timers", () => {
  const settings = new Settings("TEST_MCP_", {});
  const services = { settings, pool: { addTask() {} }, journalQuota: new JournalQuota(settings) };
  const run = new ProgramRun({ code: "", savedResults: [], options: {} }, services);
  const messageTypes = [];
  const assignRun = () => run.onAssigned(({ type }) => messageTypes.push(type));
  const setTimer = () => run.handleMessage({ type: "timers", set: [[1, 1_000]], cleared: [], clock: [] }, "");
  run.startOrResume();
  assignRun();
  setTimer();
  vi.advanceTimersByTime(400);
  run.onUnassigned(true);
  vi.advanceTimersByTime(3_000);
  assignRun();
  vi.advanceTimersByTime(3_000);
  setTimer();
  vi.advanceTimersByTime(599);
  expect(messageTypes).not.toContain("timer");
  vi.advanceTimersByTime(1);
  expect(messageTypes).toContain("timer");
});
