// Each connection as a `network` action. Its host is a detail, so the log has only its port and its bytes.
import { LRUCache } from "lru-cache";
import { proxyAdapter } from "../../../../ledger/coverage/sandboxed.js";
import type { Content } from "../../../../ledger/vault/digest.js";
import type { Owner } from "../../../../ledger/vault/pack.js";
import { type Event, nowMicros } from "../../../../proto/event.js";
import { newId } from "../../../../proto/ids.js";
import { detailsText } from "../../details/bounded.js";
import type { Activity, SandboxedRun } from "../run-state.js";
import { callBehind, type Expected, unexplained } from "./explain.js";
import type { Destination } from "./request.js";

/** The run's own way to the log and the vault. Neither method throws. */
export interface RunLog {
  /** Keeps events in the order given, each after its content. It resolves once the event is on its way. */
  add(event: Event): Promise<unknown>;
  store(owner: Owner, role: string, text: string): Content[] | undefined;
}

export type Ending = Pick<Event, "phase" | "cause" | "inputBytes" | "outputBytes">;

export interface LoggedConnection {
  /** Says whether the policy let it go ahead, and notes it if nothing explains it. */
  judged(isBlocked: boolean): void;
  end(ending: Ending): Promise<unknown>;
}

export interface Traffic {
  readonly connections: number;
  readonly denied: number;
  /** The first few destinations that were denied, each with its cause. */
  readonly deniedTo: readonly { readonly destination: string; readonly cause: string | undefined }[];
}

const mostListed = 8;

export class ConnectionLog {
  readonly #run: SandboxedRun;
  readonly #log: RunLog;
  readonly #expected: Expected;
  readonly #noted = new LRUCache<string, true>({ max: 1024 });
  readonly #deniedTo = new Map<string, string | undefined>();
  #connections = 0;
  #denied = 0;

  constructor(run: SandboxedRun, log: RunLog, expected: Expected) {
    this.#run = run;
    this.#log = log;
    this.#expected = expected;
  }

  get traffic(): Traffic {
    const deniedTo = [...this.#deniedTo].map(([destination, cause]) => ({ destination, cause }));
    return { connections: this.#connections, denied: this.#denied, deniedTo };
  }

  open({ host, port }: Destination, activity: Activity | undefined): LoggedConnection {
    const destination = `${host}:${port}`;
    const call = callBehind(host, activity, this.#expected);
    const owner = { actionId: newId("net"), sessionId: call?.sessionId ?? this.#run.sessionId };
    const about = { ...owner, parentActionId: call?.actionId ?? this.#run.actionId, adapter: proxyAdapter };
    const add = (fields: Partial<Event> & Pick<Event, "phase">): Promise<unknown> =>
      this.#log.add({ id: newId("evt"), kind: "network", timeMicros: nowMicros(), ...about, ...fields });
    const details = detailsText({ summary: `Connect to ${destination}`, hosts: [{ host, source: "observed" }] });
    const [name, startedAt] = [`port ${port}`, performance.now()];
    this.#connections += 1;
    void add({ phase: "requested", name, content: this.#log.store(owner, "details", details) });
    return {
      judged: (isBlocked) => {
        const cause = unexplained({ host, isBlocked }, activity, this.#expected);
        // A program opens many connections to a host, and tries again when it is refused.
        const occasion = isBlocked ? `${destination} ${call?.actionId}` : `${host} ${cause} ${call?.actionId}`;
        if (!cause || this.#noted.get(occasion)) return;
        this.#noted.set(occasion, true);
        const relatedActionIds = activity?.calls.slice(-16).map(({ actionId }) => actionId);
        void add({ kind: "security", phase: "note", cause, relatedActionIds });
      },
      end: (ending) => {
        if (ending.phase === "denied") {
          this.#denied += 1;
          if (this.#deniedTo.size < mostListed) this.#deniedTo.set(destination, ending.cause);
        }
        return add({ ...ending, name, durationMs: performance.now() - startedAt });
      },
    };
  }
}
