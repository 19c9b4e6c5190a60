// Lets other parts of the edge, such as alerts, see each payload while the client is still waiting for its reply.
import { report } from "../../../infra/report.js";
import type { HookInstall } from "../../../ledger/state/installs.js";
import { LedgerError } from "../../../proto/errors.js";
import type { Event } from "../../../proto/event.js";
import type { ToolCall } from "../gate/gate.js";
import type { Reading } from "./hook-run.js";
import type { ToolUse } from "./provider.js";

/** One payload, once it is paired and decided. It holds content, so it lives in memory only. */
export interface PairedPayload {
  readonly install: HookInstall;
  readonly reading: Reading;
  /** The events that the payload adds to the log. A repeated payload adds none. */
  readonly events: readonly Event[];
  /** The root of the session's project, if the payload says where the agent is. */
  projectRoot(): string | undefined;
  /** One of the payload's tool uses, as the gate takes it. */
  callOf(use: ToolUse, actionId: string): ToolCall | undefined;
}

export interface HookWatcher {
  /**
   * Returns extra events, which are stored in one frame with the payload's own and under the same agent. A session's
   * payloads come one at a time. Spooled payloads have no content, so watchers never see them.
   */
  onPayload(payload: PairedPayload): readonly Event[] | Promise<readonly Event[]>;
}

/** Calls each watcher. A failure is only reported, so that the payload is still logged and answered. */
export async function tellWatchers(watchers: readonly HookWatcher[], payload: PairedPayload): Promise<Event[]> {
  const events: Event[] = [];
  for (const watcher of watchers) {
    try {
      events.push(...(await watcher.onPayload(payload)));
    } catch (error) {
      // An error's text could quote the input, so only its code is reported.
      report("warn", "a watcher of hooks failed", { cause: LedgerError.of(error).code });
    }
  }
  return events;
}
