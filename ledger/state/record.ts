// Records are the ledger's own bookkeeping: notes under the agent `_ledger`, each with a type and a JSON body.

import { canonicalJson } from "../../proto/canonical-json.js";
import type { Attestation, Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { type Event, nowMicros } from "../../proto/event.js";
import { ledgerAgent, newId } from "../../proto/ids.js";

export const ledgerAttestation: Attestation = { agent: ledgerAgent, channel: "ledger" };

/** The event that logs a record. Give an `id` where logging it again should be a repeat. */
export function recordEvent(type: string, body: object, id?: string): Event {
  const record = { type, body: canonicalJson(body) };
  return {
    id: id ?? newId("rec"),
    kind: "system",
    phase: "note",
    name: type,
    timeMicros: id ? undefined : nowMicros(),
    record,
  };
}

/** The body of an entry that is a record of this type. */
export function recordIn(entry: Entry, type: string): unknown {
  const { record } = entry.event;
  return entry.agent === ledgerAgent && record?.type === type ? JSON.parse(record.body ?? "null") : undefined;
}

/** The part of a zod schema that a fold needs. */
export interface Shape<Body> {
  safeParse(value: unknown): { readonly data?: Body | undefined };
}

/** A record's body, as its type. Unknown fields are dropped, and a variant from a newer version gives nothing. */
export function parsedIn<Body>(entry: Entry, type: string, shape: Shape<Body>): Body | undefined {
  const body = recordIn(entry, type);
  return body === undefined ? undefined : shape.safeParse(body).data;
}

/**
 * Throws if a record could not be parsed. Use it for records that restrict agents, where skipping one would lift a
 * limit.
 */
export function understood<Body>(body: Body | undefined, { index }: Entry): Body {
  if (body !== undefined) return body;
  throw new LedgerError("format_unsupported", `entry ${index} is from a newer version. Upgrade evidence-ledger.`);
}

/** A pure fold of records into state, such as the leases in force. */
export interface RecordFold<State> {
  /** The record types that it reads. */
  readonly types: readonly string[];
  initial(): State;
  /** Applies one record, in log order. It may change `state` in place. */
  evolve(state: State, entry: Entry): State;
}

export function foldRecords<State>(fold: RecordFold<State>, records: Iterable<Entry>): State {
  let state = fold.initial();
  for (const entry of records)
    if (fold.types.includes(entry.event.record?.type ?? "")) state = fold.evolve(state, entry);
  return state;
}
