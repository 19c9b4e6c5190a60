import { LedgerError } from "./errors.js";
import { decodeEvent, type Event, type Kind, nowMicros, type Phase } from "./event.js";
import { numberOf } from "./fields.js";
import { evidence } from "./generated/wire.js";

// biome-ignore format: a vocabulary reads best as a sentence
export const channels = ["ledger", "aep", "api", "nats", "import", "hook", "gateway", "wrapper", "proxy", "otlp", "intent"] as const;
/** Strongest first. */
export const trusts = ["observed", "self_reported", "imported"] as const;

export type Channel = (typeof channels)[number];
export type Trust = (typeof trusts)[number];

/** The tier follows from the way in, and so from the credential and the route. */
const trustOfChannel: Record<Channel, Trust> = {
  ledger: "observed",
  aep: "observed",
  hook: "observed",
  gateway: "observed",
  wrapper: "observed",
  proxy: "observed",
  intent: "observed",
  api: "self_reported",
  nats: "self_reported",
  otlp: "self_reported",
  import: "imported",
};

/** Who an event is from, by the ledger's own knowledge. */
export interface Attestation {
  readonly agent: string;
  readonly channel: Channel;
  readonly leaseId?: string | undefined;
  readonly late?: boolean | undefined;
  /** The joined machine that sent it. */
  readonly machine?: string | undefined;
  /** The pseudonym of that machine's person, or of the person whom a record is about. */
  readonly person?: string | undefined;
}

/** A decoded leaf of the log, with its place. */
export interface Entry extends Attestation {
  readonly index: number;
  /** The leaf exactly as stored. */
  readonly bytes: Uint8Array;
  readonly event: Event;
  readonly sourceDigest: Uint8Array;
  readonly recordedAtMicros: number;
  readonly trust: Trust;
}

export function decodeEntry(bytes: Uint8Array, index: number): Entry {
  const wire = evidence.v1.Entry.decode(bytes);
  const channel = channels[wire.channel - 1];
  const trust = trusts[wire.trust - 1];
  if (channel === undefined || trust === undefined) {
    throw new LedgerError("format_unsupported", `entry ${index} is from a newer version. Upgrade evidence-ledger.`);
  }
  return {
    index,
    bytes,
    event: decodeEvent(wire.event),
    sourceDigest: wire.sourceDigest,
    agent: wire.agent,
    recordedAtMicros: numberOf(wire.recordedAtMicros),
    leaseId: wire.leaseId || undefined,
    channel,
    trust,
    late: wire.late,
    machine: wire.machine || undefined,
    person: wire.person || undefined,
  };
}

/** The fields that follow an entry's event and source digest. A whole submission shares them. */
export function encodeAttestation(attestation: Attestation, recordedAtMicros: number): Uint8Array {
  return evidence.v1.Entry.encode({
    agent: attestation.agent,
    recordedAtMicros,
    leaseId: attestation.leaseId ?? "",
    channel: channels.indexOf(attestation.channel) + 1,
    trust: trusts.indexOf(trustOfChannel[attestation.channel]) + 1,
    late: attestation.late ?? false,
    machine: attestation.machine ?? "",
    person: attestation.person ?? "",
  }).finish();
}

/** An event as the entry that it is expected to become. It has no index yet. */
export function draftEntry(event: Uint8Array, attestation: Attestation): Entry {
  const [start, rest] = [evidence.v1.Entry.encode({ event }).finish(), encodeAttestation(attestation, nowMicros())];
  const bytes = new Uint8Array(start.length + rest.length);
  bytes.set(start);
  bytes.set(rest, start.length);
  return decodeEntry(bytes, -1);
}

/** When an entry's event happened: the producer's time, else the ledger's. */
export function timeMicrosOf(entry: Entry): number {
  return entry.event.timeMicros || entry.recordedAtMicros;
}

/** An event's value in the column `evidence_type`, where it has one. */
export function evidenceTypeOf({
  kind,
  phase,
  name,
}: {
  kind: Kind;
  phase: Phase;
  name?: string | undefined;
}): string | undefined {
  if (phase === "note") return kind === "process" && (name === "stdout" || name === "stderr") ? name : undefined;
  return phase === "decided" ? undefined : evidenceTypes[kind]?.[phase === "requested" ? 0 : 1];
}

const evidenceTypes: Partial<Record<Kind, readonly [request: string, outcome: string]>> = {
  process: ["agent_process_started", "agent_process_exited"],
  llm: ["llm_request", "llm_response"],
  tool: ["tool_call", "tool_result"],
};
