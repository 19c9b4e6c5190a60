// A provider's settings file: whether its client would load it, and which handlers in it are this home's.
import { isUtf8 } from "node:buffer";
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
  stripComments,
} from "jsonc-parser";
import { readIfPresent } from "../../infra/files.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { entryShapes } from "./entry-shapes.js";
import { append, type Insertion, removeNode, treeOf, withoutBom } from "./json-edits.js";
import type { HookProvider, JsonType, Layer } from "./provider.js";
import { objectOf } from "./tools.js";

/** A handler for each of a provider's events. */
export type Handlers = Readonly<Record<string, Record<string, unknown>>>;

export interface Settings {
  readonly path: string;
  /** Nothing if the file is absent. */
  readonly text: string | undefined;
  /** Why the client would refuse the file, or silently drop its hooks. */
  readonly flaw: string | undefined;
  /** It is JSON, with comments at worst, so it can be edited safely. */
  readonly isEditable: boolean;
}

export function readSettings(path: string, provider: HookProvider): Settings {
  let bytes: Buffer | undefined;
  try {
    bytes = readIfPresent(path);
  } catch (cause) {
    throw new LedgerError("file_unreadable", `cannot read ${path} (${messageOf(cause)}). Check the file.`, { cause });
  }
  const text = bytes?.toString();
  if (bytes && (!isUtf8(bytes) || bytes.includes(0)))
    return { path, text, flaw: `${path} is not UTF-8`, isEditable: false };
  if (!text?.trim()) return { path, text, flaw: undefined, isEditable: true };
  const broken = syntaxFlaw(text, true);
  const flaw = broken ?? syntaxFlaw(text, provider.acceptsComments) ?? shapeFlaw(treeOf(text), provider);
  const line = text.slice(0, flaw?.offset).split(/\r\n?|\n/).length;
  return { path, text, flaw: flaw && `${path} line ${line} ${flaw.problem}`, isEditable: !broken };
}

/** Some clients cannot read past a byte order mark. Install takes it out for them, and remove puts it back. */
export function hasUnreadBom(text: string | undefined, provider: HookProvider): boolean {
  return !provider.acceptsBom && text?.startsWith("\uFEFF") === true;
}

export function readLayer(path: string, text?: string): Layer {
  try {
    const tree = treeOf(text ?? readIfPresent(path)?.toString() ?? "");
    return { path, values: objectOf(tree && getNodeValue(tree)) };
  } catch {
    return { path, values: {} };
  }
}

export function addHandlers(original: string, handlers: Handlers): { text: string; insertions: Insertion[] } {
  const isBlank = original.trim() === "";
  let text = isBlank ? `${original}{}\n` : original;
  const insertions: Insertion[] = isBlank ? [[original.length, 3]] : [];
  for (const [event, handler] of Object.entries(handlers)) {
    const added = append(text, ["hooks", event], { hooks: [handler] });
    text = added.text;
    insertions.push(...added.insertions);
  }
  return { text, insertions };
}

export interface FoundHandler {
  readonly event: string;
  readonly command: string;
  /** The handler, and whatever its group adds to it, such as a matcher. */
  readonly value: Record<string, unknown>;
  readonly node: Node;
}

/** The handlers whose command holds `mark`. */
export function findHandlers(text: string, mark: string): FoundHandler[] {
  const tree = treeOf(text);
  const events = (tree && findNodeAtLocation(tree, ["hooks"]))?.children ?? [];
  return events.flatMap(({ children: [key, groups] = [] }) =>
    (groups?.children ?? []).flatMap((group) =>
      (findNodeAtLocation(group, ["hooks"])?.children ?? []).flatMap((node) => {
        const { hooks: _, ...added } = objectOf(getNodeValue(group));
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
export function removeHandlers(text: string, mark: string): string {
  let node = findHandlers(text, mark)[0]?.node;
  if (!node) return text;
  // From a handler: its list, that list's property, and the group. From a group or an event: its list and property.
  for (const steps of [3, 2, 2]) {
    let outer: Node = node;
    for (let step = 0; step < steps; step += 1) outer = outer.parent ?? outer;
    const source = text.slice(outer.offset, outer.offset + outer.length);
    if (node.parent?.children?.length !== 1 || stripComments(source) !== source) break;
    node = outer;
  }
  return removeHandlers(removeNode(text, node), mark);
}

interface Flaw {
  readonly offset: number;
  readonly problem: string;
}

function syntaxFlaw(text: string, allowsComments: boolean): Flaw | undefined {
  const errors: ParseError[] = [];
  parseTree(withoutBom(text), errors, { disallowComments: !allowsComments });
  if (!errors[0]) return undefined;
  const words = printParseErrorCode(errors[0].error)
    .replace(/\B[A-Z]/g, " $&")
    .toLowerCase();
  return { offset: errors[0].offset, problem: allowsComments ? `is not valid JSON (${words})` : "has a comment" };
}

function shapeFlaw(root: Node | undefined, provider: HookProvider): Flaw | undefined {
  if (root?.type !== "object") return { offset: root?.offset ?? 0, problem: "is not a JSON object" };
  const hooks = findNodeAtLocation(root, ["hooks"]);
  const types: Record<string, JsonType> = {
    hooks: "object",
    ...Object.fromEntries(provider.events.map((event) => [`hooks.${event}`, "array"])),
    ...provider.keyTypes,
  };
  for (const [key, type] of Object.entries(types)) {
    const node = findNodeAtLocation(root, key.split("."));
    if (node && node.type !== type)
      return { offset: node.offset, problem: `gives "${key}" a value that is no ${type}` };
  }
  const { shape, onlyUnder = provider.events } = entryShapes[provider.id] ?? {};
  for (const event of onlyUnder) {
    for (const group of findNodeAtLocation(root, ["hooks", event])?.children ?? []) {
      const [issue] = shape?.safeParse(getNodeValue(group)).error?.issues ?? [];
      const key = issue?.path.findLast((part) => typeof part === "string");
      if (issue)
        return {
          offset: group.offset,
          problem: `has a ${event} entry ${key ? `whose "${key}" is missing or wrong` : "of the wrong shape"}`,
        };
    }
  }
  const keysOf = (node: Node | undefined): Node[] =>
    (node?.children ?? []).flatMap(({ children }) => children?.[0] ?? []);
  const strange = keysOf(root).find(({ value }) => provider.onlyKeys?.includes(value) === false);
  if (strange) return { offset: strange.offset, problem: `has the unknown key ${JSON.stringify(strange.value)}` };
  // A client reads the last of two keys, and an edit would go to the first.
  const twice = [keysOf(root).filter((key) => key.value === "hooks"), keysOf(hooks)]
    .flatMap((keys) => keys.filter((key, place) => keys.findIndex(({ value }) => value === key.value) < place))
    .at(0);
  return twice && { offset: twice.offset, problem: `has the key ${JSON.stringify(twice.value)} twice` };
}
