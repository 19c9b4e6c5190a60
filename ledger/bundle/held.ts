// A bundle's proved entries and checked content, kept so that they can be shown.
import { decodeEntry, type Entry } from "../../proto/entry.js";
import { clientSessionIn } from "../coverage/client-sessions.js";
import type { OpenPart } from "../details/steps.js";
import { type Story, tellStory } from "../details/story.js";
import type { Content } from "../vault/digest.js";
import type { JudgedSession } from "../verify/judge-session.js";
import { judgeProved } from "./proved-session.js";
import type { Question } from "./statement.js";
import type { BundleOptions } from "./verify.js";

export interface Stored {
  readonly index: number;
  readonly bytes: Uint8Array;
}

const inLogOrder = (left: Stored, right: Stored): number => left.index - right.index;

/** Entries are kept as bytes, and decoded again for the few that are shown. */
export class Held {
  /** By action id. Those that have none are under "". */
  readonly byId = new Map<string, Stored[]>();
  readonly roles = new Set<string | undefined>();
  readonly #contents = new Map<string | undefined, Uint8Array>();
  readonly #sessions = new Map<string, { actionIds: Set<string>; notes: Stored[]; clients: Set<string> }>();
  readonly #installs: Stored[] = [];

  /** Give these to the verifier. */
  readonly listeners = {
    onEntry: (_: number, entry: Entry): void => this.#add(entry),
    onContent: (_: Entry, { digest, role }: Content, bytes: Uint8Array): void => {
      this.roles.add(role);
      this.#contents.set(digest, bytes);
    },
  } satisfies BundleOptions;

  readonly open: OpenPart = (_, { digest }) => {
    const bytes = this.content(digest);
    return bytes ? { state: "present", bytes } : { state: "undisclosed" };
  };

  content(digest: string | undefined): Uint8Array | undefined {
    return this.#contents.get(digest);
  }

  entriesOf(actionId: string): Entry[] {
    return (this.byId.get(actionId) ?? []).map(({ index, bytes }) => decodeEntry(bytes, index));
  }

  /** In log order. */
  entries(): Entry[] {
    return [...this.byId.values()]
      .flat()
      .sort(inLogOrder)
      .map(({ index, bytes }) => decodeEntry(bytes, index));
  }

  /** The sessions that can be told, oldest first. A client's session is part of its run's. */
  sessionIds(question: Question): string[] {
    if (question.type === "session") return [question.sessionId];
    if (question.type === "commit") return [...question.sessionIds];
    const clients = new Set([...this.#sessions.values()].flatMap((session) => [...session.clients]));
    return [...this.#sessions.keys()].filter((id) => !clients.has(id));
  }

  /** A session's story. It is `isWhole` only if the bundle's statement says that nothing of the session is left out. */
  tell(sessionId: string, question: Question): { story: Story; session: JudgedSession; isWhole: boolean } {
    const own = [sessionId, ...(this.#sessions.get(sessionId)?.clients ?? [])].flatMap(
      (id) => this.#sessions.get(id) ?? [],
    );
    const stored = own.flatMap(({ actionIds, notes }) => [
      ...notes,
      ...[...actionIds].flatMap((id) => this.byId.get(id) ?? []),
    ]);
    const entries = [...new Set([...stored, ...this.#installs])]
      .sort(inLogOrder)
      .map(({ bytes, index }) => decodeEntry(bytes, index));
    const session = judgeProved(sessionId, entries);
    const story = tellStory(sessionId, session, this.open);
    const hasInstalls = question.type === "all" || question.type === "commit" || "withCoverage" in question;
    const isWhole = hasInstalls || question.type === "session";
    const isJudged = hasInstalls || !mayHaveGaps(session);
    if (isWhole)
      return { story: isJudged ? story : { ...story, limits: [unjudged, ...story.limits] }, session, isWhole };
    // The limits would describe the excerpt, and read as if they described the session.
    return { story: { ...story, statement: excerpt, limits: [] }, session, isWhole };
  }

  #add(entry: Entry): void {
    const { actionId, sessionId, record } = entry.event;
    const stored = { index: entry.index, bytes: entry.bytes };
    const sharingId = this.byId.get(actionId ?? "") ?? [];
    sharingId.push(stored);
    this.byId.set(actionId ?? "", sharingId);
    if (record?.type === "hook_install") this.#installs.push(stored);
    if (sessionId === undefined) return;
    const session = this.#sessions.get(sessionId) ?? { actionIds: new Set(), notes: [], clients: new Set() };
    this.#sessions.set(sessionId, session);
    if (actionId === undefined) session.notes.push(stored);
    else session.actionIds.add(actionId);
    const client = clientSessionIn(entry);
    if (client) session.clients.add(client);
  }
}

/** Without the records of its hooks, any call that no hook recorded could be a gap. */
export function mayHaveGaps({ calls }: JudgedSession): boolean {
  return calls.some(({ coverage }) => coverage === "unobserved");
}

const excerpt = "This file holds only the actions that answer its question, so the session may have had more.";
const unjudged =
  "The model asked for tool calls that no hook recorded. This file does not say whether a hook was installed.";
