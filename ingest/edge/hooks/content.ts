// A hook that keeps details or content stores them in the vault, and its events carry the references.
import { type Details, promptCause } from "../../../ledger/details/format.js";
import type { HookTerms } from "../../../ledger/state/installs.js";
import type { Content } from "../../../ledger/vault/digest.js";
import type { VaultWriter } from "../../../ledger/vault/writer.js";
import { canonicalJson } from "../../../proto/canonical-json.js";
import type { Event } from "../../../proto/event.js";
import { detailsText } from "../details/bounded.js";
import { commitsIn, describeCall, makesCommits } from "../details/describe.js";
import { commitsSince, type Place, placeOf } from "../details/repository.js";
import type { Reading } from "./hook-run.js";
import type { ClientEvent } from "./provider.js";
import type { Paired } from "./session.js";

export type Vault = Pick<VaultWriter, "store" | "sync">;
type Level = HookTerms["content"];

/** Content that the fallback stored before its action was known, under a provisional id. */
export interface StoredAhead {
  readonly actionId: string;
  /** The stored parts, keyed as `slotsOf` keys them, so that the events can find them later. */
  readonly contents: Readonly<Record<string, Content>>;
}

type Slotted = Pick<Event, "phase" | "cause" | "inputDigest" | "outputDigest" | "tool">;

/** Stores what the events that a payload gave refer to. If the vault fails, they are logged without content. */
export async function storeContent(
  vault: Vault,
  level: Level,
  reading: Reading,
  paired: readonly Paired[],
): Promise<void> {
  const stored = await storing(vault, () =>
    paired.map(({ event }) => {
      const owner = { actionId: event.actionId ?? "", sessionId: event.sessionId };
      return partsOf(event, level, reading).map(({ role, text }) => vault.store(owner, role, text));
    }),
  );
  for (const [place, { event }] of paired.entries()) attach(event, stored?.[place] ?? []);
}

/** Stores a payload's content before it is spooled. A batch payload only repeats earlier ones, so it stores nothing. */
export function storeAhead(vault: Vault, level: Level, reading: Reading): Promise<StoredAhead | undefined> {
  const { sessionId, steps, delivery, seenAtMicros } = reading.hookRun;
  const actionId = `spooled.${seenAtMicros}.${delivery}`;
  const foreseen = steps.flatMap((step): Slotted[] => {
    if (step.type === "request") return [{ phase: "requested", ...step.call }];
    if (step.type === "prompted") return [{ phase: "note", cause: promptCause }];
    return step.type === "result" ? [{ ...step.outcome, inputDigest: step.call.inputDigest }] : [];
  });
  return storing(vault, () => {
    const stored = foreseen
      .flatMap((event) => partsOf(event, level, reading))
      .map(({ role, key, text }) => [key, vault.store({ actionId, sessionId }, role, text)] as const);
    return stored.length > 0 ? { actionId, contents: Object.fromEntries(stored) } : undefined;
  });
}

export function attachStored({ contents }: StoredAhead, paired: readonly Paired[]): void {
  for (const { event } of paired)
    attach(
      event,
      slotsOf(event).flatMap(({ key }) => contents[key] ?? []),
    );
}

/** What an event could keep in the vault: a request's input, an outcome's output, the details of either, or a prompt. */
function slotsOf({ phase, cause, inputDigest, outputDigest }: Slotted): { role: string; key: string }[] {
  if (phase === "note") return cause === promptCause ? [{ role: "prompt", key: "prompt" }] : [];
  const [role, digest] = phase === "requested" ? ["request", inputDigest] : ["response", outputDigest];
  return digest
    ? [
        { role, key: digest },
        { role: "details", key: `${role} details ${digest}` },
      ]
    : [];
}

function partsOf(event: Slotted, level: Level, reading: Reading): { role: string; key: string; text: string }[] {
  return slotsOf(event).flatMap(({ role, key }) => {
    if (role === "request" || role === "response") {
      const value = reading.values.get(key);
      if (level !== "redacted" || value === undefined) return [];
      return { role, key, text: typeof value === "string" ? value : canonicalJson(value) };
    }
    const details = detailsOf(event, reading);
    return details ? { role, key, text: detailsText(details) } : [];
  });
}

function detailsOf(event: Slotted, { clientEvents, hookRun, cwd }: Reading): Details | undefined {
  const place = hookRun.steps.findIndex((step) =>
    event.phase === "note" ? step.type === "prompted" : "call" in step && step.call.inputDigest === event.inputDigest,
  );
  const clientEvent = clientEvents[place];
  if (clientEvent?.type === "prompted") return { prompt: clientEvent.text, ...placeOf(cwd) };
  if (!clientEvent || !("use" in clientEvent)) return undefined;
  if (event.phase === "requested") return describeCall(clientEvent.use, placeOf(cwd));
  if (clientEvent.type !== "result") return undefined;
  const { use, launchedId } = clientEvent;
  // An outcome describes the tool again only when its input was rewritten after the request.
  const isRewritten = event.tool?.actionClass !== undefined;
  if (!isRewritten && !launchedId && !makesCommits(use)) return undefined;
  const where = placeOf(cwd);
  const commits = makesCommits(use) ? commitsOf(clientEvent, where) : [];
  return { ...(isRewritten ? describeCall(use, where) : where), commits, launchedId };
}

/** The duration that we assume when a client does not report how long a command took. */
const usualMillis = 10_000;

/** With --quiet git announces nothing. Then its reflog has the commit, if one was made while the call ran. */
function commitsOf({ output, outcome }: ClientEvent & { type: "result" }, { repository }: Place): Details["commits"] {
  const announced = commitsIn(output);
  if (announced.length > 0 || !repository || outcome.phase === "failed") return announced;
  return commitsSince(repository, Date.now() - (outcome.durationMs ?? usualMillis) - 500).slice(-1);
}

function attach(event: Event, content: readonly Content[]): void {
  if (content.length > 0) Object.assign(event, { content });
}

async function storing<T>(vault: Vault, store: () => T): Promise<T | undefined> {
  try {
    const stored = store();
    await vault.sync();
    return stored;
  } catch {
    // `hooks health` reports an event that lacks its content.
    return undefined;
  }
}
