import type { CommandNode } from "unbash";
import { readRedirects } from "./redirects.js";
import { unknown } from "./step.js";
import { fieldsOf } from "./words.js";
import type { World } from "./world.js";

/** What a command writes into a pipe. Only a plain `echo`, and `cat` of a here-document, can be told beforehand. */
export function pipedFrom(node: CommandNode, world: World): string {
  if (node.type !== "Command") return unknown;
  const { name, args, redirects } = node;
  if (name?.text === "cat" && args.length === 0 && redirects.every(({ type }) => type !== "Redirect")) {
    return readRedirects(redirects, world, unknown).input ?? unknown;
  }
  if (name?.text !== "echo" || redirects.length > 0) return unknown;
  const text = args.flatMap((arg) => (arg.type === "Word" ? fieldsOf(arg, world) : [unknown])).join(" ");
  // Shells differ on echo's flags and backslashes, and a bare wildcard becomes names.
  return /^-|\\/.test(text) || args.some((arg) => arg.type === "Word" && arg.parts?.some(({ type }) => type === "Glob"))
    ? unknown
    : text;
}
