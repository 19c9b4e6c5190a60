// Steps over the fields of protobuf bytes that are known to be valid, and allocates nothing.

/** The field last stepped over, where its value lies, and the value itself if it is a small number. */
export const cursor = { field: 0, start: 0, end: 0, number: 0 };

/** Steps over the field that starts at `cursor.end`, if there is one before `limit`. */
export function nextField(bytes: Uint8Array, limit: number): boolean {
  if (cursor.end >= limit) return false;
  const tag = readVarint(bytes);
  const wireType = tag % 8;
  const length = wireType === 2 ? readVarint(bytes) : wireType === 1 ? 8 : wireType === 5 ? 4 : 0;
  cursor.field = tag >>> 3;
  cursor.start = cursor.end;
  if (wireType === 0) cursor.number = readVarint(bytes);
  cursor.end += length;
  return cursor.end <= limit;
}

function readVarint(bytes: Uint8Array): number {
  let value = 0;
  for (let shift = 0; ; shift += 7) {
    const byte = bytes[cursor.end++] ?? 0;
    if (shift < 28) value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
}
