// What a sandbox's wrapper asks of the edge, which alone knows the freezes and the calls that are open.
import type { Home } from "../../../infra/home.js";
import { askSocket } from "../../../infra/socket.js";
import { type ErrorCode, hasCode, LedgerError } from "../../../proto/errors.js";
import type { Policy } from "../gate/policy.js";

export interface SandboxedRun {
  readonly agent: string;
  readonly sessionId: string;
  readonly actionId: string;
}

/** The part of the sealed policy, or of the default one, that a sandbox is made from. */
export type SandboxPolicy = Pick<Policy, "allow" | "paths">;

export interface OpenCall {
  readonly actionId: string;
  readonly sessionId: string | undefined;
  /** The hosts that its input names. */
  readonly hosts: readonly string[];
  /** The canonical names of its programs, such as "npm install". */
  readonly commands: readonly string[];
}

export interface Activity {
  /** Oldest first. */
  readonly calls: readonly OpenCall[];
  /** The hosts that the run's earlier calls named. */
  readonly named: readonly string[];
}

export interface RunState {
  /** Why the run may reach nothing now, such as a freeze. */
  readonly stop?: { readonly code: ErrorCode; readonly message: string } | undefined;
  /** The policy's `allow.hosts`. */
  readonly hosts: readonly string[];
  /** Absent until a hook has reported on the run. */
  readonly activity?: Activity | undefined;
}

/** From then on, the edge also follows the run's calls. */
export function askPolicy(home: Home, run: SandboxedRun): Promise<SandboxPolicy> {
  return askSocket<SandboxPolicy>(home.ingestSocket, "/sandbox/policy", run, 10_000).catch((error: unknown) => {
    if (!hasCode(error, "not_found")) throw error;
    const problem = "the ledger that is running is too old for --sandbox";
    throw new LedgerError("sandbox_unavailable", `${problem}. Run "ledger down", then try again.`);
  });
}

export function askRunState(home: Home, run: SandboxedRun): Promise<RunState> {
  return askSocket(home.ingestSocket, "/sandbox/state", run, 10_000);
}
