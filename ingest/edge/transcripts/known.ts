// What the log already has of one session, so that a transcript adds only the rest.
import { runSessionCause } from "../../../ledger/coverage/client-sessions.js";
import { promptCause } from "../../../ledger/details/format.js";
import type { Entry } from "../../../proto/entry.js";
import type { Event } from "../../../proto/event.js";
import type { Recalled } from "../delivery/transport.js";
import type { Tokens } from "../gateway/vendor.js";

/** The cause of a model call that stands for what the client's totals have beyond the calls that it listed. */
export const unlistedCause = "unlisted_usage";

export interface Known {
  readonly eventIds: Set<string>;
  /** By call id. */
  readonly hookedCalls: Map<string, Pick<Entry, "agent" | "event">>;
  /** For clients whose hooks give no call id: the actions that had each input, in order, and each one's newest event. */
  readonly hookedInputs: Map<string | undefined, (string | undefined)[]>;
  readonly hookedActions: Map<string | undefined, Pick<Entry, "agent" | "event">>;
  /** Model calls from a transcript, under any agent's name, as `replyKey` gives them. */
  readonly replies: Set<string>;
  readonly unlisted: Tokens[];
  /** The model calls that the gateway saw, by action id. */
  readonly routed: Map<string | undefined, { timeMicros: number; replyId?: string | undefined }>;
  /** When a hook first kept a prompt. */
  promptsFromMicros: number;
  /**
   * When a hook first saw the session, if it was resumed or forked. Calls before then do not count as missed by the
   * hook.
   */
  resumedAtMicros: number;
}

/** Gemini CLI's model calls name no session, so the gateway logs them in that of the run. */
export function recallKnown(sessionId: string, recall: (sessionId: string) => Recalled): Known {
  const entries = [...recall(sessionId)];
  const runs = entries.flatMap(
    ({ channel, event }) => (channel === "hook" && event.cause === runSessionCause && event.name) || [],
  );
  const routed = runs.flatMap((run) => [...recall(run)].filter(({ channel }) => channel === "gateway"));
  return knownOf([...entries, ...routed]);
}

export function knownOf(entries: Recalled): Known {
  const known: Known = {
    eventIds: new Set(),
    hookedCalls: new Map(),
    hookedInputs: new Map(),
    hookedActions: new Map(),
    replies: new Set(),
    unlisted: [],
    routed: new Map(),
    promptsFromMicros: Number.POSITIVE_INFINITY,
    resumedAtMicros: 0,
  };
  let isFirst = true;
  for (const { agent, channel, event } of entries) {
    const { phase, cause, callId, inputDigest, timeMicros = 0 } = event;
    known.eventIds.add(event.id);
    if (channel === "import" && event.kind === "llm" && phase === "completed") {
      known.replies.add(replyKey(event));
      if (cause === unlistedCause) known.unlisted.push(event.llm ?? {});
    }
    if (channel === "gateway" && event.kind === "llm" && phase !== "note")
      known.routed.set(event.actionId, { timeMicros, ...known.routed.get(event.actionId), replyId: callId });
    if (channel !== "hook") continue;
    if (isFirst && cause === "session_started" && event.name === "resumed") known.resumedAtMicros = timeMicros;
    isFirst = false;
    if (cause === promptCause) known.promptsFromMicros = Math.min(known.promptsFromMicros, timeMicros);
    if (phase === "note") continue;
    if (callId) known.hookedCalls.set(callId, { agent, event });
    else known.hookedActions.set(event.actionId, { agent, event });
    if (!callId && phase === "requested")
      known.hookedInputs.set(inputDigest, [...(known.hookedInputs.get(inputDigest) ?? []), event.actionId]);
  }
  return known;
}

export function replyKey({ callId, timeMicros, llm }: Partial<Event>): string {
  return `${callId} ${timeMicros} ${llm?.inputTokens}`;
}
