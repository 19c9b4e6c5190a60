// The transport of an edge whose ledger is elsewhere. Kept events go to this machine's disk first, and to the server
// in the background, so a decision never waits for the network unless it needs a claim.
import * as z from "zod/mini";
import type { Home } from "../../../infra/home.js";
import type { Claim } from "../../../ledger/budgets/claim.js";
import type { Identity } from "../../../ledger/identity.js";
import { ledgerAttestation } from "../../../ledger/state/record.js";
import { type Attestation, draftEntry } from "../../../proto/entry.js";
import { hasCode, LedgerError } from "../../../proto/errors.js";
import { decodeEvent, type Event, encodeEvent } from "../../../proto/event.js";
import { decodeSubmission, encodeSubmission, type SourcedEvent, type Submission } from "../../../proto/frame.js";
import { ledgerAgent } from "../../../proto/ids.js";
import { decodeReceipt, isLogged, type Result } from "../../../proto/receipt.js";
import { type Candidate, sendAdmitted } from "../../admission.js";
import { framesAnswerShape } from "../../team-protocol.js";
import { SpoolDrain } from "../delivery/drain.js";
import { sendingFrames } from "../delivery/frames.js";
import { gapEvent } from "../delivery/home-drain.js";
import type { SpoolItem } from "../delivery/spool.js";
import type { Kept, ProvedReceipt, Recalled, Transport } from "../delivery/transport.js";
import { type Contact, gateMillis } from "./contact.js";
import { ContentSender } from "./content.js";
import { Outgoing } from "./outgoing.js";
import { OwnSpending } from "./own-spending.js";
import { SessionCopies } from "./sessions.js";

/** An event that has waited this long is marked late, as is any that met an outage. */
const lateMillis = 5000;

export class RemoteTransport implements Transport {
  readonly content: ContentSender;
  readonly sessions: SessionCopies;
  readonly sealPreview: Transport["sealPreview"];
  readonly #contact: Contact;
  readonly #machine: string | undefined;
  readonly #outgoing: Outgoing;
  readonly #drain: SpoolDrain;
  readonly #spending: OwnSpending;
  readonly #listeners: ((from: Attestation, index: number) => void)[] = [];
  #flushing: Promise<void> = Promise.resolve();
  #nextFlush: Promise<void> | undefined;

  constructor(home: Home, { machine, person }: Identity, contact: Contact) {
    const outgoing = new Outgoing(home);
    const { spool } = outgoing;
    this.#contact = contact;
    this.#machine = machine;
    this.#outgoing = outgoing;
    this.#spending = new OwnSpending(home, person);
    this.content = new ContentSender(home, contact.connection);
    this.sessions = new SessionCopies(home);
    const sealed = z.object({ role: z.string(), digest: z.string(), bytes: z.number() });
    if (!machine)
      this.sealPreview = (id, preview) => contact.connection.ask("/previews", sealed, { body: { id, preview } });
    const logGap = (name: string, cause: string): Promise<void> =>
      this.#logGap(gapEvent(name, cause)).then(() => outgoing.pass(name));
    this.#drain = new SpoolDrain(spool, { waiting: () => outgoing.unbroken(), logGap }).handle(
      "events",
      sendingFrames(spool, {
        open: (item) => this.#open(item),
        send: async (frame) => this.#tell(frame, (await this.#send(frame)).results),
        // The server has logged the refusal. The item is kept, for a person to look at.
        onRefusal: ({ code }, _, item) => code !== "event_conflict" && spool.setAside(item),
        onSent: (items) => outgoing.pass(items.at(-1) ?? ""),
      }),
    );
    // A crash may have come between an item and its session's copy.
    for (const item of spool
      .names()
      .slice(-256)
      .map((name) => spool.read(name)))
      if (typeof item === "object") this.sessions.add(this.#open(item));
  }

  async submit(from: Attestation, candidates: readonly Candidate[], withProof = false): Promise<ProvedReceipt> {
    let last: ProvedReceipt = { checkpoint: "", results: [] };
    const results = await sendAdmitted(from, candidates, async (frame) => {
      last = await this.#sendAfterOutgoing(frame, withProof);
      return last.results;
    });
    return { ...last, results };
  }

  keep(from: Attestation, events: readonly SourcedEvent[]): Promise<readonly Kept[]> {
    return sendAdmitted<Kept>(from, events, async (frame) => {
      try {
        this.#outgoing.add(frame);
      } catch (error) {
        // With the disk full, the server's receipt is the only way left to keep them.
        if (!hasCode(error, "ENOSPC", "EDQUOT")) throw error;
        return this.#tell(frame, (await this.#sendAfterOutgoing(frame)).results);
      }
      this.#note(frame);
      // Sending starts on the next turn, so that it does not delay the client's answer.
      setImmediate(() => this.wake());
      return frame.events.map(() => ({ status: 202 }));
    });
  }

  async claim(claim: Claim): Promise<void> {
    const contact = this.#contact;
    try {
      if (contact.problem) throw contact.asUnavailable();
      await contact.connection.ask("/claims", z.object({}), { body: claim, timeoutMillis: gateMillis });
      this.#spending.granted(claim);
    } catch (error) {
      // Only an outage lets this machine decide alone. A busy server still counts the other machines' spending.
      if (LedgerError.of(error).status !== 503 || hasCode(error, "overloaded")) throw error;
      contact.lose(error);
      if (claim.approvalId) throw error;
      this.#spending.grant(claim);
    }
  }

  recall(sessionId: string): Recalled {
    return this.sessions.recall(sessionId);
  }

  onLogged(listener: (from: Attestation, index: number) => void): void {
    this.#listeners.push(listener);
  }

  /** Sends what waits, in the background. After a failure, the next answer from the server calls it again. */
  wake(): void {
    if (!this.#contact.problem) this.flush().catch(() => setTimeout(() => this.wake(), 1000).unref());
  }

  /** Resolves once all that was kept before the call has its receipt, and every hole is logged. */
  flush(): Promise<void> {
    this.#nextFlush ??= this.#flushing.then(() => {
      this.#nextFlush = undefined;
      const flushed = this.#flush();
      this.#flushing = flushed.catch(() => {});
      return flushed;
    });
    return this.#nextFlush;
  }

  async #flush(): Promise<void> {
    for (;;) {
      await this.#drain.flush();
      const hole = this.#outgoing.hole();
      if (!hole) return;
      const { first, events, cause } = hole;
      // A deletion with no numbered events in it can happen twice at one number.
      const item = `${String(first).padStart(16, "0")}.${events > 0 ? 0 : Date.now()}.${events}.outgoing.spool`;
      await this.#logGap(gapEvent(item, cause));
      await this.#outgoing.passHole(hole);
      await this.#sendLostDrafts();
    }
  }

  /** A lease or an install whose record was lost from the spool is still in force here, so it is sent again. */
  async #sendLostDrafts(): Promise<void> {
    const events = this.#contact.records.drafts.map(({ event }) => ({ bytes: encodeEvent(event) }));
    await sendAdmitted(ledgerAttestation, events, async (frame) => (await this.#send(frame)).results);
  }

  async #sendAfterOutgoing(frame: Submission, withProof = false): Promise<ProvedReceipt> {
    const contact = this.#contact;
    try {
      if (contact.problem) throw contact.problem;
      await this.flush();
      const receipt = await this.#send(frame, withProof);
      this.#note({
        ...frame,
        events: frame.events.filter((_, place) => (receipt.results[place]?.status ?? 500) < 300),
      });
      return receipt;
    } catch (error) {
      throw LedgerError.of(error).status === 401 ? contact.asUnavailable(error) : error;
    }
  }

  async #send(frame: Submission, withProof = false): Promise<ProvedReceipt> {
    const contact = this.#contact;
    const events = frame.events.map(({ bytes }) => decodeEvent(bytes));
    try {
      if (contact.problem) throw contact.problem;
      await this.content.sendFor(events);
      const request = { body: encodeSubmission(frame) };
      const { checkpoint, receipt, proof, entry } = await contact.exchange((since) =>
        contact.connection.ask(`/frames?since=${since}${withProof ? "&proof=1" : ""}`, framesAnswerShape, request),
      );
      const { results } = decodeReceipt(Buffer.from(receipt, "base64"));
      const refused = events.filter((_, place) => [400, 403].includes(results[place]?.status ?? 0));
      if (frame.agent === ledgerAgent)
        contact.records.dropDrafts(({ event }) => refused.some(({ id }) => id === event.id));
      return { checkpoint, results, proof, entry };
    } catch (error) {
      if (error !== contact.problem) contact.lose(error);
      throw error;
    }
  }

  #open({ body, spooledAt }: SpoolItem): Submission {
    const frame = decodeSubmission(body);
    const late = frame.late || spooledAt <= this.#contact.failedAt || Date.now() - spooledAt > lateMillis;
    return { ...frame, late };
  }

  /** Applies a frame to this machine's own state (sessions, spending and records) before the server has logged it. */
  #note(frame: Submission): void {
    const events = frame.events.map(({ bytes }) => decodeEvent(bytes));
    this.sessions.add(frame);
    this.#spending.settle(frame.agent, events);
    if (frame.agent !== ledgerAgent) return;
    for (const { bytes } of frame.events)
      this.#contact.records.addDraft(draftEntry(bytes, { ...ledgerAttestation, machine: this.#machine }));
  }

  #tell(from: Attestation, results: readonly Result[]): readonly Result[] {
    const newest = results.findLast(isLogged);
    if (newest) for (const listener of this.#listeners) listener(from, newest.index);
    return results;
  }

  async #logGap(event: Event): Promise<void> {
    await this.#send({ ...ledgerAttestation, events: [{ bytes: encodeEvent(event) }] });
  }
}
