// Expands words as far as that can be done without running anything. Wildcards stay as they are.
import type { Command, CommandArgument, ParameterExpansionPart, ParsedScript, Word, WordPart } from "unbash";
import { bounded, braces } from "./braces.js";
import { printedBy } from "./outputs.js";
import { assumedTemporary, isKnown, setupCode, unknown } from "./step.js";
import { variableOf, type World } from "./world.js";

/** Marks where the shell would split an unquoted expansion. */
const split = "\u0002";

/** The arguments that a word becomes. */
export function fieldsOf(word: Word, world: World): string[] {
  if (!word.parts) return [word.value];
  let texts = [""];
  for (const part of word.parts) {
    const choices =
      part.type === "BraceExpansion" && !/["'$`\\]/.test(part.text) ? braces(part.text) : [partOf(part, world, false)];
    texts = bounded(texts.flatMap((text) => choices.map((choice) => text + choice)));
  }
  const quoted = word.parts.some((part) => part.type.endsWith("Quoted"));
  return texts.flatMap((text) => text.split(split)).filter((field) => quoted || field !== "");
}

/** The value of text that is never split: an assignment, or a here-document. */
export function textOf(parts: readonly WordPart[], world: World): string {
  return boundedText(parts.map((part) => partOf(part, world, true)).join("")).replaceAll(split, " ");
}

export const wholeWord = (word: Word, world: World): string => (word.parts ? textOf(word.parts, world) : word.value);

function partOf(part: WordPart, world: World, quoted: boolean): string {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return part.value;
    case "Glob":
      return part.text;
    case "ExtendedGlob":
      return "*";
    case "DoubleQuoted":
    case "LocaleString":
      return boundedText(part.parts.map((child) => partOf(child, world, true)).join(""));
    case "SimpleExpansion":
    case "ParameterExpansion": {
      if (/^\$\{?@\}?$/.test(part.text) && quoted) return world.positional?.join(split) ?? unknown;
      const value = part.type === "SimpleExpansion" ? variableOf(world, part.text.slice(1)) : parameterOf(part, world);
      return quoted ? value : splitting(value, world);
    }
    case "ArithmeticExpansion":
      return "0";
    case "CommandExpansion":
      return quoted ? outputOf(part.script, world) : splitting(outputOf(part.script, world), world);
    case "ProcessSubstitution":
      if (part.operator === ">") return "/dev/stdout";
      return outputOf(part.script, world) === setupCode ? setupCode : unknown;
    case "BraceExpansion":
      return quoted && !part.parts ? part.text : unknown;
  }
}

const splitting = (value: string, world: World): string =>
  Object.hasOwn(world.variables, "IFS") ? unknown : value.replace(/[ \t\n]+/g, split);

/** The program of a word such as `${PYTHON:-python3}`, where only the user's environment could name another. */
export function defaultProgram({ parts }: Word, world: World): string[] | undefined {
  const [part, ...others] =
    parts?.flatMap((one): readonly WordPart[] => (one.type === "DoubleQuoted" ? one.parts : [one])) ?? [];
  if (part?.type !== "ParameterExpansion" || others.length > 0 || !/^[A-Z]\w*$/.test(part.parameter)) return undefined;
  const { operation, parameter } = part;
  const isDefault = operation?.type === "Default" && operation.operator.endsWith("-");
  return isDefault && !Object.hasOwn(world.variables, parameter)
    ? wholeWord(operation.operand, world).split(" ")
    : undefined;
}

function parameterOf({ parameter, prefix, index, operation }: ParameterExpansionPart, world: World): string {
  const value = variableOf(world, parameter);
  if (prefix || index) return unknown;
  if (!operation) return value;
  if (!isKnown(value) || value === "") return unknown;
  if (value === assumedTemporary && operation.type === "Default" && operation.operator.endsWith("-"))
    return wholeWord(operation.operand, world);
  if (operation.type === "Default") return operation.operator.endsWith("+") ? unknown : value;
  if (operation.type !== "Remove") return unknown;
  const pattern = wholeWord(operation.operand, world);
  const cut = cuts.get(operation.operator + pattern);
  if (cut)
    return cut.test(value) ? value.replace(cut, "") : /[*?[]/.test(value) && !pattern.includes("/") ? unknown : value;
  if (!/^[\w./-]+$/.test(pattern)) return unknown;
  if (operation.operator.startsWith("#")) return value.startsWith(pattern) ? value.slice(pattern.length) : unknown;
  return value.endsWith(pattern) ? value.slice(0, -pattern.length) : unknown;
}

/** The usual ways to take a path apart. */
const cuts = new Map([
  ["%.*", /\.\w+$/],
  ["%/", /\/$/],
  ["%/*", /\/[^/]*$/],
  ["##*/", /^.*\//s],
]);

function outputOf(script: ParsedScript | undefined, world: World): string {
  const only = script?.commands.length === 1 ? script.commands[0]?.command : undefined;
  const isPlain =
    only?.type === "Command" &&
    only.redirects.every(({ descriptor }) => descriptor?.type === "FileDescriptor" && descriptor.value === 2);
  return isPlain ? printedByCommand(only, world).replace(/\n$/, "") : unknown;
}

/** What a simple command prints, leaving its redirections aside. */
export function printedByCommand({ name, args }: Command, world: World): string {
  if (!name) return unknown;
  // A bare wildcard becomes names.
  const isPlain = (word: CommandArgument): word is Word =>
    word.type === "Word" && !word.parts?.some(({ type }) => type === "Glob");
  return printedBy(
    [name, ...args].flatMap((word) => (isPlain(word) ? fieldsOf(word, world) : [unknown])),
    world,
  );
}

function boundedText(text: string): string {
  bounded([text]);
  return text;
}
