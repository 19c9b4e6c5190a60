import { headers } from "@nats-io/transport-node";
import { BackgroundJob } from "../../infra/background-job.js";
import { onReconnect } from "../../infra/broker/connection.js";
import { internal } from "../../infra/broker/streams.js";
import type { Entry } from "../../proto/entry.js";
import { newId } from "../../proto/ids.js";
import type { NodeParts } from "./node-parts.js";

/** Waking every listener for each commit would slow the next one. A commit after a quiet spell is announced at once. */
const restMillis = 100;
/** Between the servers of a cluster a message can be lost while every connection stays up. */
const heartbeatMillis = 1000;

/** Publishes the newest checkpoint: after commits, when a listener asks, and as a heartbeat on a cluster. */
export class Announcer {
  readonly #parts: NodeParts;
  readonly #newestRecord: () => number;
  readonly #job: BackgroundJob;
  /** It changes whenever submissions may have missed this writer, which tells ingest to send them again. */
  #listening = newId("lsn");

  /** Make it once the writer listens for submissions. */
  constructor(parts: NodeParts, newestRecord: () => number) {
    const { connection, halt } = parts;
    this.#parts = parts;
    this.#newestRecord = newestRecord;
    this.#job = new BackgroundJob(() => this.#announce(), { restMillis, onError: halt });
    connection.subscribe(internal.announce, { callback: () => this.#job.wake() });
    onReconnect(connection, () => {
      this.#listening = newId("lsn");
      this.#job.wake();
    });
    this.#announce();
  }

  /** Call with the records of each commit. A record must be in force everywhere at once. */
  add(records: readonly Entry[]): void {
    if (records.length > 0) this.#announce();
    else this.#job.wake();
  }

  async stop(): Promise<void> {
    await this.#job.stop();
    this.#announce();
  }

  #announce(): void {
    const { connection, store } = this.#parts;
    const state = headers();
    state.set(internal.headers.newestRecord, String(this.#newestRecord()));
    state.set(internal.headers.term, String(store.leadership.term));
    state.set(internal.headers.listening, this.#listening);
    connection.publish(internal.checkpoint, store.checkpoint.note, { headers: state });
    if (connection.info?.cluster) this.#job.wake(heartbeatMillis);
  }
}
