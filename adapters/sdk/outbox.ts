// A producer whose ledger is elsewhere has no edge to drain its spool, so it runs a drain of its own.
import { hash } from "node:crypto";
import { join } from "node:path";
import type { Home } from "../../infra/home.js";
import { SpoolDrain } from "../../ingest/edge/delivery/drain.js";
import { sendingFrames } from "../../ingest/edge/delivery/frames.js";
import type { SendFrame } from "../../ingest/edge/delivery/socket.js";
import { eventsIn, overflowType, ownerOf, Spool } from "../../ingest/edge/delivery/spool.js";
import { LedgerError } from "../../proto/errors.js";
import { encodeEvent } from "../../proto/event.js";
import { decodeSubmission } from "../../proto/frame.js";
import { requireLogged } from "../../proto/receipt.js";
import { warn } from "./warn.js";

/** Where events for the ledger at `address` wait. */
export function outboxFor(home: Home, address: string, folder = join(home.root, "outbox")): Spool {
  return new Spool(join(folder, hash("sha256", address.replace(/\/+$/, "")).slice(0, 16)));
}

/** The names of one producer's items, oldest first. */
export function ownItems(spool: Spool, isMine: (owner: string) => boolean): string[] {
  return spool.names().filter((name) => isMine(ownerOf(name)));
}

/** Call `wake` on the result after adding to the spool. */
export function outboxDrain(spool: Spool, send: SendFrame, isMine: (owner: string) => boolean): SpoolDrain {
  /** A remote producer cannot write the ledger's records, so it notes its gap under its own credential. */
  async function logGap(item: string, cause: string): Promise<void> {
    if (cause !== overflowType) {
      const message = `the spool item ${item} is damaged, and its events are not logged. See ${spool.folder}/set-aside.`;
      return warn({ code: "file_unreadable", message });
    }
    const name = `${eventsIn(item)} events lost`;
    const bytes = encodeEvent({ id: `gap:${item}`, kind: "system", phase: "note", cause: "spool_gap", name });
    requireLogged((await send({ agent: "", channel: "api", events: [{ bytes }] })).results);
  }
  function onError(error: unknown): void {
    const { code, message } = LedgerError.of(error);
    warn({ code, message: `${message} Events wait in ${spool.folder}.` });
  }
  return new SpoolDrain(spool, { logGap, onError, waiting: () => ownItems(spool, isMine) }).handle(
    "events",
    sendingFrames(spool, {
      open: ({ body }) => decodeSubmission(body),
      send: async (frame) => (await send(frame)).results,
      onRefusal: warn,
    }),
  );
}
