// Proofs for joined machines come from the writer. Another node's copy of the log may lag, and to a machine that has
// seen a newer checkpoint that would look like a rollback.
import type { NatsConnection } from "@nats-io/transport-node";
import { internal } from "../../infra/broker/streams.js";
import { toBase64 } from "../../proto/base64.js";
import { LedgerError } from "../../proto/errors.js";
import { type Refused, refused } from "../../proto/receipt.js";
import { peekCheckpoint } from "../proofs/checkpoint.js";
import type { Store } from "./store.js";

interface Request {
  /** The size of the tree that the asker knows. */
  readonly since: number;
  readonly indexes: readonly number[];
  /** The tree to prove the indexes in. The default is the newest. */
  readonly size?: number;
}

export interface Proofs {
  readonly checkpoint: string;
  /** It is empty if the log is shorter than `since`. */
  readonly consistency: string[];
  readonly inclusions: string[][];
  /** No record under the checkpoint lies past this index. */
  readonly newestRecord: number;
}

/** So many proofs fit in one message. */
const indexesAtOnce = 256;

export function serveProofs(connection: NatsConnection, store: Store, newestRecord: () => number): void {
  function prove({ since, indexes, size = store.checkpoint.size }: Request): Proofs {
    const { log, checkpoint } = store;
    return {
      checkpoint: checkpoint.note,
      consistency: since <= size ? log.consistencyProof(since, size).map(toBase64) : [],
      inclusions: indexes.map((index) => (index < size ? log.inclusionProof(index, size).map(toBase64) : [])),
      newestRecord: newestRecord(),
    };
  }
  connection.subscribe(internal.prove, {
    callback(_, message) {
      try {
        message.respond(JSON.stringify(prove(message.json<Request>())));
      } catch (error) {
        message.respond(JSON.stringify(refused(error)));
      }
    },
  });
}

export async function requestProofs(
  connection: NatsConnection,
  since: number,
  indexes: readonly number[] = [],
): Promise<Proofs> {
  const proofs = await ask(connection, { since, indexes: indexes.slice(0, indexesAtOnce) });
  for (let start = indexesAtOnce; start < indexes.length; start += indexesAtOnce) {
    const { size } = peekCheckpoint(proofs.checkpoint);
    const more = await ask(connection, { since: 0, size, indexes: indexes.slice(start, start + indexesAtOnce) });
    proofs.inclusions.push(...more.inclusions);
  }
  return proofs;
}

async function ask(connection: NatsConnection, request: Request): Promise<Proofs> {
  const reply = await connection.request(internal.prove, JSON.stringify(request), { timeout: 5000 }).catch((cause) => {
    throw new LedgerError("ledger_unavailable", "the ledger service is not answering. Try again.", { cause });
  });
  const answer = reply.json<Proofs | Refused>();
  if ("code" in answer) throw LedgerError.from(answer.code, answer.message);
  return answer;
}
