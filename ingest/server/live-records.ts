import type { NatsConnection } from "@nats-io/transport-node";
import type { LedgerState, Live } from "../../ledger/state/ledger-state.js";
import type { RecordFold } from "../../ledger/state/record.js";
import { requestProofs } from "../../ledger/writer/proof-service.js";
import { requestRecords } from "../../ledger/writer/record-service.js";
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";

interface Follower {
  readonly types: readonly string[];
  /** Every record of its types before this index has been applied. */
  nextIndex: number;
  apply(entry: Entry): void;
}

/** Keeps folds of the ledger's own records, such as leases, in step with the log. */
export class LiveRecords implements LedgerState {
  readonly #connection: NatsConnection;
  readonly #followers: Follower[] = [];
  #syncing: Promise<void> | undefined;

  constructor(connection: NatsConnection) {
    this.#connection = connection;
  }

  follow<State>(fold: RecordFold<State>): Live<State> {
    let state = fold.initial();
    const follower: Follower = {
      types: fold.types,
      nextIndex: 0,
      apply(entry) {
        state = fold.evolve(state, entry);
      },
    };
    this.#followers.push(follower);
    return {
      current: async () => {
        if (follower.nextIndex === 0) await this.reach(0);
        return state;
      },
    };
  }

  async refresh(): Promise<void> {
    await this.reach((await requestProofs(this.#connection, 0)).newestRecord);
  }

  /** Beside the ledger, no answer reaches a client without a receipt. So the state is never too old. */
  async doubt(): Promise<undefined> {
    return undefined;
  }

  /** Resolves once every fold has seen the records up to and including the index `newest`. */
  async reach(newest: number): Promise<void> {
    while (this.#followers.some((follower) => follower.nextIndex <= newest)) {
      this.#syncing ??= this.#syncPage().finally(() => {
        this.#syncing = undefined;
      });
      await this.#syncing;
    }
  }

  async #syncPage(): Promise<void> {
    const followers = [...this.#followers];
    const types = [...new Set(followers.flatMap((follower) => follower.types))];
    const fromIndex = Math.min(...followers.map((follower) => follower.nextIndex));
    const page = await requestRecords(this.#connection, { types, fromIndex }).catch((cause: unknown) => {
      throw new LedgerError(
        "ledger_unavailable",
        'the ledger service is not answering. Try again, or check "ledger status".',
        { cause },
      );
    });
    const reached = page.more ? (page.records.at(-1)?.index ?? 0) : page.newest;
    for (const follower of followers) {
      for (const entry of page.records) {
        if (entry.index >= follower.nextIndex && follower.types.includes(entry.event.record?.type ?? ""))
          follower.apply(entry);
      }
      follower.nextIndex = Math.max(follower.nextIndex, reached + 1);
    }
  }
}
