import { hash } from "node:crypto";
import { join } from "node:path";
import type { Home } from "../../infra/home.js";
import { Outbox } from "../../ingest/edge/delivery/outbox.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import type { Transport } from "../../ingest/edge/delivery/transport.js";
import { LedgerError } from "../../proto/errors.js";
import { publishing } from "./link.js";
import { warn } from "./warn.js";

const retryMillis = 500;

/** Where events for the ledger at `address` wait. */
export function outboxFor(home: Home, address: string, folder = join(home.root, "outbox")): Spool {
  return new Spool(join(folder, hash("sha256", address.replace(/\/+$/, "")).slice(0, 16)));
}

/** Sends a remote producer's spool in the background. Its timer never keeps the process alive. */
export class Resender {
  readonly #outbox: Outbox;
  readonly #isMine: (owner: string) => boolean;
  #busy = false;

  constructor(spool: Spool, transport: Transport, isMine: (owner: string) => boolean) {
    this.#outbox = new Outbox(spool, transport, warn);
    this.#isMine = isMine;
  }

  /** Call after adding to the spool. It carries on until the spool is empty. */
  wake(): void {
    if (this.#busy) return;
    this.#busy = true;
    void this.#pass();
  }

  /** The names of this producer's items, oldest first. */
  waiting(): string[] {
    return this.#outbox.spool.names().filter((name) => this.#isMine(name.split(".")[3] ?? ""));
  }

  get idle(): boolean {
    return !this.#busy;
  }

  async #pass(): Promise<void> {
    let delay = 0;
    try {
      const names = this.waiting();
      this.#busy = names.length > 0;
      if (!this.#busy) return;
      await this.#outbox.send(names, Date.now() + publishing.patienceMillis);
    } catch (error) {
      const { code, message } = LedgerError.of(error);
      warn({ code, message: `${message} Events wait in ${this.#outbox.spool.folder}.` });
      delay = retryMillis;
    }
    setTimeout(() => this.#pass(), delay).unref();
  }
}
