// Puts observed changes in the vault, and gives the notes that refer to them.
import { changeCauses, changeRole, encodeChange, type FileChange } from "../../../ledger/commits/change.js";
import { pathTag } from "../../../ledger/commits/path-tag.js";
import type { ObservationFault } from "../../../ledger/commits/unobserved.js";
import type { Commit, Details } from "../../../ledger/details/format.js";
import { derivedId } from "../../../ledger/digests.js";
import { redact } from "../../../ledger/vault/redact.js";
import type { Event } from "../../../proto/event.js";
import { detailsText } from "../details/bounded.js";
import type { Vault } from "../hooks/content.js";
import { changeLimits } from "./limits.js";

/** An event refers to at most eight parts, and one of them is the details. */
const filesInNote = 7;

/** What the notes of one call at one moment share. */
export interface Occasion {
  readonly actionId: string;
  readonly shared: Pick<Event, "sessionId" | "timeMicros" | "adapter" | "claimedAgent" | "project">;
  /** Distinguishes these notes from those made at another moment of the same call. */
  readonly source: string;
  readonly digestKey: Uint8Array;
}

/** What was found in one tree, whose top is `root`. */
export interface Found {
  readonly root: string;
  readonly changes: readonly FileChange[];
  readonly commits: readonly Commit[];
  /** Protected files that no call named, by their full paths. */
  readonly unnamed: readonly string[];
}

export class Notes {
  readonly #vault: Vault;
  readonly #occasion: Occasion;
  readonly #faults = new Set<ObservationFault>();
  #count = 0;

  constructor(vault: Vault, occasion: Occasion) {
    this.#vault = vault;
    this.#occasion = occasion;
  }

  /** `hasRun` is for the end of a call that ran, which gets a note even if it changed nothing. */
  async of(found: Found, hasRun: boolean): Promise<Event[]> {
    try {
      const notes = [...(hasRun ? this.#ofCall(found) : []), ...this.#ofOutside(found)];
      await this.#vault.sync();
      return notes;
    } catch {
      return hasRun ? this.gap("vault_failed") : [];
    }
  }

  /** A note that the observation was incomplete. Each fault is noted only once. */
  gap(fault: ObservationFault): Event[] {
    if (this.#faults.has(fault)) return [];
    this.#faults.add(fault);
    return [this.#note({ cause: changeCauses.unobserved, name: fault })];
  }

  #ofCall({ root, changes, commits, unnamed }: Found): Event[] {
    const [made = [], taken = []] = (["call", "git"] as const).map((maker) => changes.filter(({ by }) => by === maker));
    const kept = [...made.slice(0, changeLimits.filesOfCall), ...taken.slice(0, changeLimits.otherFiles)];
    const cut = kept.length < made.length + taken.length;
    const notes = inNotes(kept).map((some) => {
      const files = some.map(({ path, after }) => {
        const access = after === undefined ? "delete" : "write";
        return { path: `${root}/${path}`, access, source: "observed" } as const;
      });
      const name = some
        .flatMap(({ path, by }) => (by === "call" ? pathTag(this.#occasion.digestKey, path) : []))
        .join(" ");
      const details = { files, cut, shared: some.some(({ shared }) => shared) };
      return this.#note({ cause: changeCauses.observed, name: name || undefined }, details, some);
    });
    if (commits.length > 0) notes.push(this.#note({ cause: changeCauses.observed }, { commits, repository: root }));
    if (notes.length === 0) notes.push(this.#note({ cause: changeCauses.observed }));
    if (made.length > changeLimits.filesOfCall) notes.push(...this.gap("too_many"));
    if (unnamed.length > 0) notes.push(this.#note({ kind: "security", cause: changeCauses.unnamed }, { unnamed }));
    return notes;
  }

  #ofOutside({ root, changes }: Found): Event[] {
    const outside = changes.filter(({ by }) => by === "outside");
    const cut = outside.length > changeLimits.otherFiles;
    return inNotes(outside.slice(0, changeLimits.otherFiles)).map((some) => {
      const details = { outside: some.map(({ path }) => `${root}/${path}`), cut };
      return this.#note({ cause: changeCauses.outside, actionId: undefined }, details, some);
    });
  }

  #note(facts: Partial<Event>, details?: Details, changes: readonly FileChange[] = []): Event {
    const { actionId, shared, source } = this.#occasion;
    const id = derivedId("evt", actionId, source, "files", this.#count++);
    const event: Event = { id, kind: "file", phase: "note", actionId, ...shared, ...facts };
    if (!details) return event;
    const owner = { actionId: event.actionId ?? "", sessionId: event.sessionId };
    // Only the path is redacted, since an id could look like a secret.
    const parts = changes.map(({ path, before, after, alike, staged, by, shared, unsure, anchors }) => {
      const change = { path: redact(path).toString(), before, after, alike, staged, by, shared, unsure, anchors };
      return this.#vault.store(owner, changeRole, encodeChange(change), { verbatim: true });
    });
    return { ...event, content: [...parts, this.#vault.store(owner, "details", detailsText(details))] };
  }
}

function inNotes(changes: readonly FileChange[]): FileChange[][] {
  return Array.from({ length: Math.ceil(changes.length / filesInNote) }, (_, place) =>
    changes.slice(place * filesInNote, (place + 1) * filesInNote),
  );
}
