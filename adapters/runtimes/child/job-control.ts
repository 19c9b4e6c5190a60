import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { isatty } from "node:tty";

/** Whether we read from and write to a terminal, as its foreground job. */
export function holdsTerminal(): boolean {
  return isatty(0) && isatty(1) && isForeground(process.pid);
}

/** Whether a process is in the group that its terminal sends keys to. */
export function isForeground(pid: number): boolean {
  const [group, foreground] = groupsOf(pid);
  return group !== undefined && group === foreground;
}

function groupsOf(pid: number): (string | undefined)[] {
  if (process.platform !== "linux") {
    const { stdout } = spawnSync("/bin/ps", ["-o", "pgid=,tpgid=", "-p", String(pid)], { encoding: "utf8" });
    return stdout?.match(/-?\d+/g) ?? [];
  }
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [, , group, , , foreground] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return [group, foreground];
  } catch {
    return [];
  }
}
