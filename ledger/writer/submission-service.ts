// Submissions reach the writer as plain NATS requests. A stream would add nothing, since only a receipt is a promise
// and the sender keeps each submission until it has one.
import type { Msg } from "@nats-io/transport-node";
import { internal } from "../../infra/broker/streams.js";
import { LedgerError } from "../../proto/errors.js";
import { decodeSubmission, type Submission } from "../../proto/frame.js";
import { evidence } from "../../proto/generated/wire.js";
import { encodeFrameRefusal, encodeReceipt, isLogged, type Result } from "../../proto/receipt.js";
import { formatProof } from "../proofs/tlog-proof.js";
import type { Committer } from "./committer.js";
import type { NodeParts } from "./node-parts.js";

/** While commits are held up, by a slow disk or a missing standby, only this much is taken in. */
const maxUnansweredBytes = 32 * 1024 * 1024;

/** Answers each submission with its receipt, until the result is called. */
export function serveSubmissions(
  { connection, store, halt }: NodeParts,
  committer: Committer,
  newestRecord: () => number,
): () => void {
  let unansweredBytes = 0;

  function receive(message: Msg): void {
    const { buffer, byteOffset, length } = message.data;
    const reply = (receipt: Uint8Array, proved?: { proof: string; entry: Uint8Array }): unknown =>
      message.respond(
        evidence.v1.SubmissionReply.encode({ receipt, newestRecord: newestRecord(), ...proved }).finish(),
      );
    let submission: Submission;
    try {
      submission = decodeSubmission(Buffer.from(buffer, byteOffset, length));
      // An operator's record, such as the one that drops a missing standby, must always get in.
      if (unansweredBytes > maxUnansweredBytes && submission.channel !== "ledger")
        throw new LedgerError(
          "overloaded",
          "the log is waiting for its disk or its standby. Send the same again soon.",
        );
    } catch (error) {
      reply(encodeFrameRefusal(error));
      return;
    }
    unansweredBytes += length;
    committer.submit(submission, (results) => {
      unansweredBytes -= length;
      const proved = message.subject === internal.submit("proved") ? proofOfFirst(results) : undefined;
      reply(encodeReceipt({ checkpoint: store.checkpoint.note, results }), proved);
    });
  }

  function proofOfFirst([first]: readonly Result[]): { proof: string; entry: Uint8Array } | undefined {
    if (!first || !isLogged(first)) return undefined;
    const { checkpoint, log } = store;
    const proof = formatProof(first.index, log.inclusionProof(first.index, checkpoint.size), checkpoint);
    return { proof, entry: log.leaf(first.index) };
  }

  const subscription = connection.subscribe(internal.submit("*"), {
    callback(_, message) {
      try {
        receive(message);
      } catch (error) {
        halt(error);
      }
    },
  });
  return () => subscription.unsubscribe();
}
