// What would make a client refuse a JSON settings file, or silently drop its hooks.
import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import * as z from "zod/mini";
import { treeOf, withoutBom } from "./json-edits.js";
import type { Flaw } from "./layout.js";

type JsonType = "object" | "array" | "string" | "boolean" | "number";

export interface JsonRules {
  readonly acceptsComments: boolean;
  /** What a new file starts as. A file that lacks one of these keys is not loaded. */
  readonly blank?: Record<string, unknown>;
  /** The only top-level keys that it accepts, if it is that strict. */
  readonly onlyKeys?: readonly string[];
  /** Keys, as dotted paths, whose wrong type makes it drop the file's hooks. */
  readonly keyTypes?: Readonly<Record<string, JsonType>>;
  /** What the client requires of the other entries in `hooks`. If it rejects one, it drops our entries too. */
  readonly entries?: {
    readonly shape: z.ZodMiniType;
    /** Check only these events, because the client just skips a bad entry under any other. */
    readonly onlyUnder?: readonly string[];
  };
}

export function flawIn(text: string, events: readonly string[], rules: JsonRules): Flaw | undefined {
  const broken = syntaxFlaw(text, true);
  if (broken) return { ...broken, isBroken: true };
  return syntaxFlaw(text, rules.acceptsComments) ?? shapeFlaw(treeOf(text), events, rules);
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

function shapeFlaw(root: Node | undefined, events: readonly string[], rules: JsonRules): Flaw | undefined {
  if (root?.type !== "object") return { offset: root?.offset ?? 0, problem: "is not a JSON object" };
  const hooks = findNodeAtLocation(root, ["hooks"]);
  const types: Record<string, JsonType> = {
    hooks: "object",
    ...Object.fromEntries(events.map((event) => [`hooks.${event}`, "array"])),
    ...rules.keyTypes,
  };
  for (const [key, type] of Object.entries(types)) {
    const node = findNodeAtLocation(root, key.split("."));
    if (node && node.type !== type)
      return { offset: node.offset, problem: `gives "${key}" a value that is no ${type}` };
  }
  const [lacking] = Object.entries(rules.blank ?? {}).filter(([key]) => !findNodeAtLocation(root, [key]));
  if (lacking) return { offset: root.offset, problem: `lacks "${lacking[0]}": ${JSON.stringify(lacking[1])}` };
  const { shape, onlyUnder = events } = rules.entries ?? {};
  for (const event of onlyUnder) {
    for (const group of findNodeAtLocation(root, ["hooks", event])?.children ?? []) {
      const [issue] = (shape && z.safeParse(shape, getNodeValue(group)).error?.issues) ?? [];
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
  const strange = keysOf(root).find(({ value }) => rules.onlyKeys?.includes(value) === false);
  if (strange) return { offset: strange.offset, problem: `has the unknown key ${JSON.stringify(strange.value)}` };
  // A client reads the last of two keys, and an edit would go to the first.
  const twice = [keysOf(root).filter((key) => key.value === "hooks"), keysOf(hooks)]
    .flatMap((keys) => keys.filter((key, place) => keys.findIndex(({ value }) => value === key.value) < place))
    .at(0);
  return twice && { offset: twice.offset, problem: `has the key ${JSON.stringify(twice.value)} twice` };
}
