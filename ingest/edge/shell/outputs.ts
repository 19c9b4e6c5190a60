// Predicts what a command prints, for the few commands where that is possible.
import { posix } from "node:path";
import { hasFlag, readArguments, readCommand } from "./arguments.js";
import { readFind } from "./find.js";
import { freshName, isKnown, setupCode, unknown } from "./step.js";
import { programOf } from "./vocabulary/lookup.js";
import { noteOf, pathIn, variableOf, type World } from "./world.js";

/** Stands for a number or a name that changes from run to run, and leads to no other folder. */
const anyToken = "0";

type Printer = (args: readonly string[], world: World) => string | undefined;

const ofOnePath =
  (change: (path: string, world: World) => string): Printer =>
  (args, world) => {
    const [path, ...others] = args.filter((arg) => !/^-[-fme]$/.test(arg));
    return path !== undefined && others.length === 0 && isKnown(path) && !/[*?[]/.test(path)
      ? change(path, world)
      : undefined;
  };

const printers = new Map<string, Printer>(
  Object.entries<Printer>({
    echo: echoed,
    printf: formatted,
    mktemp: temporaryName,
    pwd: (_, world) => world.cwd,
    whoami: (_, world) => variableOf(world, "USER"),
    basename: ([path = "", suffix]) =>
      isKnown(path) && !path.startsWith("-") ? posix.basename(path, suffix) : undefined,
    dirname: ofOnePath((path) => posix.dirname(path)),
    "realpath readlink": ofOnePath((path, world) => pathIn(world, path)),
    "which command": (args) => /^(?:-v )?([\w.+-]+)$/.exec(args.join(" "))?.[1]?.replace(/^/, "/usr/bin/"),
    date: (args) => (args.find((arg) => arg.startsWith("+"))?.slice(1) ?? anyToken).replace(/%[-_0^:]?\w/g, anyToken),
    "nproc uuidgen hostname uname id seq": () => anyToken,
    find: (args, world) => readFind(args, world).printed?.join("\n"),
    git(args, world) {
      const line = args.join(" ");
      if (line === "rev-parse --show-toplevel") return variableOf(world, noteOf("repository", world.cwd));
      if (/^(branch --show-current|(rev-parse --abbrev-ref|symbolic-ref --short) HEAD)$/.test(line)) return "HEAD";
      return /^rev-parse (--short\S* )?HEAD$/.test(line) ? anyToken : undefined;
    },
  }).flatMap(([names, printer]) => names.split(" ").map((name) => [name, printer] as const)),
);

/** The text, which may hold `unknown`. A search prints patterns for the paths that it can find. */
export function printedBy(words: readonly string[], world: World): string {
  const [first = "", ...args] = words;
  const printer = printers.get(programOf(first));
  if (printer) return printer(args, world) ?? unknown;
  const reading = readCommand(words);
  const { use, operands } = reading;
  if (use.printsSetup) return setupCode;
  if (!use.printsFound) return unknown;
  const named = operands.slice(hasFlag(reading, use.first?.unless) ? 0 : 1);
  const folders = named.length > 0 ? named : ["."];
  const below = (path: string): string => (/\.\w+$/.test(path) ? path : `${path}/**/*`);
  return folders.map((folder) => pathIn(world, below(folder))).join("\n");
}

function echoed(args: readonly string[]): string | undefined {
  const flags = /^-[neE]+$/.test(args[0] ?? "") ? (args[0] ?? "") : "";
  const text = args.slice(flags ? 1 : 0).join(" ") + (flags.includes("n") ? "" : "\n");
  // Shells differ on whether echo reads backslashes without -e.
  return flags.includes("e") ? unescaped(text) : text.includes("\\") ? undefined : text;
}

function formatted([format = "", ...values]: readonly string[]): string | undefined {
  const template = unescaped(format);
  if (template === undefined || /^-|%[^sd]/.test(template) || !isKnown(template)) return undefined;
  const rest = values.toReversed();
  let text = "";
  do text += template.replace(/%[sd]/g, () => rest.pop() ?? "");
  while (rest.length > 0 && /%[sd]/.test(template));
  return text;
}

function unescaped(text: string): string | undefined {
  return /\\[^nt]/.test(text) ? undefined : text.replaceAll("\\n", "\n").replaceAll("\\t", "\t");
}

function temporaryName(args: readonly string[], world: World): string {
  const { flags, operands, values } = readArguments(args, { options: { "-p --suffix": "text" } }, false);
  const [template] = operands;
  const given = values.find(({ flag }) => flag === "-p" || flag === "--tmpdir")?.value;
  const isElsewhere = template !== undefined && !flags.includes("-t") && !flags.includes("--tmpdir");
  return `${pathIn(world, given ?? (isElsewhere ? posix.dirname(template) : "/tmp"))}/${freshName}`;
}
