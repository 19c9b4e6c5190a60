import { type Leases, permit, type Scope, scopes } from "../../../ledger/state/leases.js";
import type { Attestation, Channel } from "../../../proto/entry.js";
import { LedgerError } from "../../../proto/errors.js";
import { decodeSubmission, type SourcedEvent } from "../../../proto/frame.js";
import { isLogged } from "../../../proto/receipt.js";
import type { Intake } from "../../server/intake.js";
import type { Live } from "../../server/live-records.js";
import type { SpoolHandler } from "./drain.js";
import type { SpoolItem } from "./spool.js";

const scopesOfChannel: Partial<Record<Channel, readonly Scope[]>> = {
  api: ["events:write"],
  otlp: ["events:write"],
  aep: ["hook:observe", "hook:control"],
  hook: ["hook:observe", "hook:control"],
  gateway: ["gateway:llm"],
};

/** Logs spooled frames as late. Each is judged by its lease as that stood when it was spooled. */
export async function drainEvents(
  items: readonly SpoolItem[],
  intake: Intake,
  live: Live<Leases>,
): ReturnType<SpoolHandler> {
  const leases = await live.current();
  const hopeless = [];
  const groups: { from: Attestation; events: SourcedEvent[] }[] = [];
  for (const { name, body, spooledAt } of items) {
    try {
      const { agent: claimed, channel, leaseId, events } = decodeSubmission(body);
      const lease = leases.get(leaseId ?? "");
      // The gateway judged the lease as each call began, and a call may outlast its lease.
      const at = channel === "gateway" ? (lease?.issuedAt ?? spooledAt) : spooledAt;
      const agent = leaseId ? permit(lease, { scopes: scopesOfChannel[channel] ?? scopes }, at).agent : claimed;
      const last = groups.at(-1);
      if (last?.from.agent === agent && last.from.channel === channel && last.from.leaseId === leaseId)
        last.events.push(...events);
      else groups.push({ from: { agent, channel, leaseId, late: true }, events: [...events] });
    } catch (error) {
      hopeless.push({ name, cause: LedgerError.of(error).code });
    }
  }
  for (const { from, events } of groups) {
    const { results } = await intake.submit(from, events);
    // The writer notes a conflict itself.
    const refusal = results.find((result) => !isLogged(result) && result.code !== "event_conflict");
    if (refusal && !isLogged(refusal)) await intake.noteRejection(from, refusal.code, refusal.message);
  }
  return hopeless;
}
