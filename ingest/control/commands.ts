// Matches a step against a policy's words for a command, such as "git push --force" or "npm run *".
import { hasFlag, readArguments } from "../shell/arguments.js";
import { isKnown, type Step } from "../shell/step.js";
import { programOf } from "../shell/vocabulary/lookup.js";
import { fits } from "./wildcards.js";

const systemFolder = /^(\/usr(\/local)?|\/opt\/homebrew)?\/s?bin\//;

/**
 * A pattern that permits must surely match: `./git` is not git, and its words must come first. One that
 * restricts need only possibly match: its words may come anywhere, and an undetermined word may be any of them.
 */
export function isCommand(pattern: string, step: Step, permits: boolean): boolean {
  const [given] = step.words;
  if (given === undefined) return false;
  const [program = "", ...wanted] = pattern.split(/\s+/);
  const bare = given.replace(systemFolder, "");
  const isProgram = fits(bare, program) || (fits(programOf(given), program) && !(permits && bare.includes("/")));
  if (!isProgram) return false;
  if (step.form && fits(step.form, pattern)) return true;

  const { flags, operands } = readArguments(step.arguments, {}, false);
  const words = [...step.name.split(" ").slice(1), ...(permits ? step.arguments : operands)];
  let next = 0;
  return wanted.every((word) => {
    if (permits) return fits(words[next++] ?? "", word) && isKnown(words[next - 1] ?? "");
    if (word.startsWith("-"))
      return (
        hasFlag({ flags }, word) ||
        step.words.includes(word) ||
        (/^-\w+$/.test(word) && [...word.slice(1)].every((letter) => flags.includes(`-${letter}`)))
      );
    const found = words.findIndex(
      (one, place) =>
        place >= next &&
        (fits(one, word) || (!isKnown(one) && place >= step.name.split(" ").length - 1 && !step.name.includes(" "))),
    );
    next = found + 1;
    return found >= 0;
  });
}
