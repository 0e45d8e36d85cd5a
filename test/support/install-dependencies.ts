// Runs `npm ci` unless node_modules matches package-lock.json. It runs before any library is installed.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

function readPackages(lockFile) {
  return existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, "utf8")).packages : {};
}

const installed = readPackages("node_modules/.package-lock.json");
const isCurrent = Object.entries(readPackages("package-lock.json")).every(([path, { version, optional }]) => {
  // The empty path is this project. An optional package may be for another platform.
  return path in installed ? installed[path].version === version : path === "" || optional;
});

// No dependency needs its install script, and `prepare` would duplicate the build that follows.
if (!isCurrent) execSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund", { stdio: ["ignore", 2, 2] });
