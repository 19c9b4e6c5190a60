import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { Home } from "../../infra/home.js";
import { openEvidence, readRecords } from "../../ledger/evidence.js";
import { ensureKeyring } from "../../ledger/keys/keyring.js";
import {
  type Caller,
  describeFrozen,
  everyAgent,
  type Freeze,
  freezeEvent,
  freezeFold,
  freezesInForce,
  lifts,
  unfreezeEvent,
} from "../../ledger/state/freezes.js";
import { boundedName } from "../../proto/event.js";
import { parseAgent } from "../../proto/ids.js";
import { parseDurationMillis } from "../../proto/time.js";
import { handler, type Invocation } from "../invocation.js";
import { type NameOf, namesIn } from "../names.js";
import { plain } from "../output/terminal.js";
import { logRecord } from "../services/control.js";

interface Whom {
  agent?: string;
  person?: string;
  machine?: string;
}

export function register(program: Command): void {
  program
    .command("freeze")
    .description("stop agents now, by refusing their calls")
    .option("--agent <agent>", "freeze only this agent (default: all)", parseAgent)
    .option("--person <email>", "freeze only this person's machines")
    .option("--machine <machine>", "freeze only this machine, by its name or id")
    .option("--for <duration>", 'how long (default: until "ledger unfreeze")')
    .option("--reason <text>", "a note for the log")
    .action(handler(freeze));
  program
    .command("unfreeze")
    .description("lift a freeze")
    .option("--agent <agent>", "lift the freeze of this agent (default: the freeze of all agents)", parseAgent)
    .option("--person <email>", "lift the freeze of this person")
    .option("--machine <machine>", "lift the freeze of this machine")
    .action(handler(unfreeze));
}

export function describeFreeze({ agent, person, machine, since, until, reason }: Freeze) {
  return {
    agent,
    person,
    machine,
    since: new Date(since).toISOString(),
    until: until ? new Date(until).toISOString() : null,
    reason: reason ?? null,
  };
}

export function freezeLine(frozen: ReturnType<typeof describeFreeze>, nameOf: NameOf): string {
  const { who, lift } = describeNamed(frozen, nameOf);
  const { until, reason } = frozen;
  return plain(
    `${who.replace(/^every /, "Every ")} is frozen until ${until ?? `"${lift}"`}${reason ? ` (${reason})` : ""}.`,
  );
}

/** Several machines may have one name, so a command keeps the machine's id. */
function describeNamed({ agent, person, machine }: Caller, nameOf: NameOf): ReturnType<typeof describeFrozen> {
  const named = { agent, person: person && nameOf(person), machine };
  return { ...describeFrozen(named), who: describeFrozen({ ...named, machine: machine && nameOf(machine) }).who };
}

async function freeze({ home, options, print }: Invocation<Whom & { for?: string; reason?: string }>): Promise<void> {
  const since = Date.now();
  const until = options.for === undefined ? undefined : since + parseDurationMillis(options.for);
  const made = {
    ...(await callerOf(home, options)),
    since,
    until,
    reason: options.reason && boundedName(options.reason),
  };
  const index = await logRecord(home, freezeEvent(made));
  const nameOf = await namesIn(home);
  print({ ...describeFreeze(made), index }, () => [
    freezeLine(describeFreeze(made), nameOf),
    "Hooks in observe or warn mode, and calls that are already running, are not stopped.",
    ...(existsSync(home.team) ? ["A machine that is offline learns of it only when it returns."] : []),
  ]);
}

async function unfreeze({ home, options, print }: Invocation<Whom>): Promise<void> {
  ensureKeyring(home);
  const caller = await callerOf(home, options);
  const freezes = freezesInForce(readRecords(openEvidence(home), freezeFold), Date.now());
  const lifted = freezes.some((one) => lifts(caller, one));
  if (lifted) await logRecord(home, unfreezeEvent(caller));
  const remaining = freezes.filter((one) => !lifts(caller, one)).map(describeFreeze);
  const nameOf = await namesIn(home);
  const whose = describeNamed(caller, nameOf).who.replace("every agent", "all agents");
  print({ ...caller, lifted, remaining }, () => [
    plain(lifted ? `Lifted the freeze of ${whose}.` : `There is no freeze of ${whose} to lift.`),
    ...remaining.map((one) => freezeLine(one, nameOf)),
  ]);
}

async function callerOf(home: Home, { agent = everyAgent, person, machine }: Whom): Promise<Caller> {
  if (person === undefined && machine === undefined) return { agent };
  const people = await (await import("../people.js")).People.of(home);
  return {
    agent,
    person: person === undefined ? undefined : people.require(person),
    machine: machine === undefined ? undefined : people.machine(machine).id,
  };
}
