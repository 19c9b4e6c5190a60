// The rules of a capability receipt: from what was declared and what was found, to what is effective.
import type { CapabilityReceipt, Remark } from "../../ledger/capabilities/receipt.js";
import { type Verdict, worst } from "../../ledger/lifecycle/verdict.js";
import type { Entry } from "../../proto/entry.js";
import { isoTime } from "../../proto/time.js";
import { hookProviders } from "../hooks/providers.js";
import { type Adapter, type Condition, conditions } from "./declaration.js";

export interface Facts extends Pick<CapabilityReceipt, "probe" | "selection" | "hook"> {
  readonly adapter: Adapter;
  /** The agent's newest entry of each declared event, by the way in that its condition names. */
  readonly lastSeen: ReadonlyMap<string, Pick<Entry, "index" | "recordedAtMicros">>;
  readonly keepsContent: boolean;
}

type Rule = readonly [verdict: Verdict, applies: (facts: Facts) => boolean, meaning: string];

// biome-ignore format: one to a line
const rules: Readonly<Record<string, Rule>> = {
  plugin_claims: ["fail_closed", ({ adapter }) => adapter.source === "plugin", "a plugin's declaration is its own word, which nothing has checked"],
  runtime_missing: ["fail_closed", ({ probe }) => probe.status === "missing", "the runtime was not found. Install it, or activate its environment"],
  version_missing: ["fail_closed", ({ probe }) => probe.status === "unversioned", "the runtime gave no version. Check that it starts"],
  selection_missing: ["fail_closed", ({ selection: { state } }) => state === "missing" || state === "other_adapter", 'the agent has not selected this adapter. Run "ledger adapters configure"'],
  selection_altered: ["fail_closed", ({ selection }) => selection.state === "altered", 'the selection is not as it was signed. Run "ledger adapters configure"'],
  hook_drift: ["fail_closed", ({ hook }) => hook?.state === "fail_closed", 'the hook is not as it was installed. See "ledger hooks health"'],
  host_only_probe: ["partial", ({ probe }) => probe.status === "host_only", "the probe shows that programs run here, not which agent does"],
  hook_absent: ["partial", ({ hook }) => hook?.state === "not_installed", 'no hook is installed, so tool calls are not seen. Run "ledger hooks install"'],
  hook_not_inspected: ["partial", ({ hook }) => hook?.state === "not_inspected", "the hook is in another folder. Run this command in its project"],
  hook_observe_only: ["partial", ({ hook }) => isSound(hook) && hook?.mode === "observe", "the hook observes, and controls nothing"],
};

export function meaningOf(reason: string): string {
  return rules[reason]?.[2] ?? reason;
}

export function assess(facts: Facts): Pick<CapabilityReceipt, "effective" | "knownLoss" | "verification"> {
  const { adapter, lastSeen } = facts;
  const broken = Object.entries(rules).filter(([, [, applies]]) => applies(facts));
  const holds = ([name, condition]: [string, Condition]): boolean => isMet(condition, name, facts);
  const events = Object.entries(adapter.events)
    .filter(holds)
    .map(([name]) => {
      const seen = lastSeen.get(name);
      return { name, lastSeenAt: seen ? isoTime(seen.recordedAtMicros) : null, lastSeenIndex: seen?.index ?? null };
    });
  const controls = Object.entries(adapter.controls).filter(holds);
  const unmet = Object.entries({ ...adapter.events, ...adapter.controls }).filter((claim) => !holds(claim));
  return {
    effective: { events, controls: controls.map(([name]) => name) },
    knownLoss: [
      ...unmet.map(([name, condition]) => ({
        code: `no_${name}`,
        detail: isCredible(facts) ? `Effective only when ${conditions[condition]}.` : "Declared, but not shown.",
      })),
      ...lossOfSetup(facts),
      ...Object.entries(adapter.blindSpots).map(([code, detail]) => ({ code, detail })),
      ...bypassesOf(adapter),
    ],
    verification: { status: worst(broken.map(([, [verdict]]) => verdict)), reasons: broken.map(([reason]) => reason) },
  };
}

/** How its client can act without its hook, where the adapter's blind spots do not already say so. */
function bypassesOf({ hook, blindSpots }: Adapter): Remark[] {
  const bypasses = hook ? hookProviders[hook].bypasses : [];
  return bypasses
    .filter((detail) => !Object.values(blindSpots).includes(detail))
    .map((detail) => ({ code: "hook_bypass", detail }));
}

function isMet(condition: Condition, name: string, facts: Facts): boolean {
  const { selection, hook, probe, lastSeen } = facts;
  const met: Record<Condition, boolean> = {
    run: true,
    route: selection.state === "valid" && selection.routes.length > 0,
    hook: isSound(hook),
    control_hook: isSound(hook) && hook?.mode === "control",
    // Only a recorded event can show that a framework's agent has been given our handler.
    sdk: probe.type === "python_sdk" || lastSeen.has(name),
  };
  return isCredible(facts) && met[condition];
}

function isCredible({ adapter, probe }: Facts): boolean {
  return adapter.source === "built_in" && probe.version !== null;
}

function isSound(hook: Facts["hook"]): boolean {
  return hook?.state === "observed" || hook?.state === "awaiting_first_event";
}

function lossOfSetup({ adapter, selection, keepsContent }: Facts): Remark[] {
  const unrouted = selection.state === "valid" ? adapter.routes.filter((one) => !selection.routes.includes(one)) : [];
  return [
    ...unrouted.map((route) => ({
      code: `unrouted_${route.slice(1)}`,
      detail: "The selection leaves this vendor's calls out of the gateway.",
    })),
    ...(keepsContent ? [] : [{ code: "content_off", detail: "The vault is off, so no content is kept." }]),
  ];
}
