// People as commands name them, by email, and as the log does, by pseudonym.

import { existsSync } from "node:fs";
import { isScalar, isSeq, parseDocument, visit } from "yaml";
import type { Home } from "../infra/home.js";
import { openEvidence, readRecords } from "../ledger/evidence.js";
import type { Person } from "../ledger/sign-in/protocol.js";
import { leaseFold } from "../ledger/state/leases.js";
import { type Machine, type Team, teamFold } from "../ledger/state/machines.js";
import { listPeople } from "../ledger/team/administration.js";
import { readMembership } from "../ledger/team/membership.js";
import { nameIn, peopleByEmail } from "../ledger/team/names.js";
import { emailOf, newPerson } from "../ledger/team/persons.js";
import { passphraseVariable } from "../ledger/vault/key.js";
import { openVaultReader, type VaultReader } from "../ledger/vault/reader.js";
import { LedgerError } from "../proto/errors.js";
import { personPattern } from "../proto/ids.js";
import { usage } from "./invocation.js";
import { logRecord } from "./services/control.js";

export function parseEmail(text: string): string {
  const email = emailOf(text);
  if (email) return email;
  throw usage(`${JSON.stringify(text)} is not an email address. Write it like name@example.com.`);
}

export class People {
  readonly team: Team;
  readonly #home: Home;
  readonly #vault: VaultReader;
  readonly #ids: Map<string, string>;

  private constructor(home: Home, team: Team, vault: VaultReader) {
    this.team = team;
    this.#home = home;
    this.#vault = vault;
    this.#ids = peopleByEmail(vault, team);
  }

  static async of(home: Home): Promise<People> {
    const evidence = openEvidence(home);
    const vault = await openVaultReader(home, evidence, process.env[passphraseVariable]);
    return new People(home, readRecords(evidence, teamFold), vault);
  }

  /** The id of a person who is named by email or by id, if the team has them. */
  find(given: string): string | undefined {
    if (personPattern.test(given)) return this.team.people.has(given) ? given : undefined;
    const email = parseEmail(given);
    if (!this.#vault.locked) return this.#ids.get(email);
    throw new LedgerError(
      "vault_locked",
      `people's names are in the vault, which is locked. Run "ledger vault unlock", or set ${passphraseVariable}.`,
    );
  }

  /** Nothing once the name is erased, or while the vault is locked. */
  emailOf(id: string): string | undefined {
    return [...this.#ids].find(([, known]) => known === id)?.[0];
  }

  machineName(id: string): string | undefined {
    const machine = this.team.machines.get(id);
    return machine && nameIn(this.#vault, machine.joined)?.name;
  }

  list(): Person[] {
    return listPeople(this.team, readRecords(openEvidence(this.#home), leaseFold), this.#vault);
  }

  require(given: string): string {
    const id = this.find(given);
    if (id) return id;
    throw new LedgerError("not_found", `the team has nobody called ${given}. "ledger fleet" lists who has joined.`);
  }

  /** Adds the person if the team does not have them yet. */
  async ensure(email: string): Promise<string> {
    const known = this.find(email);
    if (known) return known;
    const { person, event } = await newPerson(this.#home, parseEmail(email));
    await logRecord(this.#home, event, { person });
    this.#ids.set(parseEmail(email), person);
    return person;
  }

  /** A machine by its id, the start of its id, or its name. */
  machine(given: string): Machine {
    const named = [...this.team.machines.values()].filter(
      ({ id, joined }) => (given.length > 4 && id.startsWith(given)) || nameIn(this.#vault, joined)?.name === given,
    );
    const current =
      named.length > 1 ? named.filter(({ revoked, expiresAt }) => !revoked && expiresAt > Date.now()) : named;
    if (current[0] && current.length === 1) return current[0];
    const problem = named.length > 1 ? `several machines are called ${given}` : `the team has no machine ${given}`;
    throw new LedgerError("not_found", `${problem}. Give an id from "ledger fleet".`);
  }
}

/** The places in a policy's text where `people` names someone by email. */
export function emailsIn(text: string): { start: number; end: number; email: string; isException: boolean }[] {
  const found: ReturnType<typeof emailsIn> = [];
  const document = parseDocument(text);
  visit(document, {
    Pair(_, { key, value }) {
      if (!isScalar(key) || key.value !== "people") return;
      for (const node of isSeq(value) ? value.items : [value]) {
        const [, not, email] = (isScalar(node) && /^(!?)(.+@.+)$/.exec(String(node.value).trim())) || [];
        if (email && isScalar(node) && node.range)
          found.push({ start: node.range[0], end: node.range[1], email, isException: not === "!" });
      }
    },
  });
  return found;
}

/** A policy as it is sealed: the log holds no name, so each person's email gives way to their id. */
export async function withPseudonyms(
  text: string,
  idOf: (email: string) => Promise<string | undefined>,
): Promise<string> {
  let sealed = text;
  for (const { start, end, email, isException } of emailsIn(text).reverse()) {
    const id = (await idOf(email)) ?? email;
    sealed = `${sealed.slice(0, start)}"${isException ? "!" : ""}${id}"${sealed.slice(end)}`;
  }
  return sealed;
}

/** A policy with its people named as a seal would name them, and the person to try it for: by default, this machine's. */
export async function asSealedFor(
  home: Home,
  text: string,
  given: string | undefined,
): Promise<{ text: string; person: string | undefined }> {
  const link = readMembership(home);
  if (link && given !== undefined)
    throw usage("only the server knows people's names. Leave out --person, or run this there.");
  if (link) return { text, person: link.version === 2 ? link.person : undefined };
  if (!existsSync(home.team)) return { text, person: given && parseEmail(given) };
  const people = await People.of(home);
  // Somebody who has not been invited yet has no id, and is known by their email on both sides.
  const person = given && (people.find(given) ?? parseEmail(given));
  return { text: await withPseudonyms(text, async (email) => people.find(email) ?? parseEmail(email)), person };
}
