import { LRUCache } from "lru-cache";
import type { Event } from "../../../proto/event.js";
import { describeCall } from "../details/describe.js";
import type { Reading } from "../hooks/hook-run.js";
import type { HookWatcher, PairedPayload } from "../hooks/watcher.js";
import type { Activity, OpenCall } from "./run-state.js";

interface Followed {
  /** The agents of the hooks that have reported on it, which need not be the run's own. */
  readonly agents: Set<string>;
  readonly calls: Map<string, OpenCall>;
  readonly named: Set<string>;
}

const most = { runs: 256, calls: 256, hosts: 1024 };

/** Follows which tool calls are open in each sandboxed run. */
export class OpenCalls implements HookWatcher {
  readonly #runs = new LRUCache<string, Followed>({
    max: most.runs,
    memoMethod: () => ({ agents: new Set(), calls: new Map(), named: new Set() }),
  });

  /** Starts to follow a run, if need be, and says what is known of it. */
  follow(runSessionId: string): { agents: readonly string[]; activity: Activity | undefined } {
    const { agents, calls, named } = this.#runs.memo(runSessionId);
    const activity = agents.size > 0 ? { calls: [...calls.values()], named: [...named] } : undefined;
    return { agents: [...agents], activity };
  }

  onPayload({ install, reading, events }: PairedPayload): readonly Event[] {
    const run = this.#runs.get(reading.hookRun.runSessionId ?? "");
    if (!run) return [];
    run.agents.add(install.agent);
    for (const event of events) {
      const { kind, phase, actionId = "", sessionId, tool } = event;
      if (kind !== "tool" || phase === "note" || phase === "decided") continue;
      // A host that the gate refused does not explain a later connection to it.
      if (phase !== "denied") for (const host of run.calls.get(actionId)?.hosts ?? []) run.named.add(host);
      run.calls.delete(actionId);
      if (phase !== "requested") continue;
      const hosts = hostsNamedBy(event, reading);
      run.calls.set(actionId, { actionId, sessionId, hosts, commands: tool?.commands ?? [] });
    }
    dropOldest(run.calls, most.calls);
    dropOldest(run.named, most.hosts);
    return [];
  }
}

function hostsNamedBy({ inputDigest }: Event, { hookRun, clientEvents, cwd }: Reading): string[] {
  const clientEvent =
    clientEvents[hookRun.steps.findIndex((one) => "call" in one && one.call.inputDigest === inputDigest)];
  if (!clientEvent || !("use" in clientEvent)) return [];
  return (describeCall(clientEvent.use, { cwd }).hosts ?? []).map(({ host }) => host);
}

function dropOldest(items: Map<string, unknown> | Set<string>, limit: number): void {
  for (const key of items.keys()) {
    if (items.size <= limit) return;
    items.delete(key);
  }
}
