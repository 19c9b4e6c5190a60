// What git's commands mean for branches and uncommitted work.
import { hasFlag, type Reading } from "./arguments.js";
import { type Push, unknown } from "./step.js";
import { noteOf, pathIn, type World } from "./world.js";

export function pushOf(reading: Reading, world: World): Push | undefined {
  if (reading.use.class === "read_only" || reading.name !== "git push") return undefined;
  const [remote, ...refspecs] = reading.operands;
  const isRedirected = reading.values.some(
    ({ flag, value }) => flag === "--git-dir" || (flag === "-c" && /^(push|remote|branch)\./i.test(value)),
  );
  if (hasFlag(reading, "--all --branches --mirror") || remote?.includes(unknown) || isRedirected)
    refspecs.push(unknown);
  if (hasFlag(reading, "--tags")) refspecs.push("refs/tags/*");
  return { folder: world.cwd, remote, refspecs, checkedOut: world.variables[noteOf("branch", world.cwd)] };
}

/** The branch that a command checks out, if it does. */
export function branchAfter(reading: Reading): string | undefined {
  const { name, operands, values, use } = reading;
  if (name === "gh pr checkout") return unknown;
  if (name === "git branch" && hasFlag(reading, "-m -M --move")) return operands.length === 1 ? operands[0] : unknown;
  if (name !== "git checkout" && name !== "git switch") return undefined;
  const created = values.find(({ flag }) => /^(-[bBcC]|--(force-)?create|--orphan)$/.test(flag))?.value;
  if (created !== undefined || use.operands === "write") return created;
  return operands[0] === "-" || operands[0]?.startsWith("@") || hasFlag(reading, "-t --track") ? unknown : operands[0];
}

/** In `git checkout NAME`, only the disk can tell a file from a branch. */
export function maybeDiscarded({ name, use, operands, flags }: Reading, world: World): string | undefined {
  const [only] = operands;
  const isBare =
    name === "git checkout" && use.operands === "text" && flags.every((flag) => /^-q$|^--quiet$/.test(flag));
  return isBare && only !== undefined && operands.length === 1 ? pathIn(world, only) : undefined;
}
