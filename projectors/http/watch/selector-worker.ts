import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { locateHome } from "../../../infra/home.js";
import { selectSession } from "../../../ledger/bundle/session-selection.js";
import { openEvidence } from "../../../ledger/evidence.js";
import { resolveSession } from "../../../ledger/verify/session.js";
import { refused } from "../../../proto/receipt.js";
import type { Selected } from "./selector.js";

const home = locateHome(workerData);

parentPort?.on("message", ({ id, port }: { id: string; port: MessagePort }) => port.postMessage(select(id)));

function select(id: string): Selected {
  try {
    const evidence = openEvidence(home);
    const sessionId = resolveSession(evidence, id);
    return { sessionId, indexes: selectSession(evidence, sessionId) };
  } catch (error) {
    return refused(error);
  }
}
