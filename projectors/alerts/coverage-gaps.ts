// Looks for calls that a hook missed, a moment after a session or a turn has ended.
import type { Home } from "../../infra/home.js";
import { alertsOf } from "../../ledger/alerts/alert.js";
import { missedCause } from "../../ledger/coverage/coverage.js";
import { openEvidence } from "../../ledger/evidence.js";
import { readSession } from "../../ledger/verify/session.js";
import type { Entry } from "../../proto/entry.js";
import { causedBy, type Raising } from "./raising.js";

/** A hook's last payloads may still be on their way. */
const graceMillis = 3000;

export class CoverageGaps {
  readonly #home: Home;
  readonly #waiting = new Map<string, { entry: Entry; dueAt: number }>();

  constructor(home: Home) {
    this.#home = home;
  }

  /** The oldest entry whose session has not been looked at yet. */
  get oldestIndex(): number {
    return this.#waiting.values().next().value?.entry.index ?? Number.POSITIVE_INFINITY;
  }

  /** When the next session is to be looked at. */
  get dueAt(): number {
    return this.#waiting.values().next().value?.dueAt ?? Number.POSITIVE_INFINITY;
  }

  see(entry: Entry): void {
    const { channel, event } = entry;
    const { sessionId, cause, kind } = event;
    const mayShowGap =
      (channel === "import" && cause === missedCause) ||
      (channel === "hook" && cause === "session_ended") ||
      (channel === "wrapper" && kind === "process" && event.process !== undefined);
    if (sessionId && mayShowGap && !this.#waiting.has(sessionId))
      this.#waiting.set(sessionId, { entry, dueAt: Date.now() + graceMillis });
  }

  /** Hands each raising to `raise`. A session stays due until that has succeeded. */
  async settle(raise: (raising: Raising) => Promise<void>): Promise<void> {
    for (const [sessionId, { entry, dueAt }] of this.#waiting) {
      if (dueAt > Date.now()) return;
      const { calls, entries } = readSession(openEvidence(this.#home), sessionId);
      const gaps = calls.flatMap(({ gap, actionId, llmActionId }) => (gap && (llmActionId ?? actionId)) || []);
      const told = alertsOf(entries).flatMap(({ rule, actionIds }) => (rule === "coverage-gap" ? actionIds : []));
      const newest = gaps.at(-1);
      if (newest && !told.includes(newest)) await raise(causedBy(entry, "coverage-gap", { actionIds: gaps }));
      this.#waiting.delete(sessionId);
    }
  }
}
