import { type Checkpoint, peekCheckpoint } from "./checkpoint.js";

const jsonField = /"(?:checkpoint|receipt|proof)"\s*:\s*("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")/gu;

/**
 * Every checkpoint in a text, smallest first, however an editor left its blank lines. The text may hold checkpoints,
 * proofs, saved replies or a bundle. No signature is checked.
 */
export function checkpointsIn(text: string): Checkpoint[] {
  const quoted = Array.from(text.matchAll(jsonField), ([, json = ""]) => String(JSON.parse(json)));
  return [...new Set([text, ...quoted].flatMap(notesIn))]
    .map(peekCheckpoint)
    .sort((left, right) => left.size - right.size);
}

/** Each run of signature lines, with the three lines before it. */
function notesIn(text: string): string[] {
  const lines = text
    .split(/\r|\n/)
    .map((line) => line.trim())
    .filter(Boolean);
  const isSignature = (place: number): boolean => lines[place]?.startsWith("— ") ?? false;
  const notes = [];
  for (let start = 3; start < lines.length; start += 1) {
    if (!isSignature(start) || isSignature(start - 1)) continue;
    let end = start;
    while (isSignature(end)) end += 1;
    notes.push(`${lines.slice(start - 3, start).join("\n")}\n\n${lines.slice(start, end).join("\n")}\n`);
  }
  return notes;
}
