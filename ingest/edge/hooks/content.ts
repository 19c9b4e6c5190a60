// With `--content redacted`, a call's input and output go to the vault, and its events carry the references.
import type { Content } from "../../../ledger/vault/digest.js";
import type { VaultWriter } from "../../../ledger/vault/writer.js";
import { canonicalJson } from "../../../proto/canonical-json.js";
import type { Event } from "../../../proto/event.js";
import type { Paired } from "./session.js";
import type { Reading } from "./sighting.js";

export type Vault = Pick<VaultWriter, "store" | "sync">;

/** Content that the fallback stored before its action was known, under a provisional id. */
export interface StoredAhead {
  readonly actionId: string;
  /** By the digest that an event gives the same value. */
  readonly contents: Readonly<Record<string, Content>>;
}

/** Stores what the events that a payload gave refer to. If the vault fails, they are logged without content. */
export async function storeContent(vault: Vault, { values }: Reading, paired: readonly Paired[]): Promise<void> {
  const stored = await storing(vault, () =>
    paired.map(({ event }) => {
      const [role, digest = ""] = keptBy(event);
      const owner = { actionId: event.actionId ?? "", sessionId: event.sessionId };
      return values.has(digest) ? vault.store(owner, role, textOf(values.get(digest))) : undefined;
    }),
  );
  for (const [place, { event }] of paired.entries()) attach(event, stored?.[place]);
}

/** A batch repeats what other payloads gave, so nothing is stored for it. */
export function storeAhead(vault: Vault, { sighting, values }: Reading): Promise<StoredAhead | undefined> {
  const { sessionId, steps, delivery, seenAtMicros } = sighting;
  const actionId = `spooled.${seenAtMicros}.${delivery}`;
  const wanted = steps.flatMap((step) => {
    if (step.type === "request") return [keptBy({ phase: "requested", ...step.call })];
    return step.type === "result" ? [keptBy(step.outcome)] : [];
  });
  return storing(vault, () => {
    const stored = wanted.flatMap(([role, digest]) =>
      digest ? [[digest, vault.store({ actionId, sessionId }, role, textOf(values.get(digest)))] as const] : [],
    );
    return stored.length > 0 ? { actionId, contents: Object.fromEntries(stored) } : undefined;
  });
}

export function attachStored({ contents }: StoredAhead, paired: readonly Paired[]): void {
  for (const { event } of paired) attach(event, contents[keptBy(event)[1] ?? ""]);
}

/** The value that an event would keep in the vault: a request's input, or an outcome's output. */
export function keptBy(
  event: Pick<Event, "phase" | "inputDigest" | "outputDigest">,
): [role: string, digest: string | undefined] {
  return event.phase === "requested" ? ["request", event.inputDigest] : ["response", event.outputDigest];
}

function attach(event: Event, content: Content | undefined): void {
  if (content) Object.assign(event, { content: [content] });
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

function textOf(value: unknown): string {
  return typeof value === "string" ? value : canonicalJson(value);
}
