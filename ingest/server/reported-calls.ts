// Checks the calls that no edge judged, such as an SDK's, against the alert rules. Only names and classes are
// available.
import { join } from "node:path";
import type { Home } from "../../infra/home.js";
import type { Folding } from "../../ledger/alerts/folding.js";
import type { Entry } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";
import { MemoryFiles, type Whose } from "../edge/alerts/memory-files.js";
import { raise } from "../edge/alerts/raise.js";
import { watch } from "../edge/alerts/watch.js";
import { type WatchRule, watchRulesOf } from "../edge/alerts/watch-rules.js";
import { Branches } from "../edge/gate/branches.js";
import { builtInPolicy } from "../edge/gate/built-in-policy.js";
import { Places, rootsOf } from "../edge/gate/places.js";
import type { Policy } from "../edge/gate/policy.js";
import { type Call, contextsOf, wholeCall } from "../edge/gate/step-context.js";

const allowed = { ruling: "allow", reason: "", message: "" } as const;

export class ReportedCalls {
  readonly #policy: Policy;
  readonly #rules: readonly WatchRule[];
  readonly #memories: MemoryFiles;
  readonly #disk;
  readonly #unsaved = new Map<string, Whose>();

  constructor(home: Home, key: Uint8Array, policy: Policy = builtInPolicy()) {
    const own = new Set(policy.rules.map(({ name }) => name));
    this.#policy = policy;
    // Every other built-in detection needs a call's words.
    this.#rules = watchRulesOf(policy).filter(({ name, ifDenied }) => own.has(name) || ifDenied);
    this.#memories = new MemoryFiles(join(home.alerts, "reported"), key);
    this.#disk = { places: new Places({ ...rootsOf(home), project: "/" }), branches: new Branches() };
  }

  see(entry: Entry, folding: Folding): { notes: Event[]; freezes: Event[] } {
    const { agent, machine, person, event } = entry;
    const { name = "", tool, sessionId, actionId = "", project } = event;
    const mcp = tool?.server === undefined ? undefined : { server: tool.server, tool: name };
    const unseen = { cwd: "/", projectRoot: "/", reads: [], writes: [], urls: [] };
    const call: Call = { agent, person, name, mcp, actionClass: tool?.actionClass ?? "unclassified", ...unseen };
    const named = (tool?.commands ?? []).map((one) => ({ ...wholeCall(call), name: one, words: one.split(" ") }));
    const contexts = contextsOf(this.#policy, call, named.length > 0 ? named : [wholeCall(call)], this.#disk);

    const [whose, now, wasDenied] = [
      { agent, machine, sessionId },
      entry.recordedAtMicros / 1000,
      event.phase === "denied",
    ];
    const occasion = { actionId, at: now, index: entry.index };
    const memory = this.#memories.of(whose);
    const all = watch(this.#rules, new Map(contexts.map((context) => [context, allowed])), memory.before(occasion));
    if (memory.remember(occasion, all.marks, wasDenied)) this.#unsaved.set(JSON.stringify(whose), whose);
    // The call was already checked when it was requested, so its denial triggers only the rules about denials.
    const hits = all.hits.filter(({ rule }) => rule.ifDenied === wasDenied);
    return raise({ ...all, hits }, wasDenied, { ...whose, actionId, project, now }, folding);
  }

  save(): void {
    for (const whose of this.#unsaved.values()) this.#memories.save(whose);
    this.#unsaved.clear();
  }
}
