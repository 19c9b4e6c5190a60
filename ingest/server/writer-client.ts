import { setTimeout as sleep } from "node:timers/promises";
import { type JetStreamClient, jetstream } from "@nats-io/jetstream";
import { createInbox, headers, type Msg, type NatsConnection } from "@nats-io/transport-node";
import { internal } from "../../infra/broker/streams.js";
import { LedgerError } from "../../proto/errors.js";
import { encodeSubmission, type Submission } from "../../proto/frame.js";
import { decodeReceipt } from "../../proto/receipt.js";
import { Allowance } from "../allowance.js";
import type { ProvedReceipt } from "../edge/delivery/transport.js";
import type { LiveRecords } from "./live-records.js";

const receiptMillis = 5000;
/** What a submission costs beyond its bytes, so that a flood of small ones is bounded too. */
const overheadBytes = 4096;

/** Carries submissions to the writer through the inbound stream, and brings back their receipts. */
export class WriterClient {
  readonly #client: JetStreamClient;
  readonly #records: LiveRecords;
  readonly #inbox = createInbox();
  readonly #waiting = new Map<string, (reply: Msg | undefined) => void>();
  /** About a second of the writer's work. More would only wait, and then time out. */
  readonly #inFlight = new Allowance(16 * 1024 * 1024);
  #sent = 0;

  constructor(connection: NatsConnection, records: LiveRecords) {
    this.#client = jetstream(connection);
    this.#records = records;
    connection.subscribe(`${this.#inbox}.*`, { callback: (_, reply) => this.#waiting.get(reply.subject)?.(reply) });
    // A failure here is retried at the writer's next heartbeat.
    connection.subscribe(internal.checkpoint, {
      callback: (_, message) => void this.#catchUp(message).catch(() => {}),
    });
  }

  /** Sends one frame. It throws `ledger_unavailable` if no receipt comes in time; sending it again is safe. */
  async submit(submission: Submission, withProof = false): Promise<ProvedReceipt> {
    const body = encodeSubmission(submission);
    const release = this.#inFlight.take(body.length + overheadBytes);
    const replyTo = `${this.#inbox}.${this.#sent++}`;
    const replied = new Promise<Msg | undefined>((resolve) => this.#waiting.set(replyTo, resolve));
    const timer = setTimeout(() => this.#waiting.get(replyTo)?.(undefined), receiptMillis);
    void this.#publish(body, replyTo, withProof);
    const reply = await replied;
    release();
    clearTimeout(timer);
    this.#waiting.delete(replyTo);
    if (!reply)
      throw new LedgerError(
        "ledger_unavailable",
        "no receipt came in time. Send the same events again; a repeat is harmless.",
      );

    // Whoever logs a lease or a revocation must find it in force as soon as it has the receipt.
    await this.#catchUp(reply);
    const receipt = decodeReceipt(reply.data);
    if (!withProof) return receipt;
    const proof = Buffer.from(reply.headers?.get(internal.headers.proof) ?? "", "base64").toString();
    return { ...receipt, proof, entry: reply.headers?.get(internal.headers.entry) };
  }

  async #publish(body: Uint8Array, replyTo: string, withProof: boolean): Promise<void> {
    const extra = headers();
    extra.set(internal.headers.replyTo, replyTo);
    if (withProof) extra.set(internal.headers.proof, "wanted");
    while (this.#waiting.has(replyTo)) {
      try {
        await this.#client.publish(internal.inbound, body, { headers: extra, timeout: 1500 });
        return;
      } catch {
        // The broker is restarting, electing a leader or full.
        await sleep(100);
      }
    }
  }

  #catchUp(message: Msg): Promise<void> {
    return this.#records.reach(Number(message.headers?.get(internal.headers.newestRecord) || -1));
  }
}
