import { type Command, Option } from "commander";
import { openEvidence, readRecords } from "../../ledger/evidence.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import { peopleShape } from "../../ledger/sign-in/protocol.js";
import { roleKeyPath, writeRoleKey } from "../../ledger/sign-in/role-key.js";
import { type GrantedRole, grantedRoles } from "../../ledger/sign-in/roles.js";
import { leaseFold } from "../../ledger/state/leases.js";
import { teamEvent } from "../../ledger/state/machines.js";
import { revocationEvents } from "../../ledger/team/administration.js";
import { directoryOf, personIn } from "../directory.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { tableLines } from "../output/rows.js";
import { plain } from "../output/terminal.js";
import { People, parseEmail } from "../people.js";
import { acceptRole, makeRoleKey } from "../role-key.js";
import { ensureUp, logRecord } from "../services/control.js";
import { acting, anything, joinedOf } from "../signed-in.js";
import { readInvitation } from "./join.js";

export function register(program: Command): void {
  const roles = program.command("roles").description("say who may approve, audit and administer");
  roles
    .command("list", { isDefault: true })
    .description("list the people who have a role key or are signed in")
    .action(handler(list));
  roles.command("accept").description("take the role that an invitation grants").action(handler(accept));
  roles
    .command("add")
    .description("give a role to whoever uses this ledger's own machine")
    .argument("<email>", "whose key it is")
    .addOption(new Option("--role <role>", "what it may do").choices(grantedRoles).default("approver"))
    .action(handler(add));
  roles
    .command("revoke")
    .description("end a person's role keys and sign-ins")
    .argument("<email>", "the person, by email or by id")
    .action(handler(revoke));
}

async function list({ home, print }: Invocation<unknown>): Promise<void> {
  const people = (await directoryOf(home)).filter(({ roles }) => roles.length > 0);
  const rows = people.map((one) => [one.person ?? "", one.roles.join(", "), one.keys, one.signIns, one.personId]);
  print({ people }, () =>
    rows.length > 0
      ? tableLines({ columns: ["person", "roles", "keys", "sign-ins", "id"], rows })
      : ["Nobody has a role key or a sign-in."],
  );
}

async function accept({ home, print }: Invocation<unknown>): Promise<void> {
  const joined = joinedOf(home);
  if (!joined) throw usage('this machine has not joined a team. Run "ledger join", which takes the role too.');
  const invitation = await readInvitation();
  if (!invitation.role)
    throw usage('that invitation grants no role. Ask for one from "ledger invite --person EMAIL --role ROLE".');
  const { person, role } = await acceptRole(home, joined, invitation, await makeRoleKey());
  print({ personId: person, role }, () => [plain(`Your key in ${roleKeyPath(home)} has the role ${role}.`)]);
}

async function add({ home, options: { role }, args: [given = ""], print }: Invocation<{ role: GrantedRole }>) {
  refuseLinked(home);
  const email = parseEmail(given);
  const file = await makeRoleKey();
  await ensureUp(home);
  const people = await People.of(home);
  const person = await people.ensure(email);
  if (people.team.offboarded.has(person))
    throw usage(`${email} was offboarded. Run "ledger invite --person ${email}" first.`);
  await logRecord(home, teamEvent({ change: "key_enrolled", key: file.key, person, role }), { person });
  writeRoleKey(home, file);
  print({ person: email, personId: person, role }, () => [
    plain(`Your key in ${roleKeyPath(home)} has the role ${role}.`),
  ]);
}

async function revoke({ home, args: [given = ""], print }: Invocation<unknown>): Promise<void> {
  let personId: string;
  if (joinedOf(home)) {
    personId = await acting(home, async (server) => {
      const id = personIn((await server.ask("/api/v1/people", peopleShape)).people, given);
      return server.ask(`/api/v1/people/${id}/revocations`, anything, { body: {} }).then(() => id);
    });
  } else {
    personId = (await People.of(home)).require(given);
    await ensureUp(home);
    for (const event of revocationEvents(readRecords(openEvidence(home), leaseFold), personId))
      await logRecord(home, event, { person: personId });
  }
  print({ personId }, () => [
    plain(`Ended the role keys and the sign-ins of ${given}.`),
    "If your team has a sign-in provider, take them out of its groups too.",
  ]);
}
