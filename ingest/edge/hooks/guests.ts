// Copilot CLI and Cursor also run the hooks in Claude Code's settings. A client that runs another's hook is a "guest".
// Its calls are recorded under the agent that its own hook uses, so a payload that both hooks send is logged once.
import type { HookInstall, HookInstalls, HookProviderId, HookTerms } from "../../../ledger/state/installs.js";
import type { HookRun } from "./hook-run.js";
import type { HookHost } from "./host.js";

/**
 * The agent, lease and client that a payload's events are logged under. A lease covers only one agent, so the events of
 * any other agent have no lease.
 */
export interface Attribution {
  readonly agent: string;
  readonly leaseId: string | undefined;
  readonly provider: HookProviderId;
}

/** The agent for a guest's events: the guest's own name, unless the user gave the hook a custom agent name. */
export function agentOfGuest({ agent, provider }: Pick<HookTerms, "agent" | "provider">, guest: string): string {
  return agent === provider ? guest : agent;
}

export function attributionOf(install: HookInstall, { guest }: Pick<HookRun, "guest">, agent?: string): Attribution {
  if (!guest) return install;
  const name = agent ?? agentOfGuest(install, guest);
  return { agent: name, leaseId: name === install.agent ? install.leaseId : undefined, provider: guest };
}

/** The agent under which the guest's own hook is recording this session, if that is not the one that `install` would use. */
export function otherAgentOf(
  install: HookInstall,
  { guest, sessionId }: HookRun,
  installs: HookInstalls,
  host: Pick<HookHost, "recall">,
): string | undefined {
  if (!guest || !sessionId) return undefined;
  const agents = [...installs.values()]
    .filter((own) => own.provider === guest && own.machine === install.machine && own.untilMicros === undefined)
    .map(({ agent }) => agent)
    .filter((agent) => agent !== agentOfGuest(install, guest));
  if (agents.length === 0) return undefined;
  for (const { agent, channel } of host.recall(sessionId))
    if (channel === "hook" && agents.includes(agent)) return agent;
  return undefined;
}
