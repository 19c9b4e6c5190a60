// The records in force for a home, as a command reads them: from its log, or from its copy of its feed.
import { listIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { openEvidence } from "../evidence.js";
import type { KeyChain } from "../proofs/key-chain.js";
import { readDrafts, readFeed, withDrafts } from "../team/feed-files.js";
import { readMembership } from "../team/membership.js";
import { foldRecords, type RecordFold } from "./record.js";

export interface StoredState {
  /** The log's keys. A home that has never been used has none. */
  readonly chain: KeyChain | undefined;
  /** The joined machine that this home is. */
  readonly machine: string | undefined;
  records(types: readonly string[]): Entry[];
  /** Those of the entries that the log has. Only a home with a log of its own has this. */
  entriesAt?: ((indexes: readonly number[]) => Entry[]) | undefined;
  read<State>(fold: RecordFold<State>): State;
}

export function storedState(home: Home): StoredState {
  const source = sourceOf(home);
  return { ...source, read: (fold) => foldRecords(fold, source.records(fold.types)) };
}

function sourceOf(home: Home): Omit<StoredState, "read"> {
  const membership = readMembership(home);
  if (!membership) {
    const evidence = listIfPresent(home.keys).length > 0 ? openEvidence(home) : undefined;
    return {
      chain: evidence?.chain,
      machine: undefined,
      records: (types) => evidence?.find.records(types) ?? [],
      entriesAt: (indexes) =>
        indexes.flatMap((index) => (evidence && index < evidence.log.size ? [evidence.log.entry(index)] : [])),
    };
  }
  // The edge stores a confirmed record before it drops the draft, so the drafts are read first.
  const drafts = readDrafts(home);
  const feed = readFeed(home, membership.key);
  if (!feed) {
    const message = `this home has no checked copy of its ledger's records. Run "ledger up" while ${membership.url} is in reach.`;
    throw new LedgerError("ledger_unavailable", message);
  }
  const all = withDrafts(feed.records, drafts);
  return {
    chain: feed.chain,
    machine: membership.version === 2 ? membership.machine : undefined,
    records: (types) => all.filter(({ event }) => types.includes(event.record?.type ?? "")),
  };
}
