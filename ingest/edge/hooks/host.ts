import { openEvidence } from "../../../ledger/evidence.js";
import { type HookInstalls, hookInstallFold } from "../../../ledger/state/installs.js";
import type { Leases } from "../../../ledger/state/leases.js";
import { erase } from "../../../ledger/vault/erase.js";
import { folderOf, type Owner } from "../../../ledger/vault/pack.js";
import { openVault } from "../../../ledger/vault/writer.js";
import type { Attestation, Entry } from "../../../proto/entry.js";
import type { SourcedEvent } from "../../../proto/frame.js";
import type { Receipt } from "../../../proto/receipt.js";
import type { Ingest } from "../../server/context.js";
import type { Live } from "../../server/live-records.js";
import type { Gate } from "../gate/gate.js";
import type { Vault } from "./content.js";

type Recalled = Iterable<Pick<Entry, "agent" | "channel" | "event" | "sourceDigest">>;

/** All that the hook service needs of a ledger. It holds no signing key. */
export interface HookHost {
  readonly origin: string;
  digestKey(agent: string): Uint8Array;
  readonly leases: Live<Leases>;
  readonly installs: Live<HookInstalls>;
  /** Resolves with a receipt, or rejects. */
  submit(from: Attestation, events: readonly SourcedEvent[]): Promise<Receipt>;
  /** A session's entries that have a receipt, in log order. */
  recall(sessionId: string): Recalled | Promise<Recalled>;
  /** For hooks that keep content. `discard` destroys what was stored ahead for a sighting that gave no event. */
  readonly vault?: (Vault & { discard(owner: Owner): Promise<unknown> }) | undefined;
  /** Without one, control mode denies. */
  readonly gate?: Gate | undefined;
}

/** The host for a home that holds the log itself. */
export function localHookHost({ home, config, keyring, access, records, intake }: Ingest, gate?: Gate): HookHost {
  const discard = (owner: Owner): Promise<unknown> =>
    erase(home, { actionId: owner.actionId, folders: [folderOf(home, owner)] }, "request", async () => {});
  const vault = openVault(home, config.vault);
  return {
    origin: keyring.origin,
    digestKey: keyring.digestKey,
    leases: access.leases,
    installs: records.follow(hookInstallFold),
    submit: (from, events) => intake.submit(from, events),
    recall: (sessionId) => openEvidence(home).find.session(sessionId),
    vault: vault && Object.assign(vault, { discard }),
    gate,
  };
}
