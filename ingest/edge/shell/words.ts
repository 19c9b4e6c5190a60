// Expands words as far as that can be done without running anything. Wildcards stay as they are.
import type { ParameterExpansionPart, ParsedScript, Word, WordPart } from "unbash";
import { isKnown, shellBounds, Unreviewable, unknown } from "./step.js";
import { variableOf, type World } from "./world.js";

/** Stands for the name that `mktemp` makes up. Nobody else's files are there, so it can be deleted freely. */
export const freshTemporary = "/tmp/\u0001mktemp";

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
      if (quoted) return value;
      return Object.hasOwn(world.variables, "IFS") ? unknown : value.replace(/[ \t\n]+/g, split);
    }
    case "ArithmeticExpansion":
      return "0";
    case "CommandExpansion":
      return outputOf(part.script, world);
    case "ProcessSubstitution":
      return part.operator === ">" ? "/dev/stdout" : unknown;
    case "BraceExpansion":
      return quoted && !part.parts ? part.text : unknown;
  }
}

function parameterOf({ parameter, prefix, index, operation }: ParameterExpansionPart, world: World): string {
  const value = variableOf(world, parameter);
  if (prefix || index) return unknown;
  if (!operation) return value;
  if (!isKnown(value) || value === "") return unknown;
  if (operation.type === "Default") return operation.operator.endsWith("+") ? unknown : value;
  if (operation.type !== "Remove" || operation.operator !== "%") return unknown;
  const suffix = wholeWord(operation.operand, world);
  if (suffix === ".*" && /\.\w+$/.test(value)) return value.replace(/\.\w+$/, "");
  return /^[\w.-]+$/.test(suffix) && value.endsWith(suffix) ? value.slice(0, -suffix.length) : unknown;
}

function outputOf(script: ParsedScript | undefined, world: World): string {
  const only = script?.commands.length === 1 ? script.commands[0]?.command : undefined;
  if (only?.type !== "Command") return unknown;
  const text = [only.name, ...only.args].map((word) => word?.text).join(" ");
  if (text === "pwd") return world.cwd;
  return /^mktemp( -[dq]+)*( -t [\w.-]+)?$/.test(text) ? freshTemporary : unknown;
}

/** Expands `{a,b}`, innermost first. A range of numbers gives its two ends, which stand for the rest. */
function braces(text: string): string[] {
  const match = /\{([^{}]*,[^{}]*|-?\d+\.\.-?\d+)\}/.exec(text);
  if (!match) return [text.includes("..") && text.includes("{") ? unknown : text];
  const [whole, body = ""] = match;
  const [before, rest] = [text.slice(0, match.index), text.slice(match.index + whole.length)];
  if (rest.split("{").length + before.split("{").length > 10) throw new Unreviewable("shell_bound");
  const results: string[] = [];
  for (const choice of body.split(body.includes(",") ? "," : "..")) {
    results.push(...braces(before + choice + rest));
    bounded(results);
  }
  return [...new Set(results)];
}

function bounded(words: string[]): string[] {
  const characters = words.reduce((sum, word) => sum + word.length, 0);
  if (words.length > shellBounds.words || characters > shellBounds.characters) throw new Unreviewable("shell_bound");
  return words;
}

function boundedText(text: string): string {
  bounded([text]);
  return text;
}
