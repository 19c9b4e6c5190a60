// A real home written by the real Store, with no broker. It starts in milliseconds, and can be stopped between any two steps.
import { locateHome } from "../../infra/home.js";
import type { Question } from "../../ledger/bundle/statement.js";
import { bundleLines } from "../../ledger/bundle/write.js";
import { openEvidence } from "../../ledger/evidence.js";
import { genesisEvent } from "../../ledger/keys/genesis.js";
import { ensureKeyring, loadKeyring } from "../../ledger/keys/keyring.js";
import { ledgerAttestation } from "../../ledger/state/record.js";
import { Sequencer } from "../../ledger/writer/sequencer.js";
import { Store } from "../../ledger/writer/store.js";
import { type Event, encodeEvent } from "../../proto/event.js";

/** A writer that a test abandons, as if it had crashed, must not have its files closed by the collector. */
const opened: WrittenLog[] = [];

export class WrittenLog {
  readonly store: Store;
  readonly sequencer: Sequencer;

  private constructor(store: Store) {
    this.store = store;
    this.sequencer = new Sequencer(store);
  }

  static async open(path: string): Promise<WrittenLog> {
    const home = locateHome(path);
    const keyring = ensureKeyring(home);
    const written = new WrittenLog(await Store.open(home, keyring));
    opened.push(written);
    if (written.store.log.size === 0)
      await written.record(genesisEvent(keyring.log.verifier, keyring.auditor.verifier)).commit();
    return written;
  }

  get key(): string {
    return this.store.signer.key.text;
  }

  record(event: Event): this {
    this.sequencer.accept({ ...ledgerAttestation, events: [{ bytes: encodeEvent(event) }] });
    return this;
  }

  /** An action's events, by default a request and its completion. */
  action(actionId: string, phases: Event["phase"][] = ["requested", "completed"], agent = "worker"): this {
    const events = phases.map((phase) => ({
      bytes: encodeEvent({ id: `${actionId}.${phase}`, kind: "tool", phase, actionId, name: "Shell", sessionId: "s1" }),
    }));
    this.sequencer.accept({ agent, channel: "api", events });
    return this;
  }

  async commit(): Promise<this> {
    const { frames, head } = this.sequencer.takeBatch();
    await this.store.persist(frames, head.size);
    this.store.sign(head);
    return this;
  }

  async rotate(): Promise<this> {
    await this.record(this.store.signer.draftRotation(this.store.log.size)).commit();
    this.store.signer.prune("drop_retired");
    return this;
  }

  bundle(question: Question): any[] {
    const { home } = this.store;
    return [...bundleLines(openEvidence(home), question, loadKeyring(home), new Date())];
  }
}

export function bundleText(lines: readonly unknown[]): string {
  return lines.map((line) => `${typeof line === "string" ? line : JSON.stringify(line)}\n`).join("");
}
