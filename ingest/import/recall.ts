import { existsSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import { openEvidence } from "../../ledger/evidence.js";
import type { Recalled } from "../edge/delivery/transport.js";
import { SessionCopies } from "../edge/remote/sessions.js";

/** A joined machine has no log, and goes by its own copy of the sessions that it recorded. */
export function recallIn(home: Home): (sessionId: string) => Recalled {
  const copies = existsSync(home.link) ? new SessionCopies(home) : undefined;
  const evidence = copies ? undefined : openEvidence(home);
  return (sessionId) => copies?.recall(sessionId) ?? evidence?.find.session(sessionId) ?? [];
}
