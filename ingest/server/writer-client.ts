import { createInbox, type Msg, type NatsConnection } from "@nats-io/transport-node";
import { BackgroundJob } from "../../infra/background-job.js";
import { followCheckpoints } from "../../infra/broker/checkpoints.js";
import { onReconnect } from "../../infra/broker/connection.js";
import { internal } from "../../infra/broker/streams.js";
import { LedgerError } from "../../proto/errors.js";
import { numberOf } from "../../proto/fields.js";
import { encodeSubmission, type Submission } from "../../proto/frame.js";
import { evidence } from "../../proto/generated/wire.js";
import { decodeReceipt } from "../../proto/receipt.js";
import { Allowance } from "../allowance.js";
import type { ProvedReceipt } from "../edge/delivery/transport.js";
import type { LiveRecords } from "./live-records.js";

const receiptMillis = 5000;
/** What a submission costs beyond its bytes, so that a flood of small ones is bounded too. */
const overheadBytes = 4096;
/** The status with which NATS answers a request that nobody listens for. */
const noResponders = 503;

interface Unanswered {
  send(): void;
  settle(reply: Uint8Array | undefined): void;
}

/** Carries submissions to the writer, and brings back their receipts. */
export class WriterClient {
  readonly #connection: NatsConnection;
  readonly #records: LiveRecords;
  readonly #inbox = createInbox();
  /** By the subject of the reply, oldest first. */
  readonly #unanswered = new Map<string, Unanswered>();
  /** About a second of the writer's work. More would only wait, and then time out. */
  readonly #inFlight = new Allowance(16 * 1024 * 1024);
  #sent = 0;

  constructor(connection: NatsConnection, records: LiveRecords) {
    this.#connection = connection;
    this.#records = records;
    connection.subscribe(`${this.#inbox}.*`, { callback: (_, reply) => this.#hear(reply) });
    onReconnect(connection, () => this.#sendAgain());

    let [newestRecord, listening] = [-1, ""];
    // The next receipt or request waits for the same records, and reports the failure if they still cannot be had.
    const retrying = new BackgroundJob(() => records.reach(newestRecord), { onError() {} });
    followCheckpoints(connection, ({ headers }) => {
      newestRecord = Number(headers?.get(internal.headers.newestRecord) || -1);
      records.reach(newestRecord).catch(() => retrying.wake(1000));
      const before = listening;
      listening = headers?.get(internal.headers.listening) ?? "";
      if (listening !== before) this.#sendAgain();
    });
  }

  /** Sends one frame. It throws `ledger_unavailable` if no receipt comes in time; sending it again is safe. */
  async submit(submission: Submission, withProof = false): Promise<ProvedReceipt> {
    const answer = await this.#request(internal.submit(withProof ? "proved" : "plain"), encodeSubmission(submission));
    if (!answer)
      throw new LedgerError(
        "ledger_unavailable",
        "no receipt came in time. Send the same events again; a repeat is harmless.",
      );
    const reply = evidence.v1.SubmissionReply.decode(Buffer.from(answer.buffer, answer.byteOffset, answer.length));
    // Whoever logs a lease or a revocation must find it in force as soon as it has the receipt.
    await this.#records.reach(numberOf(reply.newestRecord));
    const receipt = decodeReceipt(reply.receipt);
    return withProof ? { ...receipt, proof: reply.proof, entry: Buffer.from(reply.entry).toString("base64") } : receipt;
  }

  #request(subject: string, body: Uint8Array): Promise<Uint8Array | undefined> {
    const release = this.#inFlight.take(body.length + overheadBytes);
    const reply = `${this.#inbox}.${this.#sent++}`;
    return new Promise((resolve) => {
      const send = (): void => this.#connection.publish(subject, body, { reply });
      const settle = (answer: Uint8Array | undefined): void => {
        clearTimeout(timer);
        release();
        this.#unanswered.delete(reply);
        resolve(answer);
      };
      const timer = setTimeout(settle, receiptMillis, undefined);
      this.#unanswered.set(reply, { send, settle });
      send();
    });
  }

  #hear(reply: Msg): void {
    // With no writer, the submission waits for one to announce itself.
    if (reply.headers?.code !== noResponders) this.#unanswered.get(reply.subject)?.settle(reply.data);
  }

  #sendAgain(): void {
    for (const { send } of this.#unanswered.values()) send();
  }
}
