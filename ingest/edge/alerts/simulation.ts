// Judges calls that are tried out or replayed, with a memory that lasts only as long as the trial.
import { LRUCache } from "lru-cache";
import type { Severity } from "../../../ledger/alerts/alert.js";
import { type Call, type JudgedStep, newJudge } from "../gate/judge.js";
import type { Roots } from "../gate/places.js";
import type { Policy } from "../gate/policy.js";
import { Memory } from "./memory.js";
import { secretMarks } from "./secrets.js";
import { alerting } from "./watch.js";

export interface SimulatedCall {
  readonly call: Call;
  /** Calls of one agent and session see each other. A call with no session stands alone. */
  readonly sessionId?: string | undefined;
  readonly timeMicros?: number | undefined;
  readonly output?: unknown;
  /** For a past call, whether it really was denied. Otherwise the policy on trial decides that. */
  readonly wasDenied?: boolean | undefined;
}

export interface SimulatedAlert {
  readonly rule: string;
  readonly severity: Severity;
  readonly explanation: string;
}

export function simulation(
  policy: Policy,
  roots: Omit<Roots, "project">,
): (simulated: SimulatedCall) => { steps: readonly JudgedStep[]; alerts: SimulatedAlert[] } {
  const judge = newJudge(roots);
  const memories = new LRUCache<string, Memory>({ max: 1024, memoMethod: () => new Memory(String) });
  let calls = 0;
  return ({ call, sessionId, timeMicros = 0, output, wasDenied }) => {
    const key = `${call.agent} ${sessionId}`;
    const occasion = { actionId: String(calls++), at: timeMicros / 1000 };
    const memory = sessionId === undefined ? undefined : memories.memo(key);
    const past = memory?.before(occasion);
    const judgement = judge(policy, call, past);
    const { steps, marks, source } = judgement;
    const isDenied = wasDenied ?? steps.some(({ ruling }) => ruling === "deny" || ruling === "steer");
    const shown = past && call.writes.length === 0 ? secretMarks(output, source, past) : [];
    memory?.remember(occasion, [...marks, ...shown], isDenied);
    const alerts = alerting(judgement, isDenied).map(({ rule: { name, severity = "low", explanation } }) => ({
      rule: name,
      severity,
      explanation,
    }));
    return { steps, alerts };
  };
}
