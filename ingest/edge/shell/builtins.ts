// How the shell's own commands change the folder and the variables that later words depend on.
import { posix } from "node:path";
import type { Reading } from "./arguments.js";
import { assumedTemporary, isKnown, unknown } from "./step.js";
import { either, type Flow, movedTo, pathIn, variableOf, type World, withVariable } from "./world.js";

export function builtinFlow({ name, operands, flags }: Reading, world: World): Flow {
  switch (name) {
    case "cd":
    case "pushd":
    case "popd": {
      const [folder = name === "cd" ? "~" : "-"] = operands;
      const previous = name !== "cd" && Object.hasOwn(world.variables, "PUSHED") ? "PUSHED" : "OLDPWD";
      const path = folder === "-" ? variableOf(world, previous) : pathIn(world, folder);
      // cd reads `..` by the text of the path, unless -P has it follow links.
      const cwd = isKnown(path) && !flags.includes("-P") ? posix.resolve(path) : path;
      const moved = withVariable({ ...world, cwd }, "OLDPWD", world.cwd);
      // With an empty variable, cd succeeds, and stays where it is or goes home.
      const strays = folder === assumedTemporary ? [world, movedTo(world, "~")] : [];
      if (name === "cd") return { ok: [moved, ...strays], failed: [world] };
      return { ok: [withVariable(moved, "PUSHED", name === "pushd" ? world.cwd : unknown)], failed: [world] };
    }
    case "export":
    case "declare":
    case "typeset":
    case "local":
    case "readonly":
      // With -n a name stands for another variable, and other flags change a value as it is stored.
      if (flags.includes("-n")) return either([forgetting(world, Object.keys(world.variables))]);
      if (flags.some((flag) => /^-[aAilu]$/.test(flag))) return either([forgetting(world, operands)]);
      return either([operands.reduce(name === "export" ? exporting : assigning, world)]);
    case "unset":
    case "read":
    case "mapfile":
    case "readarray":
    case "getopts":
    case "let":
      return either([forgetting(world, [...operands, "REPLY"])]);
    case "printf":
      return either([flags.includes("-v") ? forgetting(world, operands.slice(0, 1)) : world]);
    case "set":
    case "shift":
      return either([name === "set" && operands.length === 0 ? world : { ...world, positional: undefined }]);
    default:
      return either([world]);
  }
}

/** Applies a word such as `NAME=value`. Any other word changes nothing. */
export function assigning(world: World, word: string): World {
  const [, name, append, value = ""] = /^(\w+)(\+?)=(.*)$/s.exec(word) ?? [];
  return name ? withVariable(world, name, append ? variableOf(world, name) + value : value) : world;
}

/** Applies `NAME=value` or `NAME`, and hands the variable on to the programs that start from here. */
export function exporting(world: World, word: string): World {
  return withVariable(assigning(world, word), `export ${/^\w*/.exec(word)?.[0]}`, "");
}

/** The world of a program that the shell starts. It has only the exported variables, and none of those once `cleared`. */
export function childOf(world: World, cleared: boolean): World {
  const isKept = (name: string): boolean =>
    name === "HOME" || (!cleared && (name.includes(" ") || world.variables[`export ${name}`] === ""));
  return {
    cwd: world.cwd,
    variables: Object.fromEntries(Object.entries(world.variables).filter(([name]) => isKept(name))),
  };
}

function forgetting(world: World, words: readonly string[]): World {
  return words.reduce((next, word) => withVariable(next, /^\w*/.exec(word)?.[0] ?? "", unknown), world);
}
