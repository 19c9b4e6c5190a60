import { encoded } from "./encoding.js";
import { type Attestation, channels } from "./entry.js";
import { LedgerError } from "./errors.js";
import type { Event } from "./event.js";
import { evidence } from "./generated/wire.js";
import { limits } from "./limits.js";

/** An encoded event. One that was reduced from something else carries that source's digest. */
export interface SourcedEvent {
  readonly bytes: Uint8Array;
  readonly sourceDigest?: Uint8Array | undefined;
  /** What this process has just encoded as `bytes`. Encoding checks every field, so admission need not read them again. */
  readonly encodedFrom?: Pick<Event, "record" | "rejection" | "timeMicros"> | undefined;
}

/** One frame's events, with who they are from. */
export interface Submission extends Attestation {
  readonly events: readonly SourcedEvent[];
  /** JSON. With a claim, the writer logs all of the events or none. */
  readonly claim?: string | undefined;
}

/** A scheme byte, then the hash. */
export const sourceDigestBytes = 33;

export function encodeFrame(events: readonly Uint8Array[]): Uint8Array {
  return encoded((writer) => evidence.v1.Frame.encode({ events: [...events] }, writer));
}

/** Splits a producer's frame into its events, which are not yet checked. */
export function decodeFrame(bytes: Uint8Array): Uint8Array[] {
  if (bytes.length > limits.frameBytes) throw frameTooLarge(`${limits.frameBytes} bytes`);
  let events: Uint8Array[];
  try {
    events = evidence.v1.Frame.decode(bytes).events;
  } catch {
    events = [];
  }
  if (events.length === 0) {
    throw new LedgerError("frame_malformed", "this is not a frame with events. Send an evidence.v1.Frame.");
  }
  if (events.length > limits.frameEvents) throw frameTooLarge(`${limits.frameEvents} events`);
  return events;
}

/** Cuts events into frames, in order. */
export function* framesOf<Item extends SourcedEvent>(events: readonly Item[]): Generator<Item[]> {
  for (let start = 0; start < events.length; ) {
    const frame = events.slice(start, start + frameLength(events, start));
    start += frame.length;
    yield frame;
  }
}

/** How many events, from `start`, fit in one frame. */
export function frameLength(events: readonly SourcedEvent[], start: number): number {
  let bytes = 0;
  let length = 0;
  for (let event = events[start]; event && length < limits.frameEvents; event = events[start + length]) {
    bytes += event.bytes.length + 4;
    if (bytes > limits.frameBytes && length > 0) break;
    length += 1;
  }
  return length;
}

export function encodeSubmission(submission: Submission): Uint8Array {
  const { agent, channel, leaseId, late, events, machine = "", person = "", claim = "" } = submission;
  const reduced = events.some((event) => event.sourceDigest !== undefined);
  const sourceDigests = new Uint8Array(reduced ? events.length * sourceDigestBytes : 0);
  events.forEach((event, place) => {
    if (event.sourceDigest) sourceDigests.set(event.sourceDigest, place * sourceDigestBytes);
  });
  const wire = {
    agent,
    leaseId: leaseId ?? "",
    channel: channels.indexOf(channel) + 1,
    late: late ?? false,
    events: events.map((event) => event.bytes),
    sourceDigests,
    machine,
    person,
    claim,
  };
  return encoded((writer) => evidence.v1.Submission.encode(wire, writer));
}

export function decodeSubmission(bytes: Uint8Array): Submission {
  const wire = evidence.v1.Submission.decode(bytes);
  const channel = channels[wire.channel - 1];
  const digests = wire.sourceDigests;
  if (channel === undefined || (digests.length > 0 && digests.length !== wire.events.length * sourceDigestBytes)) {
    throw new LedgerError("frame_malformed", "the submission is not from this version. Upgrade evidence-ledger.");
  }
  const events = wire.events.map((event, place) => {
    const start = place * sourceDigestBytes;
    // A zero scheme byte marks an event that is its own source.
    return {
      bytes: event,
      sourceDigest: digests[start] ? digests.subarray(start, start + sourceDigestBytes) : undefined,
    };
  });
  const { agent, leaseId, late, machine, person, claim } = wire;
  return {
    agent,
    channel,
    leaseId: leaseId || undefined,
    late,
    events,
    machine: machine || undefined,
    person: person || undefined,
    claim: claim || undefined,
  };
}

export function frameTooLarge(limit: string): LedgerError {
  return new LedgerError("too_large", `a frame holds at most ${limit}. Split it.`);
}
