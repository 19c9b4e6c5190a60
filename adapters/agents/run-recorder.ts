// The SDK's client and its actions as adapters and hooks use it: with content kept for a trace, and canaries watched.
import { AsyncLocalStorage } from "node:async_hooks";
import { LedgerError } from "../../proto/errors.js";
import type { Kind, Ruling } from "../../proto/event.js";
import { newId } from "../../proto/ids.js";
import { type Canary, type CanaryOptions, canaryLines, checkCanary } from "../canaries/canary.js";
import { readsFilesOrRunsShell, withLines } from "../canaries/planting.js";
import { CanaryWatch } from "../canaries/watch.js";
import type { Action, Outcome, Receipt } from "../sdk/action.js";
import { type Client, type ClientOptions, createClient, createHomeClient, runUnder } from "../sdk/client.js";
import { causeOf, type Details, type Facts } from "../sdk/facts.js";
import type { Environment, TraceEvent } from "./adapter.js";

/** Which ledger, and as which agent: the SDK client's options. */
export type Destination = Omit<ClientOptions, "onEvent" | "adapter">;

export interface RecordingOptions extends Destination, CanaryOptions {}

export type Listener = (event: Promise<TraceEvent>) => void;

const running = new AsyncLocalStorage<RecordedAction>();

/** The action whose code is running. */
export function currentAction(): RecordedAction | undefined {
  return running.getStore();
}

export class Recorder {
  readonly watch: CanaryWatch;
  readonly #client: Client;
  readonly #options: RecordingOptions;
  readonly #outer: Recorder | undefined;
  readonly #session = newId("run");
  readonly #open = new Set<RecordedAction>();
  readonly #listeners = new Set<Listener>();
  /** The content of the event that the SDK's client is creating right now. */
  #content: Details = {};

  /** An `outer` recorder sees this one's events, and shares its canaries. `observed` is for a proxy. */
  constructor(adapter: string, options: RecordingOptions, { outer, observed }: Setting = {}) {
    const onEvent: ClientOptions["onEvent"] = (event, receipt) => {
      if (this.#listeners.size === 0) return;
      const { input, output } = this.#content;
      this.tell(receipt.then((receipt) => ({ ...event, input, output, receipt })));
    };
    const settings = { ...options, adapter, onEvent };
    const isLocal = options.url === undefined && options.nats === undefined;
    this.#client = observed && isLocal ? createHomeClient("proxy", settings) : createClient(settings);
    this.#options = options;
    this.#outer = outer;
    this.watch = outer?.watch ?? new CanaryWatch();
    this.watch.add(options.canaries ?? []);
    if (outer) this.listen((event) => outer.tell(event));
  }

  /** Returns a function that removes the listener. */
  listen(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  tell(event: Promise<TraceEvent>): void {
    for (const listener of this.#listeners) listener(event);
  }

  /** Its session is the one that was asked for or is its parent's, else `step.session`, else this recorder's own. */
  start(step: Step, parent = currentAction()): RecordedAction {
    const asked = this.#options.session ?? parent?.session ?? process.env.LEDGER_SESSION;
    const session = asked || step.session || this.#session;
    const started = this.send(step, () => this.#client.start({ ...step, session, parent: parent?.id }));
    const action = new RecordedAction(this, started, { ...step, session }, parent, () => this.#open.delete(action));
    this.#open.add(action);
    return action;
  }

  enter<T>(action: RecordedAction, work: () => T): T {
    return running.run(action, () => runUnder(action, work));
  }

  /** Records an action around `work`, whose result or error passes through unchanged. */
  async around<T>(
    step: Step,
    work: (action: RecordedAction) => T | Promise<T>,
    describe: (result: T) => Ending = () => ({}),
  ): Promise<T> {
    const action = this.start(step);
    try {
      const output = await action.enter(() => work(action));
      action.end({ output, ...describe(output) });
      return output;
    } catch (error) {
      action.fail(error);
      throw error;
    }
  }

  note(facts: Facts): Promise<Receipt> {
    return this.send(facts, () => this.#client.note(facts));
  }

  /** Makes one event through the client, whose hook then finds its content here. */
  send<T>(content: Details, make: () => T): T {
    this.#content = content;
    try {
      return make();
    } finally {
      this.#content = {};
    }
  }

  /** Adds the canaries to a result, if its tool takes them. Each is planted only once the log or the spool says so. */
  async plant<T>(action: RecordedAction, tool: string | undefined, result: T): Promise<T> {
    const { canaries = [], plantIn } = this.#options;
    if (canaries.length === 0) return result;
    if (tool !== undefined && !(plantIn ? plantIn.includes(tool) : readsFilesOrRunsShell(tool))) return result;
    const planted = withLines(result, canaryLines(canaries));
    if (planted === undefined) return result;
    const receipts = canaries.map(({ name }) => action.note({ kind: "security", name, cause: "canary_planted" }));
    if ((await Promise.all(receipts)).some(({ state }) => state === "refused")) return result;
    for (const canary of canaries) this.watch.plantedBy(action.id, canary);
    return planted as T;
  }

  /** The canaries that the agent is not known to have had. A run inside another leaves that to the outer one. */
  unplanted(): Canary[] {
    const { canaries = [] } = this.#options;
    const isShared = this.#outer !== undefined && this.#outer.#options.canaries === canaries;
    return isShared ? [] : canaries.filter((canary) => !this.watch.reachedAgent(canary));
  }

  /** Logs the parts of an environment that an adapter cannot apply, so that nobody assumes that they were in force. */
  noteUnapplied(environment: Environment, parts: readonly (keyof Environment)[]): void {
    for (const name of parts.filter((part) => environment[part] !== undefined))
      void currentAction()?.note({ kind: "system", name, cause: "environment_not_applied" });
  }

  /** Marks whatever is still open under an action as `unknown`, newest first. */
  abandonUnder(ancestor: RecordedAction, cause: string): void {
    for (const action of [...this.#open].reverse())
      if (action.ancestors().includes(ancestor)) action.end({ phase: "unknown", cause });
  }

  flush(): Promise<boolean> {
    return this.#client.flush();
  }
}

interface Setting {
  readonly outer?: Recorder | undefined;
  readonly observed?: boolean | undefined;
}

/** For hooks: the recorder of the run that they are called in, else one of their own. */
export function joining(adapter: string, options: RecordingOptions): () => Recorder {
  options.canaries?.forEach(checkCanary);
  let own: Recorder | undefined;
  return () => {
    const joined = currentAction()?.recorder;
    if (joined) return joined;
    own ??= new Recorder(adapter, options);
    return own;
  };
}

/** The request of an action. */
export interface Step
  extends Pick<Facts, "name" | "callId" | "session" | "input" | "tool" | "llm" | "inferred" | "details"> {
  readonly kind: Kind;
}

export interface Ending extends Pick<Details, "output" | "cause" | "llm" | "process" | "tool" | "callId"> {
  /** The default is `completed`. */
  readonly phase?: Outcome | undefined;
}

/**
 * The kinds of action that can leak a canary. A model call is not one, because it carries every tool result by design.
 */
const sending: readonly Kind[] = ["tool", "file", "network", "memory", "message", "process"];
const receiving: readonly Kind[] = ["tool", "file", "network", "memory"];

/** An action with its place in a run. What it sends and receives is searched for canaries. */
export class RecordedAction {
  readonly id: string;
  readonly recorder: Recorder;
  readonly session: string | undefined;
  readonly #action: Action;
  readonly #step: Pick<Step, "kind" | "inferred">;
  readonly #parent: RecordedAction | undefined;
  readonly #onEnd: () => void;
  /** The values of the canaries that it has leaked. */
  readonly #leaked = new Set<string>();
  #state: Outcome | undefined;

  constructor(recorder: Recorder, action: Action, step: Step, parent: RecordedAction | undefined, onEnd: () => void) {
    this.id = action.id;
    this.recorder = recorder;
    this.session = step.session;
    this.#action = action;
    this.#step = { kind: step.kind, inferred: step.inferred };
    this.#parent = parent;
    this.#onEnd = onEnd;
    if (sending.includes(step.kind)) this.sent(step.input);
  }

  /** Its parent, then that one's parent, and so on. */
  ancestors(): RecordedAction[] {
    return this.#parent ? [this.#parent, ...this.#parent.ancestors()] : [];
  }

  /** Runs `work` with this action as the parent of any that it starts. */
  enter<T>(work: () => T): T {
    return this.recorder.enter(this, work);
  }

  decide(ruling: Ruling, reason: string): void {
    void this.#action.decide({ ruling, reasons: [reason] });
  }

  deny(reason: string): void {
    this.decide("deny", reason);
    this.end({ phase: "denied", cause: reason });
  }

  /** The first known outcome stands. `unknown` is said once, and may be settled later. */
  end({ phase = "completed", ...ending }: Ending = {}): void {
    if (this.#state !== undefined && (this.#state !== "unknown" || phase === "unknown")) return;
    this.#state = phase;
    this.#onEnd();
    const { kind, inferred } = this.#step;
    if (receiving.includes(kind)) this.recorder.watch.received(this.id, ending.output);
    void this.recorder.send(ending, () => this.#action.finish(phase, { ...ending, inferred }));
  }

  fail(error: unknown): void {
    this.end(failure(error));
  }

  note(facts: Facts): Promise<Receipt> {
    return this.recorder.note({ session: this.session, parent: this.#parent?.id, ...facts, id: this.id });
  }

  /** Reports each canary in a value that left the agent here. A request that only carries out its tool's leak is not a second one. */
  sent(value: unknown): void {
    for (const { canary, encoding, sourceId } of this.recorder.watch.leaksIn(value)) {
      if ([this, ...this.ancestors()].some((action) => action.#leaked.has(canary.value))) continue;
      this.#leaked.add(canary.value);
      const related = sourceId === undefined ? undefined : [sourceId];
      void this.note({ kind: "security", name: canary.name, cause: `canary_leaked:${encoding}`, related });
    }
  }
}

export function failure(error: unknown): Ending {
  return { phase: "failed", cause: error instanceof LedgerError ? error.code : causeOf(error), output: error };
}
