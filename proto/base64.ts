// Base64 without Node's Buffer, so that the verifying core runs in a browser.

export function toBase64(bytes: Uint8Array): string {
  return btoa(toBinary(bytes));
}

/** A string of one character for each byte. */
export function toBinary(bytes: Uint8Array): string {
  if (bytes.length <= 8192) return Reflect.apply(String.fromCharCode, undefined, bytes);
  let binary = "";
  for (let start = 0; start < bytes.length; start += 8192) binary += toBinary(bytes.subarray(start, start + 8192));
  return binary;
}

const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
/** The six bits that each ASCII character stands for, or -1. */
const sextets = Int8Array.from({ length: 128 }, (_, code) => alphabet.indexOf(String.fromCharCode(code)));

/** Decodes strictly: only the one spelling that `toBase64` gives is accepted. */
export function fromBase64(text: string): Uint8Array | undefined {
  return fromBase64Into(text, (length) => new Uint8Array(length));
}

/** `fromBase64`, into an array that `allocate` gives. Every byte of that is overwritten. */
export function fromBase64Into(text: string, allocate: (length: number) => Uint8Array): Uint8Array | undefined {
  if (text.length % 4 !== 0) return undefined;
  const padding = text.endsWith("==") ? 2 : text.endsWith("=") ? 1 : 0;
  const bytes = allocate((text.length / 4) * 3 - padding);
  const unpadded = padding === 0 ? text.length : text.length - 4;
  let filled = 0;
  for (let place = 0; place < unpadded; place += 4) {
    const bits = bitsAt(text, place);
    if (bits < 0) return undefined;
    bytes[filled++] = bits >> 16;
    bytes[filled++] = bits >> 8;
    bytes[filled++] = bits;
  }
  if (padding === 0) return bytes;
  const bits = bitsAt(text, unpadded, padding);
  // The bits after the last byte must be zero, or two texts would give the same bytes.
  if (bits < 0 || (bits & (padding === 2 ? 0xffff : 0xff)) !== 0) return undefined;
  bytes[filled++] = bits >> 16;
  if (padding === 1) bytes[filled] = bits >> 8;
  return bytes;
}

/** The 24 bits of a group of four characters. The result is negative if one of them is not in the alphabet. */
function bitsAt(text: string, place: number, padding = 0): number {
  const third = padding < 2 ? sextetAt(text, place + 2) : 0;
  const fourth = padding < 1 ? sextetAt(text, place + 3) : 0;
  return (sextetAt(text, place) << 18) | (sextetAt(text, place + 1) << 12) | (third << 6) | fourth;
}

function sextetAt(text: string, place: number): number {
  return sextets[text.charCodeAt(place)] ?? -1;
}
