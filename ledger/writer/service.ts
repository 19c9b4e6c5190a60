import { BackgroundJob } from "../../infra/background-job.js";
import { warnOnce } from "../../infra/report.js";
import type { Event } from "../../proto/event.js";
import { tallyKeyPurpose } from "../budgets/tally.js";
import { serveFollowers } from "../cluster/leader.js";
import { genesisEvent } from "../keys/genesis.js";
import { WitnessRounds } from "../witness/rounds.js";
import { Announcer } from "./announcer.js";
import { Committer } from "./committer.js";
import type { Fence } from "./fence.js";
import { Meter } from "./meter.js";
import type { NodeParts } from "./node-parts.js";
import { serveProofs } from "./proof-service.js";
import { RecordService } from "./record-service.js";
import { serveRotation } from "./rotate.js";
import { Sequencer } from "./sequencer.js";
import { serveSubmissions } from "./submission-service.js";

/** Composes the one writer, and starts it. The result stops it. */
export async function startWriter(parts: NodeParts, fence: Fence, firstRecord?: Event): Promise<() => Promise<void>> {
  const { connection, store, keyring, halt } = parts;
  const meter = new Meter(store, keyring.derive(tallyKeyPurpose));
  const metering = new BackgroundJob(() => meter.catchUp(), {
    restMillis: 1000,
    onError: warnOnce("spending could not be counted"),
  });
  const records = new RecordService(connection, store, halt);
  const newestRecord = (): number => records.newest;
  const committer = new Committer(parts, new Sequencer(store, meter), fence);
  committer.onCommit((committed) => {
    records.add(committed);
    meter.add(committed);
    metering.wake();
  });

  // The first commit also signs whatever the store took up from the journal or the stream.
  const genesis =
    store.log.size === 0 ? [genesisEvent(keyring.log.verifier, keyring.auditor.verifier, keyring.previous)] : [];
  const firstCommit = committer.logOwn([...genesis, ...(firstRecord ? [firstRecord] : [])]);
  // With a standby away, this commit waits for an operator's record, which can only come in once the writer listens.
  if (store.leadsAlone) await firstCommit;

  const witnesses = new WitnessRounds(store);
  const stopRotating = serveRotation(connection, store, witnesses, (event) => committer.logOwn([event]));
  serveFollowers(connection, store, halt);
  serveProofs(connection, store, newestRecord);
  const stopReceiving = serveSubmissions(parts, committer, newestRecord);
  const announcer = new Announcer(parts, newestRecord);
  committer.onCommit((committed) => {
    witnesses.add(committed);
    announcer.add(committed);
  });

  return async () => {
    stopRotating();
    stopReceiving();
    await Promise.all([committer.stop(), metering.stop()]);
    await announcer.stop();
    await witnesses.stop();
  };
}
