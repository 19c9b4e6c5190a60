// Turns a layout into bubblewrap's arguments.
import { closeSync, mkdirSync, openSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LedgerError } from "../../../proto/errors.js";
import type { Layout } from "./files/layout.js";
import { statsOf } from "./files/links.js";
import { writeBlank } from "./files/stand-ins.js";
import { systemCallFilter } from "./system-calls.js";

export interface Invocation {
  readonly args: readonly string[];
  /** Open files that the arguments name by number, from `firstDescriptor` on. The caller closes them. */
  readonly descriptors: readonly number[];
}

export interface Setting {
  /** A private folder for the files that the arguments name. */
  readonly folder: string;
  /** The folder that stands in for the ledger's home, and that home's real path. */
  readonly home: { readonly standIn: string; readonly path: string };
  readonly cwd: string;
  readonly firstDescriptor: number;
}

/** O_PATH, which Node has no name for. */
const pathOnly = 0o10000000;

export function invocationOf({ mounts, links }: Layout, { folder, home, cwd, firstDescriptor }: Setting): Invocation {
  const descriptors: number[] = [];
  const passed = (descriptor: number): string => String(firstDescriptor + descriptors.push(descriptor) - 1);
  // Pass an open descriptor and not a path, because another run's agent could replace the path with a link at any
  // moment.
  const held = (path: string): string => {
    const descriptor = openSync(path, pathOnly);
    const number = passed(descriptor);
    if (readlinkSync(`/proc/self/fd/${descriptor}`) === path) return number;
    throw new LedgerError("sandbox_unavailable", `${path} changed while the sandbox was being made. Try again.`);
  };
  // Root can change some kernel settings without any capability, and those can run programs outside. So /proc is made
  // read-only.
  const sealed = statsOf("/proc/sys")?.uid === process.getuid?.() ? ["/proc"] : [];
  const blanks = join(folder, "blanks");
  mkdirSync(blanks);
  writeFileSync(join(folder, "filter"), systemCallFilter() ?? "");
  try {
    const mounting = mounts.flatMap(({ path, mode }, place) => {
      if (path === home.path) return ["--ro-bind", home.standIn, path];
      if (mode === "read" || mode === "write")
        return [mode === "read" ? "--ro-bind-fd" : "--bind-fd", held(path), path];
      const stats = mode === "hidden" ? statsOf(path) : undefined;
      if (stats && !stats.isDirectory()) {
        writeBlank(join(blanks, String(place)), stats);
        return ["--ro-bind", join(blanks, String(place)), path];
      }
      if (mode !== "scratch") sealed.push(path);
      return ["--tmpfs", path];
    });
    const args = [
      ...["--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--as-pid-1"],
      ...["--seccomp", passed(openSync(join(folder, "filter"), "r")), "--proc", "/proc", "--dev", "/dev"],
      ...mounting,
      ...links.flatMap(({ path, target }) => ["--symlink", target, path]),
      ...[...sealed, "/"].flatMap((path) => ["--remount-ro", path]),
      ...["--chdir", cwd],
    ];
    return { args, descriptors };
  } catch (error) {
    for (const descriptor of descriptors) closeSync(descriptor);
    throw error;
  }
}
