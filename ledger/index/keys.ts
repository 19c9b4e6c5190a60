// What the index files an entry under. A key is two bits of type and a 42-bit hash. The hash need not
// resist collisions, since every hit is read and compared; its seed keeps a producer from aiming at one.
// This is on every entry's path, so it walks the protobuf bytes and decodes nothing.
import { cursor, nextField } from "../../proto/walk.js";

/** An agent's event id; an action id; a session id; a record type. */
export const keyTypes = { event: 0, action: 1, session: 2, record: 3 } as const;
export type KeyType = keyof typeof keyTypes;

const typeUnit = 2 ** 42;

/** The key for an action, a session or a record type. */
export function keyOf(seed: number, type: Exclude<KeyType, "event">, value: string): number {
  const bytes = Buffer.from(value);
  return keyTypes[type] * typeUnit + hashBytes(seed, bytes, 0, bytes.length);
}

export function isEventKey(key: number): boolean {
  return key < typeUnit;
}

export function isRecordKey(key: number): boolean {
  return key >= keyTypes.record * typeUnit;
}

/** An entry's keys, its event key first. */
export function keysOfEntry(seed: number, entry: Uint8Array): number[] {
  const keys = [0];
  let eventStart = 0;
  let eventEnd = 0;
  let agentSeed = seed;
  for (cursor.end = 0; nextField(entry, entry.length); ) {
    if (cursor.field === 1) {
      eventStart = cursor.start;
      eventEnd = cursor.end;
    }
    if (cursor.field === 3) agentSeed = hashBytes(seed, entry, cursor.start, cursor.end) | 0;
  }
  for (cursor.end = eventStart; nextField(entry, eventEnd); ) {
    const { field, start, end } = cursor;
    if (start === end) continue;
    if (field === 1) keys[0] = hashBytes(agentSeed, entry, start, end);
    else if (field === 4) keys.push(keyTypes.action * typeUnit + hashBytes(seed, entry, start, end));
    else if (field === 7) keys.push(keyTypes.session * typeUnit + hashBytes(seed, entry, start, end));
    else if (field === 30) keys.push(keyTypes.record * typeUnit + hashRecordType(seed, entry, start, end));
  }
  return keys;
}

function hashRecordType(seed: number, entry: Uint8Array, start: number, end: number): number {
  let typeHash = 0;
  for (cursor.end = start; nextField(entry, end); ) {
    if (cursor.field === 1) typeHash = hashBytes(seed, entry, cursor.start, cursor.end);
  }
  return typeHash;
}

/** Two multiplicative lanes, mixed at the end. */
function hashBytes(seed: number, bytes: Uint8Array, start: number, end: number): number {
  let high = seed;
  let low = ~seed;
  for (let place = start; place < end; place += 1) {
    const byte = bytes[place] ?? 0;
    high = Math.imul(high ^ byte, 0x9e3779b1) ^ (low >>> 15);
    low = Math.imul(low ^ byte, 0x85ebca6b) ^ (high >>> 13);
  }
  high = Math.imul(high ^ (high >>> 16), 0xc2b2ae35);
  low = Math.imul(low ^ (low >>> 16), 0x27d4eb2f);
  return (high >>> 22) * 2 ** 32 + ((low ^ (low >>> 15) ^ high) >>> 0);
}
