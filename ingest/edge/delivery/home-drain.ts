// The home's spool holds events that producers could not hand to the edge. They are logged as late, and each item is
// accepted if its lease was valid at the time that it was spooled.
import type { Home } from "../../../infra/home.js";
import { type Leases, permit, type Scope, scopes } from "../../../ledger/state/leases.js";
import type { Live } from "../../../ledger/state/ledger-state.js";
import { ledgerAttestation, recordEvent } from "../../../ledger/state/record.js";
import type { Attestation, Channel } from "../../../proto/entry.js";
import { type Event, encodeEvent } from "../../../proto/event.js";
import { decodeSubmission, type SourcedEvent, type Submission } from "../../../proto/frame.js";
import { parseAgent } from "../../../proto/ids.js";
import type { Refused } from "../../../proto/receipt.js";
import { candidatesInJson, isRefused, rejectionNote } from "../../admission.js";
import { SpoolDrain, type SpoolHandler } from "./drain.js";
import { sendingFrames } from "./frames.js";
import { eventsIn, Spool, type SpoolItem } from "./spool.js";
import type { Transport } from "./transport.js";

const scopesOfChannel: Partial<Record<Channel, readonly Scope[]>> = {
  api: ["events:write"],
  otlp: ["events:write"],
  aep: ["hook:observe", "hook:control"],
  hook: ["hook:observe", "hook:control"],
  gateway: ["gateway:llm"],
};

export function gapEvent(item: string, cause: string, events = eventsIn(item)): Event {
  return recordEvent("spool_gap", { item, events, cause }, `gap:${item}`);
}

export function homeDrain(home: Home, origin: string, transport: Transport, live: Live<Leases>): SpoolDrain {
  const spool = new Spool(home.spool);
  const keep = ({ events, ...from }: Submission): ReturnType<Transport["keep"]> => transport.keep(from, events);

  function handlerOf(decode: (item: SpoolItem) => Submission & { refusal?: Refused | undefined }): SpoolHandler {
    return async (items) => {
      const leases = await live.current();
      /** The first refusal of each item. The writer notes a conflict itself. */
      const refusals = new Map<string, Submission>();
      const onRefusal = (refusal: Refused, from: Attestation, item: string): void => {
        if (refusal.code !== "event_conflict" && !refusals.has(item)) refusals.set(item, rejectionNote(from, refusal));
      };
      const open = (item: SpoolItem): Submission => {
        const { refusal, ...decoded } = decode(item);
        const frame = asLate(decoded, leases, item.spooledAt);
        if (refusal) onRefusal(refusal, frame, item.name);
        return frame;
      };
      const onSent = async (): Promise<void> => {
        for (const [item, note] of refusals) await keep(note).then(() => refusals.delete(item));
      };
      const undeliverable = await sendingFrames(spool, { open, send: keep, onRefusal, onSent })(items);
      await onSent();
      return undeliverable;
    };
  }

  const logGap = (name: string, cause: string): Promise<unknown> =>
    transport.keep(ledgerAttestation, [{ bytes: encodeEvent(gapEvent(name, cause)) }]);
  return new SpoolDrain(spool, { logGap })
    .handle(
      "events",
      handlerOf(({ body }) => decodeSubmission(body)),
    )
    .handle(
      "json_events",
      handlerOf(({ body }) => frameInJson(body, origin)),
    );
}

function asLate({ agent, channel, leaseId, events }: Submission, leases: Leases, spooledAt: number): Submission {
  const lease = leases.get(leaseId ?? "");
  // The gateway judged the lease as each call began, and a call may outlast its lease.
  const at = channel === "gateway" ? (lease?.issuedAt ?? spooledAt) : spooledAt;
  const need = { scopes: scopesOfChannel[channel] ?? scopes };
  return { agent: leaseId ? permit(lease, need, at).agent : agent, channel, leaseId, late: true, events };
}

/** Python's SDK spools a JSON frame with its `agent` and any `leaseId`. */
function frameInJson(body: Buffer, origin: string): Submission & { refusal: Refused | undefined } {
  const candidates = candidatesInJson(body, origin);
  const { agent, leaseId } = JSON.parse(body.toString());
  return {
    agent: parseAgent(String(agent)),
    channel: "api",
    leaseId: leaseId ? String(leaseId) : undefined,
    events: candidates.filter((one): one is SourcedEvent => !isRefused(one)),
    refusal: candidates.find(isRefused),
  };
}
