import { readdirSync, readFileSync } from "node:fs";

/** The agent's parent is inside.cts, whose parent is the sandbox's process 1, whose parent is bubblewrap. */
const generations = 3;

/** The id that the agent has outside its sandbox, from the one that it has inside. */
export function outerPidOf(innerPid: number, bubblewrapPid: number | undefined): number | undefined {
  const all = readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? processOf(name) : []));
  let family = all.filter(({ pid }) => pid === bubblewrapPid);
  for (let step = 0; step < generations; step++) {
    const parents = family.map(({ pid }) => pid);
    family = all.filter(({ parent }) => parents.includes(parent));
  }
  return family.find(({ inner }) => inner === innerPid)?.pid;
}

function processOf(name: string): { pid: number; parent: number; inner: number }[] {
  try {
    const status = readFileSync(`/proc/${name}/status`, "latin1");
    const [parent, inner] = [/^PPid:\s*(\d+)/m, /^NSpid:.*\s(\d+)$/m].map((field) => field.exec(status)?.[1]);
    return [{ pid: Number(name), parent: Number(parent), inner: Number(inner) }];
  } catch {
    // It has just ended.
    return [];
  }
}
