import type { NatsConnection } from "@nats-io/transport-node";
import { internal } from "../../infra/broker/streams.js";
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { type Refused, refused } from "../../proto/receipt.js";
import type { WitnessRounds } from "../witness/rounds.js";
import type { Store } from "./store.js";

export interface Rotated {
  readonly key: string;
  readonly retiredKey: string;
  /** The rotation's entry. */
  readonly index: number;
  /** The witnesses for whom the retired key still signs too. */
  readonly awaitedWitnesses: readonly string[];
}

/**
 * Only the writer knows where a rotation will land, so commands ask it. `logNext` must make its event the
 * very next entry, and resolve once that is signed. The result stops the serving.
 */
export function serveRotation(
  connection: NatsConnection,
  store: Store,
  witnesses: WitnessRounds,
  logNext: (event: Event) => Promise<void>,
): () => void {
  const { signer, log } = store;
  async function rotate(): Promise<Rotated> {
    if (!store.leadsAlone) {
      throw new LedgerError(
        "rotation_pending",
        'the standby would not have the new key. Run "ledger cluster drop-standby" first.',
      );
    }
    const behind = witnesses.releaseRetiredKey();
    if (behind.length > 0) {
      throw new LedgerError(
        "rotation_pending",
        `these witnesses have not yet accepted the key from the last rotation: ${behind.join(", ")}. Give it to them, or run "ledger witness remove".`,
      );
    }
    const [retiredKey, index] = [signer.key.text, log.size];
    await logNext(signer.draftRotation(index));
    return { key: signer.key.text, retiredKey, index, awaitedWitnesses: witnesses.releaseRetiredKey() };
  }
  const subscription = connection.subscribe(internal.rotate, {
    callback: (_, message) => {
      void rotate()
        .catch(refused)
        .then((answer) => message.respond(JSON.stringify(answer)));
    },
  });
  return () => subscription.unsubscribe();
}

export async function requestRotation(connection: NatsConnection): Promise<Rotated> {
  const reply = await connection.request(internal.rotate, "", { timeout: 30_000 }).catch((cause: unknown) => {
    throw new LedgerError(
      "ledger_unavailable",
      'the ledger service did not answer. "ledger keys show --all" tells whether the key was rotated.',
      { cause },
    );
  });
  const answer = reply.json<Rotated | Refused>();
  if ("code" in answer) throw LedgerError.from(answer.code, answer.message);
  return answer;
}
