import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

function listRunningProcesses() {
  return execFileSync("ps", ["-A", "-o", "pid=,ppid=,rss=,stat="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , , state]) => !state.startsWith("Z"))
    .map(([pid, parent, kb]) => ({ pid: Number(pid), parent: Number(parent), mb: kb / 1024 }));
}

/** A process and all its descendants, each as `{ pid, parent, mb }` with its resident size. */
export function getProcessTree(root) {
  const processes = listRunningProcesses();
  const tree = processes.filter(({ pid }) => pid === root);
  for (const { pid } of tree) tree.push(...processes.filter(({ parent }) => parent === pid));
  return tree;
}

export function listChildProcesses(pid) {
  return getProcessTree(pid)
    .slice(1)
    .map((child) => child.pid);
}

export function killChildProcesses(parentPid) {
  for (const pid of listChildProcesses(parentPid)) {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // The process exited after it was listed.
    }
  }
}

export function filterRunningPids(pids) {
  return listRunningProcesses()
    .map(({ pid }) => pid)
    .filter((pid) => pids.includes(pid));
}

/** The proportional set size of a process tree, which counts shared pages once. Linux only. */
export function measurePssMb(root) {
  const readPssMb = ({ pid }) => {
    try {
      return /^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))[1] / 1024;
    } catch {
      return 0; // It ended after it was listed.
    }
  };
  return getProcessTree(root).reduce((sum, entry) => sum + readPssMb(entry), 0);
}
