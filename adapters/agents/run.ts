// What all adapters share: a run's own action, its time limit, its trace and its stream.
import { EventEmitter, on, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { canonicalJson } from "../../proto/canonical-json.js";
import { LedgerError } from "../../proto/errors.js";
import { newId } from "../../proto/ids.js";
import type { AgentAdapter, AgentTask, AgentTrace, Environment, TraceEvent } from "./adapter.js";
import { type AgentContext, contextOf } from "./context.js";
import { patternOf } from "./network.js";
import { currentAction, type Destination, type Ending, failure, type Listener, Recorder } from "./run-recorder.js";

export interface AdapterOptions extends Destination {
  /** The adapter's name, which is also the name of each run's action. */
  readonly name?: string | undefined;
}

export interface Driver {
  /** A code for the events' `adapter` field, and the default name. */
  readonly code: string;
  readonly observed?: boolean;
  healthCheck?(): boolean | Promise<boolean>;
  /** Runs the agent, and returns its answer. */
  drive(task: AgentTask, context: AgentContext, recorder: Recorder): Promise<unknown>;
}

export function adapterOf(driver: Driver, options: AdapterOptions): AgentAdapter {
  const name = options.name ?? driver.code;

  async function run(task: AgentTask, environment: Environment, stream?: Stream): Promise<AgentTrace> {
    const { instruction, timeoutMillis = 300_000 } = checkTask(task);
    environment.network?.forEach(patternOf);
    const parent = currentAction();
    const session = task.session ?? options.session ?? parent?.session ?? (process.env.LEDGER_SESSION || newId("run"));
    const { canaries, plantIn } = environment;
    const setting = { outer: parent?.recorder, observed: driver.observed };
    const recorder = new Recorder(driver.code, { ...options, session, canaries, plantIn }, setting);
    const pending: Promise<TraceEvent>[] = [];
    const stopListening = recorder.listen((event) => {
      pending.push(event);
      stream?.onEvent(event);
    });

    const root = recorder.start({ kind: "session", name, input: instruction });
    const { output, error, ending } = await attempt(timeoutMillis, [task.signal, stream?.signal], (signal) =>
      root.enter(() => driver.drive(task, contextOf(recorder, environment, signal), recorder)),
    );
    recorder.abandonUnder(root, "run_ended");
    root.sent(output ?? error);
    for (const { name } of recorder.unplanted()) void root.note({ kind: "system", name, cause: "canary_not_planted" });
    root.end(ending);
    stopListening();

    const events = await Promise.all(pending);
    const leaks = events.filter((event) => event.cause?.startsWith("canary_leaked:"));
    const state = ending.phase === "failed" ? "failed" : "completed";
    return { adapter: name, task, environment, session, actionId: root.id, state, output, error, events, leaks };
  }

  return {
    name,
    async healthCheck() {
      try {
        return (await driver.healthCheck?.()) ?? true;
      } catch {
        return false;
      }
    },
    run: (task, environment = {}) => run(task, environment),
    async *runStreaming(task, environment = {}) {
      const [emitter, left] = [new EventEmitter(), new AbortController()];
      const events = on(emitter, "event", { close: ["end"] });
      const trace = run(task, environment, { signal: left.signal, onEvent: (event) => emitter.emit("event", event) });
      const ended = Promise.allSettled([trace]).then(() => emitter.emit("end"));
      try {
        for await (const [event] of events) yield await event;
        return await trace;
      } finally {
        left.abort();
        await ended;
      }
    },
  };
}

interface Stream {
  readonly signal: AbortSignal;
  readonly onEvent: Listener;
}

/** A result as text for a person or a model. */
export function textOf(value: unknown): string {
  return typeof value === "string" ? value : value === undefined ? "" : canonicalJson(value);
}

function checkTask(task: AgentTask): AgentTask {
  if (typeof task?.instruction !== "string")
    throw new LedgerError("usage", 'the task has no instruction. Pass { instruction: "…" }.');
  const { timeoutMillis = 1 } = task;
  if (timeoutMillis > 0 && timeoutMillis < 2 ** 31) return task;
  throw new LedgerError("usage", "timeoutMillis is out of range. Give from 1 millisecond to 24 days.");
}

function timedOut(millis: number): LedgerError {
  return new LedgerError("agent_timeout", `the agent did not finish in ${millis} ms. Raise the task's timeoutMillis.`);
}

interface Attempt {
  readonly output?: string;
  readonly error?: unknown;
  readonly ending: Ending;
}

/** How long an aborted agent gets to end its own actions. One that ignores the signal cannot hold up its trace. */
const graceMillis = 1000;

async function attempt(
  timeoutMillis: number,
  signals: readonly (AbortSignal | undefined)[],
  work: (signal: AbortSignal) => Promise<unknown>,
): Promise<Attempt> {
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, ...signals.filter((one) => one !== undefined)]);
  const timer = setTimeout(() => stop.abort(timedOut(timeoutMillis)), timeoutMillis);
  const done = new AbortController();
  try {
    signal.throwIfAborted();
    const gaveUp = once(signal, "abort", done).then(() => sleep(graceMillis, undefined, done));
    const result = await Promise.race([gaveUp, work(signal)]);
    signal.throwIfAborted();
    const output = textOf(result);
    return { output, ending: { output } };
  } catch (thrown) {
    const error = signal.aborted ? signal.reason : thrown;
    return {
      error,
      ending: { ...failure(error), ...(signal.aborted && !stop.signal.aborted && { cause: "aborted" }) },
    };
  } finally {
    clearTimeout(timer);
    done.abort();
    stop.abort();
  }
}
