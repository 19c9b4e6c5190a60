// People's names for a command that reads, here or on a joined machine.
import * as z from "zod/mini";
import type { Home } from "../infra/home.js";
import { ServerReader } from "../ingest/edge/remote/reading.js";
import { type Person, peopleShape } from "../ledger/sign-in/protocol.js";
import { readMembership } from "../ledger/team/membership.js";
import { LedgerError } from "../proto/errors.js";
import { personPattern } from "../proto/ids.js";
import { People, parseEmail } from "./people.js";
import { reading } from "./signed-in.js";

export async function directoryOf(home: Home): Promise<Person[]> {
  const { server } = reading(home) ?? {};
  return server ? (await server.ask("/api/v1/people", peopleShape)).people : (await People.of(home)).list();
}

/** The id of a person who is named by email or by id. */
export async function personIdOf(home: Home, given: string): Promise<string> {
  return reading(home) ? personIn(await directoryOf(home), given) : (await People.of(home)).require(given);
}

export function personIn(people: readonly Person[], given: string): string {
  const wanted = personPattern.test(given) ? given : parseEmail(given);
  const found = people.find(({ personId, person }) => wanted === personId || wanted === person);
  if (found) return found.personId;
  throw new LedgerError("not_found", `the team has nobody called ${given}. "ledger fleet" lists who has joined.`);
}

/** Gives an approver's email for their id. Where the name cannot be had, the id stands, and the answer with it. */
export async function approverNames(home: Home): Promise<(id: string) => string> {
  if (!readMembership(home)) {
    const people = await People.of(home);
    return (id) => people.emailOf(id) ?? id;
  }
  const asked = new ServerReader(home).connection.ask("/approvers", z.record(z.string(), z.string()));
  const names = new Map(Object.entries(await asked.catch(() => ({}))));
  return (id) => names.get(id) ?? id;
}
