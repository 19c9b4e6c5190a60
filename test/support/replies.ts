import { tmpdir } from "node:os";
import { HeldBody, roomIn } from "../../ingest/edge/gateway/held-body.js";
import { type ReadReply, ReplyCopy } from "../../ingest/edge/gateway/reply-copy.js";
import type { ReplyReader } from "../../ingest/edge/gateway/vendor.js";

/** What the gateway reads from a reply that arrives in these chunks. */
export async function readReply(
  read: ReplyReader | undefined,
  headers: object,
  chunks: readonly (string | Buffer)[],
): Promise<ReadReply> {
  const body = new HeldBody(roomIn(tmpdir()));
  const copy = new ReplyCopy(read, { ...headers }, body);
  for (const chunk of chunks) await copy.write(Buffer.from(chunk));
  return copy.end().finally(() => body.release());
}
