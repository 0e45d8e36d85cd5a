import { spawn } from "node:child_process";
import { expect, onTestFinished, vi } from "vitest";
import { GENERATOR_BIN } from "./generate.ts";

/** Runs the generator with `--watch` on a workspace's `pkg` until the test ends. `text` fills with what it prints. */
export async function startWatch(workspace, args) {
  const child = spawn(process.execPath, [GENERATOR_BIN, ...args, "--out", "pkg", "--watch"], { cwd: workspace.root });
  onTestFinished(() => child.kill());
  const output = { text: "" };
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (text) => {
      output.text += text;
    });
  await vi.waitFor(() => expect(output.text).toContain("Watching"), { timeout: 30_000, interval: 50 });
  return output;
}
