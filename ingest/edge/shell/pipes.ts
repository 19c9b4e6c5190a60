import type { Command, CommandNode } from "unbash";
import { type Input, unknown } from "./step.js";
import { printedByCommand } from "./words.js";
import type { World } from "./world.js";

/** What a command writes to standard output, given its input. `cat` and `tee` pass on what they are given. */
export function outputOf(node: Command, world: World, input: Input): string {
  const name = node.name?.text;
  if (name !== "tee" && (name !== "cat" || node.args.length > 0)) return printedByCommand(node, world);
  return typeof input === "string" ? input : unknown;
}

/** The names that `env | grep NAME` looks for. Such a pipeline shows no more than `printenv NAME` would. */
export function variablesSought([source, filter]: readonly CommandNode[]): string[] | undefined {
  if (source?.type !== "Command" || filter?.type !== "Command" || source.suffix.length > 0) return undefined;
  if (!/^(env|printenv)$/.test(source.name?.text ?? "") || !/^(e?grep|rg)$/.test(filter.name?.text ?? ""))
    return undefined;
  const args = filter.args.map((arg) => (arg.type === "Word" ? arg.value : unknown));
  const names = args.filter((arg) => !/^-[iEwe]+$/.test(arg)).flatMap((arg) => arg.split(/\\?\|/));
  return names.length > 0 && names.every((name) => /^\^?\(?[a-z]\w{2,}\)?=?$/i.test(name)) ? names : undefined;
}
