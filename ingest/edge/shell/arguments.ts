// Reads a program's arguments as getopt would, with the vocabulary saying which flags take a value.
import { isKnown, otherProgram } from "./step.js";
import { hasSubcommands, programOf, vocabulary } from "./vocabulary/lookup.js";
import type { Program, Role, Variant } from "./vocabulary/program.js";

export interface Arguments {
  readonly flags: readonly string[];
  readonly values: readonly { readonly flag: string; readonly role: Role; readonly value: string }[];
  readonly operands: readonly string[];
}

/** A command, as the vocabulary reads it. */
export interface Reading extends Arguments {
  readonly name: string;
  /** The words after the name. */
  readonly arguments: readonly string[];
  /** The program's entry, with the variant that applies laid over it. */
  readonly use: Program & Pick<Variant, "form">;
  /** The program or its subcommand cannot be determined. */
  readonly nameless: boolean;
}

const unlisted: Program = { class: "unclassified" };

export function readCommand([first = "", ...args]: readonly string[], input = ""): Reading {
  let nameless = !isKnown(first) || (/[*?[]/.test(first) && first !== "[");
  let path = programOf(first);
  let found = { name: vocabulary.has(path) ? path : otherProgram, args };
  const values: Arguments["values"][number][] = [];
  for (let rest = args; hasSubcommands(path); ) {
    const global = readArguments(rest, vocabulary.get(path) ?? unlisted, true);
    const [subcommand, ...others] = global.operands;
    if (subcommand === undefined) break;
    nameless ||= !isKnown(subcommand) && !path.includes(" ");
    [path, rest] = [`${path} ${subcommand}`, others];
    if (!vocabulary.has(path)) continue;
    values.push(...global.values);
    found = { name: path, args: rest };
  }
  const program = vocabulary.get(found.name) ?? unlisted;
  const given = found.args.map((arg, place) => (program.dashless && place === 0 ? arg.replace(/^-?/, "-") : arg));
  const readAs = (use: Program): Arguments =>
    readArguments(given, use, use.operands === "command" || use.operands === "script");
  const plainly = readAs(program);
  const line = given.join(" ") + (program.takesQueries ? ` ; ${input}` : "");
  const variant = program.variants?.find(({ flags, matching }) => hasFlag(plainly, flags) || matching?.test(line));
  const use = { ...program, ...variant };
  const read = variant?.options ? readAs(use) : plainly;
  return { ...read, values: [...values, ...read.values], name: found.name, arguments: found.args, use, nameless };
}

/** Whether any of these flags was given. Programs accept a long flag cut short, such as `--recur`. */
export function hasFlag({ flags }: Pick<Arguments, "flags">, wanted: string | undefined): boolean {
  const gives = (one: string, flag: string): boolean =>
    one === flag || (/^--\w/.test(flag) && one.startsWith(flag) && !one.startsWith(`${flag}-`));
  return wanted?.split(" ").some((one) => flags.some((flag) => gives(one, flag))) ?? false;
}

export function readArguments(
  args: readonly string[],
  { options = {} }: Pick<Program, "options">,
  stopAtOperand: boolean,
): Arguments {
  const roleOf = (flag: string): Role | undefined =>
    Object.entries(options).find(([flags]) => flags.split(" ").includes(flag))?.[1];
  const read = { flags: [] as string[], values: [] as Arguments["values"][number][], operands: [] as string[] };
  const rest = args.toReversed();
  const take = (flag: string, attached: string | undefined): boolean => {
    // The value of a flag that is not listed may still name a secret.
    const role = roleOf(flag) ?? (attached !== undefined && flag.startsWith("--") ? "read" : undefined);
    read.flags.push(flag);
    if (role) read.values.push({ flag, role, value: attached ?? rest.pop() ?? "" });
    return role !== undefined;
  };
  for (let arg = rest.pop(); arg !== undefined; arg = rest.pop()) {
    const [flag = "", attached] = arg.split(/=(.*)/s);
    if (arg === "--") break;
    if (
      arg.startsWith("--") ||
      (roleOf(flag) && (flag.startsWith("-") ? flag.length > 2 : attached !== undefined || flag.startsWith("+")))
    ) {
      take(flag, attached);
    } else if (/^-./s.test(arg)) {
      read.flags.push(flag);
      for (let at = 1; at < arg.length && !take(`-${arg[at]}`, arg.slice(at + 1) || undefined); at++);
    } else {
      read.operands.push(arg);
      if (stopAtOperand) break;
    }
  }
  return { ...read, operands: [...read.operands, ...rest.reverse()] };
}
