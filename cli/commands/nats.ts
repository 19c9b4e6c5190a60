import { randomBytes } from "node:crypto";
import { type Command, Option } from "commander";
import type { ClientUser } from "../../infra/broker/accounts.js";
import type { Home } from "../../infra/home.js";
import { askSocket } from "../../infra/socket.js";
import { waitFor } from "../../infra/wait.js";
import { openEvidence, readRecords } from "../../ledger/evidence.js";
import { ensureKeyring, loadKeyring } from "../../ledger/keys/keyring.js";
import { brokerUserEvent, brokerUserFold } from "../../ledger/state/broker-users.js";
import { LedgerError } from "../../proto/errors.js";
import { parseAgent } from "../../proto/ids.js";
import { subjects } from "../../proto/subjects.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { printJson, say } from "../output/terminal.js";
import { accountsOf } from "../services/broker.js";
import { brokerOf } from "../services/connect.js";
import { ensureUp, logRecord } from "../services/control.js";

interface Options {
  role: ClientUser["role"];
  agent?: string;
}

export function register(program: Command): void {
  const nats = program.command("nats").description("let a program follow or send events over NATS");
  nats
    .command("credentials")
    .description("print a NATS login as JSON")
    .addOption(new Option("--role <role>", "what it may do").choices(["subscriber", "publisher"]).makeOptionMandatory())
    .option("--agent <agent>", "the one agent that a publisher speaks for", parseAgent)
    .action(handler(credentials));
  nats.command("revoke").description("end a NATS login").argument("<user>", "its user name").action(handler(revoke));
  nats
    .command("accounts")
    .description("print the accounts that your own NATS server needs")
    .action(
      handler(({ home }) => {
        ensureKeyring(home);
        printJson({ accounts: accountsOf(home) });
      }),
    );
}

async function credentials({ home, options: { role, agent } }: Invocation<Options>): Promise<void> {
  if ((role === "publisher") !== (agent !== undefined))
    throw usage("a publisher needs --agent, and a subscriber, which sees every agent, takes none.");
  const url = (await ensureUp(home)).urls.nats ?? "";
  const known = [...readRecords(openEvidence(home), brokerUserFold).values()];
  let client = known.find((one) => (one.role === "publisher" ? one.agent : undefined) === agent);
  if (!client) {
    const user = `${role}_${randomBytes(6).toString("hex")}`;
    client = agent === undefined ? { user, role: "subscriber" } : { user, role: "publisher", agent };
    await logRecord(home, brokerUserEvent({ change: "issued", client }));
  }
  const { user } = client;
  await reloadUntil(home, url, user, "accepted");
  const keyring = loadKeyring(home);
  const login = {
    url,
    user,
    password: keyring.brokerPassword(user),
    origin: keyring.origin,
    key: keyring.log.verifier.text,
  };
  if (agent === undefined) return printJson({ ...login, inboxPrefix: "_INBOX" });
  const digestKey = keyring.digestKey(agent).toString("base64");
  printJson({ ...login, inboxPrefix: subjects.inboxPrefix(agent), subject: subjects.publish(agent), digestKey });
}

async function revoke({ home, args: [user = ""], print }: Invocation<unknown>): Promise<void> {
  if (!readRecords(openEvidence(home), brokerUserFold).has(user))
    throw new LedgerError("not_found", 'there is no such NATS user. "ledger nats credentials" shows it.');
  await logRecord(home, brokerUserEvent({ change: "revoked", user }));
  await reloadUntil(home, (await ensureUp(home)).urls.nats ?? "", user, "refused");
  print({ user, state: "revoked" }, () => [`Revoked ${user}.`]);
}

/** The broker reloads in its own time, so this tries the login until it has the wanted answer. */
async function reloadUntil(home: Home, url: string, user: string, wanted: "accepted" | "refused"): Promise<void> {
  await askSocket(home.supervisorSocket, "/reload-broker");
  const connect = brokerOf(home, url);
  const answer = (): Promise<string> =>
    connect(user).then(
      (connection) => connection.close().then(() => "accepted"),
      () => "refused",
    );
  if (await waitFor(async () => (await answer()) === wanted, 3000, 50)) return;
  say(
    'The broker has not taken this up yet. If it is your own server, give it the output of "ledger nats accounts" and reload it.',
  );
}
