// Hooks in a JSON file, under `hooks` and then under each event's name.
import { findNodeAtLocation, getNodeValue, type Node, stripComments } from "jsonc-parser";
import { objectOf } from "../tools.js";
import { append, type Insertion, removeNode, treeOf } from "./json-edits.js";
import { flawIn, type JsonRules } from "./json-flaws.js";
import type { FoundHandler, Handlers, Layout } from "./layout.js";

export interface JsonLayout extends JsonRules {
  /** An event lists groups, each with its own `hooks`, as in Claude Code. Otherwise it lists the handlers themselves. */
  readonly isGrouped: boolean;
  readonly acceptsBom: boolean;
}

export function jsonLayout(layout: JsonLayout): Layout {
  const blank = JSON.stringify(layout.blank ?? {}, null, 2);
  const unspaced = (text: string): string => text.replace(/\s/g, "");
  return {
    acceptsBom: layout.acceptsBom,
    flawIn: (text, events) => flawIn(text, events, layout),
    add: (text, handlers) => add(text, handlers, blank, layout),
    find: (text, mark) => find(text, mark, layout),
    remove: (text, mark) => remove(text, mark, layout),
    isBare: (text) => ["", "{}", unspaced(blank)].includes(unspaced(text)),
  };
}

function add(
  original: string,
  handlers: Handlers,
  blank: string,
  { isGrouped }: JsonLayout,
): ReturnType<Layout["add"]> {
  const isBlank = original.trim() === "";
  let text = isBlank ? `${original}${blank}\n` : original;
  const insertions: Insertion[] = isBlank ? [[original.length, blank.length + 1]] : [];
  for (const [event, handler] of Object.entries(handlers)) {
    const added = append(text, ["hooks", event], isGrouped ? { hooks: [handler] } : handler);
    text = added.text;
    insertions.push(...added.insertions);
  }
  return { text, insertions };
}

function find(text: string, mark: string, { isGrouped }: JsonLayout): (FoundHandler & { node: Node })[] {
  const tree = treeOf(text);
  const events = (tree && findNodeAtLocation(tree, ["hooks"]))?.children ?? [];
  return events.flatMap(({ children: [key, entries] = [] }) =>
    (entries?.children ?? []).flatMap((entry) =>
      (isGrouped ? (findNodeAtLocation(entry, ["hooks"])?.children ?? []) : [entry]).flatMap((node) => {
        const { hooks: _, ...added } = objectOf(getNodeValue(entry));
        const value = { ...added, ...objectOf(getNodeValue(node)) };
        const { command } = value;
        return typeof command === "string" && command.includes(mark)
          ? [{ event: key?.value, command, value, node }]
          : [];
      }),
    ),
  );
}

/** Removes those handlers, and each group, event or `hooks` that held nothing else, not even a comment. */
function remove(text: string, mark: string, layout: JsonLayout): string {
  let node = find(text, mark, layout)[0]?.node;
  if (!node) return text;
  // Each number is how many parents to climb: three from a handler to its group, then two to the event, and two to
  // `hooks`.
  for (const steps of layout.isGrouped ? [3, 2, 2] : [2, 2]) {
    let outer: Node = node;
    for (let step = 0; step < steps; step += 1) outer = outer.parent ?? outer;
    const source = text.slice(outer.offset, outer.offset + outer.length);
    if (node.parent?.children?.length !== 1 || stripComments(source) !== source) break;
    node = outer;
  }
  return remove(removeNode(text, node), mark, layout);
}
