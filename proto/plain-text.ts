// Fast checks of text that has not been decoded yet. They may reject valid text, which is then decoded and checked
// again.

/** Whether bytes [start, end) are ASCII, and surely valid. */
export type PlainTest = (bytes: Uint8Array, start: number, end: number) => boolean;

export function asciiUpTo(maxCharacters: number): PlainTest {
  return (bytes, start, end) => {
    let union = 0;
    for (let place = start; place < end; place += 1) union |= bytes[place] ?? 0x80;
    return union < 0x80 && end - start <= maxCharacters;
  };
}

/** A class or a colon, and how many times it comes. */
const run = /(\[[^\]\\]+\]|:)(?:\{(\d+)(?:,(\d+))?\})?/g;

/** For a pattern that is nothing but runs of classes, such as `^[a-z]{1,20}:[0-9]{4}$`. It never backtracks. */
export function asciiMatching(pattern: RegExp): PlainTest {
  if (pattern.source.replace(run, "") !== "^$") throw new Error(`${pattern.source} is more than runs of classes`);
  const runs = [...pattern.source.matchAll(run)].map(([, members = "", min = "1", max = min]) => {
    const member = new RegExp(members);
    const holds = new Uint8Array(256);
    for (let byte = 0; byte < 0x80; byte += 1) holds[byte] = Number(member.test(String.fromCharCode(byte)));
    return { holds, min: Number(min), max: Number(max) };
  });
  return (bytes, start, end) => {
    let place = start;
    for (const { holds, min, max } of runs) {
      const least = place + min;
      const most = Math.min(place + max, end);
      while (place < most && holds[bytes[place] ?? 0x80] === 1) place += 1;
      if (place < least) return false;
    }
    return place === end;
  };
}
