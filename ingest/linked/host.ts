import type { Attestation } from "../../proto/entry.js";
import { isRetryable, LedgerError } from "../../proto/errors.js";
import { frameLength, type SourcedEvent } from "../../proto/frame.js";
import { ledgerAgent } from "../../proto/ids.js";
import { isLogged, type Receipt } from "../../proto/receipt.js";
import type { HookHost } from "../edge/hooks/host.js";
import { askEntries, askHookState, type Link, submitLinked } from "./link.js";

/** A lease that the ledger's owner revokes stops working here within this time. */
const stateMillis = 5000;

/** The hook service's view of a ledger that it reaches over a link. It has no gate and no vault. */
export function linkedHookHost(link: Link): HookHost {
  let known: { state: ReturnType<typeof askHookState>; at: number } | undefined;
  function state(): ReturnType<typeof askHookState> {
    if (!known || Date.now() - known.at > stateMillis) known = { state: askHookState(link), at: Date.now() };
    return known.state;
  }

  async function submit(from: Attestation, events: readonly SourcedEvent[]): Promise<Receipt> {
    let receipt: Receipt = { checkpoint: "", results: [] };
    for (let start = 0; start < events.length; start += frameLength(events, start)) {
      const { checkpoint, results } = await submitLinked(link, {
        ...from,
        events: events.slice(start, start + frameLength(events, start)),
      });
      for (const result of results)
        if (!isLogged(result) && isRetryable(result.status)) throw LedgerError.from(result.code, result.message);
      receipt = { checkpoint, results: [...receipt.results, ...results] };
    }
    if (from.agent === ledgerAgent) known = undefined;
    return receipt;
  }

  return {
    origin: link.origin,
    digestKey: () => Buffer.from(link.digestKey, "base64"),
    leases: { current: async () => (await state()).leases },
    installs: { current: async () => (await state()).installs },
    submit,
    recall: (session) => askEntries(link, { session }),
  };
}
