import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Checks, Violation } from "./checks.mjs";
import { kinds } from "./kinds/list.mjs";
import { seeded } from "./random.mjs";
import { checkRoundEnd } from "./round-end.mjs";

/**
 * Injects faults into a new rig, checks after each, and stops at the first failure, whose files are kept.
 * `onResult` gets `{ place, kind, turn, outcome, detail, seconds }`; the outcome is "held", "violated" or "stalled".
 */
export async function runRound(rig, place, faults, { seed, deadline, onResult }) {
  const checks = new Checks(rig);
  async function attempt(step, work) {
    const began = Date.now();
    const result = await work().then(
      (detail) => ({ outcome: "held", detail }),
      (error) => failure(error, checks),
    );
    onResult({ place, ...step, ...result, seconds: Math.round((Date.now() - began) / 100) / 10 });
    return result.outcome === "held";
  }

  async function inject({ kind, turn }) {
    const random = seeded(seed, place, kind, turn);
    await rig.progress();
    await sleep(random.between(0, 250));
    const detail = await kinds[kind].inject({ rig, checks, random, turn });
    await rig.progress();
    return `${detail}; ${await checks.all()} entries`;
  }

  try {
    if (!(await attempt({ kind: "start" }, () => rig.start(place)))) return;
    for (const fault of faults) {
      if (Date.now() > deadline) break;
      if (!(await attempt(fault, () => inject(fault)))) return;
    }
    if (!(await attempt({ kind: "end" }, () => checkRoundEnd(rig)))) return;
  } finally {
    await rig.dispose();
  }
  rmSync(rig.folder, { recursive: true, force: true });
}

/** A fork may show first as a node that never catches up. */
function failure(error, checks) {
  try {
    if (!(error instanceof Violation)) checks.noFork();
  } catch (found) {
    if (found instanceof Violation) return { outcome: "violated", detail: found.message };
  }
  return { outcome: error instanceof Violation ? "violated" : "stalled", detail: error.message };
}
