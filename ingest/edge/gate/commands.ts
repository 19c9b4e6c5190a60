// Matches a step against a policy's words for a command, such as "git push --force" or "npm run *".

import { fits } from "../../../proto/wildcards.js";
import { hasFlag, readArguments } from "../shell/arguments.js";
import { isKnown, type Step, unknown } from "../shell/step.js";
import { programOf } from "../shell/vocabulary/lookup.js";

const systemFolder = /^(\/usr(\/local)?|\/opt\/homebrew)?\/s?bin\//;

/**
 * Whether a step matches a command pattern. Uncertainty never favours the agent. A pattern that permits must match for
 * certain: `./git` is not git, and the words must come first. A pattern that restricts matches if it could: its words
 * may come anywhere, and an unknown word may be any of them. `implied` gives words that the command need not spell out,
 * such as the branch that a push changes.
 */
export function isCommand(pattern: string, step: Step, permits: boolean, implied: () => readonly string[]): boolean {
  const [given] = step.words;
  if (given === undefined) return false;
  if (pattern === "*") return true;
  const [program = "", ...wanted] = pattern.split(/\s+/);
  const bare = given.replace(systemFolder, "");
  const isProgram = fits(bare, program) || (fits(programOf(given), program) && !(permits && bare.includes("/")));
  if (!isProgram) return false;
  if (step.form && fits(step.form, pattern)) return true;

  const subcommands = step.name.split(" ").slice(1);
  if (permits) {
    const words = [...subcommands, ...step.arguments];
    return wanted.every((word, place) => isKnown(words[place] ?? unknown) && fits(words[place] ?? "", word));
  }
  const { flags, operands } = readArguments(step.arguments, {}, false);
  // An argument cannot stand for a subcommand that is already known to be another.
  const [named, others] = [wanted.slice(0, subcommands.length), wanted.slice(subcommands.length)];
  const isSubcommand = (word: string): boolean => word.startsWith("-") || subcommands.some((one) => fits(one, word));
  const hasLetters = (word: string): boolean =>
    /^-\w+$/.test(word) && [...word.slice(1)].every((letter) => flags.includes(`-${letter}`));
  const isGiven = (word: string): boolean =>
    word.startsWith("-")
      ? hasFlag({ flags }, word) || step.words.includes(word) || hasLetters(word)
      : [() => operands, implied].some((words) => words().some((one) => !isKnown(one) || fits(one, word)));
  return named.every(isSubcommand) && [...named.filter((word) => word.startsWith("-")), ...others].every(isGiven);
}
