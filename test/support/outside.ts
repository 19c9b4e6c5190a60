// What tests need from outside the repository: programs, and the shared data folder.
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import type { TestContext } from "vitest";

export const root = resolve(import.meta.dirname, "../..");

export function findProgram(name: string): string | undefined {
  const folders = [join(root, ".tools/bin"), ...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/** The path of an outside program. Without it the test is skipped, or fails under CI. */
export function needProgram(context: TestContext, name: string): string {
  const path = findProgram(name);
  if (path) return path;
  if (process.env.CI === "true") throw new Error(`${name} is not installed, and CI needs it`);
  return context.skip(`${name} is not installed`);
}

/** The path of an outside test file. Without the shared folder the test is skipped. */
export function needData(context: TestContext, path: string): string {
  const file = join(root, "../shared/data", path);
  return existsSync(file) ? file : context.skip(`../shared/data/${path} is absent`);
}
