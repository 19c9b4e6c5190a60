import type { Home } from "../../infra/home.js";
import { waitFor } from "../../infra/wait.js";
import type { SpoolDrain } from "../../ingest/edge/delivery/drain.js";
import { askIdentity, type Bridge, httpTransport, type Identity } from "../../ingest/edge/delivery/http.js";
import { type Delivery, Publisher } from "../../ingest/edge/delivery/publisher.js";
import type { SendFrame } from "../../ingest/edge/delivery/socket.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { originOf } from "../../ledger/identity.js";
import { leaseIdOf } from "../../ledger/state/tokens.js";
import { messageOf } from "../../proto/errors.js";
import { decodeEvent, encodeEvent } from "../../proto/event.js";
import type { SourcedEvent } from "../../proto/frame.js";
import { refused } from "../../proto/receipt.js";
import { type Draft, resolveSession, seal, unresolvedSession } from "./draft.js";
import { type Link, publishing } from "./link.js";
import { outboxDrain, ownItems } from "./outbox.js";
import { warn } from "./warn.js";

const maxHeldCharacters = 32 * 1024 * 1024;

/** A link over HTTP. Its first events wait in memory for the ledger to give the lease's agent and digest key. */
export class BridgeLink implements Link {
  readonly #bridge: Bridge;
  readonly #home: Home;
  readonly #outbox: Spool;
  readonly #leaseId: string;
  /** The owner's name for spool items, until we learn which agent the lease is for. */
  readonly #standIn: string;
  readonly #drain: SpoolDrain;
  #identity: Identity | undefined;
  #publisher: Publisher | undefined;
  #held: { draft: Draft; settle: (delivery: Promise<Delivery>) => void }[] = [];
  #heldCharacters = 0;

  constructor(bridge: Bridge, home: Home, outbox: Spool, claimedAgent: string) {
    this.#bridge = bridge;
    this.#home = home;
    this.#outbox = outbox;
    this.#leaseId = leaseIdOf(bridge.lease);
    this.#standIn = `${this.#leaseId}-${claimedAgent}`;
    this.#drain = outboxDrain(outbox, this.#transport, (owner) => this.#owns(owner));
    this.#identify().then(
      () => this.#open(),
      () => this.spoolNow(),
    );
  }

  send(draft: Draft): Promise<Delivery> {
    if (this.#publisher) return this.#publish(this.#publisher, draft);
    const delivery = new Promise<Delivery>((settle) => this.#held.push({ draft, settle }));
    this.#heldCharacters += 1000 + (draft.input?.length ?? 0) + (draft.output?.length ?? 0);
    if (this.#heldCharacters > maxHeldCharacters) this.#open();
    return delivery;
  }

  async flush(timeoutMillis: number): Promise<boolean> {
    const done = async (): Promise<boolean | undefined> => (await this.#publisher?.flush(0)) && this.#drain.idle;
    return (await waitFor(done, timeoutMillis, 5)) ?? false;
  }

  spoolNow(): void {
    this.#open().spoolNow();
  }

  #open(): Publisher {
    this.#publisher ??= this.#newPublisher();
    for (const { draft, settle } of this.#held.splice(0)) settle(this.#publish(this.#publisher, draft));
    return this.#publisher;
  }

  #newPublisher(): Publisher {
    const options = {
      ...publishing,
      from: { agent: this.#identity?.agent ?? this.#standIn, channel: "api", leaseId: this.#leaseId },
      transport: this.#transport,
      onSpool: () => this.#drain.wake(),
    } as const;
    try {
      const behind = ownItems(this.#outbox, (owner) => this.#owns(owner)).at(-1);
      // The home's own services drain its spool, even after the agent has gone and its lease has ended.
      const spool = !behind && this.#isOwnHome() ? new Spool(this.#home.spool) : this.#outbox;
      return new Publisher({ ...options, spool, behind });
    } catch (error) {
      // Without a usable spool, we still try to send.
      warn({ code: "file_unreadable", message: `events cannot be spooled (${messageOf(error)}). Set LEDGER_OUTBOX.` });
      return new Publisher(options);
    }
  }

  async #identify(): Promise<Identity> {
    if (this.#identity) return this.#identity;
    this.#identity = await askIdentity(this.#bridge);
    this.#drain.wake();
    return this.#identity;
  }

  #publish(publisher: Publisher, draft: Draft): Promise<Delivery> {
    try {
      return publisher.publish(seal(draft, this.#identity));
    } catch (error) {
      return Promise.resolve({ state: "refused", ...refused(error) });
    }
  }

  readonly #transport: SendFrame = async (submission) => {
    const { origin } = await this.#identify();
    const events = submission.events.map((event) => withPseudonym(event, origin));
    return httpTransport(this.#bridge)({ ...submission, events });
  };

  /**
   * Whether this link should send a spool item. It also sends items that an earlier lease of the same agent left
   * behind.
   */
  #owns(owner: string): boolean {
    return owner.startsWith(this.#leaseId) || owner.replace(/^ls_[0-9a-f]{16}-/, "") === this.#identity?.agent;
  }

  #isOwnHome(): boolean {
    try {
      return originOf(this.#home) === this.#identity?.origin;
    } catch {
      return false;
    }
  }
}

function withPseudonym(event: SourcedEvent, origin: string): SourcedEvent {
  const { buffer, byteOffset, length } = event.bytes;
  if (!Buffer.from(buffer, byteOffset, length).includes(unresolvedSession)) return event;
  return { bytes: encodeEvent(resolveSession(decodeEvent(event.bytes), origin)) };
}
