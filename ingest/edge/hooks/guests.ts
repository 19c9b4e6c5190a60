// Copilot CLI and Cursor also run the hooks in Claude Code's settings. There they are guests, and their calls are
// recorded as their own: under one agent with what their own hook sends, so that the same payload is a repeat.
import type { HookInstall, HookInstalls, HookProviderId, HookTerms } from "../../../ledger/state/installs.js";
import type { HookRun } from "./hook-run.js";
import type { HookHost } from "./host.js";

/** Whose a payload's events are. A lease speaks for one agent, so events under any other name none. */
export interface Speaker {
  readonly agent: string;
  readonly leaseId: string | undefined;
  readonly provider: HookProviderId;
}

/** The guest's own name, unless the user gave the hook's agent another. The fallback knows only this rule. */
export function agentOfGuest({ agent, provider }: Pick<HookTerms, "agent" | "provider">, guest: string): string {
  return agent === provider ? guest : agent;
}

export function speakerOf(install: HookInstall, { guest }: Pick<HookRun, "guest">, agent?: string): Speaker {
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
