// How other parts of the edge hear of a hook's payloads while the client still waits for its reply.
import { report } from "../../../infra/report.js";
import type { HookInstall } from "../../../ledger/state/installs.js";
import { LedgerError } from "../../../proto/errors.js";
import type { Event } from "../../../proto/event.js";
import type { ToolCall } from "../gate/gate.js";
import type { Reading } from "./hook-run.js";
import type { ToolUse } from "./provider.js";

/** One payload, once it is paired and decided. It holds content, so it lives in memory only. */
export interface Heard {
  readonly install: HookInstall;
  readonly reading: Reading;
  /** What the payload adds to the log. A payload that was heard before adds nothing. */
  readonly events: readonly Event[];
  /** The root of the session's project, if the payload says where the agent is. */
  projectRoot(): string | undefined;
  /** One of the payload's tool uses, as the gate takes it. */
  callOf(use: ToolUse, actionId: string): ToolCall | undefined;
}

export interface HookWatcher {
  /**
   * Gives further events, which are kept in one frame with the payload's own and under the same agent. A session's
   * payloads come one at a time. Payloads that waited in the spool have no content, and are not heard.
   */
  hear(heard: Heard): readonly Event[] | Promise<readonly Event[]>;
}

/** A watcher that fails must not cost the payload its record or its reply. */
export async function tellWatchers(watchers: readonly HookWatcher[], heard: Heard): Promise<Event[]> {
  const events: Event[] = [];
  for (const watcher of watchers) {
    try {
      events.push(...(await watcher.hear(heard)));
    } catch (error) {
      // An error's text could quote the input, so only its code is reported.
      report("warn", "a watcher of hooks failed", { cause: LedgerError.of(error).code });
    }
  }
  return events;
}
