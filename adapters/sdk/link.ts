import type { Identity } from "../../ingest/edge/delivery/http.js";
import type { Delivery, Publisher } from "../../ingest/edge/delivery/publisher.js";
import { type Draft, seal } from "./draft.js";
import { warn } from "./warn.js";

/** A client's way to one ledger, as one agent. Nothing in it throws or rejects. */
export interface Link {
  send(draft: Draft): Promise<Delivery>;
  /** Says whether all that was sent has a receipt or a final refusal. */
  flush(timeoutMillis: number): Promise<boolean>;
  /** Puts what is still in memory on disk, before it returns. */
  spoolNow(): void;
}

/** With these, a ledger that hangs delays the agent's exit by a few seconds at most. */
export const timeoutMillis = 2000;
export const publishing = { patienceMillis: 1000, lingerMillis: 150, onRefusal: warn } as const;

export function directLink(publisher: Publisher, identity: Identity): Link {
  return {
    send: (draft) => publisher.publish(seal(draft, identity)),
    flush: (millis) => publisher.flush(millis),
    spoolNow: () => publisher.spoolNow(),
  };
}
