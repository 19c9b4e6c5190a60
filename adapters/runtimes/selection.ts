// Which adapter an agent uses. A selection is a sealed record, and an agent's newest one counts.
import { z } from "zod";
import { plainDigest } from "../../ledger/digests.js";
import { auditorIn } from "../../ledger/keys/genesis.js";
import { native } from "../../ledger/keys/native.js";
import type { Signer } from "../../ledger/proofs/note.js";
import { openSealed, sealedEvent } from "../../ledger/state/sealed.js";
import type { StoredState } from "../../ledger/state/stored.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import type { Entry } from "../../proto/entry.js";
import { hasCode } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { type Adapter, type Route, routes } from "./declaration.js";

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

const selectionShape: z.ZodType<Selection> = z.object({
  agent: z.string(),
  adapter: z.string(),
  declarationDigest: z.string(),
  routes: z.array(z.enum(routes)),
  model: z.string().nullable(),
  mode: z.literal("supervise"),
});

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
export function readSelection(
  state: Pick<StoredState, "records">,
  agent: string,
  adapters: readonly Adapter[],
): SelectionState {
  const entry = state.records([recordType]).findLast((record) => (claimedAgent(record) ?? agent) === agent);
  const [first] = state.records(["genesis"]);
  if (!entry || !first) return { state: "missing" };
  const { index } = entry;
  try {
    const selection = selectionShape.parse(openSealed(native, entry, recordType, auditorIn(native, first)));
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
