// Whoever reads details or content over HTTP is named in the log before they get it.
import type { Lease } from "../../ledger/state/leases.js";
import { recordEvent } from "../../ledger/state/record.js";
import type { Event } from "../../proto/event.js";

export interface Read {
  readonly what: "details" | "content";
  /** A query can count or search any session's details, whichever sessions its answer names. */
  readonly via: "watch" | "sql";
  readonly sessionIds: readonly string[];
  /** Actions that belong to no session. */
  readonly actionIds: readonly string[];
}

/** An open page reads again every few seconds, so the same read is logged once an hour. */
const againMillis = 3_600_000;
const idsInRecord = 150;

export class ReadLog {
  readonly #log: (event: Event) => Promise<void>;
  #logged = new Map<string, Promise<void>>();
  #since = 0;

  constructor(log: (event: Event) => Promise<void>) {
    this.#log = log;
  }

  /** Resolves once the log has this read. If it rejects, the reader must get nothing. */
  async note({ id: leaseId, agent: reader }: Lease, { what, via, ...read }: Read): Promise<void> {
    if (Date.now() - this.#since > againMillis) [this.#logged, this.#since] = [new Map(), Date.now()];
    const logged = this.#logged;
    const subjects = [
      ...[...new Set(read.sessionIds)].map((id) => ["session", id]),
      ...[...new Set(read.actionIds)].map((id) => ["action", id]),
      ...(via === "sql" ? [["query"]] : []),
    ];
    const keyOf = (subject: string[]): string => [leaseId, what, via, ...subject].join(" ");
    const fresh = subjects.filter((subject) => !logged.has(keyOf(subject)));
    for (let start = 0; start < fresh.length; start += idsInRecord) {
      const some = fresh.slice(start, start + idsInRecord);
      const [sessionIds, actionIds] = ["session", "action"].map((sort) =>
        some.flatMap(([is, id]) => (is === sort ? id : [])),
      );
      const written = this.#log(recordEvent("read", { reader, leaseId, what, via, sessionIds, actionIds }));
      for (const subject of some) logged.set(keyOf(subject), written);
      written.catch(() => some.map((subject) => logged.delete(keyOf(subject))));
    }
    await Promise.all(subjects.map((subject) => logged.get(keyOf(subject))));
  }
}
