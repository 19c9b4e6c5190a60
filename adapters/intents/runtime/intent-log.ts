import { join } from "node:path";
import { readIfPresent } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import { Publisher } from "../../../ingest/edge/delivery/publisher.js";
import { localTransport } from "../../../ingest/edge/delivery/socket.js";
import { Spool } from "../../../ingest/edge/delivery/spool.js";
import { digestSource, sessionPseudonym } from "../../../ledger/digests.js";
import { type Evidence, openEvidence, readRecords } from "../../../ledger/evidence.js";
import { ensureKeyring } from "../../../ledger/keys/keyring.js";
import { publishedFile } from "../../../ledger/keys/published.js";
import { freezeFold, freezeOf, frozenError } from "../../../ledger/state/freezes.js";
import { LedgerError } from "../../../proto/errors.js";
import type { Event } from "../../../proto/event.js";
import { findUnsettled } from "./unsettled.js";

/** The log, as intents use it. Of two events with one id it keeps the first, which makes an id an atomic claim. */
export interface IntentLog {
  digestKey(agent: string): Uint8Array;
  sessionId(session: string): string;
  /** An action's events, in log order. */
  events(agent: string, actionId: string): Event[];
  /** Throws if the agent is frozen. */
  refuseFrozen(agent: string): void;
  /** Resolves once the events have their receipt. */
  record(agent: string, events: readonly Event[]): Promise<void>;
  /** For what has already happened: without a receipt, the event waits on disk. Says whether it has one. */
  recordOrSpool(agent: string, event: Event): Promise<boolean>;
  /** The intents with no known outcome, oldest first. */
  unsettled(): { agent: string; actionId: string }[];
}

export function homeIntentLog(home: Home): IntentLog {
  const keyring = ensureKeyring(home);
  const evidence = currentEvidence(home);
  const publish = async (agent: string, events: readonly Event[], spool?: Spool): Promise<boolean> => {
    const from = { agent, channel: "intent" } as const;
    const publisher = new Publisher({ from, transport: localTransport(home), spool, patienceMillis: 2000 });
    // The source digest covers only the id, so the loser of a race counts as a repeat and not as a conflict.
    const sourceOf = ({ id }: Event): Uint8Array => digestSource(keyring.digestKey(agent), `intent event v1\0${id}`);
    const deliveries = await Promise.all(events.map((event) => publisher.publish(event, sourceOf(event))));
    const refusal = deliveries.find((delivery) => delivery.state === "refused");
    if (refusal) throw LedgerError.from(refusal.code, refusal.message);
    return deliveries.every(({ state }) => state === "logged");
  };
  return {
    digestKey: keyring.digestKey,
    sessionId: (session) => sessionPseudonym(keyring.origin, session),
    // What the agent itself reports about the action, under a lease, settles nothing.
    events: (agent, actionId) =>
      evidence()
        .find.action(actionId)
        .filter((entry) => entry.agent === agent && entry.channel === "intent")
        .map((entry) => entry.event),
    refuseFrozen(agent) {
      const freeze = freezeOf(readRecords(evidence(), freezeFold), { agent }, Date.now());
      if (freeze) throw frozenError(freeze);
    },
    record: async (agent, events) => void (await publish(agent, events)),
    recordOrSpool: (agent, event) => publish(agent, [event], new Spool(home.spool)),
    unsettled: () => findUnsettled(home),
  };
}

/** Opening the log is most of an intent's cost, so it is opened again only once a newer checkpoint is signed. */
function currentEvidence(home: Home): () => Evidence {
  let last: { checkpoint: string | undefined; evidence: Evidence } | undefined;
  return () => {
    // Read first, so that the evidence is never older than the checkpoint that it is kept under.
    const checkpoint = readIfPresent(join(home.keys, publishedFile))?.toString();
    if (!last || last.checkpoint !== checkpoint) last = { checkpoint, evidence: openEvidence(home) };
    return last.evidence;
  };
}
