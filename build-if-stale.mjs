// Builds dist/ unless it is newer than everything that it is made from, so that the test commands share one build.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";

const folders = ["adapters", "cli", "infra", "ingest", "ledger", "projectors", "proto"];
const files = [
  "build.mjs",
  "bundle-chunks.mjs",
  "bundle-programs.mjs",
  "package.json",
  "package-lock.json",
  "tsconfig.json",
];

// A folder's own time changes when a file in it is deleted.
const inputs = [
  ...files,
  ...folders.flatMap((folder) => [
    folder,
    ...readdirSync(folder, { recursive: true }).map((name) => join(folder, name)),
  ]),
].filter((path) => !/\.test\.ts$|__pycache__/.test(path));

// The build's last step makes this file executable.
const built = statSync("dist/cli/main.js", { throwIfNoEntry: false });
const isCurrent = built && built.mode & 0o100 && inputs.every((path) => statSync(path).mtimeMs <= built.mtimeMs);
if (!isCurrent) await import("./build.mjs");
