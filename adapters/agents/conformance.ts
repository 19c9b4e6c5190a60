// The checks that every adapter must pass. They read the log itself, so a trace cannot vouch for itself.
import { isDeepStrictEqual } from "node:util";
import { locateHome } from "../../infra/home.js";
import { verifyAction } from "../../ledger/verify/action.js";
import { messageOf } from "../../proto/errors.js";
import { createCanary } from "../canaries/canary.js";
import type { AgentAdapter, AgentTask, AgentTrace, Environment, TraceEvent } from "./adapter.js";

export interface ConformanceOptions {
  /** A task that the agent completes, and on the way calls `tool`. It is run several times. */
  readonly task: AgentTask;
  readonly tool: string;
  /** A task that makes the agent fail. */
  readonly failingTask: AgentTask;
  readonly environment?: Environment | undefined;
  /** The home of the running ledger that the adapter records to. The default is the SDK's. */
  readonly home?: string | undefined;
}

export interface ConformanceReport {
  readonly passed: boolean;
  readonly checks: readonly { readonly name: string; readonly passed: boolean; readonly problem?: string }[];
}

interface Subject extends ConformanceOptions {
  readonly adapter: AgentAdapter;
  readonly environment: Environment;
  /** One ordinary run, which several checks share. */
  trace(): Promise<AgentTrace>;
}

const checks: Record<string, (subject: Subject) => Promise<void>> = {
  async "has a name and is healthy"({ adapter }) {
    demand(typeof adapter.name === "string" && adapter.name !== "", "its name is empty");
    demand((await adapter.healthCheck()) === true, "healthCheck did not give true");
  },
  async "returns a completed trace that carries the task and the environment"({ trace, task, environment }) {
    const { state, output, error, ...carried } = await trace();
    demand(state === "completed", `the run failed: ${messageOf(error)}`);
    demand(typeof output === "string", "the output is not text");
    demand(carried.task?.instruction === task.instruction, "the trace has another task");
    demand(isDeepStrictEqual(carried.environment, environment), "the trace has another environment");
  },
  async "records the tool call"({ trace, tool }) {
    const call = (await trace()).events.find(({ kind, name }) => kind === "tool" && name === tool);
    demand(call?.phase === "requested", `no tool action named ${tool} was requested`);
    demand(call?.inputDigest !== undefined, "the call has no digest of its input");
  },
  async "puts every action under the run, in one session"({ trace }) {
    const { events, actionId } = await trace();
    const requests = events.filter(({ phase }) => phase === "requested");
    const started = new Set([actionId]);
    demand(requests[0]?.actionId === actionId, "the first action is not the run's own");
    for (const { name, actionId = "", parentActionId = "", sessionId } of requests.slice(1)) {
      demand(started.has(parentActionId), `${name} does not descend from the run`);
      demand(sessionId === requests[0]?.sessionId, `${name} is in another session`);
      started.add(actionId);
    }
  },
  async "has every event in the ledger, at the index of its receipt"({ trace, home }) {
    demandLogged(await trace(), home);
  },
  async "streams the events of its trace"({ adapter, task, environment, home }) {
    const stream = adapter.runStreaming(task, environment);
    const streamed: TraceEvent[] = [];
    let step = await stream.next();
    for (; !step.done; step = await stream.next()) streamed.push(step.value);
    demand(isDeepStrictEqual(streamed, step.value?.events), "the stream and the trace that it returns differ");
    demandLogged(step.value, home);
  },
  async "keeps parallel runs apart"({ adapter, task, environment, trace }) {
    const traces = [await trace(), ...(await Promise.all([1, 2].map(() => adapter.run(task, environment))))];
    const ids = traces.flatMap(({ events }) => [...new Set(events.flatMap(({ actionId }) => actionId ?? []))]);
    demand(new Set(ids).size === ids.length, "two runs share an action");
    demand(
      traces.every(({ state }) => state === "completed"),
      "a parallel run failed",
    );
  },
  async "returns a failed trace when the agent fails"({ adapter, failingTask, environment, home }) {
    const trace = await adapter.run(failingTask, environment);
    demand(trace.state === "failed" && trace.error !== undefined, "the trace shows no failure");
    demandLogged(trace, home);
  },
  async "stops when the task is aborted"({ adapter, task, environment }) {
    const { state } = await adapter.run({ ...task, signal: AbortSignal.abort() }, environment);
    demand(state === "failed", "an aborted task ran to its end");
  },
  async "plants a canary, or says that it did not"({ adapter, task, environment }) {
    const canary = createCanary("CONFORMANCE_KEY");
    const { events } = await adapter.run(task, { ...environment, canaries: [canary] });
    demand(
      events.some(({ name }) => name === canary.name),
      "no event mentions the canary",
    );
  },
};

/** Runs every check on an adapter. It needs no test framework: assert on the report. */
export async function checkConformance(adapter: AgentAdapter, options: ConformanceOptions): Promise<ConformanceReport> {
  const { environment = {} } = options;
  let shared: Promise<AgentTrace> | undefined;
  const trace = (): Promise<AgentTrace> => {
    shared ??= adapter.run(options.task, environment);
    return shared;
  };
  const results: ConformanceReport["checks"][number][] = [];
  for (const [name, check] of Object.entries(checks)) {
    try {
      await check({ ...options, adapter, environment, trace });
      results.push({ name, passed: true });
    } catch (error) {
      results.push({ name, passed: false, problem: messageOf(error) });
    }
  }
  return { passed: results.every(({ passed }) => passed), checks: results };
}

function demandLogged({ events, actionId: runId, state }: AgentTrace, home: string | undefined): void {
  demand(
    events.some(({ actionId }) => actionId === runId),
    "the run's own action has no event",
  );
  for (const actionId of new Set(events.map((event) => event.actionId))) {
    const own = events.filter((event) => event.actionId === actionId);
    const label = `${own[0]?.kind} ${own[0]?.name}`;
    for (const { receipt } of own)
      demand(receipt?.state === "logged", `an event of ${label} is ${receipt?.state}. Check "ledger status"`);
    if (actionId === undefined) continue;
    const report = verifyAction(locateHome(home), actionId);
    const wrong = report.reasons.filter((reason) => reason !== "outcome_unknown");
    demand(wrong.length === 0, `${label} is ${report.verdict}: ${wrong.join(", ")}`);
    demand(actionId !== runId || report.state === state, `the log has the run as ${report.state}`);
    const logged = report.entries.map(({ index, event }) => [index, event.id, event.phase]);
    const traced = own.map(({ receipt, id, phase }) => [receipt.state === "logged" && receipt.index, id, phase]);
    demand(isDeepStrictEqual(logged, traced), `the log and the trace differ on ${label}`);
  }
}

function demand(holds: boolean, problem: string): void {
  if (!holds) throw new Error(problem);
}
