// Turns a person whom the server has recognised into a lease. Every way of signing in ends here.
import { openEvidence } from "../../../ledger/evidence.js";
import type { Wanted } from "../../../ledger/sign-in/protocol.js";
import { scopesOf } from "../../../ledger/sign-in/roles.js";
import { leaseWithHash, type SignIn } from "../../../ledger/state/leases.js";
import { peopleByEmail } from "../../../ledger/team/names.js";
import { newPerson } from "../../../ledger/team/persons.js";
import { openVaultReader, type VaultReader } from "../../../ledger/vault/reader.js";
import { LedgerError } from "../../../proto/errors.js";
import type { TeamService } from "../team/service.js";

export class SignIns {
  readonly team: TeamService;
  #adding: Promise<unknown> = Promise.resolve();

  constructor(team: TeamService) {
    this.team = team;
  }

  async issue(signIn: SignIn, { tokenHash, acts, millis }: Wanted): Promise<void> {
    const { server, access, members } = this.team;
    const { person } = signIn;
    if ((await members.current()).offboarded.has(person))
      throw new LedgerError(
        "sign_in_refused",
        "you were offboarded from this ledger. Ask an admin for a new invitation.",
      );
    const now = Date.now();
    // The person's id stands as the lease's agent, so the log of reads names them.
    const terms = { agent: person, scopes: scopesOf(signIn.roles, acts), expiresAt: now + millis, signIn };
    const { lease, event } = leaseWithHash(terms, tokenHash, now);
    // A request that is sent again must not bring back a sign-in that has ended.
    if ((await access.leases.current()).has(lease.id))
      throw new LedgerError("sign_in_refused", "that request has been used. Sign in again.");
    await server.intake.record(event, { person });
  }

  vault(): Promise<VaultReader> {
    const { home } = this.team.server;
    return openVaultReader(home, openEvidence(home));
  }

  /** The id of the person with this email, who is added if they are new. They take turns, so nobody is added twice. */
  personOf(email: string): Promise<string> {
    const found = this.#adding.then(async () => {
      const { server, members } = this.team;
      const vault = await this.vault();
      if (vault.locked) {
        const remedy = 'Ask whoever runs the server for "ledger vault unlock"';
        throw new LedgerError("vault_locked", `people's names are in the vault, which is locked. ${remedy}.`);
      }
      const known = peopleByEmail(vault, await members.current()).get(email);
      if (known) return known;
      const { person, event } = await newPerson(server.home, email);
      await server.intake.record(event, { person });
      return person;
    });
    this.#adding = found.catch(() => {});
    return found;
  }
}
