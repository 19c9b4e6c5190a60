// find has a grammar of its own: where to look, which files, and what to do with each.
import { type Access, isKnown, unknown } from "./step.js";
import { pathIn, type World } from "./world.js";

export interface Search {
  readonly accesses: Access[];
  /** The commands of -exec and the like, with a pattern for the files found in place of `{}`. */
  readonly commands: string[][];
  /** Patterns for the paths that it prints, if it prints nothing else. */
  readonly printed?: string[] | undefined;
}

export function readFind(args: readonly string[], world: World): Search {
  const words = args.slice(
    Math.max(
      0,
      args.findIndex((word) => !/^-[HLPEx]$/.test(word)),
    ),
  );
  const start = words.findIndex((word) => /^[-(!]/.test(word));
  const roots = words.splice(0, start < 0 ? words.length : start);
  const tests: string[] = [];
  const templates: string[][] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (!/^-(exec|ok)(dir)?$/.test(word)) tests.push(word);
    else {
      const end = words.findIndex((one, at) => one === ";" || (one === "+" && words[at - 1] === "{}"));
      templates.push(words.splice(0, end < 0 ? words.length : end));
    }
    // A test that comes after an action does not narrow it.
    if (word === "-delete" || templates.length > 0) tests.push("-then");
  }
  const names = namesIn(tests);
  const found = (roots.length > 0 ? roots : ["."]).flatMap((root) =>
    names.map((name) => `${pathIn(world, root)}/**/${name}`),
  );
  const written = tests.filter((_, at) => /^-f(print[f0]?|ls)$/.test(tests[at - 1] ?? ""));
  return {
    printed: templates.length > 0 || tests.some((test) => /^-(printf|ls)$/.test(test)) ? undefined : found,
    accesses: [
      ...(tests.includes("-delete") ? found.map((path) => ({ mode: "delete", path, deep: false }) as const) : []),
      ...written.map((word) => ({ mode: "write", path: pathIn(world, word), deep: false }) as const),
    ],
    commands: templates.flatMap((template) =>
      found.map((path) => template.map((word) => word.replaceAll("{}", () => path))),
    ),
  };
}

/** fd runs what follows -x or -X on each file that it finds. Its patterns are not read, so those files are unknown. */
export function readFd(args: readonly string[]): Search {
  const words = [...args];
  const commands: string[][] = [];
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (!/^(-[HIuiLapFgs]*[xX]|--exec(-batch)?)$/.test(word)) continue;
    const end = words.indexOf(";");
    const command = words.splice(0, end < 0 ? words.length : end).map((one) => one.replace(/\{[/.]{0,2}\}/g, unknown));
    commands.push(command.every(isKnown) ? [...command, unknown] : command);
  }
  return { accesses: [], commands };
}

/** The names, one of which every file found must have. `*` is where the tests leave that open. */
function namesIn(tests: readonly string[]): string[] {
  const [open, close] = [tests.indexOf("("), tests.indexOf(")")];
  if (open < 0 && /^(-i?name \S+ -or? )+-i?name \S+( -print0?)?$/.test(tests.join(" ")))
    return tests.filter((_, at) => /^-i?name$/.test(tests[at - 1] ?? ""));
  if (open < 0 || close < open) return [nameIn(tests)];
  // One group of alternatives, as in `\\( -name a -o -name b \\) -delete`.
  const [before, group, rest] = [tests.slice(0, open), tests.slice(open + 1, close), tests.slice(close + 1)];
  if (["!", "-not"].includes(before.at(-1) ?? "")) return [nameIn([...before.slice(0, -1), ...rest])];
  const choices: string[][] = [[]];
  for (const test of group) {
    if (test === "-o" || test === "-or") choices.push([]);
    else choices.at(-1)?.push(test);
  }
  return choices.length > 32 ? ["*"] : choices.map((choice) => nameIn([...before, ...choice, ...rest]));
}

function nameIn(tests: readonly string[]): string {
  const at = tests.findIndex(
    (test, index) => /^-i?name$/.test(test) && !["!", "-not"].includes(tests[index - 1] ?? ""),
  );
  const open =
    at < 0 || tests.slice(0, at).includes("-then") || tests.some((test) => ["-o", "-or", ",", "("].includes(test));
  return open ? "*" : (tests[at + 1] ?? "*");
}
