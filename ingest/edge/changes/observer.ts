// Records which files each call really changed, by scanning its working trees as the call starts and as it ends.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { report } from "../../../infra/report.js";
import { mayWrite } from "../../../ledger/commits/unobserved.js";
import { policyFold } from "../../../ledger/state/policy.js";
import { openVault } from "../../../ledger/vault/writer.js";
import { LedgerError } from "../../../proto/errors.js";
import { type Event, encodeEvent } from "../../../proto/event.js";
import { type Edge, requireKept } from "../context.js";
import { builtInPolicy } from "../gate/built-in-policy.js";
import { rootsOf } from "../gate/places.js";
import { policyOf } from "../gate/policy-file.js";
import type { Vault } from "../hooks/content.js";
import type { HookWatcher, PairedPayload } from "../hooks/watcher.js";
import { changeLimits } from "./limits.js";
import { Notes } from "./notes.js";
import { ObservedCall, type Pending, type Surroundings } from "./observed-call.js";
import { Trees } from "./trees.js";
import type { Ending } from "./working-tree.js";

type Host = Pick<Edge, "home" | "config" | "identity" | "state" | "transport">;

export class ChangeObserver implements HookWatcher {
  readonly #edge: Host;
  readonly #vault: Vault | undefined;
  readonly #surroundings: Surroundings;
  /** By action id. */
  readonly #open = new Map<string, ObservedCall>();

  constructor(edge: Host) {
    const { home, config, state } = edge;
    const policies = state.follow(policyFold);
    const protectedPatterns = async (): Promise<readonly string[]> => {
      const sealed = await policies.current();
      return (sealed ? policyOf(sealed) : builtInPolicy()).paths.protected;
    };
    const trees = new Trees(join(home.run, "git"), protectedPatterns);
    this.#edge = edge;
    this.#vault = openVault(home, config.vault);
    this.#surroundings = { trees, roots: rootsOf(home), protectedPatterns };
  }

  onPayload(payload: PairedPayload): Promise<Event[]> | Event[] {
    const vault = this.#vault;
    if (!vault || payload.install.content === "none") return [];
    for (const [actionId, call] of this.#open) {
      if (Date.now() - call.startedAt < changeLimits.openMillis) continue;
      call.forget();
      this.#open.delete(actionId);
    }
    const notesOf = (actionId: string): Notes => this.#notesOf(payload, vault, actionId);
    const pending = [...this.#onCalls(payload, notesOf), ...this.#onSession(payload, notesOf)];
    return pending.length === 0 ? [] : this.#inTime(payload, pending);
  }

  #onCalls(payload: PairedPayload, notesOf: (actionId: string) => Notes): Pending[] {
    const actionIds = new Set(payload.events.flatMap(({ kind, actionId }) => (kind === "tool" && actionId) || []));
    return [...actionIds].flatMap((actionId) => {
      const events = payload.events.filter((event) => event.actionId === actionId);
      const outcome = events.findLast(({ phase }) => !["requested", "decided", "note"].includes(phase));
      const known = this.#open.get(actionId);
      if (known && events.some(({ cause }) => cause === "person_asked")) known.personAsked = true;
      if (outcome) {
        const ending = endingOf(outcome, known);
        this.#open.delete(actionId);
        const call = known ?? (ending === "ran" ? this.#callOf(payload, outcome, actionId) : undefined);
        return call?.end(notesOf(actionId), ending) ?? [];
      }
      // A call that waited for an approval starts only when it is let through.
      const start = events.find(({ phase }) => phase === "requested" || phase === "decided");
      const call = start && (known ?? this.#callOf(payload, start, actionId));
      if (call) this.#open.set(actionId, call);
      return call?.start(notesOf(actionId)) ?? [];
    });
  }

  /** Ends the calls whose outcome went by the spool, or that a person turned down and the client never mentioned again. */
  #onSession({ reading, projectRoot }: PairedPayload, notesOf: (actionId: string) => Notes): Pending[] {
    const { steps, sessionId } = reading.hookRun;
    const has = (type: string): boolean => steps.some((step) => step.type === type);
    const project = (has("session_started") || has("prompted")) && projectRoot();
    for (const { tree } of project ? this.#surroundings.trees.around(project, []) : []) tree.warm();
    const isOver = (call: ObservedCall): boolean =>
      has("session_ended") || (!call.isSubagents && (has("turn_ended") || (has("prompted") && call.personAsked)));
    return [...this.#open]
      .filter(([, call]) => call.sessionId === sessionId && isOver(call))
      .flatMap(([actionId, call]) => {
        this.#open.delete(actionId);
        return call.end(notesOf(actionId), call.personAsked ? "never_ran" : "unsure");
      });
  }

  /**
   * The call that an event belongs to. It is undefined unless the payload describes it and it may write in a
   * repository.
   */
  #callOf({ reading, callOf }: PairedPayload, event: Event, actionId: string): ObservedCall | undefined {
    const uses = reading.clientEvents.flatMap((clientEvent) => ("use" in clientEvent ? clientEvent.use : []));
    const use = uses.length === 1 ? uses[0] : uses.find(({ callId }) => callId === event.callId);
    const asked = use && mayWrite(use) && callOf(use, actionId);
    const call = use && asked ? new ObservedCall(use, asked, this.#surroundings) : undefined;
    return call?.isInRepository ? call : undefined;
  }

  #notesOf({ install, reading: { hookRun } }: PairedPayload, vault: Vault, actionId: string): Notes {
    const { sessionId, seenAtMicros: timeMicros, guest, source } = hookRun;
    const shared = { sessionId, timeMicros, adapter: guest ?? install.provider, project: install.project };
    const digestKey = this.#edge.identity.digestKey(install.agent);
    return new Notes(vault, { actionId, shared, source: `${source} ${timeMicros}`, digestKey });
  }

  /** Returns the notes that are ready before the hook must answer. The rest are logged later, as they finish. */
  async #inTime({ install, reading, events }: PairedPayload, pending: readonly Pending[]): Promise<Event[]> {
    const waited = Date.now() - reading.hookRun.seenAtMicros / 1000;
    const isGated = events.some(({ phase }) => phase === "decided");
    const left = isGated ? changeLimits.gatedWaitMillis : changeLimits.waitMillis - waited;
    const ended = new AbortController();
    const deadline = sleep(Math.max(0, left), undefined, ended).catch(() => {});
    const keepLate = async (notes: readonly Event[]): Promise<void> => {
      const from = { agent: install.agent, leaseId: install.leaseId, channel: "hook" } as const;
      const sourced = notes.map((note) => ({ bytes: encodeEvent(note) }));
      if (sourced.length > 0) requireKept(await this.#edge.transport.keep(from, sourced));
    };
    const ready = pending.map(async ({ notes, overdue }) => {
      const inTime = await Promise.race([notes, deadline]);
      if (inTime) return inTime;
      notes.then(keepLate).catch((error: unknown) => {
        report("warn", "observed changes were not kept", { cause: LedgerError.of(error).code });
      });
      return overdue();
    });
    return (await Promise.all(ready).finally(() => ended.abort())).flat();
  }
}

function endingOf({ phase, cause }: Event, call: ObservedCall | undefined): Ending {
  if (phase === "denied" || cause === "stopped" || cause === "invalid_call") return "never_ran";
  if (cause !== "turn_ended" && cause !== "session_ended") return "ran";
  // A client says nothing more of a call that a person has turned down.
  return call?.personAsked ? "never_ran" : "unsure";
}
