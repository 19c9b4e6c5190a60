import { type HookInstalls, hookInstallFold } from "../../../ledger/state/installs.js";
import type { Leases } from "../../../ledger/state/leases.js";
import type { Live } from "../../../ledger/state/ledger-state.js";
import { erase } from "../../../ledger/vault/erase.js";
import { folderOf, type Owner } from "../../../ledger/vault/pack.js";
import { openVault } from "../../../ledger/vault/writer.js";
import type { Edge } from "../context.js";
import type { Transport } from "../delivery/transport.js";
import type { Gate } from "../gate/gate.js";
import type { Vault } from "./content.js";
import type { HookWatcher } from "./watcher.js";

/** All that the hook service needs of its edge. */
export interface HookHost extends Pick<Transport, "keep" | "recall" | "onLogged"> {
  readonly origin: string;
  readonly machine?: string | undefined;
  digestKey(agent: string): Uint8Array;
  readonly leases: Live<Leases>;
  readonly installs: Live<HookInstalls>;
  /** For hooks that keep content. `discard` destroys what was stored ahead for a hook run that gave no event. */
  readonly vault?: (Vault & { discard(owner: Owner): Promise<unknown> }) | undefined;
  readonly gate: Gate;
  readonly watchers?: readonly HookWatcher[];
}

export function hookHost(
  { home, config, identity, access, state, transport }: Edge,
  gate: Gate,
  watchers: readonly HookWatcher[],
): HookHost {
  const discard = (owner: Owner): Promise<unknown> =>
    erase(home, { actionId: owner.actionId, folders: [folderOf(home, owner)] }, "request", async () => {});
  const vault = openVault(home, config.vault);
  return {
    origin: identity.origin,
    machine: identity.machine,
    digestKey: identity.digestKey,
    leases: access.leases,
    installs: state.follow(hookInstallFold),
    keep: (from, events) => transport.keep(from, events),
    recall: (sessionId) => transport.recall(sessionId),
    onLogged: (listener) => transport.onLogged(listener),
    vault: vault && Object.assign(vault, { discard }),
    gate,
    watchers,
  };
}
