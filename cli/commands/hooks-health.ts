import { type HookHealth, healthOf } from "../../adapters/hooks/health.js";
import { hookProviders } from "../../adapters/hooks/providers.js";
import { effectiveSite } from "../../adapters/hooks/site.js";
import { stateText } from "../../ledger/readable/marks.js";
import { type HookProviderId, type HookState, healthEvent, hookProviderIds } from "../../ledger/state/installs.js";
import { messageOf } from "../../proto/errors.js";
import type { Invocation } from "../invocation.js";
import { mentionSpool } from "../output/spool.js";
import { paint, plain, type Style, say } from "../output/terminal.js";
import { logOrSpool } from "../services/control.js";
import { type Scope, siteNamed } from "./hook-site.js";
import { driftLine, policyDrift } from "./policy-drift.js";

interface Options extends Scope {
  provider?: HookProviderId;
}

/** Worst first. */
const states: Record<HookState, { style: Style; exitCode: number }> = {
  fail_closed: { style: "red", exitCode: 1 },
  awaiting_first_event: { style: "yellow", exitCode: 0 },
  observed: { style: "green", exitCode: 0 },
  not_installed: { style: "dim", exitCode: 3 },
};

export async function status(invocation: Invocation<Options>): Promise<void> {
  printHealth(invocation, await check(invocation), ({ install, settingsFile }) => {
    if (!install) return [];
    const { project = "none", content, leaseId, events } = install;
    return [
      `settings: ${settingsFile}`,
      `project: ${project}`,
      `content: ${content}`,
      `lease: ${leaseId}`,
      `events: ${events.join(", ")}`,
    ];
  });
}

export async function health(invocation: Invocation<Options>): Promise<number> {
  const all = await check(invocation);
  for (const { install, state, reasons, lastEvent } of all) {
    const logged = install?.health.at(-1) ?? { state: "awaiting_first_event", reasons: [] };
    if (install && (logged.state !== state || logged.reasons.join() !== reasons.join()))
      await logOrSpool(invocation.home, healthEvent(install, { state, reasons, eventIndex: lastEvent?.index })).catch(
        (error: unknown) => say(`This change in health could not be logged: ${messageOf(error)}`),
      );
  }
  const drift =
    all.some(({ install }) => install && install.mode !== "observe") &&
    (await policyDrift(invocation.home).catch(() => undefined));
  if (drift) say(driftLine(drift));
  printHealth(invocation, all, (one) => [
    ...historyLines(one),
    ...(one.install ? one.bypasses.map((bypass) => `Not covered: ${bypass}`) : []),
  ]);
  return states[worstOf(all)].exitCode;
}

function historyLines({ state, provider, lastEvent }: HookHealth): string[] {
  if (lastEvent)
    return [
      `The newest event is entry ${lastEvent.index}, of ${lastEvent.time}. That is history, not proof that the hook runs now.`,
    ];
  if (state === "not_installed") return [`Run "ledger hooks install --provider ${provider}".`];
  return state === "awaiting_first_event"
    ? [`It is intact, and has recorded nothing yet. ${hookProviders[provider].advice}`]
    : [];
}

function check({ home, options }: Invocation<Options>): Promise<HookHealth[]> {
  mentionSpool(home);
  const providers = options.provider
    ? [options.provider]
    : hookProviderIds.filter((id) => !options.managed || hookProviders[id].dropIns);
  return Promise.all(providers.map((id) => healthOf(home, siteNamed(home, id, options, effectiveSite))));
}

function worstOf(all: readonly HookHealth[]): HookState {
  const order = Object.keys(states);
  return (
    all.map(({ state }) => state).sort((left, right) => order.indexOf(left) - order.indexOf(right))[0] ??
    "not_installed"
  );
}

/** Without --provider the document has the worst state, and lists each provider's. */
function printHealth(
  { options, print }: Invocation<Options>,
  all: readonly HookHealth[],
  details: (one: HookHealth) => string[],
): void {
  const documents = all.map(({ install, lastEvent = null, ...rest }) => {
    const {
      id = null,
      agent = null,
      mode = null,
      scope = null,
      project = null,
      content = null,
      events = [],
    } = install ?? {};
    return {
      ...rest,
      installed: rest.state !== "not_installed",
      id,
      agent,
      mode,
      scope,
      project,
      content,
      events,
      lastEvent,
    };
  });
  const whole = {
    state: worstOf(all),
    reasons: [...new Set(all.flatMap(({ reasons }) => reasons))],
    providers: documents,
  };
  // Beside a hook that is installed, the agents that have none take one line between them.
  const shown = whole.state === "not_installed" ? all : all.filter(({ state }) => state !== "not_installed");
  const absent = all.filter((one) => !shown.includes(one)).map(({ provider }) => provider);
  print(options.provider ? documents[0] : whole, () => [
    ...shown.flatMap((one) => [
      `${paint(states[one.state].style, stateText(one.state))}: ${one.provider}${one.install ? ` (agent ${one.install.agent}, ${one.install.mode} mode)` : ""}`,
      ...[...one.problems.map(({ reason, detail, remedy }) => `${reason}: ${detail}. ${remedy}`), ...details(one)].map(
        (line) => `  ${plain(line)}`,
      ),
    ]),
    ...(absent.length > 0 ? [`${paint("dim", stateText("not_installed"))}: ${absent.join(", ")}`] : []),
  ]);
}
