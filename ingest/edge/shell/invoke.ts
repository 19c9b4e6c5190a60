// Reviews one command whose words are expanded, and sees through it to whatever it runs in turn.
import { hasFlag, type Reading, readCommand } from "./arguments.js";
import { builtinFlow, childOf, exporting } from "./builtins.js";
import { effectsOf, pathsInCode } from "./effects.js";
import { readFd, readFind } from "./find.js";
import { type Access, isKnown, type Step, unknown } from "./step.js";
import { after, either, type Flow, movedTo, pathIn, type World } from "./world.js";

/** What the walk of the syntax does for a command. */
export interface Walker {
  record(step: Step, links: readonly [string, string][]): void;
  script(source: string, world: World, input: Input): Flow;
  nested(review: () => Flow): Flow;
}

/** The text on standard input: `unknown` from a pipe, and undefined from a file or a terminal. */
export type Input = string | undefined;

export function invoke(words: readonly string[], outer: World, input: Input, walker: Walker): Flow {
  const reading = readCommand(words, input);
  const { name, use } = reading;
  const world = reading.values.reduce((at, { role, value }) => (role === "folder" ? movedTo(at, value) : at), outer);
  const { accesses, hosts, links } = effectsOf(reading, world);
  const search = name === "find" ? readFind(words.slice(1), world) : name === "fd" ? readFd(words.slice(1)) : undefined;
  const { shell, code } = sourcesOf(reading, input);
  const quoted = code
    .flatMap(pathsInCode)
    .map((path): Access => ({ mode: "read", path: pathIn(world, path), deep: false }));
  const deletesFound =
    search?.accesses.some(({ mode }) => mode === "delete") ||
    (name === "rm" && words.some((word) => word.includes("/**/")));
  walker.record(
    {
      name,
      form: use.form,
      // A shell that is given its commands does nothing but run them.
      actionClass: deletesFound ? "write_high" : use.interprets && shell.length > 0 ? "read_only" : use.class,
      words,
      arguments: reading.arguments,
      accesses: [...accesses, ...quoted, ...(search?.accesses ?? [])],
      hosts,
      administers: use.administers,
      undetermined: reading.nameless ? "program" : [...shell, ...code].every(isKnown) ? undefined : "code",
    },
    links,
  );

  const inShell = ["eval", "source", ".", "command", "builtin"].includes(name);
  const inherited =
    inShell || name === "trap" || name === "alias"
      ? world
      : childOf(world, use.class === "security" || (name === "env" && reading.flags.length > 0));
  const positional = inShell ? world.positional : use.interprets ? reading.operands.slice(2) : undefined;
  const flows = [
    ...shell
      .filter(isKnown)
      .map((source) => walker.script(source, { ...inherited, positional }, source === input ? undefined : input)),
    ...(search?.commands ?? []).map((command) => walker.nested(() => invoke(command, world, undefined, walker))),
  ];
  if (use.operands === "command" && name !== "watch") {
    const inner = reading.operands.slice(use.first ? 1 : 0);
    const settings = inner.splice(
      0,
      Math.max(
        0,
        inner.findIndex((word) => !/^(\w+=|-$)/.test(word)),
      ),
    );
    const command = ["xargs", "parallel"].includes(name) ? withItems(inner, reading) : inner;
    if (inner.some((word) => !/^\w+=/.test(word)))
      flows.push(walker.nested(() => invoke(command, settings.reduce(exporting, inherited), input, walker)));
  }
  return inShell && flows.length > 0 ? either(after(...flows)) : builtinFlow(reading, outer);
}

/** The command lines, and the code in other languages, that a command is given to run. */
function sourcesOf(reading: Reading, input: Input): { shell: string[]; code: string[] } {
  const { name, use, operands, values } = reading;
  const given = (wanted: string): string[] => values.filter(({ role }) => role === wanted).map(({ value }) => value);
  const sources = { shell: given("shell"), code: given("code") };
  const [script] = operands;
  if (name === "eval") sources.shell.push(reading.arguments.join(" ").replace(/^-- /, ""));
  else if (name === "watch") sources.shell.push(operands.join(" "));
  else if (name === "trap") sources.shell.push(...operands.slice(0, -1).slice(0, 1));
  else if (name === "alias") sources.shell.push(...operands.map((operand) => operand.replace(/^[^=]*=?/, "")));
  else if (name.startsWith("git")) sources.shell.push(...values.flatMap(({ value }) => gitAlias(value)));
  else if (use.interprets === "shell" && hasFlag(reading, "-c")) sources.shell.push(script ?? unknown);
  else if (use.interprets && sources.code.length === 0) {
    const fromInput =
      script === undefined ||
      /^(-|\/dev\/stdin|\/dev\/fd\/0)$/.test(script) ||
      (use.interprets === "shell" && hasFlag(reading, "-s"));
    if (fromInput && input !== undefined) sources[use.interprets].push(input);
    if (!fromInput && !isKnown(script)) sources[use.interprets].push(unknown);
  }
  return sources;
}

/** The command line of `git -c alias.NAME=…`. */
function gitAlias(setting: string): string[] {
  const [, bang, line] = /^alias\.[^=]*=(!?)(.*)$/s.exec(setting) ?? [];
  return line === undefined ? [] : [bang ? line : `git ${line}`];
}

/** xargs adds words from its input: in place of a marker, or at the end. */
function withItems(command: readonly string[], reading: Reading): string[] {
  const marker =
    reading.values.find(({ flag }) => flag === "-I")?.value ?? (hasFlag(reading, "-i --replace") ? "{}" : "");
  return marker ? command.map((word) => word.replaceAll(marker, unknown)) : [...command, unknown];
}
