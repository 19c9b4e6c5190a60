// Walks a command line's syntax, and lists every step that it could take. It does no I/O.
import { type Command, type CommandArgument, forEachChild, type Pipeline, parse, type SyntaxNode } from "unbash";
import { assigning, exporting } from "./builtins.js";
import { type Change, Changes } from "./changes.js";
import { holdsCommand, printsSecret, spawnsWithoutEnd } from "./hazards.js";
import { invoke, type Walker } from "./invoke.js";
import { outputOf, variablesSought } from "./pipes.js";
import { isStream, type Redirected, readRedirects } from "./redirects.js";
import {
  freshName,
  type Input,
  isKnown,
  otherProgram,
  type Step,
  shellBounds,
  terminal,
  Unreviewable,
  unknown,
} from "./step.js";
import { canGrow, refuseDeepNesting, withinTimeLimit } from "./time-limit.js";
import { programOf, vocabulary } from "./vocabulary/lookup.js";
import { defaultProgram, fieldsOf, wholeWord } from "./words.js";
import {
  after,
  distinct,
  either,
  type Flow,
  firstWorld,
  merged,
  type Place,
  pathIn,
  type World,
  withVariable,
} from "./world.js";

export type Review = { readonly steps: readonly Step[] } | { readonly failure: Unreviewable["reason"] };

/** Each call is reviewed twice, for its record and for its decision. One that ran past a bound is not tried again. */
let lastPastBounds: string | undefined;

/** Reviews a command line whole, or not at all. */
export function reviewShell(command: string, place: Place): Review {
  if (command === lastPastBounds) return { failure: "shell_bound" };
  try {
    // No shell can be handed a NUL, and the other two are the review's own marks.
    if (["\0", "\u0001", "\u0002"].some((mark) => command.includes(mark))) throw new Unreviewable("shell_syntax");
    const walk = (): Step[] => new Walk().all(command, firstWorld(place));
    return { steps: canGrow(command) ? withinTimeLimit(walk) : walk() };
  } catch (error) {
    // Any other error is a stack overflow from deep nesting.
    const failure = error instanceof Unreviewable ? error.reason : "shell_bound";
    if (failure === "shell_bound") lastPastBounds = command;
    return { failure };
  }
}

const bareStep = { name: otherProgram, words: [], arguments: [], accesses: [], hosts: [] } as const;

class Walk implements Walker {
  hasFetched = false;
  readonly #steps: Step[] = [];
  readonly #changes = new Changes();
  readonly #functions = new Map<string, Set<SyntaxNode>>();
  readonly #uncalled = new Map<SyntaxNode, readonly World[]>();
  /** The worlds in which `break`, `continue` or `return` ran. They rejoin at the end of a loop or a function. */
  readonly #escaped: World[] = [];
  #depth = 0;
  #visits = 0;
  #characters = 0;
  #hasAssigned = false;
  #isElsewhere = false;
  /** How many pipes and substitutions lie between a step's output and the agent. */
  #captures = 0;

  all(command: string, world: World): Step[] {
    this.script(command, world, terminal);
    for (const [body, worlds] of this.#uncalled) this.#run(body, worlds, undefined);
    return this.#steps;
  }

  script(source: string, world: World, input: Input): Flow {
    if (source.length > shellBounds.characters) throw new Unreviewable("shell_bound");
    refuseDeepNesting(source);
    return this.nested(() => this.#run(parse(source), [world], input));
  }

  partialScript(source: string, world: World, input: Input): Flow {
    const start = this.#steps.length;
    const flow = this.script(source, world, input);
    if (this.#steps.slice(start).some(({ actionClass }) => actionClass !== "read_only"))
      this.record({ ...bareStep, actionClass: "unclassified", undetermined: "code" });
    return flow;
  }

  elsewhere(review: () => Flow): Flow {
    const was = this.#isElsewhere;
    this.#isElsewhere = true;
    const flow = review();
    this.#isElsewhere = was;
    return flow;
  }

  isSureFolder(path: string): boolean {
    return path === "/tmp" || path.endsWith(freshName) || (path.startsWith("/tmp/") && this.#changes.hasMade(path));
  }

  contentOf = (path: string): string | undefined => this.#changes.contentOf(path);

  nested(review: () => Flow): Flow {
    if (++this.#depth > shellBounds.depth) throw new Unreviewable("shell_bound");
    const flow = review();
    this.#depth--;
    return flow;
  }

  record(step: Step, changes: readonly Change[] = []): void {
    const named = step.accesses.filter(({ path, mode }) => mode === "delete" || !isStream(path));
    const accesses = named.flatMap((access) => this.#changes.follow(access));
    const writes = step.actionClass === "read_only" && named.some(({ mode }) => mode !== "read");
    for (const change of changes) this.#changes.add(change);
    const isElsewhere = this.#isElsewhere;
    // Every step has every field, in one order, which makes the many rules that read it quicker.
    this.#steps.push({
      name: step.name,
      form: step.form,
      actionClass: writes ? "write_low" : step.actionClass,
      words: step.words,
      arguments: step.arguments,
      accesses: isElsewhere ? [] : accesses,
      distant: isElsewhere ? accesses : step.distant,
      hosts: step.hosts,
      administers: step.administers,
      afterAssignment: this.#hasAssigned,
      undetermined: step.undetermined,
      prompts: step.prompts,
      discards: isElsewhere ? undefined : step.discards,
      push: step.push,
      instead: step.instead,
    } satisfies Record<keyof Step, unknown>);
    for (const text of [...step.words, ...accesses.map(({ path }) => path)]) this.#characters += text.length;
    if (this.#characters > 8 * shellBounds.characters || this.#steps.length > shellBounds.steps)
      throw new Unreviewable("shell_bound");
  }

  #run(node: SyntaxNode, worlds: readonly World[], input: Input): Flow {
    if (++this.#visits > shellBounds.visits) throw new Unreviewable("shell_bound");
    if (node.type === "Word" && !node.parts) return either(worlds);
    const run = (child: SyntaxNode, from: readonly World[]): Flow =>
      this.#run(child, from.length > 0 ? distinct(from) : worlds, input);
    if (spawnsWithoutEnd(node))
      this.record({ ...bareStep, actionClass: "write_high", instead: "Give the loop an end, or wait for each job." });
    switch (node.type) {
      case "Script":
        if (node.errors?.length) throw new Unreviewable("shell_syntax");
        return node.commands.reduce((flow, statement) => run(statement, after(flow)), either(worlds));
      case "CompoundList":
        return node.commands.reduce((flow, statement) => run(statement, after(flow)), either(worlds));
      case "Statement": {
        const flow = run(node.command, worlds);
        return node.background ? either(worlds) : flow;
      }
      case "AndOr":
        return node.commands.reduce(
          (flow, command, at): Flow => {
            const isOr = node.operators[at - 1] === "||";
            const next = run(command, isOr ? flow.failed : flow.ok);
            return isOr
              ? { ok: [...flow.ok, ...next.ok], failed: next.failed }
              : { ok: next.ok, failed: [...flow.failed, ...next.failed] };
          },
          { ok: worlds, failed: [] },
        );
      case "Pipeline":
        return this.#pipeline(node, worlds, input);
      case "BraceGroup":
        return run(node.body, worlds);
      case "If": {
        let rest = worlds;
        const flows = [node, ...node.elif].map((branch) => {
          const test = run(branch.clause, rest);
          rest = test.failed;
          return run(branch.then, test.ok);
        });
        return either(after(...flows, node.else ? run(node.else, rest) : either(rest)));
      }
      case "Case":
        run(node.word, worlds);
        return node.items.reduce((flow, item) => {
          for (const pattern of item.pattern) run(pattern, worlds);
          return either(after(flow, run(item.body, after(flow))));
        }, either(worlds));
      case "While":
        return this.#loop(worlds, (from) => {
          const test = run(node.clause, from);
          return after(test, run(node.body, after(test)));
        });
      case "For":
      case "Select": {
        for (const word of node.wordlist ?? []) run(word, worlds);
        const items = new Set(
          worlds.flatMap(
            (world) => node.wordlist?.flatMap((word) => fieldsOf(word, world)) ?? world.positional ?? [unknown],
          ),
        );
        const name = node.name.value;
        const turn = (from: readonly World[], item: string): World[] =>
          after(
            run(
              node.body,
              from.map((world) => withVariable(world, name, item)),
            ),
          ).map((world) => withVariable(world, name, unknown));
        const start = worlds.map((world) => withVariable(world, name, unknown));
        return this.#loop(start, (from) =>
          (items.size > 0 ? [...items] : [unknown]).flatMap((item) => turn(from, item)),
        );
      }
      case "ArithmeticFor": {
        for (const part of [node.initialize, node.test, node.update]) if (part) run(part, worlds);
        return this.#loop(worlds, (from) => after(run(node.body, from)));
      }
      case "Function":
        this.#functions.set(node.name.value, (this.#functions.get(node.name.value) ?? new Set()).add(node.body));
        this.#uncalled.set(node.body, worlds);
        return either(worlds);
      case "Redirected":
      case "Command": {
        for (const part of node.type === "Command" ? [...node.prefix, node.name, ...node.suffix] : node.redirects)
          if (part) run(part, worlds);
        const flows = worlds.map((world) => {
          const redirected = readRedirects(node.redirects, world, input, this.contentOf);
          const flow =
            node.type === "Command"
              ? this.#command(node, world, redirected.input)
              : this.#run(node.command, [world], redirected.input);
          if (redirected.step) this.record(redirected.step);
          if (node.type === "Command") this.#noteOutput(node, world, redirected);
          return flow;
        });
        if (flows.length === 1 && flows[0]) return flows[0];
        return { ok: flows.flatMap((flow) => flow.ok), failed: flows.flatMap((flow) => flow.failed) };
      }
      default: {
        // Words, tests, arithmetic and subshells change nothing outside, but may hold commands.
        if ((node.type === "CommandExpansion" || node.type === "ProcessSubstitution") && !node.script)
          throw new Unreviewable("shell_bound");
        const fed = node.type === "ProcessSubstitution" && node.operator === ">" ? unknown : input;
        const captures = Number(node.type === "CommandExpansion" || node.type === "ProcessSubstitution");
        this.#captures += captures;
        forEachChild(node, (child) => void this.#run(child, worlds, fed));
        this.#captures -= captures;
        return either(worlds);
      }
    }
  }

  #pipeline({ commands }: Pipeline, worlds: readonly World[], input: Input): Flow {
    const [only] = worlds.length === 1 && this.#functions.size === 0 ? worlds : [];
    const sought = only && variablesSought(commands);
    let fed: Input = input;
    let flow = either(worlds);
    for (const [at, command] of commands.entries()) {
      const captures = Number(at < commands.length - 1);
      this.#captures += captures;
      flow = sought && at === 0 ? invoke(["printenv", ...sought], only, fed, this) : this.#run(command, worlds, fed);
      this.#captures -= captures;
      if (!only || command.type !== "Command" || captures === 0) fed = unknown;
      else {
        const redirected = readRedirects(command.redirects, only, fed, this.contentOf);
        fed = redirected.outputs.length > 0 ? unknown : outputOf(command, only, redirected.input);
      }
    }
    // bash runs the last command in a subshell, and zsh does not.
    return either(after(either(worlds), flow));
  }

  /** Keeps what a command writes to files, since a later step may run them. */
  #noteOutput(node: Command, world: World, { outputs, input }: Redirected): void {
    const words = node.name?.text === "tee" ? node.args.flatMap((word) => wordsOf(word, world)) : [];
    const files = [...outputs, ...words.map((word) => ({ path: pathIn(world, word), appends: words.includes("-a") }))];
    if (files.length === 0) {
      if (this.#captures === 0 && printsSecret(node, world))
        this.record({
          ...bareStep,
          actionClass: "security",
          instead: 'To see whether it is set, use test -n "$NAME".',
        });
      return;
    }
    const output = outputOf(node, world, input);
    const isHidden =
      this.hasFetched ||
      (input === terminal && /^(cat|tee)$/.test(node.name?.text ?? "") && node.args.length === words.length);
    for (const { path, appends } of files.filter((file) => !isStream(file.path))) {
      const before = (appends && this.contentOf(path)) || "";
      const text = isKnown(output) || output.length > 1 ? before + output : isHidden ? unknown : before || undefined;
      this.#changes.add({ type: "written", path, text: text && text.length > shellBounds.characters ? unknown : text });
    }
  }

  /** Repeats a loop's body until it leads to no new world. Whatever keeps changing becomes unknown. */
  #loop(start: readonly World[], turn: (from: readonly World[]) => World[]): Flow {
    const mark = this.#escaped.length;
    let worlds = distinct(start);
    for (let round = 0; ; round++) {
      const reached = distinct([...worlds, ...turn(worlds), ...this.#escaped.slice(mark)]);
      const next = round === 0 ? reached : reached.length > worlds.length ? merged(reached) : reached;
      if (JSON.stringify(next) === JSON.stringify(worlds)) return either(worlds);
      worlds = next;
    }
  }

  #command(node: Command, outer: World, input: Input): Flow {
    const assign = node.name ? exporting : assigning;
    this.#hasAssigned ||= node.prefix.some(({ type }) => type === "Assignment");
    const world = node.prefix.reduce(
      (at, part) => (part.type === "Assignment" ? assign(at, wordsOf(part, at).join("")) : at),
      outer,
    );
    const program = node.name ? (defaultProgram(node.name, outer) ?? wordsOf(node.name, outer)) : [];
    const words = node.name ? [...program, ...node.args.flatMap((word) => wordsOf(word, outer))] : [];
    const assigned = node.prefix.flatMap((part) => (part.type === "Assignment" ? wordsOf(part, outer) : []));
    for (const word of words[0] === "export" || words[0] === "env" ? [...assigned, ...words] : assigned) {
      const line = holdsCommand.exec(word)?.[3];
      // A lone name, such as an editor's, runs nothing that the review could judge.
      if (line?.includes(" ") && isKnown(line) && !line.startsWith("ssh ")) this.script(line, outer, undefined);
    }
    const [name] = words;
    if (name === undefined) return either([world]);
    if (words.length > shellBounds.words) throw new Unreviewable("shell_bound");

    const mark = this.#escaped.length;
    const calls = [...(this.#functions.get(name) ?? [])].map((body) => {
      this.#uncalled.delete(body);
      return this.nested(() => this.#run(body, [{ ...world, positional: words.slice(1) }], input));
    });
    if (calls.length > 0) {
      // The definition may not have run, so a program of the same name is reviewed too.
      if (vocabulary.has(programOf(name))) invoke(words, world, input, this);
      const returned = after(...calls, either([outer, ...this.#escaped.slice(mark)]));
      return either(returned.map((one) => ({ ...one, positional: outer.positional })));
    }
    // Assignments before a command reach only a shell that it starts.
    const flow = invoke(words, /^(\S*\/)?([\w.]*sh|eval|env)$/.test(name) ? world : outer, input, this);
    if (["break", "continue", "return"].includes(name)) this.#escaped.push(outer);
    if (name === "exit") return either([]);
    return world === outer || !flow.ok.includes(world) ? flow : either([outer]);
  }
}

function wordsOf(word: CommandArgument, world: World): string[] {
  if (word.type === "Word") return fieldsOf(word, world);
  const value = word.value.type === "Word" && !word.index ? wholeWord(word.value, world) : unknown;
  return [`${word.name}${word.append ? "+" : ""}=${value}`];
}
