// Adds to and removes from JSON text, comments allowed, and changes no other byte of it.
import { createScanner, findNodeAtLocation, type Node, parseTree } from "jsonc-parser";

/** The start and length of text that was put in. Cutting these out, last first, gives the original back. */
export type Insertion = readonly [start: number, length: number];

export function treeOf(text: string): Node | undefined {
  return parseTree(withoutBom(text));
}

/** Replaces a byte order mark with a space, so that offsets into the text stay the same. */
export function withoutBom(text: string): string {
  return text.replace(/^\uFEFF/, " ");
}

/** Appends `item` to the array at `path`, creating whatever leads to it. The text must hold an object. */
export function append(
  text: string,
  path: readonly string[],
  item: unknown,
): { text: string; insertions: Insertion[] } {
  const root = treeOf(text) as Node;
  let depth = path.length;
  while (depth > 0 && !findNodeAtLocation(root, path.slice(0, depth))) depth -= 1;
  const parent = findNodeAtLocation(root, path.slice(0, depth)) ?? root;
  const [key, ...below] = path.slice(depth);
  const value = key === undefined ? item : below.reduceRight((inner: unknown, name) => ({ [name]: inner }), [item]);

  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const json = `${key === undefined ? "" : `${JSON.stringify(key)}: `}${JSON.stringify(value, null, unit)}`;
  const closer = parent.offset + parent.length - 1;
  const at = text.slice(0, closer).trimEnd().length;
  const lines = `\n${json}`.replaceAll("\n", newline + unit.repeat(depth + 1));
  const last = parent.children?.at(-1);
  const pieces: [number, string][] = [[at, at === closer ? lines + newline + unit.repeat(depth) : lines]];
  if (last) pieces.push([last.offset + last.length, ","]);
  return {
    text: pieces.reduce((whole, [start, piece]) => whole.slice(0, start) + piece + whole.slice(start), text),
    insertions: pieces.map(([start, piece]) => [start, piece.length]),
  };
}

export function undo(text: string, insertions: readonly Insertion[]): string {
  return insertions.reduceRight((whole, [start, length]) => whole.slice(0, start) + whole.slice(start + length), text);
}

/** Removes an array's item or an object's property, with one comma. Comments around it stay. */
export function removeNode(text: string, node: Node): string {
  const siblings = node.parent?.children ?? [];
  const place = siblings.indexOf(node);
  const commaFollows = place < siblings.length - 1 ? node : siblings[place - 1];
  const end = node.offset + node.length;
  // The line break before it may end a comment, so it goes only if another follows.
  const start = /^,?[ \t]*\r?\n/.test(text.slice(end)) ? text.slice(0, node.offset).trimEnd().length : node.offset;
  const cuts: Insertion[] = [[start, end - start]];
  if (commaFollows) {
    const scanner = createScanner(text, true);
    scanner.setPosition(commaFollows.offset + commaFollows.length);
    scanner.scan();
    cuts.push([scanner.getTokenOffset(), 1]);
  }
  return undo(
    text,
    cuts.sort(([left], [right]) => left - right),
  );
}
