import type { Home } from "../../../infra/home.js";
import { callSocket } from "../../../infra/socket.js";
import { encodeSubmission, type Submission } from "../../../proto/frame.js";
import { decodeReceipt, type Receipt } from "../../../proto/receipt.js";

/** Sends one frame and returns its receipt. It throws a LedgerError if the frame as a whole got none. */
export type SendFrame = (submission: Submission) => Promise<Receipt>;

/**
 * Sends through the home's socket. It needs no lease, because whoever can open the socket can read the home's keys too.
 */
export function localTransport(home: Home, timeoutMillis?: number): SendFrame {
  return async (submission) => {
    const call = { body: encodeSubmission(submission), headers: { "content-type": "application/x-protobuf" } };
    return decodeReceipt(await callSocket(home.ingestSocket, "/submissions", { ...call, timeoutMillis }));
  };
}
