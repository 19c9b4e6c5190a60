import type { NatsConnection } from "@nats-io/transport-node";
import type { Config } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { type ApprovalRecords, followApprovalRecords } from "../../ledger/approvals/voting.js";
import { openEvidence } from "../../ledger/evidence.js";
import type { Keyring } from "../../ledger/keys/keyring.js";
import type { Attestation } from "../../proto/entry.js";
import { isLogged } from "../../proto/receipt.js";
import type { Transport } from "../edge/delivery/transport.js";
import { grantClaim } from "./claims.js";
import { Intake } from "./intake.js";
import { LiveRecords } from "./live-records.js";
import { WriterClient } from "./writer-client.js";

/** What the server's half of the ingest service shares. */
export interface Server {
  readonly home: Home;
  readonly config: Config;
  readonly keyring: Keyring;
  readonly connection: NatsConnection;
  readonly intake: Intake;
  readonly records: LiveRecords;
  /** Where approvals and the team stand now. */
  approvalRecords(): Promise<ApprovalRecords>;
}

export function createServer(home: Home, config: Config, keyring: Keyring, connection: NatsConnection): Server {
  const records = new LiveRecords(connection);
  const intake = new Intake(new WriterClient(connection, records));
  return { home, config, keyring, connection, records, intake, approvalRecords: followApprovalRecords(records) };
}

/** The transport of the edge in the server's own home. It has no outgoing spool, so `keep` waits for the receipt. */
export function transportTo(server: Server): Transport {
  const { home, intake } = server;
  const listeners: ((from: Attestation, index: number) => void)[] = [];
  return {
    submit: (from, candidates, withProof) => intake.submit(from, candidates, withProof),
    async keep(from, events) {
      const { results } = await intake.submit(from, events);
      const newest = results.filter(isLogged).findLast(({ status }) => status === 201);
      if (newest) for (const listener of listeners) listener(from, newest.index);
      return results;
    },
    claim: (claim) => grantClaim(server, claim),
    recall: (sessionId) => openEvidence(home).find.session(sessionId),
    onLogged: (listener) => void listeners.push(listener),
  };
}
