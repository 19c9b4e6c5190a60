// Which adapter an agent uses. A selection is a sealed record, and an agent's newest one counts.
import { plainDigest } from "../../ledger/digests.js";
import type { Evidence } from "../../ledger/evidence.js";
import { auditorIn } from "../../ledger/keys/genesis.js";
import { native } from "../../ledger/keys/native.js";
import type { Signer } from "../../ledger/proofs/note.js";
import { openSealed, sealedEvent } from "../../ledger/state/sealed.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import type { Entry } from "../../proto/entry.js";
import { hasCode } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import type { Adapter, Route } from "./declaration.js";

const recordType = "adapter_selection";

export interface Selection {
  readonly agent: string;
  readonly adapter: string;
  readonly declarationDigest: string;
  readonly routes: readonly Route[];
  /** Offered to the runtime as its default. */
  readonly model: string | null;
  /** Observed, with nothing enforced. */
  readonly mode: "supervise";
}

export type SelectionState =
  | { readonly state: "valid"; readonly index: number; readonly selection: Selection }
  | { readonly state: "altered"; readonly index: number }
  | { readonly state: "missing" };

export function selectionEvent(selection: Selection, auditor: Signer): Event {
  return sealedEvent(recordType, selection, auditor);
}

export function declarationDigest(adapter: Adapter): string {
  return plainDigest(canonicalJson(adapter));
}

/** A selection is altered if its signature does not hold, or if the plugin that it names has changed since. */
export function readSelection(evidence: Evidence, agent: string, adapters: readonly Adapter[]): SelectionState {
  const entry = evidence.find.records([recordType]).findLast((record) => (claimedAgent(record) ?? agent) === agent);
  if (!entry) return { state: "missing" };
  const { index } = entry;
  try {
    // Only `selectionEvent` has the auditor sign this type of text.
    const selection = openSealed(native, entry, recordType, auditorIn(native, evidence.log.entry(0))) as Selection;
    const plugin = adapters.find(({ id, source }) => id === selection.adapter && source === "plugin");
    if (plugin && declarationDigest(plugin) !== selection.declarationDigest) return { state: "altered", index };
    return { state: "valid", index, selection };
  } catch (error) {
    if (hasCode(error, "format_unsupported")) throw error;
    return { state: "altered", index };
  }
}

/** A record too damaged to name its agent casts doubt on every agent's selection. */
function claimedAgent({ event }: Entry): string | undefined {
  return /\\"agent\\":\\"([\w-]+)\\"/.exec(event.record?.body ?? "")?.[1];
}
