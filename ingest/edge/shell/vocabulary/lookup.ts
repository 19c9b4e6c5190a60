import { filePrograms } from "./files.js";
import { gitPrograms } from "./git.js";
import type { Program } from "./program.js";
import { remotePrograms } from "./remote.js";
import { systemPrograms } from "./system.js";
import { aliases, toolchainPrograms } from "./toolchains.js";

/** Every program by its canonical name. */
export const vocabulary: ReadonlyMap<string, Program> = new Map(
  [filePrograms, gitPrograms, toolchainPrograms, remotePrograms, systemPrograms]
    .flatMap((programs) => Object.entries(programs))
    .flatMap(([names, program]) => names.split(", ").map((name) => [name, program] as const)),
);

const parents = new Set(
  [...vocabulary.keys()].flatMap((name) => [...name.matchAll(/ /g)].map(({ index }) => name.slice(0, index))),
);

export const hasSubcommands = (name: string): boolean => parents.has(name);

/** A program's name without its folder, its version or its case, which macOS ignores: `/usr/bin/python3.12` is `python`. */
export function programOf(word: string): string {
  const name = word.slice(word.lastIndexOf("/") + 1).toLowerCase();
  const known = [name, name.replace(/@[^@]*$/, ""), name.replace(/^(python|pip)[\d.]+$|^(mkfs)\..*/, "$1$2")]
    .map((spelling) => (Object.hasOwn(aliases, spelling) ? (aliases[spelling] ?? spelling) : spelling))
    .find((spelling) => vocabulary.has(spelling));
  return known ?? name;
}
