// How a command on a joined machine reads from its server. Whatever comes back is proved here, under the pinned key.
import type { Home } from "../../../infra/home.js";
import { native } from "../../../ledger/keys/native.js";
import type { KeyChain } from "../../../ledger/proofs/key-chain.js";
import { requireInclusion } from "../../../ledger/proofs/tlog-proof.js";
import { keptSignIn } from "../../../ledger/sign-in/kept.js";
import { storedState } from "../../../ledger/state/stored.js";
import { readMembership } from "../../../ledger/team/membership.js";
import { decodeEntry, type Entry } from "../../../proto/entry.js";
import { LedgerError } from "../../../proto/errors.js";
import { type EntriesRequest, entriesAnswerShape } from "../../team-protocol.js";
import { Connection } from "./connection.js";
import { Witness } from "./witness.js";

export class ServerReader {
  readonly connection: Connection;
  readonly chain: KeyChain;
  /** Its person has signed in as an auditor. Otherwise it gets only their own entries. */
  readonly readsAll: boolean;
  readonly #witness: Witness;

  constructor(home: Home) {
    const [membership, { chain }] = [readMembership(home), storedState(home)];
    if (!membership || !chain) throw new LedgerError("usage", 'this home has not joined a team. Run "ledger join".');
    const kept = keptSignIn(home, membership.url);
    this.readsAll = kept?.who.scopes.includes("details:read") ?? false;
    this.connection = new Connection({ ...membership, signIn: kept?.token });
    this.chain = chain;
    this.#witness = new Witness(home);
  }

  /** The size of the newest tree that this machine has seen, which every answer must extend. */
  get since(): number {
    return this.#witness.size;
  }

  /** Asks for entries, and proves each of them. */
  async entries(body: EntriesRequest, timeoutMillis = 60_000) {
    const path = `/entries?since=${this.since}`;
    const answer = await this.connection.ask(path, entriesAnswerShape, { body, timeoutMillis });
    const checkpoint = this.#witness.check(answer, this.chain);
    const entries = answer.entries.map(({ index, entry, proof }) => {
      const bytes = Buffer.from(entry, "base64");
      requireInclusion(native, bytes, index, proof, checkpoint);
      return decodeEntry(bytes, index);
    });
    const inOrder = [...new Map(entries.map((entry) => [entry.index, entry])).values()].sort(
      (left, right) => left.index - right.index,
    );
    return { ...answer, checkpoint, entries: inOrder };
  }
}

/** Those of the entries at these indexes that this home may read. */
export async function provedEntries(home: Home, indexes: readonly number[]): Promise<Entry[]> {
  const body = { indexes: indexes.slice(0, 64) };
  return (await new ServerReader(home).entries(body, 2000)).entries;
}
