import { cloudPrograms } from "./clouds.js";
import { databasePrograms } from "./databases.js";
import { filePrograms } from "./files.js";
import { gitPrograms } from "./git.js";
import { networkPrograms } from "./network.js";
import type { Program } from "./program.js";
import { systemPrograms } from "./system.js";
import { aliases, toolchainPrograms } from "./toolchains.js";
import { wrapperPrograms } from "./wrappers.js";

/** Every program by its canonical name. */
export const vocabulary: ReadonlyMap<string, Program> = new Map(
  [
    filePrograms,
    gitPrograms,
    toolchainPrograms,
    wrapperPrograms,
    networkPrograms,
    cloudPrograms,
    databasePrograms,
    systemPrograms,
  ]
    .flatMap((programs) => Object.entries(programs))
    .flatMap(([names, program]) => names.split(", ").map((name) => [name, program] as const)),
);

const parents = new Set(
  [...vocabulary.keys()].flatMap((name) => [...name.matchAll(/ /g)].map(({ index }) => name.slice(0, index))),
);

export const hasSubcommands = (name: string): boolean => parents.has(name);

/** A program's name without its folder, its version or its case, which macOS ignores: `/usr/bin/python3.12` is `python`. */
export function programOf(word: string): string {
  if (vocabulary.has(word) && !word.includes(" ")) return word;
  const name = word.slice(word.lastIndexOf("/") + 1).toLowerCase();
  const known = [
    name,
    name.replace(/@[^@]*$/, ""),
    name.replace(/^(python|pip|pypy|php|ruby|perl|lua)[\d.]+$|^(mkfs|newfs)[._].*/, "$1$2"),
  ]
    .map((spelling) => (Object.hasOwn(aliases, spelling) ? (aliases[spelling] ?? spelling) : spelling))
    .find((spelling) => vocabulary.has(spelling));
  return known ?? name;
}
