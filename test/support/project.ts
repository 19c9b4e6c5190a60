// A scratch user and project for the policy to look at. Calls are judged here, and never run.
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { answerOf } from "../../ingest/edge/gate/answer.js";
import { type Call, newJudge } from "../../ingest/edge/gate/judge.js";
import { type Policy, parsePolicy } from "../../ingest/edge/gate/policy.js";

/** Returns a function that judges a call under a policy's text. */
export function scratchProject() {
  const userHome = mkdtempSync(join(tmpdir(), "ledger-policy-"));
  afterAll(() => rmSync(userHome, { recursive: true }));
  const project = join(userHome, "project");
  for (const folder of ["project/src", "project/dist", "project/.claude", ".ssh"])
    mkdirSync(join(userHome, folder), { recursive: true });
  for (const file of [".env", "src/a.ts"]) writeFileSync(join(project, file), "");
  symlinkSync("../.ssh", join(project, "keys"));
  symlinkSync("/etc", join(project, "outside"));
  symlinkSync("/etc/not-there-yet", join(project, "dangling"));
  symlinkSync("loop", join(project, "loop"));
  const roots = { userHome, ledgerHome: join(userHome, ".evidence-ledger"), temporary: "/tmp" };
  const usual: Call = {
    agent: "coder",
    name: "Bash",
    actionClass: "unclassified",
    cwd: project,
    projectRoot: project,
    reads: [],
    writes: [],
    urls: [],
  };
  const policies = new Map<string, Policy>();
  return (policy: string, call: Partial<Call>) => {
    if (!policies.has(policy)) policies.set(policy, parsePolicy(policy, "policy.yaml"));
    const { steps } = newJudge(roots)(policies.get(policy)!, { ...usual, ...call });
    return answerOf(steps, steps, {});
  };
}
