import { decodeEntry } from "../proto/entry.js";
import { subjects } from "../proto/subjects.js";
import { cursor, nextField } from "../proto/walk.js";

/** The subjects of the agent last seen, by kind and phase. A frame's entries are all one agent's. */
let last = { agent: new Uint8Array(), subjects: new Map<number, string>() };

/** An entry's subject. It is decoded only if it is the first of its kind and phase in a run of its agent's. */
export function subjectOf(leaf: Uint8Array, index: number): string {
  let eventStart = 0;
  let eventEnd = 0;
  for (cursor.end = 0; nextField(leaf, leaf.length); ) {
    const { field, start, end } = cursor;
    if (field === 1) {
      eventStart = start;
      eventEnd = end;
    } else if (field === 3 && !isLastAgent(leaf, start, end)) {
      last = { agent: Uint8Array.from(leaf.subarray(start, end)), subjects: new Map() };
    }
  }
  let kindAndPhase = 0;
  for (cursor.end = eventStart; nextField(leaf, eventEnd); ) {
    if (cursor.field === 2) kindAndPhase += cursor.number * 256;
    if (cursor.field === 3) kindAndPhase += cursor.number;
  }
  const known = last.subjects.get(kindAndPhase);
  if (known) return known;
  const { agent, event } = decodeEntry(leaf, index);
  const subject = subjects.event(agent, event.kind, event.phase);
  last.subjects.set(kindAndPhase, subject);
  return subject;
}

function isLastAgent(leaf: Uint8Array, start: number, end: number): boolean {
  return end - start === last.agent.length && last.agent.every((byte, place) => byte === leaf[start + place]);
}
