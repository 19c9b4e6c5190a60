// Judges each of an edge's calls with its session's past, remembers it, and raises its alerts.
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { warnOnce } from "../../../infra/report.js";
import { Folding } from "../../../ledger/alerts/folding.js";
import { policyFold } from "../../../ledger/state/policy.js";
import type { Event } from "../../../proto/event.js";
import { type Edge, keepRecord } from "../context.js";
import { builtInPolicy } from "../gate/built-in-policy.js";
import type { ToolCall } from "../gate/gate.js";
import { type Judgement, newJudge } from "../gate/judge.js";
import { type Roots, rootsOf } from "../gate/places.js";
import type { Policy } from "../gate/policy.js";
import { policyOf } from "../gate/policy-file.js";
import type { ClientEvent, ToolUse } from "../hooks/provider.js";
import type { HookWatcher, PairedPayload } from "../hooks/watcher.js";
import { MemoryFiles } from "./memory-files.js";
import { raise } from "./raise.js";
import { type Source, secretMarks } from "./secrets.js";

export class CallMonitor implements HookWatcher {
  readonly #edge: Edge;
  readonly #roots: Omit<Roots, "project">;
  readonly #memories: MemoryFiles;
  readonly #policies;
  readonly #folding = new Folding();
  /** In control mode the gate has just judged the call, so its judgement is reused when the payload arrives here. */
  readonly #judged = new LRUCache<string, Judgement>({ max: 16 });
  readonly #sources = new LRUCache<string, Source>({ max: 256 });
  readonly #raised = new LRUCache<string, true>({ max: 1024 });
  readonly #warn = warnOnce("the alerts' memory cannot be saved");

  constructor(edge: Edge) {
    this.#edge = edge;
    this.#roots = rootsOf(edge.home);
    this.#memories = new MemoryFiles(join(edge.home.alerts, "sessions"), edge.identity.derive("alert memory v1"));
    this.#policies = edge.state.follow(policyFold);
  }

  judge(policy: Policy, call: ToolCall): Judgement {
    const past = this.#memories.of(call).before({ actionId: call.actionId, at: Date.now() });
    const judgement = newJudge(this.#roots)(policy, { ...call, person: this.#edge.identity.person }, past);
    this.#judged.set(call.actionId, judgement);
    return judgement;
  }

  async onPayload(payload: PairedPayload): Promise<Event[]> {
    const { clientEvents, hookRun } = payload.reading;
    const raised: Event[] = [];
    for (const [place, clientEvent] of clientEvents.entries()) {
      const step = hookRun.steps[place];
      if (!("use" in clientEvent) || !step || !("call" in step)) continue;
      // A denial may come with a later payload than its request did, and then names no input.
      const own = payload.events.filter(
        ({ inputDigest = step.call.inputDigest }) => inputDigest === step.call.inputDigest,
      );
      raised.push(...(await this.#see(payload, clientEvent, own)));
    }
    return raised;
  }

  async #see(
    payload: PairedPayload,
    clientEvent: ClientEvent & { use: ToolUse },
    events: readonly Event[],
  ): Promise<Event[]> {
    const asked = events.find(
      ({ phase }) => phase === "requested" || (phase === "denied" && clientEvent.type === "request"),
    );
    const call = asked?.actionId === undefined ? undefined : payload.callOf(clientEvent.use, asked.actionId);
    const wasDenied = events.some(({ phase }) => phase === "denied");
    const raised = call ? await this.#watch(call, wasDenied, payload.install.mode === "control", asked?.project) : [];
    const ended = events.find(({ phase }) => phase === "completed" || phase === "failed" || phase === "unknown");
    // The output of a tool that writes files only echoes the agent's own text, so it is not searched for secrets.
    if (clientEvent.type === "result" && ended?.actionId && clientEvent.use.writes.length === 0)
      await this.#readOutput(payload, clientEvent, ended.actionId);
    return raised;
  }

  async #watch(call: ToolCall, wasDenied: boolean, mayFreeze: boolean, project: string | undefined): Promise<Event[]> {
    const { agent, actionId, sessionId } = call;
    const judgement = await this.#judgementOf(call);
    const now = Date.now();
    if (this.#memories.of(call).remember({ actionId, at: now }, judgement.marks, wasDenied)) this.#save(call);
    const isNew = (rule: string): boolean => {
      const wasRaised = this.#raised.has(`${actionId} ${rule}`);
      this.#raised.set(`${actionId} ${rule}`, true);
      return !wasRaised;
    };
    const where = { agent, machine: this.#edge.identity.machine, sessionId, actionId, project, now };
    const { notes, freezes } = raise(judgement, wasDenied, where, this.#folding, isNew);
    for (const freeze of mayFreeze ? freezes : []) await keepRecord(this.#edge.transport, freeze);
    return notes;
  }

  async #readOutput(
    payload: PairedPayload,
    { use, output }: ClientEvent & { type: "result" },
    actionId: string,
  ): Promise<void> {
    const call = payload.callOf(use, actionId);
    if (!call) return;
    const source = this.#sources.get(actionId) ?? (await this.#judgementOf(call)).source;
    const memory = this.#memories.of(call);
    const past = memory.before({ actionId, at: Date.now() });
    // The first call to show a secret is the one that an alert should cite.
    const marks = secretMarks(output, source, past).filter(({ family, key }) => past.find(family, key).length === 0);
    if (memory.remember({ actionId, at: past.now }, marks, false)) this.#save(call);
  }

  async #judgementOf(call: ToolCall): Promise<Judgement> {
    const sealed = await this.#policies.current();
    const judgement = this.#judged.get(call.actionId) ?? this.judge(sealed ? policyOf(sealed) : builtInPolicy(), call);
    this.#sources.set(call.actionId, judgement.source);
    return judgement;
  }

  /** A failure to save is only reported, so that the alert is still raised on a full disk. */
  #save(call: ToolCall): void {
    try {
      this.#memories.save(call);
    } catch (error) {
      this.#warn(error);
    }
  }
}
