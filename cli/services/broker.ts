import { brokerAccounts } from "../../infra/broker/accounts.js";
import { downloadBroker } from "../../infra/broker/download.js";
import { brokerVersion, findBroker } from "../../infra/broker/program.js";
import { configureBroker, launchBroker } from "../../infra/broker/server.js";
import type { Home } from "../../infra/home.js";
import { Supervised } from "../../infra/supervised.js";
import { openEvidence, readRecords } from "../../ledger/evidence.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { brokerUserFold } from "../../ledger/state/broker-users.js";

/** The accounts that a broker needs for this home, with the users that its log has issued. */
export function accountsOf(home: Home): object {
  const clients = readRecords(openEvidence(home), brokerUserFold);
  return brokerAccounts([...clients.values()], loadKeyring(home).brokerPassword);
}

/** Finds nats-server, or fetches it and says so. */
export async function obtainBroker(say: (message: string) => void): Promise<string> {
  const program = findBroker(process.env) ?? (await downloadBroker(process.env, say));
  brokerVersion(program);
  return program;
}

/** The home's own nats-server, not yet started. `reload` makes it take up new and revoked users. */
export function ownBroker(
  home: Home,
  program: string,
  listen: { host: string; port: number },
): { process: Supervised; reload(): void } {
  const process = new Supervised("nats", () => launchBroker(home, program));
  const configure = (): void => configureBroker(home, listen, accountsOf(home));
  configure();
  return {
    process,
    reload() {
      configure();
      process.signal("SIGHUP");
    },
  };
}
