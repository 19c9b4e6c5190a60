import type { Home } from "../../infra/home.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { counted, say } from "./terminal.js";

/** Says how many events a reading command cannot see yet, and returns that number. */
export function mentionSpool(home: Home): number {
  const waiting = new Spool(home.spool).waitingEvents();
  if (waiting > 0)
    say(
      `${counted(waiting, "event is", "events are")} still in the spool, waiting to be logged, and not in this answer. "ledger up" logs them.`,
    );
  return waiting;
}
