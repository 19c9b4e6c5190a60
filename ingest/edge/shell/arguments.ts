// Reads a program's arguments as getopt would, with the vocabulary saying which flags take a value.
import { type Input, isKnown, otherProgram, unknown } from "./step.js";
import { hasSubcommands, programOf, vocabulary } from "./vocabulary/lookup.js";
import type { Program, Role, Variant } from "./vocabulary/program.js";
import { unlisted, unlistedTool } from "./vocabulary/unlisted.js";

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
  readonly use: Program;
  /** The program or its subcommand cannot be determined. */
  readonly nameless: boolean;
}

const explaining: Program = { class: "read_only", operands: "text" };

export function readCommand([first = "", ...args]: readonly string[], input?: Input): Reading {
  // `"$VENV/bin/pip"` is pip, wherever that is.
  let nameless =
    !isKnown(first.startsWith(`${unknown}/`) ? first.slice(1) : first) || (/[*?[]/.test(first) && first !== "[");
  let path = programOf(first);
  const root = vocabulary.get(path) ?? (first.includes("/") ? unlisted : unlistedTool);
  const isSuite = hasSubcommands(path) || root.variants?.some(({ verb }) => verb) === true;
  let found = { name: vocabulary.has(path) ? path : otherProgram, args };
  const values: Arguments["values"][number][] = [];
  for (let rest = args; hasSubcommands(path); ) {
    const global = readArguments(rest, vocabulary.get(path) ?? root, true);
    const [subcommand, ...others] = global.operands;
    if (subcommand === undefined) break;
    nameless ||= !isKnown(subcommand) && !path.includes(" ");
    [path, rest] = [`${path} ${subcommand}`, others];
    if (!vocabulary.has(path)) continue;
    values.push(...global.values);
    found = { name: path, args: rest };
  }
  const program = vocabulary.get(found.name) ?? root;
  const given = found.args.map((arg, place) => (program.dashless && place === 0 ? arg.replace(/^-?/, "-") : arg));
  const readAs = (use: Program): Arguments =>
    readArguments(given, use, use.operands === "command" || use.operands === "script");
  const plainly = readAs(program);
  const variant = variantOf(program, given, plainly, input);
  let use: Reading["use"] = variant ? { ...program, ...variant } : program;
  const read = variant?.options ? readAs(use) : plainly;
  const mayBeHeld = use.class !== "unclassified" && use.class !== "write_low" && use.class !== "read_only";
  if (mayBeHeld && asksForHelp(given, read, isSuite)) use = explaining;
  else if (use.operands !== "command" && isDryRun(given, read, use.dryRunFlags ?? root.dryRunFlags))
    use = { class: "read_only", operands: use.operands === "url" ? "url" : use.operands ? "text" : "read" };
  const { flags, operands } = read;
  return {
    flags,
    operands,
    values: [...values, ...read.values],
    name: found.name,
    arguments: found.args,
    use,
    nameless,
  };
}

function variantOf(program: Program, args: readonly string[], read: Arguments, input: Input): Variant | undefined {
  const { variants, takesQueries } = program;
  if (!variants) return undefined;
  const line = args.join(" ");
  const texts = takesQueries ? [line, ...args, typeof input === "string" ? input : ""].map(withoutSqlText) : [line];
  const selected = variants.find(
    ({ flags, matching, unless }) =>
      (hasFlag(read, flags) || texts.some((text) => matching?.test(text))) && !hasFlag(read, unless),
  );
  if (selected || !variants.some(({ verb }) => verb)) return selected;
  const spoken = read.operands.slice(0, 8).flatMap((operand) => {
    const parts = /^[\w:-]+$/.test(operand) ? operand.split(":") : [];
    const variant = variants.find(({ verb }) => parts.some((part) => verb?.test(part)));
    // A word after a flag may be that flag's value, so it cannot make a later verb harmless.
    const isHarmless = ["read_only", "network_external"].includes(variant?.class ?? program.class);
    return variant ? [{ variant, yields: isHarmless && isBareFlag(args[args.indexOf(operand) - 1]) }] : [];
  });
  return (spoken.find(({ yields }) => !yields) ?? spoken[0])?.variant;
}

/** A query's strings and comments are only text, unless the query runs them. */
const withoutSqlText = (query: string): string =>
  /exec|prepare|eval|\\/i.test(query)
    ? query
    : query.replace(/'[^']*'|"[^"]*"|-- .*/g, (text) => (text.startsWith('"') ? text : "''"));

const isBareFlag = (word: string | undefined): boolean => word !== undefined && /^-[^=]*$/.test(word);

/** BSD's `rm a --help` deletes `a`, so only a program with subcommands may have operands as well. */
function asksForHelp(args: readonly string[], { flags, operands }: Arguments, isSuite: boolean): boolean {
  const last = args.at(-1) ?? "";
  if (args.length === 1 && /^(--help|-help|--version)$/.test(last)) return true;
  if (!isSuite) return last === "--help" && operands.length === 0 && flags.includes(last);
  return /^(--help|-help|-h)$/.test(last) && flags.includes(last) && !isBareFlag(args.at(-2));
}

function isDryRun(args: readonly string[], { flags }: Arguments, dryRunFlags: string | undefined): boolean {
  // The `n` in `-f'- node_modules'` is part of a value.
  const isGiven = (flag: string): boolean =>
    flags.includes(flag) &&
    (flag.length > 2 || args.some((arg) => /^-[a-z]{1,7}$/i.test(arg) && arg.includes(flag.slice(1))));
  if (!dryRunFlags?.split(" ").some(isGiven)) return false;
  return !args.some((arg) => /^--no-dry|^--dry-?run=(?!client$|server$|true$)/.test(arg));
}

/** Whether any of these flags was given. Programs accept a long flag cut short, such as `--recur`. */
export function hasFlag({ flags }: Pick<Arguments, "flags">, wanted: string | undefined): boolean {
  const gives = (one: string, flag: string): boolean =>
    one === flag || (/^--\w/.test(flag) && one.startsWith(flag) && !one.startsWith(`${flag}-`));
  return flags.length > 0 && (wanted?.split(" ").some((one) => flags.some((flag) => gives(one, flag))) ?? false);
}

const noOptions = {};
const rolesByOptions = new WeakMap<object, ReadonlyMap<string, Role>>();

function rolesOf(options: NonNullable<Program["options"]>): ReadonlyMap<string, Role> {
  const roles =
    rolesByOptions.get(options) ??
    new Map(Object.entries(options).flatMap(([flags, role]) => flags.split(" ").map((flag) => [flag, role] as const)));
  rolesByOptions.set(options, roles);
  return roles;
}

/** Most programs use these flags to name a file that they leave alone, or that they use without showing it. */
const onlyNames =
  /^--(exclude|ignore-pattern|env-file|envfile|kubeconfig|(ssl-|tls-?|client-)?(ca-?)?(cert|key)(-?file)?)$/;

export function readArguments(
  args: readonly string[],
  { options = noOptions }: Pick<Program, "options">,
  stopAtOperand: boolean,
): Arguments {
  const roles = rolesOf(options);
  const read = { flags: [] as string[], values: [] as Arguments["values"][number][], operands: [] as string[] };
  const rest = args.toReversed();
  const take = (flag: string, attached: string | undefined): boolean => {
    // The value of a flag that is not listed may still name a secret.
    const hasValue = attached !== undefined || !rest.at(-1)?.startsWith("-");
    const isLong = attached !== undefined && flag.startsWith("--");
    const isLeftOut = isLong && /^--(exclude|ignore|skip)/.test(flag);
    const role =
      roles.get(flag) ?? (isLeftOut || (hasValue && onlyNames.test(flag)) ? "text" : isLong ? "read" : undefined);
    read.flags.push(flag);
    if (role) read.values.push({ flag, role, value: attached ?? rest.pop() ?? "" });
    return role !== undefined;
  };
  for (let arg = rest.pop(); arg !== undefined; arg = rest.pop()) {
    const equals = arg.indexOf("=");
    const flag = equals < 0 ? arg : arg.slice(0, equals);
    const attached = equals < 0 ? undefined : arg.slice(equals + 1);
    if (arg === "--") break;
    if (
      arg.startsWith("--") ||
      (roles.has(flag) && (flag.startsWith("-") ? flag.length > 2 : attached !== undefined || flag.startsWith("+")))
    ) {
      take(flag, attached);
    } else if (/^-./s.test(arg)) {
      const { length } = read.values;
      for (let at = 1; at < arg.length && !take(`-${arg[at]}`, arg.slice(at + 1) || undefined); at++);
      // Some programs spell a long flag with one dash. `-bfeature` is no such flag if -b takes a value.
      if (read.values.length === length) read.flags.push(flag);
    } else {
      read.operands.push(arg);
      if (stopAtOperand) break;
    }
  }
  return { flags: read.flags, values: read.values, operands: [...read.operands, ...rest.reverse()] };
}
