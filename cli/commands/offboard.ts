import type { Command } from "commander";
import { openEvidence, readRecords } from "../../ledger/evidence.js";
import { signOutEvents } from "../../ledger/sign-in/roles.js";
import { leaseFold } from "../../ledger/state/leases.js";
import { teamEvent } from "../../ledger/state/machines.js";
import { erase } from "../../ledger/vault/erase.js";
import type { Event } from "../../proto/event.js";
import { handler, type Invocation } from "../invocation.js";
import { counted, plain } from "../output/terminal.js";
import { People } from "../people.js";
import { ensureUp, logRecord } from "../services/control.js";

export function register(program: Command): void {
  program
    .command("offboard")
    .description("remove a person from the team")
    .argument("<email>", "the person, by email or by id")
    .option("--erase", "also erase their name, their machines' names and all their content; this cannot be undone")
    .action(handler(offboard));
}

async function offboard({ home, options, args: [given = ""], print }: Invocation<{ erase?: boolean }>): Promise<void> {
  const person = (await People.of(home)).require(given);
  await ensureUp(home);
  const log = (event: Event): Promise<number> => logRecord(home, event);
  await logRecord(home, teamEvent({ change: "offboarded", person }), { person });
  for (const event of signOutEvents(readRecords(openEvidence(home), leaseFold), person, Date.now())) await log(event);
  // Read after the revocation, this has every machine that could have sent anything.
  const machines = [...(await People.of(home)).team.machines.values()]
    .filter((one) => one.person === person)
    .map(({ id }) => id);
  const erased = options.erase ? await erase(home, { person, machines }, "request", log) : undefined;
  print({ personId: person, machines, erased: erased ? { parts: erased.parts } : null }, () => [
    plain(
      `Revoked the invitations and roles of ${given}, and the credentials of ${counted(machines.length, "machine")}.`,
    ),
    erased
      ? `Erased ${counted(erased.parts, "part")} of content, names included. Their actions stay in the log, under ${person}.`
      : "What they recorded stays. --erase also erases their content and their name.",
  ]);
}
