import { decodeEntry } from "../proto/entry.js";
import { subjects } from "../proto/subjects.js";
import { cursor, nextField } from "../proto/walk.js";

/** The subjects of the agent last seen, by kind and phase. A frame's entries are all one agent's. */
let last = { agent: new Uint8Array(), subjects: new Map<number, string>() };

/** An entry's subject, found from its bytes. The entry is decoded only if that subject is not in the cache. */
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
  let missing = 2;
  for (cursor.end = eventStart; missing > 0 && nextField(leaf, eventEnd); ) {
    if (cursor.field !== 2 && cursor.field !== 3) continue;
    kindAndPhase += cursor.field === 2 ? cursor.number * 256 : cursor.number;
    missing -= 1;
  }
  const known = last.subjects.get(kindAndPhase);
  if (known) return known;
  const { agent, event } = decodeEntry(leaf, index);
  const subject = subjects.event(agent, event.kind, event.phase);
  last.subjects.set(kindAndPhase, subject);
  return subject;
}

function isLastAgent(leaf: Uint8Array, start: number, end: number): boolean {
  const { agent } = last;
  if (end - start !== agent.length) return false;
  for (let place = 0; place < agent.length; place += 1) if (agent[place] !== leaf[start + place]) return false;
  return true;
}
