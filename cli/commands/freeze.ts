import type { Command } from "commander";
import { openEvidence, readRecords } from "../../ledger/evidence.js";
import { ensureKeyring } from "../../ledger/keys/keyring.js";
import {
  everyAgent,
  type Freeze,
  freezeEvent,
  freezeFold,
  freezesInForce,
  unfreezeEvent,
} from "../../ledger/state/freezes.js";
import { boundedName } from "../../proto/event.js";
import { parseAgent } from "../../proto/ids.js";
import { parseDurationMillis } from "../../proto/time.js";
import { handler, type Invocation } from "../invocation.js";
import { plain } from "../output/terminal.js";
import { logRecord } from "../services/control.js";

export function register(program: Command): void {
  program
    .command("freeze")
    .description("refuse every controlled tool call, gateway call and intent, from now")
    .option("--agent <agent>", "of one agent (default: all)", parseAgent)
    .option("--for <duration>", 'how long (default: until "ledger unfreeze")')
    .option("--reason <text>", "a note for the log")
    .action(handler(freeze));
  program
    .command("unfreeze")
    .description("lift a freeze")
    .option("--agent <agent>", "that of one agent (default: that of all agents)", parseAgent)
    .action(handler(unfreeze));
}

export function describeFreeze({ agent, since, until, reason }: Freeze) {
  return {
    agent,
    since: new Date(since).toISOString(),
    until: until ? new Date(until).toISOString() : null,
    reason: reason ?? null,
  };
}

export function freezeLine({ agent, until, reason }: ReturnType<typeof describeFreeze>): string {
  const [who, flag] = agent === everyAgent ? ["Every agent", ""] : [agent, ` --agent ${agent}`];
  return plain(`${who} is frozen until ${until ?? `"ledger unfreeze${flag}"`}${reason ? ` (${reason})` : ""}.`);
}

async function freeze({
  home,
  options,
  print,
}: Invocation<{ agent?: string; for?: string; reason?: string }>): Promise<void> {
  const since = Date.now();
  const until = options.for === undefined ? undefined : since + parseDurationMillis(options.for);
  const made = {
    agent: options.agent ?? everyAgent,
    since,
    until,
    reason: options.reason && boundedName(options.reason),
  };
  const index = await logRecord(home, freezeEvent(made));
  print({ ...describeFreeze(made), index }, () => [
    freezeLine(describeFreeze(made)),
    "Hooks in observe mode, and calls that are already running, are not stopped.",
  ]);
}

async function unfreeze({ home, options, print }: Invocation<{ agent?: string }>): Promise<void> {
  const agent = options.agent ?? everyAgent;
  ensureKeyring(home);
  const freezes = freezesInForce(readRecords(openEvidence(home), freezeFold), Date.now());
  const lifted = freezes.some((one) => one.agent === agent);
  if (lifted) await logRecord(home, unfreezeEvent({ agent }));
  const remaining = freezes.filter((one) => one.agent !== agent).map(describeFreeze);
  const whose = agent === everyAgent ? "all agents" : agent;
  print({ agent, lifted, remaining }, () => [
    lifted ? `Lifted the freeze of ${whose}.` : `There is no freeze of ${whose} to lift.`,
    ...remaining.map(freezeLine),
  ]);
}
