// Reviews one command whose words are expanded, and sees through it to whatever it runs in turn.
import { type Reading, readCommand } from "./arguments.js";
import { builtinFlow, childOf, exporting } from "./builtins.js";
import type { Change } from "./changes.js";
import { effectsOf } from "./effects.js";
import { readFd, readFind } from "./find.js";
import { branchAfter, maybeDiscarded, pushOf } from "./git-state.js";
import { readCode } from "./inline-code.js";
import { type Sources, sourcesOf, type Wrapped, wrappedBy } from "./inner.js";
import { type Input, isKnown, type Step, unknown } from "./step.js";
import { programOf } from "./vocabulary/lookup.js";
import { after, either, type Flow, movedTo, noteOf, pathIn, type World, withVariable } from "./world.js";

/** What the walk of the syntax does for a command. */
export interface Walker {
  record(step: Step, changes: readonly Change[]): void;
  script(source: string, world: World, input: Input): Flow;
  /** Reviews a command line with undetermined words in it. It is undetermined code unless it only reads. */
  partialScript(source: string, world: World, input: Input): Flow;
  nested(review: () => Flow): Flow;
  /** Reviews what runs in a container or on another machine. */
  elsewhere(review: () => Flow): Flow;
  contentOf(path: string): string | undefined;
  isSureFolder(path: string): boolean;
  /** A step so far has fetched or decoded text, which any undetermined word may now hold. */
  hasFetched: boolean;
}

const runsInShell = ["eval", "source", ".", "command", "builtin"];

export function invoke(words: readonly string[], outer: World, input: Input, walker: Walker): Flow {
  const reading = readCommand(withInterpreter(words, outer, walker), writtenScript(words, outer, walker) ?? input);
  const { name, use } = reading;
  const world = reading.values.reduce((at, { role, value }) => (role === "folder" ? movedTo(at, value) : at), outer);
  const { accesses, hosts, changes } = effectsOf(reading, world, input);
  const search = name === "find" ? readFind(words.slice(1), world) : name === "fd" ? readFd(words.slice(1)) : undefined;
  const sources = sourcesOf(reading, input, (word) => walker.contentOf(pathIn(world, word)));
  const codes = sources.code.map((code) => readCode(code, world, ["perl", "ruby", "php"].includes(name)));
  const isHidden = codes.some((code) => code.isHidden) || hasHiddenSource(reading, sources, walker.hasFetched);
  const isDestructive =
    codes.some((code) => code.isDestructive) ||
    search?.accesses.some(({ mode }) => mode === "delete") ||
    ((use.operands === "delete" || name === "truncate") && words.some((word) => word.includes("/**/")));
  // A shell that is given its commands does nothing but run them.
  const wrapped = wrappedBy(reading, input);
  const onlyRuns =
    (use.class === "unclassified" && use.operands === "script" && sources.shell.length > 0) ||
    (use.looksInside === true && wrapped.commands.some(onlyLooks));
  const staysHere =
    use.class === "data_export" &&
    use.fetches &&
    use.operands === "host" &&
    hosts.length > 0 &&
    hosts.every(isLoopback);
  const actionClass =
    (isDestructive && "write_high") ||
    (codes.some((code) => code.showsEnvironment) && "security") ||
    (onlyRuns && "read_only") ||
    (staysHere && "network_external") ||
    use.class;
  walker.hasFetched ||= use.fetches === true;
  walker.record(
    {
      name,
      form: use.form,
      actionClass,
      words,
      arguments: reading.arguments,
      accesses: [...accesses, ...codes.flatMap((code) => code.accesses), ...(search?.accesses ?? [])],
      hosts,
      administers: use.administers,
      undetermined: reading.nameless ? "program" : isHidden ? "code" : undefined,
      prompts: sources.prompts,
      discards: maybeDiscarded(reading, world),
      push: pushOf(reading, world),
      instead: use.instead,
    },
    changes,
  );

  const inner: Inner = {
    commands: wrapped.commands,
    settings: wrapped.settings,
    lines: isHidden ? sources.shell.filter(isKnown) : sources.shell,
    started: [...(search?.commands ?? []), ...codes.flatMap((code) => code.commands)],
    startedLines: codes.flatMap((code) => code.lines),
  };
  if (inner.commands.length + inner.lines.length + inner.started.length + inner.startedLines.length > 0) {
    const review = (): Flow => reviewInner(reading, inner, world, input, walker);
    const flow = use.elsewhere ? walker.elsewhere(review) : review();
    if (runsInShell.includes(name)) return flow;
  }
  // A temporary folder always exists, so `cd /tmp;` cannot fail and leave the later steps in the old folder.
  if (name === "cd" && walker.isSureFolder(pathIn(outer, reading.operands[0] ?? "")))
    return { ...builtinFlow(reading, outer), failed: [] };
  const branch = branchAfter(reading);
  if (branch === undefined) return builtinFlow(reading, outer);
  return { ok: [withVariable(outer, noteOf("branch", world.cwd), branch)], failed: [outer] };
}

interface Inner extends Wrapped {
  readonly lines: readonly string[];
  /** What a search or inline code starts. */
  readonly started: readonly (readonly string[])[];
  readonly startedLines: readonly string[];
}

function reviewInner(reading: Reading, inner: Inner, world: World, input: Input, walker: Walker): Flow {
  const { name, use } = reading;
  const inShell = runsInShell.includes(name);
  const inherited =
    inShell || name === "trap" || name === "alias"
      ? world
      : childOf(world, use.class === "security" || (name === "env" && reading.flags.length > 0));
  const positional = inShell ? world.positional : use.interprets ? positionalOf(reading) : undefined;
  const run = (command: readonly string[], from: World, fed: Input): Flow =>
    walker.nested(() => invoke(command, from, fed, walker));
  const flows = [
    ...inner.lines.map((line) => {
      const method = isKnown(line) || use.addsItems ? "script" : "partialScript";
      return walker[method](line, { ...inherited, positional }, line === input ? undefined : input);
    }),
    ...inner.startedLines.map((line) => walker.script(line, inherited, input)),
    ...inner.started.map((command) => run(command, world, undefined)),
    ...inner.commands.map((command) =>
      run(command, inner.settings.reduce(exporting, inherited), use.addsItems ? undefined : input),
    ),
  ];
  return either(after(...flows));
}

const isLoopback = (host: string): boolean => /^(localhost|127\.0\.0\.1|\[::1\])$/.test(host);

function onlyLooks(command: readonly string[]): boolean {
  const { use } = readCommand(command);
  return use.class === "read_only" && (use.operands ?? "text") === "text";
}

/** For a database client, the queries in `-f FILE`, where an earlier step wrote that file. */
function writtenScript(words: readonly string[], world: World, walker: Walker): string | undefined {
  const file = words.find((_, at) => /^(-f|--file)$/.test(words[at - 1] ?? ""));
  return file === undefined ? undefined : walker.contentOf(pathIn(world, file));
}

/** `./run.sh`, where an earlier step wrote that file, is read as its interpreter with the file. */
function withInterpreter(words: readonly string[], world: World, walker: Walker): readonly string[] {
  const [first = ""] = words;
  const text = first.includes("/") ? walker.contentOf(pathIn(world, first)) : undefined;
  return text === undefined ? words : [programOf(/^#! ?(?:\S*env (?:-S )?)?(\S+)/.exec(text)?.[1] ?? "sh"), ...words];
}

/** Code with an undetermined word inside it can still be read, unless the word may be whole statements. */
function hasHiddenSource({ name, use }: Reading, { shell, code }: Sources, hasFetched: boolean): boolean {
  const isOpen = (source: string): boolean => source.trimStart().startsWith(unknown);
  const partial = [...shell, ...(use.interprets ? code : [])].filter((source) => !isKnown(source));
  return partial.some((source) => isOpen(source) || name === "eval" || (hasFetched && shell.includes(source)));
}

/** `sh -c LINE NAME A B` and `sh FILE A B` both give A as `$1`. */
function positionalOf({ operands, flags }: Reading): readonly string[] {
  return operands.slice(flags.includes("-c") ? 2 : flags.includes("-s") ? 0 : 1);
}
