import { LedgerError } from "../../../proto/errors.js";
import { encodeSubmission, type SourcedEvent } from "../../../proto/frame.js";
import { parseAgent } from "../../../proto/ids.js";
import { isRefused } from "../../admission.js";
import { candidatesInJson } from "../../routes/events.js";
import type { Ingest } from "../../server/context.js";
import type { SpoolHandler } from "./drain.js";
import { drainEvents } from "./events.js";
import type { SpoolItem } from "./spool.js";

/** Logs items whose body is a JSON frame with its `agent` and any `leaseId`, under the rules of any other frame. */
export async function drainJsonEvents(
  items: readonly SpoolItem[],
  { intake, access, keyring }: Ingest,
): ReturnType<SpoolHandler> {
  const frames: SpoolItem[] = [];
  const hopeless = [];
  const rejections = [];
  for (const item of items) {
    try {
      const candidates = candidatesInJson(item.body, keyring.origin);
      const { agent, leaseId } = JSON.parse(item.body.toString());
      const from = { agent: parseAgent(String(agent)), channel: "api", leaseId: leaseId && String(leaseId) } as const;
      const events = candidates.filter((one): one is SourcedEvent => !isRefused(one));
      frames.push({ ...item, body: Buffer.from(encodeSubmission({ ...from, events })) });
      const refusal = candidates.find(isRefused);
      if (refusal) rejections.push({ from, refusal });
    } catch (error) {
      hopeless.push({ name: item.name, cause: LedgerError.of(error).code });
    }
  }
  hopeless.push(...(await drainEvents(frames, intake, access.leases)));
  for (const { from, refusal } of rejections) await intake.noteRejection(from, refusal.code, refusal.message);
  return hopeless;
}
